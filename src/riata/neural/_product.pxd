from riata._core.vector cimport real

cdef enum:
    LINE = 16  # the rows of `right` and `out` are whole multiples of this many numbers


cdef struct Product:
    # out(i, j) = start(i, j) + Σ_k left(i, k)·right(k, j). Steps count numbers, and j's is always 1.
    Py_ssize_t n_rows, depth, width
    Py_ssize_t left_step, depth_step, right_step, start_step, out_step


cdef void multiply(
    Product shape, const real* left, const real* right, const real* start, real* out
) noexcept nogil

cdef void add_rows(
    Py_ssize_t count, const real* scale, const Py_ssize_t* chosen, const real* rows, Py_ssize_t step,
    Py_ssize_t width, real* out,
) noexcept nogil


cdef inline real line_dot(const real* x, const real* y, Py_ssize_t n) noexcept nogil:
    """Σ x·y in their own precision, over whole lines."""
    cdef real lanes[LINE]
    cdef real quarter[4]
    cdef Py_ssize_t i, lane
    for lane in range(LINE):
        lanes[lane] = 0
    for i from 0 <= i < n by LINE:
        for lane in range(LINE):
            lanes[lane] += x[i + lane] * y[i + lane]
    for lane in range(4):
        quarter[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12])
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
