"""Find the columns outside the working set that may break the optimality conditions.

A zero coefficient is optimal while its pull x·u stays under level·factor, where u is the weighted
residual. Write u = a·u_previous + e. Then |x·u| ≤ a·|x·u_previous| + ‖x‖·‖e‖, so a column that was far from
the level needs no new look until the residual has travelled far enough. A column of m entries meets
only those of e, so √m·max|e| may stand in for ‖e‖. `reach` holds this bound over the factor, and no column
is ever passed on anything less than a proven bound.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

from riata._core._design cimport Columns
from riata._core._workspace cimport MOST_PIECES, piece_start, pieces_for
from riata._core.bits cimport lowest_bit
from riata._core.ranks cimport kth_largest
from riata._core.vector cimport centred_squares, copy, dot, fill, larger, smaller

# One in this many of a long list is sampled: more would sharpen the cut, and cost more to select from.
cdef Py_ssize_t THINNING = 16


cdef class Screen(Workspace):
    """`length` is each column's norm under `weight`; the other arrays also go by column."""

    def __init__(
        self, RowQuadratic rows, const double[::1] weight, const double[::1] length,
        const double[::1] factor, const double[::1] lower, const double[::1] upper,
    ):
        cdef Py_ssize_t i, j, n = rows.n_rows
        cdef bint watched
        self.rows, self.factor, self.lower, self.upper = rows, factor, lower, upper
        self.width = rows.design.n_columns + 1
        self.inverse_weight, self.change = self.doubles(n), self.doubles(n)
        self.previous = self.doubles(rows.image_capacity)
        self.reach, self.span = self.doubles(rows.capacity), self.doubles(rows.capacity)
        self.estimate, self.error = self.doubles(rows.capacity), self.doubles(self.width)
        self.suspects, self.found = self.indices(self.width + 1), self.indices(rows.capacity + 1)
        self.scratch = self.doubles(MOST_PIECES * rows.design.scratch_size(0, 0))
        if not rows.design.has_slabs:
            self.root_entries = self.doubles(self.width)
            for j in range(self.width):
                self.root_entries[j] = sqrt(<double>rows.design.n_entries(j))
        with nogil:
            fill(self.previous, 0, rows.image_capacity)
            fill(self.reach, 0, rows.capacity)
            for i in range(n):
                self.inverse_weight[i] = 1 / weight[i] if weight[i] > 0 else 0
            for j in range(self.width):
                watched = factor[j] > 0 and length[j] > 0 and lower[j] < upper[j]
                self.span[j] = length[j] / factor[j] if watched else 0
                self.n_outside += watched * rows.n_outputs
                self.one_sided |= watched and (lower[j] == 0 or upper[j] == 0)
            for i in range(1, rows.n_outputs):
                copy(self.span, self.span + i * self.width, self.width)

    cdef void forget(self, Py_ssize_t coordinate) noexcept nogil:
        """Stop watching a coordinate, which has joined the working set."""
        self.n_outside -= self.span[coordinate] > 0
        self.reach[coordinate] = self.span[coordinate] = 0

    cdef int scan(self, double level, double margin, double noise, Py_ssize_t limit) except -1 nogil:
        """List in `found` the strongest `limit` coordinates that may pull within `margin` of the level.

        `n_violating` counts all those that may pull beyond the level itself. A pull of `noise` times the
        column's norm is rounding.
        """
        cdef Py_ssize_t i
        self.n_found = self.n_violating = 0
        for i in range(self.rows.n_outputs):
            self.scan_output(i, level * (1 - margin), noise)
            self.tick(self.width * sqrt(<double>self.rows.n_rows) + self.rows.n_rows)
        for i in range(self.n_found):
            self.n_violating += self.reach[self.found[i]] > level
        if self.n_found > 2 * THINNING * limit:
            self.drop_weakest(limit)
        if self.n_found > limit:
            self.keep_strongest(limit)
        return 0

    cdef void scan_output(self, Py_ssize_t output, double threshold, double noise) noexcept nogil:
        cdef Py_ssize_t i, j, count = 0, n_found = self.n_found, n = self.rows.n_rows, width = self.width
        cdef const double* residual = self.rows.residual + output * n
        cdef double* previous = self.previous + output * n
        cdef double* reach = self.reach + output * width
        cdef const double* span = self.span + output * width
        cdef Py_ssize_t* suspects = self.suspects
        cdef const double* root_entries = self.root_entries
        cdef uint64_t marks
        cdef double pull, travel, kept = 0, peak = 0

        for i in range(n):
            self.change[i] = self.inverse_weight[i] * previous[i]
        travel = dot(self.change, previous, n)
        if travel > 0:
            kept = larger(0, dot(self.change, residual, n) / travel)
        for i in range(n):
            self.change[i] = residual[i] - kept * previous[i]
        travel = sqrt(centred_squares(self.change, 0, self.inverse_weight, n))
        copy(residual, previous, n)

        if root_entries == NULL:
            for j in range(width):
                reach[j] = kept * reach[j] + travel * span[j]
        else:
            for i in range(n):
                peak = larger(peak, self.change[i] * self.change[i] * self.inverse_weight[i])
            peak = sqrt(peak)
            for j in range(width):
                reach[j] = kept * reach[j] + smaller(travel, peak * root_entries[j]) * span[j]
        for i in range(0, width, 64):
            # The comparisons vectorise, and most of their bits are clear.
            marks = 0
            for j in range(min(64, width - i)):
                marks |= <uint64_t>(reach[i + j] > threshold) << j
            while marks:
                suspects[count], marks = i + lowest_bit(marks), marks & (marks - 1)
                count += 1
        cdef Pass job = Pass(<void*>self, suspects, count, residual, NULL)
        self.share(estimate_piece, &job, pieces_for(count * self.rows.design.estimate_cost, count))
        for i in range(count):
            j, pull = suspects[i], fabs(self.estimate[i])
            if self.one_sided:
                pull = larger(
                    self.estimate[i] if self.upper[j] > 0 else -INFINITY,
                    -self.estimate[i] if self.lower[j] < 0 else -INFINITY,
                )
            reach[j] = (pull + self.error[i]) / self.factor[j] - noise * span[j]
            self.found[n_found] = output * width + j
            n_found += reach[j] > threshold
        self.n_found = n_found

    cdef void drop_weakest(self, Py_ssize_t limit) noexcept nogil:
        """Drop what a sample of `found` proves not to be among the strongest, to shorten the selection."""
        cdef Py_ssize_t i, count = 0
        for i in range(self.n_found // THINNING):
            self.estimate[i] = self.reach[self.found[i * THINNING]]
        cdef double cut = kth_largest(self.estimate, self.n_found // THINNING, limit - 1)
        for i in range(self.n_found):
            self.found[count] = self.found[i]
            count += self.reach[self.found[i]] >= cut
        self.n_found = count

    cdef void keep_strongest(self, Py_ssize_t limit) noexcept nogil:
        cdef Py_ssize_t i, count = 0, ties = limit
        cdef double cut, reach
        for i in range(self.n_found):
            self.estimate[i] = self.reach[self.found[i]]
        cut = kth_largest(self.estimate, self.n_found, limit - 1)
        for i in range(limit):
            ties -= self.estimate[i] > cut
        for i in range(self.n_found):
            reach = self.reach[self.found[i]]
            if reach > cut or (reach == cut and ties > 0):
                ties -= reach == cut
                self.found[count] = self.found[i]
                count += 1
        self.n_found = count

    cdef void estimate_span(self, Pass* job, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
        cdef Py_ssize_t first = piece_start(job.count, piece, n_pieces)
        cdef Py_ssize_t count = piece_start(job.count, piece + 1, n_pieces) - first
        self.rows.design.estimate(
            Columns(job.slots + first, count, &self.rows.centre[0], NULL), job.given, self.estimate + first,
            self.error + first, self.scratch + piece * self.rows.design.scratch_size(0, 0),
        )


cdef void estimate_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    (<Screen>(<Pass*>context).model).estimate_span(<Pass*>context, piece, n_pieces)
