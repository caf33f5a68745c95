"""Exact minimisation of a hinge-like objective along a line: an intercept, a scale or a Newton step."""

from libc.math cimport INFINITY, fabs

from riata._core.vector cimport LANES, clear_lanes, clip, larger, sum_lanes

cdef enum:
    MOST_PROBES = 300  # enough to grow a bracket over any range, and then halve it down to rounding


cdef struct Line:
    const double* slack
    const double* rate
    const double* slope
    const double* upper
    Py_ssize_t n


cdef inline double pull(Line line, Py_ssize_t i, double t) noexcept nogil:
    return line.rate[i] * clip(line.slope[i] * (line.slack[i] - t * line.rate[i]), 0, line.upper[i])


cdef double total_pull(Line line, double t) noexcept nogil:
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= line.n:
        for lane in range(LANES):
            lanes[lane] += pull(line, i + lane, t)
        i += LANES
    for lane in range(i, line.n):
        rest += pull(line, lane, t)
    return sum_lanes(lanes) + rest


def line_minimum(
    const double[::1] slack, const double[::1] rate, const double[::1] slope, const double[::1] upper,
    double linear, double quadratic, double start, double precision,
):
    """The root in t of linear + quadratic·t − Σ rate·clip(slope·(slack − t·rate), 0, upper), which rises.

    False position, with a halving whenever it stalls. `precision` is relative to |t| + 1.
    """
    cdef Line line = Line(&slack[0], &rate[0], &slope[0], &upper[0], slack.shape[0])
    cdef double low = -INFINITY, high = INFINITY, at_low = 0, at_high = 0
    cdef double t = start, reach = 0.125, width = INFINITY, value, least
    cdef int _probe
    with nogil:
        for _probe in range(MOST_PROBES):
            value = linear + quadratic * t - total_pull(line, t)
            if value < 0:
                low, at_low = t, value
            elif value > 0:
                high, at_high = t, value
            else:
                break
            least = precision * (fabs(t) + 1)
            if high - low == INFINITY:
                t += reach if value < 0 else -reach
                reach *= 4
                continue
            t = low + (high - low) * (at_low / (at_low - at_high))
            if high - low <= 2 * least:
                break
            if high - low > width / 2:
                t = (low + high) / 2
            width = high - low
            t = clip(t, low + least, larger(high - least, low + least))
    return t
