"""A dense design matrix, C- or Fortran-ordered, in single or double precision."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int16_t, int32_t

from riata._core._design cimport SLAB, Columns, Design
from riata._core._sketch cimport Sketch
from riata._core._workspace cimport Workspace, piece_start, pieces_for
from riata._core.blas cimport add_products
from riata._core.vector cimport add_scaled, centred_dot, centred_squares, fill, padded, real

import numpy as np

# The work of one thread between looks at Ctrl-C.
cdef double LONGEST_BURST = 1e8
# Each further thread sums into a Gram block of its own; together those may hold this many numbers.
cdef Py_ssize_t MOST_PARTIAL = 1 << 22


cdef struct GramJob:
    void* design
    Columns columns
    Py_ssize_t first, top, bottom
    const double* weight
    bint mostly_weighted
    double* out
    Py_ssize_t stride
    double* slabs
    double* partial


cdef Py_ssize_t gram_pieces(Py_ssize_t n_rows, Py_ssize_t count, Py_ssize_t n_new) noexcept nogil:
    cdef Py_ssize_t most = min(4, n_rows // (2 * SLAB), 1 + MOST_PARTIAL // max(count * n_new, 1))
    return pieces_for(<double>n_rows * count * (1 + n_new / 16.0), most)


cdef struct Transposal:
    const char* matrix
    Py_ssize_t n_rows, n_columns, item_size
    const Py_ssize_t* index
    Py_ssize_t count, stride
    char* out


cdef void transpose(
    const Transposal* job, const real* matrix, real* out, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef Py_ssize_t top, c, i, stride = job.stride, n_columns = job.n_columns
    cdef const real* source
    for top in range(first, last, 32):
        for c in range(job.count):
            source = matrix + job.index[c]
            for i in range(top, min(top + 32, last)):
                out[c * stride + i] = source[i * n_columns]


cdef void transpose_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Transposal* job = <Transposal*>context
    cdef Py_ssize_t first = piece_start(job.n_rows, piece, n_pieces)
    cdef Py_ssize_t last = piece_start(job.n_rows, piece + 1, n_pieces)
    if job.item_size == sizeof(float):
        transpose(job, <const float*>job.matrix, <float*>job.out, first, last)
    else:
        transpose(job, <const double*>job.matrix, <double*>job.out, first, last)


cdef void correlate(
    const real** start, Columns columns, const double* vector, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t c, j
    for c in range(columns.count):
        j = columns.index[c]
        out[c] = centred_dot(start[j], columns.centre[j], vector, n)


cdef void combine(
    const real** start, Columns columns, const double* scale, Py_ssize_t n, double* out
) noexcept nogil:
    cdef const Py_ssize_t* index = columns.index
    cdef const real* x[4]
    cdef double m[4]
    cdef double s[4]
    cdef Py_ssize_t c, i, k, taken
    for c in range(0, columns.count, 4):
        for k in range(4):
            # A short last group repeats its first column, at no weight.
            taken = c + k if c + k < columns.count else c
            x[k], m[k] = start[index[taken]], columns.centre[index[taken]]
            s[k] = scale[taken] if c + k < columns.count else 0
        for i in range(n):
            out[i] += (
                s[0] * (x[0][i] - m[0]) + s[1] * (x[1][i] - m[1])
                + s[2] * (x[2][i] - m[2]) + s[3] * (x[3][i] - m[3])
            )


cdef void add_weighted(
    const real* x, double centre, double scale, const double* weight, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += scale * weight[i] * (x[i] - centre)


cdef void load_slab(
    const real** start, Columns columns, Py_ssize_t top, Py_ssize_t height, const double* scale, double* out
) noexcept nogil:
    cdef const real* x
    cdef const double* own
    cdef double centre
    cdef Py_ssize_t c, i
    for c in range(columns.count):
        x, centre = start[columns.index[c]] + top, columns.centre[columns.index[c]]
        for i in range(height):
            out[i] = (x[i] - centre) * scale[i] if scale != NULL else x[i] - centre
        if columns.row_scale != NULL:
            own = columns.row_scale[c] + top
            for i in range(height):
                out[i] *= own[i]
        out += padded(SLAB)


cdef void gather_slab(
    const real** start, Columns columns, const Py_ssize_t* rows, Py_ssize_t height, const double* scale,
    double* out,
) noexcept nogil:
    cdef const real* x
    cdef Py_ssize_t c, i
    for c in range(columns.count):
        x = start[columns.index[c]]
        for i in range(height):
            out[i] = (x[rows[i]] - columns.centre[columns.index[c]]) * scale[i]
        if columns.row_scale != NULL:
            for i in range(height):
                out[i] *= columns.row_scale[c][rows[i]]
        out += padded(SLAB)


cdef class DenseDesign(Design):
    """Reads Fortran-ordered columns in place, and copies a C-ordered column when it is first fetched."""

    cdef object matrix, ones
    cdef const char* first_entry
    cdef Py_ssize_t item_size
    cdef const void** start
    cdef Py_ssize_t* missing
    cdef cython.pymutex lock
    cdef public Sketch sketch

    def __init__(self, matrix):
        cdef Py_ssize_t j
        cdef bint by_column = matrix.flags.f_contiguous
        self.matrix, self.ones = matrix, np.ones(len(matrix), dtype=matrix.dtype)
        self.n_rows, self.n_columns = matrix.shape
        self.item_size, self.has_slabs = matrix.itemsize, True
        self.estimate_cost = 16 + self.n_rows / 3.0
        self.first_entry = <const char*><size_t>matrix.ctypes.data
        self.start = <const void**>self.take((self.n_columns + 1) * sizeof(void*))
        self.missing = self.indices(self.n_columns)
        for j in range(self.n_columns):
            self.start[j] = self.first_entry + j * self.n_rows * self.item_size if by_column else NULL
        self.start[self.n_columns] = <const void*><size_t>self.ones.ctypes.data

    cdef int fetch(self, Columns columns) except -1 nogil:
        cdef Py_ssize_t c, count = 0, stride = padded(self.n_rows)
        cdef char* copies
        cdef Transposal job
        with self.lock:
            for c in range(columns.count):
                if self.start[columns.index[c]] == NULL:
                    self.missing[count] = columns.index[c]
                    # A column may be listed more than once, so it is marked at once.
                    self.start[columns.index[c]] = self.first_entry
                    count += 1
            if count == 0:
                return 0
            copies = <char*>self.take(count * stride * self.item_size)
            job = Transposal(
                self.first_entry, self.n_rows, self.n_columns, self.item_size,
                self.missing, count, stride, copies,
            )
            self.share(transpose_piece, &job, pieces_for(4.0 * count * self.n_rows, self.n_rows // SLAB))
            for c in range(count):
                self.start[self.missing[c]] = copies + c * stride * self.item_size
        return 0

    cdef void correlate(self, Columns columns, const double* vector, double* out) noexcept nogil:
        if self.item_size == sizeof(float):
            correlate(<const float**>self.start, columns, vector, self.n_rows, out)
        else:
            correlate(<const double**>self.start, columns, vector, self.n_rows, out)

    cdef void combine(self, Columns columns, const double* scale, double* out) noexcept nogil:
        if self.item_size == sizeof(float):
            combine(<const float**>self.start, columns, scale, self.n_rows, out)
        else:
            combine(<const double**>self.start, columns, scale, self.n_rows, out)

    cdef void add_weighted(
        self, Columns columns, double scale, const double* weight, double* out
    ) noexcept nogil:
        cdef Py_ssize_t j = columns.index[0]
        if self.item_size == sizeof(float):
            add_weighted(<const float*>self.start[j], columns.centre[j], scale, weight, self.n_rows, out)
        else:
            add_weighted(<const double*>self.start[j], columns.centre[j], scale, weight, self.n_rows, out)

    cdef void load(
        self, Columns columns, Py_ssize_t top, Py_ssize_t height, const double* scale, double* out
    ) noexcept nogil:
        if self.item_size == sizeof(float):
            load_slab(<const float**>self.start, columns, top, height, scale, out)
        else:
            load_slab(<const double**>self.start, columns, top, height, scale, out)

    cdef Py_ssize_t extract(self, Columns columns, int32_t* rows, double* values) noexcept nogil:
        cdef Py_ssize_t i
        self.load(columns, 0, self.n_rows, NULL, values)
        for i in range(self.n_rows):
            rows[i] = i
        return self.n_rows

    cdef void squares(self, Columns columns, const double* weight, double* out) noexcept nogil:
        cdef Py_ssize_t c, j
        for c in range(columns.count):
            j = columns.index[c]
            if self.item_size == sizeof(float):
                out[c] = centred_squares(<const float*>self.start[j], columns.centre[j], weight, self.n_rows)
            else:
                out[c] = centred_squares(<const double*>self.start[j], columns.centre[j], weight, self.n_rows)

    cdef Py_ssize_t scratch_size(self, Py_ssize_t count, Py_ssize_t n_new) noexcept nogil:
        cdef Py_ssize_t n_pieces = gram_pieces(self.n_rows, count, n_new)
        return n_pieces * (count + 1) * padded(SLAB) + (n_pieces - 1) * n_new * padded(count)

    cdef int gram(
        self, Columns columns, Py_ssize_t first, const double* weight,
        double* out, Py_ssize_t stride, double* scratch, Workspace caller,
    ) except -1 nogil:
        cdef Py_ssize_t i, piece, n_weighted = 0, count = columns.count, n_new = count - first
        cdef Py_ssize_t n_pieces = gram_pieces(self.n_rows, count, n_new)
        cdef double row_work = count * (1 + n_new / 8.0)
        cdef Py_ssize_t height = n_pieces * SLAB * <Py_ssize_t>(1 + LONGEST_BURST / (SLAB * row_work))
        cdef GramJob job = GramJob(
            <void*>self, columns, first, 0, 0, weight, False, out + first * stride, stride,
            scratch, scratch + n_pieces * (count + 1) * padded(SLAB),
        )
        for i in range(self.n_rows):
            n_weighted += weight[i] > 0
        job.mostly_weighted = 2 * n_weighted > self.n_rows
        for i in range(n_new):
            fill(job.out + i * stride, 0, count)
        fill(job.partial, 0, (n_pieces - 1) * n_new * padded(count))
        while job.bottom < self.n_rows:
            job.top, job.bottom = job.bottom, min(job.bottom + height, self.n_rows)
            caller.share(gram_piece, &job, n_pieces)
            caller.tick(height * row_work)
        for piece in range(n_pieces - 1):
            for i in range(n_new):
                add_scaled(1, job.partial + (piece * n_new + i) * padded(count), job.out + i * stride, count)
        return 0

    cdef void add_gram_rows(self, GramJob* job, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
        cdef double root[SLAB]
        cdef Py_ssize_t rows[SLAB]
        cdef Py_ssize_t height, i, first = job.first, count = job.columns.count, n_new = count - first
        cdef Py_ssize_t top = job.top + piece_start(job.bottom - job.top, piece, n_pieces)
        cdef Py_ssize_t bottom = job.top + piece_start(job.bottom - job.top, piece + 1, n_pieces)
        cdef Py_ssize_t step = padded(SLAB), stride = padded(count) if piece else job.stride
        cdef double* out = job.partial + (piece - 1) * n_new * stride if piece else job.out
        cdef double* slab = job.slabs + piece * (count + 1) * step
        cdef double* new = slab + first * step
        while top < bottom:
            if job.mostly_weighted:
                height = min(<Py_ssize_t>SLAB, bottom - top)
                for i in range(height):
                    root[i] = sqrt(job.weight[top + i])
                self.load(job.columns, top, height, root, slab)
                top += height
            else:
                height = 0
                while height < SLAB and top < bottom:
                    rows[height] = top
                    height += job.weight[top] > 0
                    top += 1
                for i in range(height):
                    root[i] = sqrt(job.weight[rows[i]])
                if self.item_size == sizeof(float):
                    gather_slab(<const float**>self.start, job.columns, rows, height, root, slab)
                else:
                    gather_slab(<const double**>self.start, job.columns, rows, height, root, slab)
            add_products("T", n_new, n_new, height, 1, new, step, new, step, out + first, stride)
            if first:
                add_products("T", first, n_new, height, 1, slab, step, new, step, out, stride)

    cdef void estimate(
        self, Columns columns, const double* vector, double* out, double* error, double* scratch
    ) noexcept nogil:
        self.sketch.estimate(columns, vector, out, error, <int16_t*>scratch)


cdef void gram_piece(void* job, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    (<DenseDesign>(<GramJob*>job).design).add_gram_rows(<GramJob*>job, piece, n_pieces)
