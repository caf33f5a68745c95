# Weighted medians.

from libc.math cimport INFINITY

from riata._core.vector cimport LANES, clear_lanes, sum_lanes, total


cdef inline double weight_up_to(
    double limit, const double* values, const double* weights, Py_ssize_t n
) noexcept nogil:
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += weights[i + lane] * <double>(values[i + lane] <= limit)
        i += LANES
    for i in range(i, n):
        rest += weights[i] * <double>(values[i] <= limit)
    return sum_lanes(lanes) + rest


cdef inline double least_median(const double* values, const double* weights, Py_ssize_t n) noexcept nogil:
    """The least value at which half the weight is reached. Each value that may still be it narrows the range,
    and going round by a long stride makes that take about 2 ln n passes even if the values are sorted."""
    cdef double low = -INFINITY, high = INFINITY, half = total(weights, n) / 2
    cdef Py_ssize_t i = 0, circle = 1, stride
    cdef bint reaches
    while circle < n:
        circle *= 2
    stride = <Py_ssize_t>(0.618 * circle) | 1
    for _ in range(circle):
        i = (i + stride) & (circle - 1)
        if i < n and (low < values[i]) & (values[i] < high):
            reaches = weight_up_to(values[i], values, weights, n) >= half
            low, high = low if reaches else values[i], values[i] if reaches else high
    return high
