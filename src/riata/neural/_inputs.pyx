"""Rows as the first layer sees them: centred and scaled in float64, and only then rounded."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t

from riata._core._workspace cimport Workspace
from riata._core.vector cimport prefetch

import numpy as np

ctypedef fused stored:
    float
    double

cdef enum:
    READ_LANES = 8
    ROWS_AHEAD = 4

# A larger input is reported, since the sums that it enters might overflow float32.
cdef double LARGEST = 1e18
cdef double[2] CHOICE = [0, 1]
cdef object FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)
cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64), ARRAY = np.ndarray


cdef inline Py_ssize_t index_at(const Source* source, const void* indices, Py_ssize_t place) noexcept nogil:
    return (<const int64_t*>indices)[place] if source.long_indices else (<const int32_t*>indices)[place]


cdef inline double value_at(const Source* source, Py_ssize_t place) noexcept nogil:
    return (<const float*>source.values)[place] if source.single else (<const double*>source.values)[place]


cdef const void* packed(array, Py_ssize_t least) except? NULL:
    """The start of a flat, contiguous, aligned array of at least that length, or else NULL."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef bint usable = view.ndim == 1 and view.shape[0] >= least and view.strides[0] == view.itemsize
    cdef const void* start = view.buf if usable and <size_t>view.buf % view.itemsize == 0 else NULL
    PyBuffer_Release(&view)
    return start


cdef class Inputs:
    """A float32 or float64 matrix: an aligned array, or compressed rows.

    Compressed rows are checked here. They can be read only if `canonical`: sound, sorted and unrepeated.
    """

    def __init__(self, matrix):
        cdef Py_buffer view
        if isinstance(matrix, ARRAY):
            PyObject_GetBuffer(matrix, &view, PyBUF_STRIDES)
            self.source.values, self.source.single = view.buf, view.itemsize == 4
            self.source.n_rows, self.source.n_columns = view.shape[0], view.shape[1]
            self.source.row_step = view.strides[0] // view.itemsize
            self.source.column_step = view.strides[1] // view.itemsize
            PyBuffer_Release(&view)
            self.owners, self.canonical, self.row_cost = matrix, True, self.source.n_columns
            return
        values, columns, starts = self.owners = matrix.data, matrix.indices, matrix.indptr
        self.source.n_rows, self.source.n_columns = matrix.shape
        self.source.single, self.source.long_indices = values.dtype == FLOAT32, starts.dtype == INT64
        if not (self.source.single or values.dtype == FLOAT64) or columns.dtype != starts.dtype:
            return
        if not (self.source.long_indices or starts.dtype == INT32):
            return
        self.source.starts = packed(starts, self.source.n_rows + 1)
        if self.source.starts == NULL:
            return
        cdef Py_ssize_t count = index_at(&self.source, self.source.starts, self.source.n_rows)
        self.source.values, self.source.columns = packed(values, count), packed(columns, count)
        self.canonical = self.source.values != NULL and self.source.columns != NULL and survey(&self.source)
        self.row_cost = count / <double>max(self.source.n_rows, 1)

    def column_sums(self, const Py_ssize_t[::1] rows, const double[::1] weight):
        """Σ w over these rows, an anchor a, and by column Σ w, Σ w·(x − a) and Σ w·(x − a)² where x ≠ 0.

        The anchor is the heaviest row. Zeros add nothing, so every storage gives the same bits.
        """
        cdef const Source* source = &self.source
        cdef Py_ssize_t i, p = source.n_columns, heaviest = rows[0]
        result = np.zeros((4, p))
        cdef double[:, ::1] sums = result
        cdef double total = 0
        cdef Workspace clock = Workspace()
        with nogil:
            for i in range(rows.shape[0]):
                total += weight[rows[i]]
                heaviest = rows[i] if weight[rows[i]] > weight[heaviest] else heaviest
            if source.starts == NULL:
                for i in range(p):
                    sums[0, i] = value_at(source, heaviest * source.row_step + i * source.column_step)
            else:
                for i in range(row_start(source, heaviest), row_start(source, heaviest + 1)):
                    sums[0, index_at(source, source.columns, i)] = value_at(source, i)
            for i in range(rows.shape[0]):
                add_row(source, rows[i], weight[rows[i]], &sums[0, 0])
                clock.tick(self.row_cost)
        return total, *result


cdef inline Py_ssize_t row_start(const Source* source, Py_ssize_t row) noexcept nogil:
    return index_at(source, source.starts, row)


cdef Py_ssize_t row_length(const Source* source, Py_ssize_t row) noexcept nogil:
    return row_start(source, row + 1) - row_start(source, row)


cdef bint survey(Source* source) noexcept nogil:
    """Find the longest row, and say whether all are canonical."""
    cdef Py_ssize_t row, place, start, end, count = row_start(source, source.n_rows)
    cdef bint faulty = row_start(source, 0) != 0
    for row in range(source.n_rows):
        start, end = row_start(source, row), row_start(source, row + 1)
        if faulty or end < start or end > count:
            return False
        if start == end:
            continue
        faulty = index_at(source, source.columns, start) < 0
        faulty |= index_at(source, source.columns, end - 1) >= source.n_columns
        for place in range(start + 1, end):
            faulty |= index_at(source, source.columns, place) <= index_at(source, source.columns, place - 1)
        source.longest_row = max(source.longest_row, end - start)
    return not faulty


