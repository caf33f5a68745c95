"""A design matrix in compressed sparse columns."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from riata._core._design cimport Columns, Design
from riata._core._workspace cimport Workspace, pieces_for
from riata._core.vector cimport LANES, clear_lanes, copy, indexed_dot

import numpy as np


cdef struct Column:
    const double* values
    const int32_t* rows
    Py_ssize_t count


cdef struct Meeting:
    # The products of `width` columns, laid side by side, with all columns up to them.
    void* design
    Columns columns
    Py_ssize_t first, width
    # Only rows where those columns have an entry get a place there. All others share place 0, of zeros.
    const double* side_by_side
    const int32_t* place
    double* out
    Py_ssize_t stride


cdef inline (double, double) weighted_sums(Column x, const double* weight) noexcept nogil:
    """Σ weight·x and Σ weight·x². Two sums of each hide the adder's latency."""
    cdef double a, b, sum_a = 0, sum_b = 0, square_a = 0, square_b = 0
    cdef Py_ssize_t i
    for i in range(0, x.count - 1, 2):
        a, b = weight[x.rows[i]] * x.values[i], weight[x.rows[i + 1]] * x.values[i + 1]
        sum_a, square_a = sum_a + a, square_a + a * x.values[i]
        sum_b, square_b = sum_b + b, square_b + b * x.values[i + 1]
    if x.count % 2:
        a = weight[x.rows[x.count - 1]] * x.values[x.count - 1]
        sum_a, square_a = sum_a + a, square_a + a * x.values[x.count - 1]
    return sum_a + sum_b, square_a + square_b


cdef inline void meet_lanes(
    Column x, const double* row_scale, const Meeting* job, double* out
) noexcept nogil:
    """The products of x with the LANES columns that lie side by side."""
    cdef double lanes[LANES]
    cdef const double* row_a
    cdef const double* row_b
    cdef double a, b
    cdef Py_ssize_t i, other, lane
    clear_lanes(lanes)
    # Two entries at a time hide the adder's latency. An odd one out is paired with itself, at no weight.
    for i in range(0, x.count, 2):
        other = min(i + 1, x.count - 1)
        row_a, a = job.side_by_side + <Py_ssize_t>job.place[x.rows[i]] * LANES, x.values[i]
        row_b = job.side_by_side + <Py_ssize_t>job.place[x.rows[other]] * LANES
        b = x.values[other] if other > i else 0
        if row_scale != NULL:
            a, b = a * row_scale[x.rows[i]], b * row_scale[x.rows[other]]
        for lane in range(LANES):
            lanes[lane] += a * row_a[lane] + b * row_b[lane]
    copy(lanes, out, LANES)


