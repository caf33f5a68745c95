"""Centred rows, behind the two operations that row-wise solvers need: a product and an update."""

from libc.stdint cimport int32_t, int64_t

from riata._core._workspace cimport Workspace, piece_start, pieces_for
from riata._core.vector cimport (
    LANES, add_scaled, clear_lanes, copy, dot, fill, indexed_dot, larger, padded, prefetch, real,
    squared_distance, sum_lanes,
)

import numpy as np

# Past this many bytes of a row, the processor's own prefetcher has taken over.
cdef Py_ssize_t FETCHED_BYTES = 2048
# Rows are read faster than threads start, so a piece needs this many times the usual numbers.
cdef double CHEAP = 6


cdef class Rows:
    """A vector has `width` numbers. A visit to a row costs about as much as `row_cost` dense numbers."""

    cdef double product(self, Py_ssize_t i, const double* vector) noexcept nogil:
        return 0

    cdef void add(self, Py_ssize_t i, double scale, double* vector) noexcept nogil:
        pass

    cdef void fetch(self, Py_ssize_t i) noexcept nogil:
        pass

    cdef double square(self, Py_ssize_t i) noexcept nogil:
        return 0

    cdef void load(self, const double* w, double* vector) noexcept nogil:
        """Put coefficients in the form that `product` and `add` take."""
        copy(w, vector, self.p)
        vector[self.p], vector[self.p + 1] = 0, dot(&self.centre[0], w, self.p)

    cdef void unload(self, const double* vector, double* w) noexcept nogil:
        copy(vector, w, self.p)
        if vector[self.p]:
            add_scaled(-vector[self.p], &self.centre[0], w, self.p)

    def scores(self, const double[::1] w, const Py_ssize_t[::1] rows=None):
        """Each row's product with `w`."""
        cdef Passes passes = Passes(self)
        cdef const Py_ssize_t* chosen = NULL if rows is None else &rows[0]
        result = np.empty(self.n if rows is None else rows.shape[0])
        cdef double[::1] out = result
        with nogil:
            passes.score(&w[0], chosen, out.shape[0], &out[0])
        return result

    def combine(self, const double[::1] scale):
        """Σ scale·row, at the cost of the rows whose scale is not zero."""
        cdef Passes passes = Passes(self)
        result = np.empty(self.p)
        cdef double[::1] w = result
        with nogil:
            passes.combine(&scale[0], &w[0])
        return result

    def measure(self, Py_ssize_t top, Py_ssize_t bottom, double[::1] out):
        """The squared lengths of a span of rows."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(top, bottom):
                out[i] = self.square(i)


cdef void score_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef const Py_ssize_t* chosen = (<Passes>context).chosen
    cdef Py_ssize_t k, count = (<Passes>context).count, end = piece_start(count, piece + 1, n_pieces)
    for k in range(piece_start(count, piece, n_pieces), end):
        if chosen != NULL and k + AHEAD < end and chosen[k + AHEAD] != chosen[k] + AHEAD:
            (<Passes>context).rows.fetch(chosen[k + AHEAD])
        (<Passes>context).out[k] = (<Passes>context).rows.product(
            k if chosen == NULL else chosen[k], (<Passes>context).vectors
        )


cdef void combine_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef const Py_ssize_t* listed = (<Passes>context).listed
    cdef Py_ssize_t k, count = (<Passes>context).count, end = piece_start(count, piece + 1, n_pieces)
    cdef double* vector = (<Passes>context).vectors + piece * padded((<Passes>context).rows.width)
    fill(vector, 0, (<Passes>context).rows.width)
    for k in range(piece_start(count, piece, n_pieces), end):
        if k + AHEAD < end and listed[k + AHEAD] != listed[k] + AHEAD:
            (<Passes>context).rows.fetch(listed[k + AHEAD])
        (<Passes>context).rows.add(listed[k], (<Passes>context).scale[listed[k]], vector)


cdef class Passes(Workspace):
    """Products with all the rows, shared among threads. Each solver has its own."""

    def __init__(self, Rows rows):
        self.rows, self.listed = rows, self.indices(rows.n + 1)
        # Each piece of a sum has a vector of its own to clear and add up.
        cdef double cost = rows.n * rows.row_cost / CHEAP
        self.most_sums = pieces_for(cost, <Py_ssize_t>(cost / 2 / rows.p))
        self.vectors = self.doubles(self.most_sums * padded(rows.width))

    cdef int score(
        self, const double* w, const Py_ssize_t* chosen, Py_ssize_t count, double* out
    ) except -1 nogil:
        """With NULL for `chosen`, the first `count` rows."""
        self.rows.load(w, self.vectors)
        self.chosen, self.count, self.out = chosen, count, out
        self.share(score_piece, <void*>self, pieces_for(count * self.rows.row_cost / CHEAP, count))
        return self.tick(count * self.rows.row_cost)

    cdef int combine(self, const double* scale, double* w) except -1 nogil:
        cdef Py_ssize_t i, n_pieces, count = 0
        for i in range(self.rows.n):
            self.listed[count] = i
            count += scale[i] != 0
        self.scale, self.count = scale, count
        n_pieces = pieces_for(count * self.rows.row_cost / CHEAP, self.most_sums)
        self.share(combine_piece, <void*>self, n_pieces)
        for i in range(1, n_pieces):
            add_scaled(1, self.vectors + i * padded(self.rows.width), self.vectors, self.rows.width)
        self.rows.unload(self.vectors, w)
        return self.tick(count * self.rows.row_cost)


cdef inline void fetch_bytes(const void* start, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t offset, end = min(count + 63, FETCHED_BYTES)
    for offset from 0 <= offset < end by 64:
        prefetch(<const char*>start + offset)


cdef inline double shifted_dot(
    const real* x, const double* centre, const double* y, Py_ssize_t n
) noexcept nogil:
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += (x[i + lane] - centre[i + lane]) * y[i + lane]
        i += LANES
    for lane in range(i, n):
        rest += (x[lane] - centre[lane]) * y[lane]
    return sum_lanes(lanes) + rest


cdef inline void add_shifted(
    double scale, const real* x, const double* centre, double* out, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        out[j] += scale * (x[j] - centre[j])


cdef class DenseRows(Rows):
    """A C-ordered matrix of either precision, centred as it is read."""

    cdef const double[:, ::1] doubles
    cdef const float[:, ::1] singles
    cdef bint single

    def __init__(self, matrix, centre):
        self.single, self.centre = matrix.itemsize == sizeof(float), centre
        self.n, self.p = matrix.shape
        self.width, self.row_cost = self.p + TAIL, self.p + 50
        if self.single:
            self.singles = matrix
        else:
            self.doubles = matrix

    cdef double product(self, Py_ssize_t i, const double* vector) noexcept nogil:
        if self.single:
            return shifted_dot(&self.singles[i, 0], &self.centre[0], vector, self.p)
        return shifted_dot(&self.doubles[i, 0], &self.centre[0], vector, self.p)

    cdef void add(self, Py_ssize_t i, double scale, double* vector) noexcept nogil:
        if self.single:
            add_shifted(scale, &self.singles[i, 0], &self.centre[0], vector, self.p)
        else:
            add_shifted(scale, &self.doubles[i, 0], &self.centre[0], vector, self.p)

    cdef void fetch(self, Py_ssize_t i) noexcept nogil:
        if self.single:
            fetch_bytes(&self.singles[i, 0], self.p * sizeof(float))
        else:
            fetch_bytes(&self.doubles[i, 0], self.p * sizeof(double))

    cdef double square(self, Py_ssize_t i) noexcept nogil:
        if self.single:
            return squared_distance(&self.singles[i, 0], &self.centre[0], self.p)
        return squared_distance(&self.doubles[i, 0], &self.centre[0], self.p)


cdef class SparseRows(Rows):
    """Compressed rows without repeated entries. An operation costs the row's non-zeros.

    A vector (v, s, m) stands for w = v − s·centre, and m is centre·w. `measure` must run first: it also
    notes each row's product with the centre.
    """

    cdef const double[::1] values
    cdef const int32_t[::1] columns
    cdef const int64_t[::1] starts
    cdef double[::1] along
    cdef double centre_square

    def __init__(self, values, columns, starts, centre):
        self.values, self.columns, self.starts, self.centre = values, columns, starts, centre
        self.n, self.p, self.along = len(starts) - 1, len(centre), np.empty(len(starts) - 1)
        self.width, self.row_cost = self.p + TAIL, 4.0 * len(values) / (len(starts) - 1) + 50
        self.centre_square = dot(&self.centre[0], &self.centre[0], self.p)

    cdef double product(self, Py_ssize_t i, const double* vector) noexcept nogil:
        cdef int64_t start = self.starts[i], count = self.starts[i + 1] - start
        cdef double plain = indexed_dot(&self.values[start], &self.columns[start], count, vector)
        return plain - vector[self.p] * self.along[i] - vector[self.p + 1]

    cdef void add(self, Py_ssize_t i, double scale, double* vector) noexcept nogil:
        cdef const double* values = &self.values[0]
        cdef const int32_t* columns = &self.columns[0]
        cdef int64_t k
        for k in range(self.starts[i], self.starts[i + 1]):
            vector[columns[k]] += scale * values[k]
        vector[self.p] += scale
        vector[self.p + 1] += scale * (self.along[i] - self.centre_square)

    cdef void fetch(self, Py_ssize_t i) noexcept nogil:
        cdef int64_t start = self.starts[i], count = min(self.starts[i + 1] - start, 64)
        fetch_bytes(&self.values[start], count * sizeof(double))
        fetch_bytes(&self.columns[start], count * sizeof(int32_t))

    cdef double square(self, Py_ssize_t i) noexcept nogil:
        cdef int64_t start = self.starts[i], count = self.starts[i + 1] - start
        cdef const double* values = &self.values[start]
        self.along[i] = indexed_dot(values, &self.columns[start], count, &self.centre[0])
        return larger(dot(values, values, count) - 2 * self.along[i] + self.centre_square, 0)


cdef class GramRows(Rows):
    """Points known by their kernel matrix. A vector is its products with them, then its coefficients."""

    cdef const double[:, ::1] gram

    def __init__(self, gram):
        self.gram, self.width, self.row_cost = gram, 2 * len(gram), len(gram)

    cdef double product(self, Py_ssize_t i, const double* vector) noexcept nogil:
        return vector[i]

    cdef void add(self, Py_ssize_t i, double scale, double* vector) noexcept nogil:
        add_scaled(scale, &self.gram[i, 0], vector, self.gram.shape[0])
        vector[self.gram.shape[0] + i] += scale


def sparse_column_sums(
    const double[::1] values, const int32_t[::1] columns, const int64_t[::1] starts,
    const double[::1] weight, Py_ssize_t p,
):
    """Σ weight·row and Σ weight·row², and whether any row lists a column twice. They need no sorting."""
    result = np.zeros((p, 2))
    cdef double[:, ::1] sums = result
    cdef int32_t[::1] last_row = np.full(p, -1, np.int32)
    cdef int32_t i, column
    cdef int64_t k
    cdef double share, value
    cdef bint repeated = False
    with nogil:
        for i in range(weight.shape[0]):
            share = weight[i]
            for k in range(starts[i], starts[i + 1]):
                column, value = columns[k], values[k]
                sums[column, 0] += share * value
                sums[column, 1] += share * value * value
                repeated |= last_row[column] == i
                last_row[column] = i
    return result.T.copy(), repeated
