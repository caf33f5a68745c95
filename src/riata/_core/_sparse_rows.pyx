"""Products with a matrix in compressed sparse rows, for solvers that never need its columns."""

from libc.stdint cimport int32_t, int64_t

from riata._core._workspace cimport Workspace, piece_start, pieces_for
from riata._core.vector cimport add_scaled, fill, indexed_dot

import numpy as np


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


cdef class SparseRows(Workspace):
    """A weighted matrix whose indices the caller has checked."""

    cdef const double[::1] values, weight
    cdef const int32_t[::1] columns
    cdef const int64_t[::1] starts

    def __init__(self, matrix, weight):
        self.values, self.weight = np.ascontiguousarray(matrix.data), np.ascontiguousarray(weight)
        self.columns = np.ascontiguousarray(matrix.indices, dtype=np.int32)
        self.starts = np.ascontiguousarray(matrix.indptr, dtype=np.int64)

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