cdef class SparseDesign(Design):
    """Columns without repeated rows. The caller has checked the indices and built in any centring."""

    cdef const double[::1] values, ones
    cdef const int32_t[::1] rows, all_rows
    cdef const int64_t[::1] starts

    def __init__(self, values, rows, starts, n_rows):
        self.values, self.rows, self.starts = values, rows, starts
        self.n_rows, self.n_columns = n_rows, len(starts) - 1
        self.estimate_cost = 16 + 8.0 * len(values) / self.n_columns
        self.ones, self.all_rows = np.ones(n_rows), np.arange(n_rows, dtype=np.int32)

    cdef inline Column column(self, Py_ssize_t j) noexcept nogil:
        if j == self.n_columns:
            return Column(&self.ones[0], &self.all_rows[0], self.n_rows)
        cdef int64_t start = self.starts[j]
        return Column(&self.values[start], &self.rows[start], self.starts[j + 1] - start)

    def moments(self, const double[::1] weight):
        """Each stored column's mean and variance, under weights that sum to one."""
        result = np.empty((2, self.n_columns))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t j, i, n_present, n_weighted = np.count_nonzero(weight)
        cdef double w, mean, scatter, present, anchor
        cdef Column x
        with nogil:
            for j in range(self.n_columns):
                x = self.column(j)
                present, anchor, n_present = 0, 0, 0
                mean, scatter = weighted_sums(x, &weight[0])
                if 2 * mean * mean > scatter:
                    # The mean dominates, so measure again around a value of the column's own.
                    for i in range(x.count):
                        w = weight[x.rows[i]]
                        n_present += w > 0
                        if w > present:
                            present, anchor = w, x.values[i]
                    mean = scatter = present = 0
                    for i in range(x.count):
                        w = weight[x.rows[i]]
                        present += w
                        mean += w * (x.values[i] - anchor)
                        scatter += w * (x.values[i] - anchor) * (x.values[i] - anchor)
                    if n_present < n_weighted:
                        mean -= (1 - present) * anchor
                        scatter += (1 - present) * anchor * anchor
                out[0, j] = anchor + mean
                out[1, j] = scatter - mean * mean
        return result

    cdef Py_ssize_t n_entries(self, Py_ssize_t column) noexcept nogil:
        return self.column(column).count

    cdef void correlate(self, Columns columns, const double* vector, double* out) noexcept nogil:
        cdef Py_ssize_t c
        cdef Column x
        for c in range(columns.count):
            x = self.column(columns.index[c])
            out[c] = indexed_dot(x.values, x.rows, x.count, vector)

    cdef void combine(self, Columns columns, const double* scale, double* out) noexcept nogil:
        cdef Py_ssize_t c, i
        cdef double multiple
        cdef Column x
        for c in range(columns.count):
            x, multiple = self.column(columns.index[c]), scale[c]
            for i in range(x.count):
                out[x.rows[i]] += multiple * x.values[i]

    cdef void add_weighted(
        self, Columns columns, double scale, const double* weight, double* out
    ) noexcept nogil:
        cdef Column x = self.column(columns.index[0])
        cdef Py_ssize_t i
        for i in range(x.count):
            out[x.rows[i]] += scale * weight[x.rows[i]] * x.values[i]

    cdef Py_ssize_t extract(self, Columns columns, int32_t* rows, double* values) noexcept nogil:
        cdef Column x = self.column(columns.index[0])
        cdef Py_ssize_t i
        for i in range(x.count):
            rows[i], values[i] = x.rows[i], x.values[i]
        return x.count

    cdef void squares(self, Columns columns, const double* weight, double* out) noexcept nogil:
        cdef Py_ssize_t c
        for c in range(columns.count):
            out[c] = weighted_sums(self.column(columns.index[c]), weight)[1]

    cdef Py_ssize_t scratch_size(self, Py_ssize_t count, Py_ssize_t n_new) noexcept nogil:
        return (LANES + 1) * (self.n_rows + 1) if count else 0

    cdef int gram(
        self, Columns columns, Py_ssize_t first, const double* weight,
        double* out, Py_ssize_t stride, double* scratch, Workspace caller,
    ) except -1 nogil:
        # Lay a few new columns side by side, so that each stored entry meets them all in one vector step.
        cdef int32_t* place = <int32_t*>(scratch + LANES * (self.n_rows + 1))
        cdef Meeting job = Meeting(<void*>self, columns, 0, 0, scratch, place, out, stride)
        cdef double value, work
        cdef Py_ssize_t i, lane, width, n_places
        cdef Column x
        clear_lanes(scratch)
        memset(place, 0, self.n_rows * sizeof(int32_t))
        while first < columns.count:
            width, n_places = min(<Py_ssize_t>LANES, columns.count - first), 1
            for lane in range(width):
                x = self.column(columns.index[first + lane])
                for i in range(x.count):
                    value = weight[x.rows[i]] * x.values[i]
                    if columns.row_scale != NULL:
                        value *= columns.row_scale[first + lane][x.rows[i]]
                    if place[x.rows[i]] == 0:
                        clear_lanes(scratch + n_places * LANES)
                        place[x.rows[i]] = n_places
                        n_places += 1
                    scratch[<Py_ssize_t>place[x.rows[i]] * LANES + lane] = value
            job.first, job.width, work = first, width, 0
            for i in range(first + width):
                work += 4 * self.n_entries(columns.index[i])
            caller.share(meet_piece, &job, pieces_for(work, first + width))
            caller.tick(work)
            for lane in range(width):
                x = self.column(columns.index[first + lane])
                for i in range(x.count):
                    place[x.rows[i]] = 0
            first += width
        return 0


cdef void meet_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Meeting* job = <Meeting*>context
    cdef double lanes[LANES]
    cdef const double* row_scale = NULL
    cdef Py_ssize_t a, lane
    cdef Column x
    for a in range(job.first + job.width):
        # Full columns tend to come together, so the pieces take turns, a few cache lines at a time.
        if a // 32 % n_pieces == piece:
            if job.columns.row_scale != NULL:
                row_scale = job.columns.row_scale[a]
            x = (<SparseDesign>job.design).column(job.columns.index[a])
            meet_lanes(x, row_scale, job, lanes)
            for lane in range(job.width):
                job.out[(job.first + lane) * job.stride + a] = lanes[lane]
