"""The quadratic model of a loss whose outputs compete within each row, as classes do."""

from libc.stdint cimport int32_t

from riata._core._design cimport SLAB, Columns, Design
from riata._core._workspace cimport piece_start, pieces_for
from riata._core.blas cimport add_products, combinations
from riata._core.vector cimport add_scaled, fill, larger, padded, smaller, total
from riata.linear._quadratic cimport Pass, RowQuadratic

# One pass that serves every output costs about as much as this many that serve one each.
cdef Py_ssize_t SHARED_PASS_COST = 3
cdef double SHARED_PASS_SPEED = 6


cdef enum Operation:
    PREDICT
    COLLECT
    MULTIPLY
    SQUARES


cdef struct SlabPass:
    void* model
    Operation operation
    const double* given
    double* out


cdef class CoupledRows(RowQuadratic):
    """Each row's Hessian over the outputs is diag(a) − a·aᵀ/Σa, where `weight` holds the a."""

    cdef double* inverse_total
    # Each row's largest a and the sum of its others, which give Σa − a without cancellation.
    cdef double* top
    cdef double* rest
    # What moves have yet to add to every output's residual, as a multiple of its a. `refresh` settles it.
    cdef double* owed
    cdef bint owes
    cdef double* mixed
    cdef double* boost
    cdef double* table
    cdef const double** row_scale
    cdef int32_t* entry_rows
    cdef Py_ssize_t* place
    cdef Py_ssize_t* distinct
    cdef Py_ssize_t* members
    cdef Py_ssize_t* ends
    cdef Py_ssize_t n_distinct

    def __init__(
        self, Design design, const double[::1] centre, const double[::1] weight, const double[::1] residual
    ):
        cdef Py_ssize_t j, width = design.n_columns + 1
        super().__init__(design, centre, weight, residual)
        self.inverse_total, self.mixed = self.doubles(self.n_rows), self.doubles(self.n_rows)
        self.entry_rows = <int32_t*>self.take(self.n_rows * sizeof(int32_t))
        self.table, self.members = self.doubles(self.capacity), self.indices(self.capacity)
        self.ends = self.indices(self.n_outputs + 1)
        self.row_scale = <const double**>self.take(self.capacity * sizeof(double*))
        self.place, self.distinct = self.indices(width), self.indices(width)
        for j in range(width):
            self.place[j] = -1
        self.top, self.rest = self.doubles(self.n_rows), self.doubles(self.n_rows)
        self.boost, self.owed = self.doubles(self.n_rows), self.doubles(self.n_rows)
        fill(self.owed, 0, self.n_rows)
        self.reweigh()
        self.thin(0)

    cdef int append(self, const Py_ssize_t* coordinates, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t c, j, width = self.design.n_columns + 1
        for c in range(count):
            j = coordinates[c] % width
            self.row_scale[self.size + c] = self.weight + coordinates[c] // width * self.n_rows
            if self.place[j] < 0:
                self.place[j], self.distinct[self.n_distinct] = self.n_distinct, j
                self.n_distinct += 1
        if self.design.has_slabs:
            self.reserve_scratch(self.slab_pieces() * self.piece_room())
        RowQuadratic.append(self, coordinates, count)
        # Shared passes already run at the speed of a matrix product, so the Gram matrix gains nothing there.
        self.pass_speed = SHARED_PASS_SPEED if self.worth_sharing(self.size) else 1
        return 0

    cdef void reweigh(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_rows
        cdef double* top = self.top
        cdef double* rest = self.rest
        cdef const double* a
        fill(top, 0, n)
        fill(rest, 0, n)
        for k in range(self.n_outputs):
            a = self.weight + k * n
            for i in range(n):
                rest[i] += smaller(top[i], a[i])
                top[i] = larger(top[i], a[i])
        for i in range(n):
            self.inverse_total[i] = 1 / (top[i] + rest[i]) if top[i] > 0 else 0

    cdef void thin(self, Py_ssize_t count) noexcept nogil:
        # Systematic sampling, in proportion to the trace of each row's Hessian.
        cdef Py_ssize_t i, k
        cdef double chance, rate, due = 0.5
        fill(self.boost, 0 if count else 1, self.n_rows)
        if count == 0:
            return
        for k in range(self.n_outputs):
            self.own_weight(k, 0, self.n_rows, self.mixed)
            add_scaled(1, self.mixed, self.boost, self.n_rows)
        rate = count / total(self.boost, self.n_rows)
        for i in range(self.n_rows):
            chance = smaller(1, rate * self.boost[i])
            due += chance
            self.boost[i] = 1 / chance if due >= 1 else 0
            due -= due >= 1

    cdef Columns of_output(self, Py_ssize_t output, Py_ssize_t first) noexcept nogil:
        """List in `members` the output's slots from `first` on, and return their columns."""
        cdef Py_ssize_t slot, count = 0
        for slot in range(first, self.size):
            if self.output[slot] == output:
                self.members[count], self.chosen[count] = slot, self.column[slot]
                count += 1
        return Columns(self.chosen, count, &self.centre[0], NULL)

    cdef void own_weight(
        self, Py_ssize_t output, Py_ssize_t top, Py_ssize_t height, double* out
    ) noexcept nogil:
        """Write a·(1 − a/Σa) for one output."""
        cdef const double* a = self.weight + output * self.n_rows + top
        cdef const double* inverse_total = self.inverse_total + top
        cdef const double* largest = self.top + top
        cdef const double* rest = self.rest + top
        cdef Py_ssize_t i
        for i in range(height):
            out[i] = a[i] * inverse_total[i] * (rest[i] + (largest[i] - a[i]))

    cdef void measure(self, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t c, k
        cdef Columns columns
        if self.worth_sharing(self.size - first):
            self.over_slabs(SQUARES, self.every + first, self.size - first, NULL, self.curvature + first)
            return
        for k in range(self.n_outputs):
            columns = self.of_output(k, first)
            if columns.count:
                self.own_weight(k, 0, self.n_rows, self.mixed)
                self.design.squares(columns, self.mixed, self.table)
                for c in range(columns.count):
                    self.curvature[self.members[c]] = self.table[c]

    cdef int products(self, Py_ssize_t first, double* out, Py_ssize_t stride) except -1 nogil:
        cdef Columns columns = self.columns(0, self.size)
        cdef Py_ssize_t a, b, k, old, step, room
        cdef double* block
        self.reserve_scratch(self.design.scratch_size(self.size, self.size - first))
        columns.row_scale = self.row_scale
        for a in range(self.n_rows):
            self.mixed[a] = self.boost[a] * self.inverse_total[a]
        self.design.gram(columns, first, self.mixed, out, stride, self.scratch, self)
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
            step, room = padded(columns.count), self.design.scratch_size(columns.count, columns.count - old)
            self.reserve_scratch(room + step * columns.count)
            block = self.scratch + room
            self.own_weight(k, 0, self.n_rows, self.mixed)
            for a in range(self.n_rows):
                self.mixed[a] *= self.boost[a]
            self.design.gram(columns, old, self.mixed, block, step, self.scratch, self)
            for b in range(old, columns.count):
                for a in range(b + 1):
                    out[self.members[b] * stride + self.members[a]] = block[b * step + a]
        return 0

    cdef double pull(self, Py_ssize_t slot) noexcept nogil:
        if not self.owes:
            return RowQuadratic.pull(self, slot)
        cdef Py_ssize_t i, own = self.output[slot] * self.n_rows
        cdef const int32_t* rows = self.entry_rows
        cdef Py_ssize_t count = self.design.extract(self.columns(slot, 1), self.entry_rows, self.mixed)
        for i in range(count):
            self.mixed[i] *= self.residual[own + rows[i]] + self.owed[rows[i]] * self.weight[own + rows[i]]
        return total(self.mixed, count)

    cdef void move(self, Py_ssize_t slot, double step) noexcept nogil:
        cdef Py_ssize_t i, own = self.output[slot] * self.n_rows
        cdef const int32_t* rows = self.entry_rows
        cdef Py_ssize_t count = self.design.extract(self.columns(slot, 1), self.entry_rows, self.mixed)
        cdef double change
        for i in range(count):
            change = step * self.mixed[i] * self.weight[own + rows[i]]
            self.residual[own + rows[i]] -= change
            self.owed[rows[i]] += change * self.inverse_total[rows[i]]
        self.fresh, self.owes = False, True

    cdef void refresh(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_rows
        if self.owes:
            for k in range(self.n_outputs):
                for i in range(n):
                    self.residual[k * n + i] += self.owed[i] * self.weight[k * n + i]
            fill(self.owed, 0, n)
        self.owes = False
        RowQuadratic.refresh(self)

    cdef bint worth_sharing(self, Py_ssize_t count) noexcept nogil:
        return self.design.has_slabs and count > self.n_distinct * max(
            SHARED_PASS_COST, self.n_outputs // SHARED_PASS_COST
        )

    cdef inline Py_ssize_t entry(self, Py_ssize_t slot) noexcept nogil:
        """A slot's place in a table of every output's value for every distinct column."""
        return self.output[slot] * self.n_distinct + self.place[self.column[slot]]

    cdef void over_slabs(
        self, Operation operation, const Py_ssize_t* slots, Py_ssize_t count, const double* given, double* out
    ) noexcept nogil:
        cdef SlabPass job = SlabPass(<void*>self, operation, given, out)
        cdef Py_ssize_t i, piece, n_pieces = self.slab_pieces(), size = self.n_outputs * self.n_distinct
        if operation == PREDICT or operation == MULTIPLY:
            fill(self.table, 0, size)
            for i in range(count):
                self.table[self.entry(slots[i])] = given[i]
        self.share(slab_piece, &job, n_pieces)
        if operation != PREDICT:
            for piece in range(1, n_pieces):
                add_scaled(1, self.scratch + piece * self.piece_room(), self.scratch, size)
            for i in range(count):
                out[i] = self.scratch[self.entry(slots[i])]

    cdef Py_ssize_t slab_pieces(self) noexcept nogil:
        return pieces_for(<double>self.n_rows * (self.n_distinct + 4) * (1 + self.n_outputs / 8.0), 4)

    cdef Py_ssize_t piece_room(self) noexcept nogil:
        """The scratch of one piece: its sums, a slab of columns, and a strip of outputs."""
        return padded(self.n_outputs * self.n_distinct) + (self.n_distinct + self.n_outputs) * padded(SLAB)

    cdef void run_slabs(self, SlabPass* job, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
        cdef Py_ssize_t width = self.n_distinct, depth = self.n_outputs, step = padded(SLAB), n = self.n_rows
        cdef Py_ssize_t top, height, i, k, bottom = piece_start(n, piece + 1, n_pieces)
        cdef double* sums = self.scratch + piece * self.piece_room()
        cdef double* slab = sums + padded(depth * width)
        cdef double* strip = slab + width * step
        fill(sums, 0, depth * width)
        for top from piece_start(n, piece, n_pieces) <= top < bottom by SLAB:
            height = min(<Py_ssize_t>SLAB, bottom - top)
            self.design.load(Columns(self.distinct, width, &self.centre[0], NULL), top, height, NULL, slab)
            if job.operation == PREDICT:
                combinations(height, depth, width, slab, step, self.table, job.out + top, n)
                continue
            if job.operation == COLLECT:
                add_products("T", width, depth, height, 1, slab, step, job.given + top, n, sums, width)
                continue
            if job.operation == MULTIPLY:
                combinations(height, depth, width, slab, step, self.table, strip, step)
                self.weigh_slab(top, height, strip, step)
            else:
                for k in range(width):
                    for i in range(k * step, k * step + height):
                        slab[i] *= slab[i]
                for k in range(depth):
                    self.own_weight(k, top, height, strip + k * step)
            add_products("T", width, depth, height, 1, slab, step, strip, step, sums, width)

    cdef void predictor(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out
    ) noexcept nogil:
        cdef Pass job = Pass(<void*>self, slots, count, step, out)
        cdef Py_ssize_t i, k
        if self.worth_sharing(count):
            self.over_slabs(PREDICT, slots, count, step, out)
            return
        # Sort the columns and their steps by output; output k's then end at ends[k].
        for k in range(self.n_outputs + 1):
            self.ends[k] = 0
        for i in range(count):
            self.ends[self.output[slots[i]] + 1] += 1
        for k in range(self.n_outputs):
            self.ends[k + 1] += self.ends[k]
        for i in range(count):
            k = self.output[slots[i]]
            self.chosen[self.ends[k]], self.table[self.ends[k]] = self.column[slots[i]], step[i]
            self.ends[k] += 1
        self.share(output_piece, &job, self.n_outputs if pieces_for(self.cost_of(slots, count), 2) > 1 else 1)

    cdef void predict_output(self, Py_ssize_t k, double* out) noexcept nogil:
        cdef Py_ssize_t first = self.ends[k - 1] if k else 0
        cdef Columns columns = Columns(self.chosen + first, self.ends[k] - first, &self.centre[0], NULL)
        fill(out + k * self.n_rows, 0, self.n_rows)
        self.design.combine(columns, self.table + first, out + k * self.n_rows)

    cdef void collect(
        self, const double* image, const Py_ssize_t* slots, Py_ssize_t count, double* out
    ) noexcept nogil:
        if self.worth_sharing(count):
            self.over_slabs(COLLECT, slots, count, image, out)
        else:
            RowQuadratic.collect(self, image, slots, count, out)

    cdef bint multiply(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out, double* spare
    ) noexcept nogil:
        if not self.worth_sharing(count):
            return RowQuadratic.multiply(self, slots, count, step, out, spare)
        self.over_slabs(MULTIPLY, slots, count, step, out)
        return False

    cdef void weigh_slab(
        self, Py_ssize_t top, Py_ssize_t height, double* change, Py_ssize_t stride
    ) noexcept nogil:
        cdef double mean[SLAB]
        cdef const double* a
        cdef Py_ssize_t i, k
        fill(mean, 0, height)
        for k in range(self.n_outputs):
            a = self.weight + k * self.n_rows + top
            for i in range(height):
                mean[i] += a[i] * change[k * stride + i]
        for i in range(height):
            mean[i] *= self.inverse_total[top + i]
        for k in range(self.n_outputs):
            a = self.weight + k * self.n_rows + top
            for i in range(height):
                change[k * stride + i] = a[i] * (change[k * stride + i] - mean[i])

    cdef void weigh(self, double* change) noexcept nogil:
        cdef Py_ssize_t top
        for top from 0 <= top < self.n_rows by SLAB:
            self.weigh_slab(top, min(<Py_ssize_t>SLAB, self.n_rows - top), change + top, self.n_rows)


cdef void slab_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    (<CoupledRows>(<SlabPass*>context).model).run_slabs(<SlabPass*>context, piece, n_pieces)


cdef void output_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef Py_ssize_t k, n_outputs = (<CoupledRows>job.model).n_outputs
    for k in range(piece_start(n_outputs, piece, n_pieces), piece_start(n_outputs, piece + 1, n_pieces)):
        (<CoupledRows>job.model).predict_output(k, job.out)
