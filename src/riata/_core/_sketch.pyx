"""A 16-bit image of a dense matrix, which bounds a column's correlation at a quarter of the traffic.

Each block of a centred column is scaled to length RADIUS and rounded, and so is the other vector.
Rounding moves a block of m rows by at most √m/2, so the integer product is off by at most
√m·(RADIUS + √m/4), and by Cauchy–Schwarz no partial sum of it overflows 32 bits.
"""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from riata._core._workspace cimport Workspace, piece_start, pieces_for
from riata._core.vector cimport dot, fill, integer_dot, prefetch, real, total

import numpy as np

cdef enum:
    BLOCK = 1024  # rows that share a scale: fewer would be more exact, and cost more for each product
    PANEL = 128  # columns encoded together: wide enough to stream, narrow enough to stay in cache
    GROUP = 8  # rows transposed together
    AHEAD = 4  # columns fetched before they are needed, since the processor cannot guess the next
    RADIUS = 32750  # leaves room for rounding below 2¹⁵


cdef struct Tiles:
    void* sketch
    const void* matrix
    Py_ssize_t item_size
    bint by_column
    Py_ssize_t first, count


cdef inline int16_t code(double value) noexcept nogil:
    return <int16_t>(<int>(value + 32768.5) - 32768)


cdef inline double gain_for(double squared_length) noexcept nogil:
    return RADIUS / sqrt(squared_length) if squared_length > 0 else 0


cdef inline double encode_vector(const double* x, Py_ssize_t n, int16_t* out) noexcept nogil:
    """Round one block, and return the value of one step."""
    cdef double squared_length = dot(x, x, n)
    cdef double gain = gain_for(squared_length)
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = code(gain * x[i])
    return sqrt(squared_length) / RADIUS


cdef void encode_rows(
    const real* x, Py_ssize_t row_stride, Py_ssize_t height, Py_ssize_t width, const double* centre,
    int16_t* out, Py_ssize_t stride, double* unit,
) noexcept nogil:
    """Encode and transpose a tile whose rows are contiguous."""
    cdef double gain[PANEL]
    cdef int16_t by_row[GROUP][PANEL]
    cdef int16_t by_column[PANEL][GROUP]
    cdef const real* row
    cdef Py_ssize_t i, j, top
    fill(gain, 0, width)
    for i in range(height):
        row = x + i * row_stride
        for j in range(width):
            gain[j] += (row[j] - centre[j]) * (row[j] - centre[j])
    for j in range(width):
        unit[j] = sqrt(gain[j]) / RADIUS
        gain[j] = gain_for(gain[j])
    for top from 0 <= top < height by GROUP:
        memset(by_row, 0, sizeof(by_row))
        for i in range(min(<Py_ssize_t>GROUP, height - top)):
            row = x + (top + i) * row_stride
            for j in range(width):
                by_row[i][j] = code(gain[j] * (row[j] - centre[j]))
        for j in range(PANEL):
            for i in range(GROUP):
                by_column[j][i] = by_row[i][j]
        for j in range(width):
            memcpy(out + j * stride + top, by_column[j], GROUP * sizeof(int16_t))


cdef class Sketch:
    """Room for the image of a matrix less `centre`; `encode` fills it, tile by tile."""

    def __init__(self, Py_ssize_t n_rows, const double[::1] centre):
        self.n_rows, self.n_columns, self.centre = n_rows, len(centre), centre
        self.n_blocks = (n_rows + BLOCK - 1) // BLOCK
        self.n_tiles = self.n_blocks * ((self.n_columns + PANEL - 1) // PANEL)
        # Whole vector registers for each column. The other vector's padding is zero, so any filling will do.
        self.stride = (n_rows + 31) // 32 * 32
        self.storage = np.empty(self.stride * self.n_columns + 32, dtype=np.int16)
        self.codes = <int16_t*>((<size_t>&self.storage[0] + 63) & ~<size_t>63)
        self.unit = np.empty((self.n_blocks, self.n_columns))

    def encode(self, const real[:, :] matrix, Py_ssize_t first_tile, Py_ssize_t last_tile):
        """Encode a span of tiles from a C- or Fortran-ordered matrix."""
        cdef Tiles job = Tiles(
            <void*>self, &matrix[0, 0], sizeof(real), matrix.strides[0] == sizeof(real),
            first_tile, last_tile - first_tile,
        )
        cdef double cost = <double>job.count * PANEL * min(<Py_ssize_t>BLOCK, self.n_rows)
        cdef Workspace workspace = Workspace()
        with nogil:
            workspace.share(encode_piece, &job, pieces_for(2 * cost, job.count))

    cdef void estimate(
        self, Columns columns, const double* vector, double* out, double* error, int16_t* scratch
    ) noexcept nogil:
        cdef double vector_sum = total(vector, self.n_rows)
        cdef double step, slack, unit
        cdef const double* units
        cdef const int16_t* coming
        cdef Py_ssize_t block, top, height, length, c, j
        for c in range(columns.count):
            j = columns.index[c]
            out[c] = (self.centre[j] - columns.centre[j]) * vector_sum
            error[c] = 0
        for block in range(self.n_blocks):
            top = block * BLOCK
            height = min(<Py_ssize_t>BLOCK, self.n_rows - top)
            length = (height + 31) // 32 * 32
            memset(scratch, 0, length * sizeof(int16_t))
            step = encode_vector(vector + top, height, scratch)
            slack = sqrt(<double>height) * (RADIUS + 9)
            units = &self.unit[block, 0]
            for c in range(columns.count):
                coming = self.codes + columns.index[min(c + AHEAD, columns.count - 1)] * self.stride + top
                for j in range(0, length, 32):
                    prefetch(coming + j)
                j = columns.index[c]
                unit = step * units[j]
                out[c] += unit * integer_dot(self.codes + j * self.stride + top, scratch, length)
                error[c] += unit * slack


cdef void encode_tile(Sketch sketch, const real* matrix, bint by_column, Py_ssize_t tile) noexcept nogil:
    cdef double centred[BLOCK]
    cdef const real* column
    cdef Py_ssize_t i, j, block = tile % sketch.n_blocks, left = tile // sketch.n_blocks * PANEL
    cdef Py_ssize_t top = block * BLOCK, height = min(<Py_ssize_t>BLOCK, sketch.n_rows - top)
    cdef Py_ssize_t width = min(<Py_ssize_t>PANEL, sketch.n_columns - left)
    if not by_column:
        encode_rows(
            matrix + top * sketch.n_columns + left, sketch.n_columns, height, width, &sketch.centre[left],
            sketch.codes + left * sketch.stride + top, sketch.stride, &sketch.unit[block, left],
        )
        return
    for j in range(left, left + width):
        column = matrix + j * sketch.n_rows + top
        for i in range(height):
            centred[i] = column[i] - sketch.centre[j]
        sketch.unit[block, j] = encode_vector(centred, height, sketch.codes + j * sketch.stride + top)


cdef void encode_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Tiles* job = <Tiles*>context
    cdef Py_ssize_t tile
    for tile in range(piece_start(job.count, piece, n_pieces), piece_start(job.count, piece + 1, n_pieces)):
        if job.item_size == sizeof(float):
            encode_tile(<Sketch>job.sketch, <const float*>job.matrix, job.by_column, job.first + tile)
        else:
            encode_tile(<Sketch>job.sketch, <const double*>job.matrix, job.by_column, job.first + tile)