cdef inline void add_value(double x, double weight, double* sums, Py_ssize_t p) noexcept nogil:
    cdef double deviation = x - sums[0]
    weight = weight if x != 0 else 0
    sums[p] += weight
    sums[2 * p] += weight * deviation
    sums[3 * p] += weight * (deviation * deviation)


cdef void add_row(const Source* source, Py_ssize_t row, double weight, double* sums) noexcept nogil:
    cdef Py_ssize_t j, p = source.n_columns
    cdef Source local = source[0]
    if source.starts != NULL:
        for j in range(row_start(source, row), row_start(source, row + 1)):
            add_value(value_at(source, j), weight, sums + index_at(source, source.columns, j), p)
    else:
        for j in range(p):
            add_value(value_at(&local, row * local.row_step + j * local.column_step), weight, sums + j, p)


cdef inline bint any_wild(const real* values, Py_ssize_t n) noexcept nogil:
    cdef real largest = LARGEST
    cdef int wild = 0
    cdef Py_ssize_t j
    for j in range(n):
        wild |= not abs(values[j]) < largest
    return wild


cdef inline void scale_lanes(
    const stored* x, Py_ssize_t step, const double* centre, const double* factor, real* out
) noexcept nogil:
    cdef double values[READ_LANES]
    cdef Py_ssize_t lane
    for lane in range(READ_LANES):
        values[lane] = (x[lane * step] - centre[lane]) * factor[lane]
    for lane in range(READ_LANES):
        out[lane] = <real>values[lane]


cdef void scale_rows(
    const stored* values, const Source* source, const Scaling* scaling, const Py_ssize_t* rows, Py_ssize_t n,
    real* out, Py_ssize_t out_step,
) noexcept nogil:
    cdef Py_ssize_t i, j, at, p = source.n_columns, step = source.column_step, row_step = source.row_step
    cdef Py_ssize_t last = p - READ_LANES
    cdef const double* centre = scaling.centre
    cdef const double* factor = scaling.factor
    cdef const stored* x
    cdef const stored* later
    for i in range(n):
        x, later = values + rows[i] * row_step, values + rows[min(i + ROWS_AHEAD, n - 1)] * row_step
        # A last, short group of lanes steps back over the one before it.
        if p < READ_LANES:
            prefetch(later)
            for j in range(p):
                out[j] = <real>((x[j * step] - centre[j]) * factor[j])
        elif step == 1:
            for j from 0 <= j < p by READ_LANES:
                at = min(j, last)
                prefetch(later + at)
                scale_lanes(x + at, 1, centre + at, factor + at, out + at)
        else:
            for j from 0 <= j < p by READ_LANES:
                at = min(j, last)
                scale_lanes(x + at * step, step, centre + at, factor + at, out + at)
        out += out_step


cdef bint read_dense(
    const Source* source, const Scaling* scaling, const Py_ssize_t* rows, Py_ssize_t n, real* out,
    Py_ssize_t out_step,
) noexcept nogil:
    """Returns whether a value is NaN or huge. The gaps between the rows of `out` must hold zeros."""
    if source.single:
        scale_rows(<const float*>source.values, source, scaling, rows, n, out, out_step)
    else:
        scale_rows(<const double*>source.values, source, scaling, rows, n, out, out_step)
    return any_wild(out, n * out_step)


cdef bint read_sparse(
    const Source* source, const Scaling* scaling, Py_ssize_t row, Py_ssize_t* columns, real* out,
    Py_ssize_t* count,
) noexcept nogil:
    """A scaled row's non-zeros, in order: the stored entries merged with the centred columns."""
    cdef Source matrix = source[0]
    cdef const Py_ssize_t* centred = scaling.centred
    cdef const Py_ssize_t* last = centred + scaling.n_centred
    cdef const double* centre = scaling.centre
    cdef const double* factor = scaling.factor
    cdef Py_ssize_t place = row_start(source, row), end = row_start(source, row + 1)
    cdef Py_ssize_t column, stored_column, centred_column, is_stored, is_centred, n = 0
    cdef double x
    cdef real value
    # Arithmetic stands in for branches, which would be mispredicted at almost every centred column.
    while centred < last and place < end:
        stored_column, centred_column = index_at(&matrix, matrix.columns, place), centred[0]
        column = min(stored_column, centred_column)
        is_stored, is_centred = stored_column <= centred_column, centred_column <= stored_column
        x = value_at(&matrix, place) * CHOICE[is_stored]
        x -= centre[centred_column] * CHOICE[is_centred]
        columns[n], out[n] = column, <real>(x * factor[column])
        place, centred, n = place + is_stored, centred + is_centred, n + 1
    while centred < last:
        columns[n], out[n] = centred[0], <real>(-centre[centred[0]] * factor[centred[0]])
        centred, n = centred + 1, n + 1
    for place in range(place, end):
        columns[n] = index_at(&matrix, matrix.columns, place)
        out[n] = <real>(value_at(&matrix, place) * factor[columns[n]])
        n += 1
    # Zeros are dropped afterwards, so that no step of the merge waits for a factor to come from memory.
    end, n = n, 0
    for place in range(end):
        value = out[place]
        columns[n], out[n] = columns[place], value
        n += value != 0
    count[0] = n
    return any_wild(out, n)
