# Vector primitives. They are inline, so each kernel compiles them at its own instruction level.
# A compiler may not reorder a floating-point sum, so every reduction spells out its lanes.

from libc.stdint cimport int16_t, int32_t

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define riata_prefetch(address) __builtin_prefetch(address)
    #else
    #define riata_prefetch(address) ((void)(address))
    #endif
    """
    void prefetch "riata_prefetch"(const void* address) noexcept nogil

ctypedef fused real:
    float
    double

cdef enum:
    LANES = 16


cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b


cdef inline double smaller(double a, double b) noexcept nogil:
    return a if a < b else b


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return smaller(larger(value, low), high)


cdef inline double soft_threshold(double value, double threshold) noexcept nogil:
    return value - clip(value, -threshold, threshold)


cdef inline void clear_lanes(double* lanes) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        lanes[lane] = 0


cdef inline double sum_lanes(const double* lanes) noexcept nogil:
    cdef double quarter[4]
    cdef Py_ssize_t lane
    for lane in range(4):
        quarter[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12])
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])


cdef inline void fill(double* out, double value, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = value


cdef inline void copy(const double* x, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = x[i]


cdef inline void add_scaled(double scale, const double* x, double* out, Py_ssize_t n) noexcept nogil:
    """out += scale·x."""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += scale * x[i]


cdef inline void add_four(
    const double* scale, const double* x0, const double* x1, const double* x2, const double* x3,
    double* out, Py_ssize_t n,
) noexcept nogil:
    """Four `add_scaled` in one pass over `out`."""
    cdef double s0 = scale[0], s1 = scale[1], s2 = scale[2], s3 = scale[3]
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += s0 * x0[i] + s1 * x1[i] + s2 * x2[i] + s3 * x3[i]


cdef inline double total(const double* x, Py_ssize_t n) noexcept nogil:
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += x[i + lane]
        i += LANES
    for lane in range(i, n):
        rest += x[lane]
    return sum_lanes(lanes) + rest


cdef inline double centred_dot(const real* x, double centre, const double* y, Py_ssize_t n) noexcept nogil:
    """Σ (x − centre)·y."""
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += (x[i + lane] - centre) * y[i + lane]
        i += LANES
    for lane in range(i, n):
        rest += (x[lane] - centre) * y[lane]
    return sum_lanes(lanes) + rest


cdef inline double dot(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    return centred_dot(x, 0.0, y, n)


cdef inline double long_dot(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    """A dot product whose rounding error does not grow with n: Kahan's sum of short ones."""
    cdef double result = 0, lost = 0, term, before
    cdef Py_ssize_t top
    for top in range(0, n, 256):
        term, before = dot(x + top, y + top, min(256, n - top)) - lost, result
        result += term
        lost = (result - before) - term
    return result


cdef inline double centred_squares(
    const real* x, double centre, const double* weight, Py_ssize_t n
) noexcept nogil:
    """Σ weight·(x − centre)²."""
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += weight[i + lane] * (x[i + lane] - centre) * (x[i + lane] - centre)
        i += LANES
    for lane in range(i, n):
        rest += weight[lane] * (x[lane] - centre) * (x[lane] - centre)
    return sum_lanes(lanes) + rest


cdef inline double squared_distance(const real* x, const double* y, Py_ssize_t n) noexcept nogil:
    """Σ (x − y)²."""
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += (x[i + lane] - y[i + lane]) * (x[i + lane] - y[i + lane])
        i += LANES
    for lane in range(i, n):
        rest += (x[lane] - y[lane]) * (x[lane] - y[lane])
    return sum_lanes(lanes) + rest if i else rest


cdef inline double indexed_dot(
    const double* values, const int32_t* index, Py_ssize_t count, const double* y
) noexcept nogil:
    """Σ values·y[index]. Four sums hide the adder's latency; vector gathers are no faster."""
    cdef double s0 = 0, s1 = 0, s2 = 0, s3 = 0
    cdef Py_ssize_t i = 0
    while i + 4 <= count:
        s0 += values[i] * y[index[i]]
        s1 += values[i + 1] * y[index[i + 1]]
        s2 += values[i + 2] * y[index[i + 2]]
        s3 += values[i + 3] * y[index[i + 3]]
        i += 4
    while i < count:
        s0 += values[i] * y[index[i]]
        i += 1
    return (s0 + s1) + (s2 + s3)


cdef inline int32_t integer_dot(const int16_t* x, const int16_t* y, Py_ssize_t n) noexcept nogil:
    cdef int32_t result = 0
    cdef Py_ssize_t i
    for i in range(n):
        result += <int32_t>x[i] * y[i]
    return result


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    """A stride of at least n doubles: whole cache lines, and an odd number so that rows spread over sets."""
    return ((n + 7) // 8 | 1) * 8
