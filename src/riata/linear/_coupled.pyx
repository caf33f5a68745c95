"""The quadratic model of a loss whose outputs compete within each row, as classes do."""

from libc.stdint cimport int32_t

from riata._core._design cimport Columns, Design
from riata._core.vector cimport fill, padded
from riata.linear._quadratic cimport RowQuadratic

# One pass that serves every output costs about as much as this many that serve one each.
cdef Py_ssize_t SHARED_PASS_COST = 3


cdef class CoupledRows(RowQuadratic):
    """Each row's Hessian over the outputs is diag(a) − a·aᵀ/Σa, where `weight` holds the a."""

    cdef double* inverse_total
    cdef double* mixed
    cdef double* table
    cdef const double** row_scale
    cdef int32_t* entry_rows
    cdef Py_ssize_t* place
    cdef Py_ssize_t* distinct
    cdef Py_ssize_t* members
    cdef Py_ssize_t n_distinct

    def __init__(
        self, Design design, const double[::1] centre, const double[::1] weight, const double[::1] residual
    ):
        cdef Py_ssize_t j, width = design.n_columns + 1
        super().__init__(design, centre, weight, residual)
        self.inverse_total, self.mixed = self.doubles(self.n_rows), self.doubles(self.n_rows)
        self.entry_rows = <int32_t*>self.take(self.n_rows * sizeof(int32_t))
        self.table, self.members = self.doubles(self.capacity), self.indices(self.capacity)
        self.row_scale = <const double**>self.take(self.capacity * sizeof(double*))
        self.place, self.distinct = self.indices(width), self.indices(width)
        for j in range(width):
            self.place[j] = -1
        self.reweigh()

    cdef int append(self, const Py_ssize_t* coordinates, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t c, j, width = self.design.n_columns + 1
        for c in range(count):
            j = coordinates[c] % width
            self.row_scale[self.size + c] = self.weight + coordinates[c] // width * self.n_rows
            if self.place[j] < 0:
                self.place[j], self.distinct[self.n_distinct] = self.n_distinct, j
                self.n_distinct += 1
        self.reserve_scratch(self.design.scratch_size(self.n_distinct))
        return RowQuadratic.append(self, coordinates, count)

    cdef void reweigh(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_rows
        cdef double* total = self.inverse_total
        fill(total, 0, n)
        for k in range(self.n_outputs):
            for i in range(n):
                total[i] += self.weight[k * n + i]
        for i in range(n):
            total[i] = 1 / total[i] if total[i] > 0 else 0

    cdef Columns of_output(self, Py_ssize_t output, Py_ssize_t first) noexcept nogil:
        """List in `members` the output's slots from `first` on, and return their columns."""
        cdef Py_ssize_t slot, count = 0
        for slot in range(first, self.size):
            if self.output[slot] == output:
                self.members[count], self.chosen[count] = slot, self.column[slot]
                count += 1
        return Columns(self.chosen, count, &self.centre[0], NULL)

    cdef void own_weight(self, Py_ssize_t output) noexcept nogil:
        """Write a·(1 − a/Σa) for one output into `mixed`."""
        cdef const double* a = self.weight + output * self.n_rows
        cdef double rest
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            rest = 1 - a[i] * self.inverse_total[i]
            self.mixed[i] = a[i] * (rest if rest > 1e-16 else 1e-16)

    cdef void measure(self, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t c, k
        cdef Columns columns
        for k in range(self.n_outputs):
            columns = self.of_output(k, first)
            if columns.count:
                self.own_weight(k)
                self.design.squares(columns, self.mixed, self.table)
                for c in range(columns.count):
                    self.curvature[self.members[c]] = self.table[c]

    cdef int products(self, Py_ssize_t first, double* out, Py_ssize_t stride) except -1 nogil:
        cdef Columns columns = self.columns(0, self.size)
        cdef Py_ssize_t a, b, k, old, step, room = self.design.scratch_size(self.size)
        cdef double* block
        self.reserve_scratch(room)
        columns.row_scale = self.row_scale
        self.design.gram(columns, first, self.inverse_total, out, stride, self.scratch, self)
        for b in range(first, self.size):
            for a in range(b + 1):
                out[b * stride + a] = -out[b * stride + a]
        # Within an output the two terms nearly cancel for confident rows, so they are taken together.
        for k in range(self.n_outputs):
            columns, old = self.of_output(k, 0), 0
            while old < columns.count and self.members[old] < first:
                old += 1
            if old == columns.count:
                continue
            step = padded(columns.count)
            self.reserve_scratch(room + step * columns.count)
            block = self.scratch + room
            self.own_weight(k)
            self.design.gram(columns, old, self.mixed, block, step, self.scratch, self)
            for b in range(old, columns.count):
                for a in range(b + 1):
                    out[self.members[b] * stride + self.members[a]] = block[b * step + a]
        return 0

    cdef void move(self, Py_ssize_t slot, double step) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_rows, own = self.output[slot] * n
        cdef double* change = self.mixed
        cdef const int32_t* rows = self.entry_rows
        cdef Py_ssize_t count = self.design.extract(self.columns(slot, 1), self.entry_rows, change)
        for i in range(count):
            change[i] *= step * self.weight[own + rows[i]]
            self.residual[own + rows[i]] -= change[i]
            change[i] *= self.inverse_total[rows[i]]
        for k in range(self.n_outputs):
            if count == n:
                for i in range(n):
                    self.residual[k * n + i] += change[i] * self.weight[k * n + i]
            else:
                for i in range(count):
                    self.residual[k * n + rows[i]] += change[i] * self.weight[k * n + rows[i]]
        self.fresh = False

    cdef bint worth_sharing(self, Py_ssize_t count) noexcept nogil:
        return self.design.shares_passes and count > self.n_distinct * max(
            SHARED_PASS_COST, self.n_outputs // SHARED_PASS_COST
        )

    cdef void predictor(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, k, taken
        fill(out, 0, self.image_capacity)
        if self.worth_sharing(count):
            fill(self.table, 0, self.n_outputs * self.n_distinct)
            for i in range(count):
                self.table[self.entry(slots[i])] = step[i]
            self.design.combine_many(self.distinct_columns(), self.n_outputs, self.table, out, self.scratch)
            return
        for k in range(self.n_outputs):
            taken = 0
            for i in range(count):
                if self.output[slots[i]] == k:
                    self.chosen[taken], self.table[taken] = self.column[slots[i]], step[i]
                    taken += 1
            self.design.combine(
                Columns(self.chosen, taken, &self.centre[0], NULL), self.table, out + k * self.n_rows
            )

    cdef void collect(
        self, const double* image, const Py_ssize_t* slots, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        if not self.worth_sharing(count):
            RowQuadratic.collect(self, image, slots, count, out)
            return
        self.design.correlate_many(self.distinct_columns(), self.n_outputs, image, self.table, self.scratch)
        for i in range(count):
            out[i] = self.table[self.entry(slots[i])]

    cdef inline Columns distinct_columns(self) noexcept nogil:
        return Columns(self.distinct, self.n_distinct, &self.centre[0], NULL)

    cdef inline Py_ssize_t entry(self, Py_ssize_t slot) noexcept nogil:
        return self.output[slot] * self.n_distinct + self.place[self.column[slot]]

    cdef void weigh(self, double* change) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_rows
        cdef const double* weight = self.weight
        cdef const double* inverse_total = self.inverse_total
        cdef double* mean = self.mixed
        fill(mean, 0, n)
        for k in range(self.n_outputs):
            for i in range(n):
                mean[i] += weight[k * n + i] * change[k * n + i]
        for k in range(self.n_outputs):
            for i in range(n):
                change[k * n + i] = weight[k * n + i] * (change[k * n + i] - mean[i] * inverse_total[i])
