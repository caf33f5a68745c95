# Each row's product with one vector, added to `out`. These are for rows too short for BLAS to pay, or
# in a form that it cannot read.
#
# Summing the lanes of one row at a time would cost more than the row. So each row leaves its lanes in a
# tile, and passes over the whole tile add them in pairs.

from riata._core._buffer cimport index
from riata._core.vector cimport centred_dot

cdef enum:
    ROW_LANES = 8
    TILE_ROWS = 128
    LONGEST_SHORT_ROW = 128  # past this, one reduction for each row costs little
    SHORT_SPARSE_ROW = 16  # the processor overlaps the sums of rows this short by itself


cdef inline void add_pairs(const double* x, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = x[2 * i] + x[2 * i + 1]


cdef inline void add_lanes(double* lanes, Py_ssize_t n_rows, double* out) noexcept nogil:
    cdef double halves[TILE_ROWS * 4]
    cdef Py_ssize_t i
    add_pairs(lanes, halves, 4 * n_rows)
    add_pairs(halves, lanes, 2 * n_rows)
    for i in range(n_rows):
        out[i] += lanes[2 * i] + lanes[2 * i + 1]


cdef inline void add_float_rows(
    const float* x, Py_ssize_t n_rows, Py_ssize_t p, const double* coef, double* out
) noexcept nogil:
    """A short row's last lanes reach into the next row with zeros, so NaN there may spread to it."""
    cdef double lanes[TILE_ROWS * ROW_LANES]
    cdef double padded_coef[LONGEST_SHORT_ROW]
    cdef double sums[ROW_LANES]
    cdef Py_ssize_t i, j, lane, top, height, reach = (p + ROW_LANES - 1) // ROW_LANES * ROW_LANES
    cdef Py_ssize_t n_tiled = max(n_rows - (reach - 1) // p, 0) if p <= LONGEST_SHORT_ROW else 0
    cdef const float* row
    for j in range(reach if n_tiled else 0):
        padded_coef[j] = coef[j] if j < p else 0
    for top from 0 <= top < n_tiled by TILE_ROWS:
        height = min(<Py_ssize_t>TILE_ROWS, n_tiled - top)
        for i in range(height):
            row = x + (top + i) * p
            for lane in range(ROW_LANES):
                sums[lane] = row[lane] * padded_coef[lane]
            for j from ROW_LANES <= j < reach by ROW_LANES:
                for lane in range(ROW_LANES):
                    sums[lane] += row[j + lane] * padded_coef[j + lane]
            for lane in range(ROW_LANES):
                lanes[i * ROW_LANES + lane] = sums[lane]
        add_lanes(lanes, height, out + top)
    for i in range(n_tiled, n_rows):
        out[i] += centred_dot(x + i * p, 0.0, coef, p)


cdef inline void add_float_columns(
    const float* x, Py_ssize_t n_rows, Py_ssize_t p, Py_ssize_t stride, const double* coef, double* out
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double c0, c1, c2, c3
    for j in range(0, p - 3, 4):
        c0, c1, c2, c3 = coef[j], coef[j + 1], coef[j + 2], coef[j + 3]
        for i in range(n_rows):
            out[i] += c0 * x[i] + c1 * x[stride + i] + c2 * x[2 * stride + i] + c3 * x[3 * stride + i]
        x += 4 * stride
    for j in range(p - p % 4, p):
        c0 = coef[j]
        for i in range(n_rows):
            out[i] += c0 * x[i]
        x += stride


cdef inline void add_sparse_rows(
    const double* values, const index* indices, const index* starts, Py_ssize_t n_rows,
    const double* coef, double* out,
) noexcept nogil:
    cdef double even, odd
    cdef Py_ssize_t i, at, stop
    cdef bint brief = starts[n_rows] - starts[0] <= SHORT_SPARSE_ROW * n_rows
    for i in range(n_rows):
        at, stop, even, odd = starts[i], starts[i + 1], 0, 0
        while not brief and at + 1 < stop:
            even += values[at] * coef[indices[at]]
            odd += values[at + 1] * coef[indices[at + 1]]
            at += 2
        while at < stop:
            even += values[at] * coef[indices[at]]
            at += 1
        out[i] += even + odd


cdef inline void add_sparse_outputs(
    const double* values, const index* indices, const index* starts, Py_ssize_t n_rows,
    const double* coef, Py_ssize_t width, double* out,
) noexcept nogil:
    """For `width` vectors, whose entries for one column lie together. Lanes past their end are read too."""
    cdef double sums[ROW_LANES]
    cdef const double* column
    cdef Py_ssize_t i, at, left, lane
    for i in range(n_rows):
        for left from 0 <= left < width by ROW_LANES:
            for lane in range(ROW_LANES):
                sums[lane] = 0
            for at in range(starts[i], starts[i + 1]):
                column = coef + indices[at] * width + left
                for lane in range(ROW_LANES):
                    sums[lane] += values[at] * column[lane]
            for lane in range(min(<Py_ssize_t>ROW_LANES, width - left)):
                out[i * width + left + lane] += sums[lane]
