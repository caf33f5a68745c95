"""A matrix in compressed sparse rows: its products, and its columns for the solvers that need those."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from riata._core._workspace cimport Workspace, piece_start, pieces_for
from riata._core.blas cimport add_products
from riata._core.vector cimport add_scaled, fill, indexed_dot, prefetch

import numpy as np

# Entries whose places are fetched before they are needed, since the processor cannot guess them.
cdef Py_ssize_t AHEAD = 24
# A row with more than one entry in this many columns costs less through BLAS, zeros and all.
cdef Py_ssize_t FULL = 8
# Full rows wait for BLAS until there are this many.
cdef Py_ssize_t SLAB = 128


cdef struct Product:
    const double* values
    const int32_t* columns
    const int64_t* starts
    const double* weight
    const double* vector
    double level
    Py_ssize_t n_rows, n_columns
    double* sums


cdef void multiply_rows(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Product job = (<Product*>context)[0]
    cdef double* sums = job.sums + piece * (job.n_columns + 1)
    cdef double fitted, total = 0
    cdef Py_ssize_t i, at, start, stop
    fill(sums, 0, job.n_columns)
    for i in range(piece_start(job.n_rows, piece, n_pieces), piece_start(job.n_rows, piece + 1, n_pieces)):
        start, stop = job.starts[i], job.starts[i + 1]
        fitted = indexed_dot(job.values + start, job.columns + start, stop - start, job.vector)
        fitted = job.weight[i] * (fitted - job.level)
        total += fitted
        for at in range(start, stop):
            sums[job.columns[at]] += fitted * job.values[at]
    sums[job.n_columns] = total


cdef struct Turn:
    const double* values
    const int32_t* columns
    const int64_t* starts
    Py_ssize_t n_rows, n_columns
    # For each piece and column: first its count of entries, and then where the next one goes.
    int64_t* places
    double* turned_values
    int32_t* rows


cdef void count_entries(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Turn job = (<Turn*>context)[0]
    cdef int64_t* counts = job.places + piece * job.n_columns
    cdef Py_ssize_t at, first = piece_start(job.n_rows, piece, n_pieces)
    for at in range(job.starts[first], job.starts[piece_start(job.n_rows, piece + 1, n_pieces)]):
        counts[job.columns[at]] += 1


cdef void place_entries(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Turn job = (<Turn*>context)[0]
    cdef int64_t* places = job.places + piece * job.n_columns
    cdef Py_ssize_t i, at, place, last = job.starts[job.n_rows] - 1
    for i in range(piece_start(job.n_rows, piece, n_pieces), piece_start(job.n_rows, piece + 1, n_pieces)):
        for at in range(job.starts[i], job.starts[i + 1]):
            place = places[job.columns[min(at + AHEAD, last)]]
            prefetch(job.turned_values + place)
            prefetch(job.rows + place)
            place = places[job.columns[at]]
            places[job.columns[at]] = place + 1
            job.turned_values[place], job.rows[place] = job.values[at], i


cdef class SparseRows(Workspace):
    """A matrix whose indices the caller has checked, with a weight for each row."""

    cdef const double[::1] values, weight
    cdef const int32_t[::1] columns
    cdef const int64_t[::1] starts

    def __init__(self, matrix, weight=None):
        self.values, self.weight = np.ascontiguousarray(matrix.data), weight
        self.columns = np.ascontiguousarray(matrix.indices, dtype=np.int32)
        self.starts = np.ascontiguousarray(matrix.indptr, dtype=np.int64)

    def by_column(self, Py_ssize_t n_columns):
        """The values, rows and starts of the same matrix in compressed columns. It must have an entry."""
        cdef Py_ssize_t piece, j, n_entries = len(self.values), total = 0
        cdef Py_ssize_t n_pieces = pieces_for(8.0 * n_entries, n_entries // (8 * n_columns))
        # One block for both arrays, since a larger one is likelier to get huge pages.
        block, starts = np.empty(3 * n_entries, np.int32), np.zeros(n_columns + 1, np.int64)
        cdef int32_t[::1] turned = block
        cdef int64_t[::1] ends = starts[1:], places = np.zeros(n_pieces * n_columns, np.int64)
        cdef Turn job = Turn(
            &self.values[0], &self.columns[0], &self.starts[0], len(self.starts) - 1, n_columns, &places[0],
            <double*>&turned[0], &turned[2 * n_entries],
        )
        with nogil:
            self.share(count_entries, &job, n_pieces)
            for j in range(n_columns):
                for piece in range(n_pieces):
                    places[piece * n_columns + j], total = total, total + places[piece * n_columns + j]
                ends[j] = total
            self.share(place_entries, &job, n_pieces)
        return block[:2 * n_entries].view(np.float64), block[2 * n_entries:], starts

    def column_sums(self, Py_ssize_t n_columns):
        """Σ weight·x and Σ weight·x² for each column, as two rows. No row may repeat an index."""
        cdef Py_ssize_t i, at
        cdef double term
        result = np.zeros((n_columns, 2))
        cdef double[:, ::1] sums = result
        with nogil:
            for i in range(self.weight.shape[0]):
                for at in range(self.starts[i], self.starts[i + 1]):
                    term = self.weight[i] * self.values[at]
                    sums[self.columns[at], 0] += term
                    sums[self.columns[at], 1] += term * self.values[at]
        return result.T.copy()

    def gram(self, Py_ssize_t p, const double[::1] left):
        """XᵀWX and XᵀW·left, for p columns. Each row's indices must rise."""
        cdef Py_ssize_t i, j, at, other, start, stop, top, waiting = 0, n = self.weight.shape[0]
        products, pulled = np.zeros((p, p)), np.zeros(p)
        cdef double[:, ::1] out = products, slab = np.empty((min(SLAB, n), p))
        cdef double[::1] along = pulled
        cdef double* line
        cdef double term, root
        with nogil:
            for i in range(n):
                start, stop = self.starts[i], self.starts[i + 1]
                for at in range(start, stop):
                    along[self.columns[at]] += self.weight[i] * left[i] * self.values[at]
                if (stop - start) * FULL > p:
                    line, root, waiting = &slab[waiting, 0], sqrt(self.weight[i]), waiting + 1
                    fill(line, 0, p)
                    for at in range(start, stop):
                        line[self.columns[at]] = root * self.values[at]
                else:
                    for at in range(start, stop):
                        line, term = &out[self.columns[at], 0], self.weight[i] * self.values[at]
                        for other in range(start, at + 1):
                            line[self.columns[other]] += term * self.values[other]
                if waiting == SLAB or (waiting and i == n - 1):
                    add_products("N", p, p, waiting, 1, &slab[0, 0], p, &slab[0, 0], p, &out[0, 0], p)
                    waiting = 0
                self.tick(<double>(stop - start) * (stop - start + 4))
            for top in range(0, p, 32):
                for i in range(top + 32):
                    for j in range(max(top, i + 1), min(top + 32, p)):
                        out[i, j] = out[j, i]
        return products, pulled

    def gram_times(self, const double[::1] vector, double level):
        """For u = weight∘(X·vector − level), returns Xᵀu and Σu, from one pass over the rows."""
        cdef Py_ssize_t piece, p = len(vector), n_entries = len(self.values)
        # Each piece has its own sum over all the columns, which must not outweigh its rows.
        cdef Py_ssize_t n_pieces = pieces_for(4.0 * n_entries, max(2, n_entries // (16 * p)))
        cdef double[:, ::1] sums = np.empty((n_pieces, p + 1))
        cdef Product job = Product(
            &self.values[0], &self.columns[0], &self.starts[0], &self.weight[0], &vector[0], level,
            len(self.weight), p, &sums[0, 0],
        )
        with nogil:
            self.share(multiply_rows, &job, n_pieces)
            for piece in range(1, n_pieces):
                add_scaled(1, &sums[piece, 0], job.sums, p + 1)
        return np.asarray(sums[0, :p]), sums[0, p]
