"""The matrix products of a network: by BLAS, or a row at a time if the rows are sparse or very few."""

from scipy.linalg.cython_blas cimport dgemm, dgemv, sgemm, sgemv

cdef enum:
    # With AVX-512, OpenBLAS does not pack the factors of a product that has at most this many terms. Strips
    # of that size save a seventh of a small network's time, but elsewhere short ones are packed too often.
    UNPACKED = 1000000
    SHORTEST_STRIP = 48
    TILE_ROWS = 12  # a strip is a whole number of BLAS's tiles
    TERMS = 64  # gathered at a time from a single row


cdef void by_vector(Product shape, real* left, real* right, real* out) noexcept nogil:
    """A product with one column."""
    cdef bint by_rows = shape.left_form == c"N"
    cdef char form = c"T" if by_rows else c"N"
    cdef int length = shape.depth if by_rows else shape.n_rows
    cdef int count = shape.n_rows if by_rows else shape.depth
    cdef int left_step = shape.left_step, out_step = shape.out_step
    cdef int right_step = shape.right_step if shape.right_form == c"N" else 1
    cdef real one = 1
    if real is float:
        sgemv(&form, &length, &count, &one, left, &left_step, right, &right_step, &one, out, &out_step)
    else:
        dgemv(&form, &length, &count, &one, left, &left_step, right, &right_step, &one, out, &out_step)


cdef void by_matrix(Product shape, real* left, real* right, real* out) noexcept nogil:
    """BLAS reads by columns, so it is asked for the transposed product."""
    cdef int n_rows = shape.n_rows, depth = shape.depth, width = shape.width
    cdef int left_step = shape.left_step, right_step = shape.right_step, out_step = shape.out_step
    cdef real one = 1
    if real is float:
        sgemm(
            &shape.right_form, &shape.left_form, &width, &n_rows, &depth,
            &one, right, &right_step, left, &left_step, &one, out, &out_step,
        )
    else:
        dgemm(
            &shape.right_form, &shape.left_form, &width, &n_rows, &depth,
            &one, right, &right_step, left, &left_step, &one, out, &out_step,
        )


cdef void multiply(Product shape, const real* left, const real* right, real* out) noexcept nogil:
    """The last bits may depend on the shape, so callers must not let the number of threads decide it."""
    cdef Py_ssize_t top, n_rows = shape.n_rows, step = shape.left_step if shape.left_form == c"N" else 1
    cdef Py_ssize_t height = UNPACKED // (shape.depth * shape.width) // TILE_ROWS * TILE_ROWS
    if shape.width == 1:
        by_vector(shape, <real*>left, <real*>right, out)
        return
    if height < SHORTEST_STRIP or shape.right_form == c"T":
        height = n_rows
    for top from 0 <= top < n_rows by height:
        shape.n_rows = min(height, n_rows - top)
        by_matrix(shape, <real*>left + top * step, <real*>right, out + top * shape.out_step)


cdef void multiply_rows(Product shape, const real* left, const real* right, real* out) noexcept nogil:
    """For factors that lie by rows: each row of `left` is taken as a sparse one.

    Reading `right` is then the whole cost, and rows that meet a zero are not read. For one row and two
    layers of 1,024 ReLUs, a prediction is 6 (AVX-512) to 9 (AVX2) times as fast as by `sgemm`.
    """
    cdef real scale[TERMS]
    cdef Py_ssize_t chosen[TERMS]
    cdef Py_ssize_t i, k, count = 0
    for i in range(shape.n_rows):
        for k in range(shape.depth):
            scale[count], chosen[count] = left[i * shape.left_step + k], k
            count += scale[count] != 0
            if count == TERMS or k == shape.depth - 1:
                add_rows(count, &scale[0], chosen, right, shape.right_step, shape.width, out)
                count = 0
        out += shape.out_step


cdef void add_rows(
    Py_ssize_t count, const real* scale, const Py_ssize_t* chosen, const real* rows, Py_ssize_t step,
    Py_ssize_t width, real* out,
) noexcept nogil:
    """out += Σ_k scale[k]·rows[chosen[k]]."""
    cdef Py_ssize_t j, k = 0
    cdef const real* x0
    cdef const real* x1
    cdef const real* x2
    cdef const real* x3
    cdef real s0, s1, s2, s3
    while k + 4 <= count:
        s0, s1, s2, s3 = scale[k], scale[k + 1], scale[k + 2], scale[k + 3]
        x0, x1 = rows + chosen[k] * step, rows + chosen[k + 1] * step
        x2, x3 = rows + chosen[k + 2] * step, rows + chosen[k + 3] * step
        for j in range(width):
            out[j] = out[j] + s0 * x0[j] + s1 * x1[j] + s2 * x2[j] + s3 * x3[j]
        k += 4
    while k < count:
        s0, x0 = scale[k], rows + chosen[k] * step
        for j in range(width):
            out[j] += s0 * x0[j]
        k += 1
