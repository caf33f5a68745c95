"""Products of compressed sparse columns with several vectors at once.

The vectors lie side by side in groups, so that each stored entry meets a whole group in one vector step.
"""

from libc.stdint cimport int32_t, int64_t

from riata._core._workspace cimport Workspace, pieces_for
from riata._core.vector cimport add_scaled, fill, indexed_dot

import numpy as np

cdef enum:
    GROUP = 8
    # Each piece of a sum over the columns needs a copy of the rows' results.
    MOST_SUMS = 4


cdef struct Product:
    const double* values
    const int32_t* rows
    const int64_t* starts
    Py_ssize_t n_rows, n_columns
    # The vectors in this group, and the numbers that `by_row` holds for each row: one, or else GROUP.
    Py_ssize_t count, width
    double* by_row
    double* by_column


cdef Py_ssize_t first_column(const Product* job, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    """Where a piece begins, so that all have about as many entries and columns."""
    cdef Py_ssize_t middle, low = 0, high = job.n_columns
    cdef int64_t before = (job.starts[high] + GROUP * high) * piece // n_pieces
    while low < high:
        middle = (low + high) // 2
        if job.starts[middle] + GROUP * middle < before:
            low = middle + 1
        else:
            high = middle
    return low


cdef void gather_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Product job = (<Product*>context)[0]
    cdef double lanes[GROUP]
    cdef const double* row
    cdef Py_ssize_t j, at, lane, start, count
    for j in range(first_column(&job, piece, n_pieces), first_column(&job, piece + 1, n_pieces)):
        start = job.starts[j]
        if job.width == 1:
            count = job.starts[j + 1] - start
            job.by_column[j] = indexed_dot(job.values + start, job.rows + start, count, job.by_row)
            continue
        fill(lanes, 0, GROUP)
        for at in range(start, job.starts[j + 1]):
            row = job.by_row + <Py_ssize_t>job.rows[at] * GROUP
            add_scaled(job.values[at], row, lanes, GROUP)
        for lane in range(job.count):
            job.by_column[lane * job.n_columns + j] = lanes[lane]


cdef void scatter_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Product job = (<Product*>context)[0]
    cdef double* sums = job.by_row + piece * job.n_rows * job.width
    cdef double lanes[GROUP]
    cdef double multiple
    cdef Py_ssize_t j, at, lane
    fill(sums, 0, job.n_rows * job.width)
    for j in range(first_column(&job, piece, n_pieces), first_column(&job, piece + 1, n_pieces)):
        if job.width == 1:
            multiple = job.by_column[j]
            for at in range(job.starts[j], job.starts[j + 1]):
                sums[job.rows[at]] += multiple * job.values[at]
            continue
        for lane in range(GROUP):
            lanes[lane] = job.by_column[min(lane, job.count - 1) * job.n_columns + j]
        for at in range(job.starts[j], job.starts[j + 1]):
            add_scaled(job.values[at], lanes, sums + <Py_ssize_t>job.rows[at] * GROUP, GROUP)


cdef class SparseProducts(Workspace):
    """For `count` vectors and a matrix whose indices the caller has checked. It serves one call at a time."""

    cdef const double[::1] values
    cdef const int32_t[::1] rows
    cdef const int64_t[::1] starts
    cdef Product job
    cdef Py_ssize_t count, n_sums
    cdef double cost

    def __init__(self, values, rows, starts, Py_ssize_t n_rows, Py_ssize_t count):
        cdef Py_ssize_t width = 1 if count == 1 else GROUP
        self.values, self.rows, self.starts, self.count = values, rows, starts, count
        self.cost = (3 + width / 2.0) * (len(values) + GROUP * len(starts))
        self.n_sums = pieces_for(self.cost, min(<Py_ssize_t>MOST_SUMS, len(values) // (4 * n_rows)))
        self.job = Product(
            &self.values[0], &self.rows[0], &self.starts[0], n_rows, len(starts) - 1, 0, width,
            self.doubles(self.n_sums * n_rows * width), NULL,
        )
        fill(self.job.by_row, 0, n_rows * width)

    def over_rows(self, const double[:, ::1] vectors):
        """vectors @ X."""
        cdef Product* job = &self.job
        cdef double[:, ::1] result = np.empty((self.count, job.n_columns))
        cdef Py_ssize_t first, i, lane
        assert len(vectors) == self.count and vectors.shape[1] == job.n_rows
        with nogil:
            for first from 0 <= first < self.count by GROUP:
                job.count, job.by_column = min(<Py_ssize_t>GROUP, self.count - first), &result[first, 0]
                for i in range(job.n_rows):
                    for lane in range(job.count):
                        job.by_row[i * job.width + lane] = vectors[first + lane, i]
                self.share(gather_piece, job, pieces_for(self.cost, job.n_columns))
                self.tick(self.cost)
        return np.asarray(result)

    def over_columns(self, const double[:, ::1] vectors):
        """vectors @ Xᵀ."""
        cdef Product* job = &self.job
        cdef double[:, ::1] result = np.empty((self.count, job.n_rows))
        cdef Py_ssize_t first, i, lane, size = job.n_rows * job.width
        assert len(vectors) == self.count and vectors.shape[1] == job.n_columns
        with nogil:
            for first from 0 <= first < self.count by GROUP:
                job.count = min(<Py_ssize_t>GROUP, self.count - first)
                job.by_column = <double*>&vectors[first, 0]
                self.share(scatter_piece, job, self.n_sums)
                for i in range(1, self.n_sums):
                    add_scaled(1, job.by_row + i * size, job.by_row, size)
                for i in range(job.n_rows):
                    for lane in range(job.count):
                        result[first + lane, i] = job.by_row[i * job.width + lane]
                self.tick(self.cost)
        return np.asarray(result)
