"""The quadratic models that the descent minimises: one on the rows, one on their Gram matrix.

A model has a Hessian H over its slots, and keeps the pull (minus the gradient) at the present point.
A step d changes the model's state by its image: W·X·d on the rows, or H·d on the Gram matrix.
"""

from riata._core._workspace cimport piece_start, pieces_for
from riata._core.vector cimport add_four, add_scaled, copy, fill

cdef Py_ssize_t MOST_SUMS = 4


cdef class Quadratic(Workspace):
    """`cost` is the work of one operation on every slot, and `curvature` the diagonal of H."""

    def __init__(self, Py_ssize_t capacity, Py_ssize_t image_capacity):
        self.capacity, self.image_capacity = capacity, image_capacity
        self.pulls, self.curvature = self.doubles(capacity), self.doubles(capacity)

    cdef Py_ssize_t image_size(self) noexcept nogil:
        return self.image_capacity

    cdef double pull(self, Py_ssize_t slot) noexcept nogil:
        return self.pulls[slot]

    cdef void refresh(self) noexcept nogil:
        """Bring the whole of `pulls` up to date."""

    cdef void refresh_only(self, const Py_ssize_t* slots, Py_ssize_t count, double* spare) noexcept nogil:
        """The same, when the caller has itself updated the pulls of all other slots."""

    cdef void move(self, Py_ssize_t slot, double step) noexcept nogil:
        """Step along one slot."""

    cdef void spread(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* image
    ) noexcept nogil:
        """Write the image of a step along several slots."""

    cdef void collect(
        self, const double* image, const Py_ssize_t* slots, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Write (H·d)[slots], given the image of d."""

    cdef bint multiply(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out, double* spare
    ) noexcept nogil:
        """Write (H·step)[slots]. True if that has left the step's image in `spare`."""
        self.spread(slots, count, step, spare)
        self.collect(spare, slots, count, out)
        return True

    cdef void advance(self, const double* image, double length) noexcept nogil:
        """Take `length` times the step that has this image."""


cdef class RowQuadratic(Quadratic):
    """½ Σ weight·(target − X·b)², kept as the weighted residual.

    Coordinate k·(p + 1) + j is column j's coefficient for output k; column p is the intercept's.
    `pass_speed` is how many times faster than column by column the model gets through its `cost`.
    """

    def __init__(
        self, Design design, const double[::1] centre, const double[::1] weight, const double[::1] residual
    ):
        self.design, self.centre, self.n_rows = design, centre, design.n_rows
        self.n_outputs, self.pass_speed = len(residual) // self.n_rows, 1
        super().__init__(self.n_outputs * (design.n_columns + 1), len(residual))
        self.weight, self.residual = self.doubles(len(residual)), self.doubles(len(residual))
        self.column, self.output = self.indices(self.capacity), self.indices(self.capacity)
        self.chosen, self.every = self.indices(self.capacity), self.indices(self.capacity)
        self.partial, self.means = self.doubles((MOST_SUMS - 1) * self.n_rows), self.doubles(self.capacity)
        copy(&weight[0], self.weight, len(residual))
        copy(&residual[0], self.residual, len(residual))

    cdef Columns columns(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        return Columns(self.column + first, count, &self.centre[0], NULL)

    cdef int append(self, const Py_ssize_t* coordinates, Py_ssize_t count) except -1 nogil:
        """Give each coordinate the next slot."""
        cdef Py_ssize_t c, first = self.size, width = self.design.n_columns + 1
        for c in range(count):
            self.output[first + c], self.column[first + c] = coordinates[c] // width, coordinates[c] % width
            self.every[first + c] = first + c
            self.cost += self.design.n_entries(self.column[first + c])
        self.size += count
        self.design.fetch(self.columns(first, count))
        self.collect(self.residual, self.every + first, count, self.pulls + first)
        self.measure(first)
        return 0

    cdef void measure(self, Py_ssize_t first) noexcept nogil:
        """Compute the curvature from slot `first` on."""
        cdef Pass job = Pass(
            <void*>self, self.every + first, self.size - first, self.weight, self.curvature + first
        )
        self.share(square_piece, &job, pieces_for(self.cost_of(job.slots, job.count), job.count))
        self.n_means = min(self.n_means, first)

    cdef const double* weighted_means(self, Py_ssize_t intercept) noexcept nogil:
        """Each slot's mean under the weights, given the intercept's slot. It needs a single output."""
        cdef Py_ssize_t slot, first = self.n_means
        self.collect(self.weight, self.every + first, self.size - first, self.means + first)
        for slot in range(first, self.size):
            self.means[slot] /= self.curvature[intercept]
        self.n_means = self.size
        return self.means

    cdef int reserve_scratch(self, Py_ssize_t size) except -1 nogil:
        if size > self.scratch_capacity:
            self.scratch_capacity = max(size, 2 * self.scratch_capacity)
            self.scratch = self.doubles(self.scratch_capacity)
        return 0

    cdef int products(self, Py_ssize_t first, double* out, Py_ssize_t stride) except -1 nogil:
        """Write H's lower triangle from row `first` on."""
        self.reserve_scratch(self.design.scratch_size(self.size, self.size - first))
        self.design.gram(self.columns(0, self.size), first, self.weight, out, stride, self.scratch, self)
        return 0

    cdef double pull(self, Py_ssize_t slot) noexcept nogil:
        if not self.fresh:
            self.design.correlate(
                self.columns(slot, 1), self.residual + self.output[slot] * self.n_rows, self.pulls + slot
            )
        return self.pulls[slot]

    cdef void refresh(self) noexcept nogil:
        if not self.fresh:
            self.collect(self.residual, self.every, self.size, self.pulls)
        self.fresh = True

    cdef void refresh_only(self, const Py_ssize_t* slots, Py_ssize_t count, double* spare) noexcept nogil:
        cdef Py_ssize_t i
        self.collect(self.residual, slots, count, spare)
        for i in range(count):
            self.pulls[slots[i]] = spare[i]
        self.fresh = True

    cdef double cost_of(self, const Py_ssize_t* slots, Py_ssize_t count) noexcept nogil:
        """A pass over these slots, in dense numbers read. A sparse entry costs several."""
        return self.cost / max(self.size, 1) * count * (1 if self.design.has_slabs else 3)

    cdef void move(self, Py_ssize_t slot, double step) noexcept nogil:
        self.design.add_weighted(self.columns(slot, 1), -step, self.weight, self.residual)
        self.fresh = False

    cdef void spread(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* image
    ) noexcept nogil:
        self.predictor(slots, count, step, image)
        self.weigh(image)

    cdef void predictor(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out
    ) noexcept nogil:
        """Write X·step."""
        cdef Py_ssize_t i
        for i in range(count):
            self.chosen[i] = self.column[slots[i]]
        cdef Pass job = Pass(<void*>self, self.chosen, count, step, out)
        cdef double cost = self.cost_of(slots, count)
        # Each piece has its own sum over all the rows, which must not outweigh its columns.
        cdef Py_ssize_t n_pieces = pieces_for(cost, min(MOST_SUMS, <Py_ssize_t>(cost / (4 * self.n_rows))))
        self.share(combine_piece, &job, n_pieces)
        for i in range(n_pieces - 1):
            add_scaled(1, self.partial + i * self.n_rows, out, self.n_rows)

    cdef void weigh(self, double* change) noexcept nogil:
        """Multiply a change of the linear predictor by the rows' curvature."""
        cdef Py_ssize_t i
        cdef const double* weight = self.weight
        for i in range(self.n_rows):
            change[i] *= weight[i]

    cdef void thin(self, Py_ssize_t count) noexcept nogil:
        """Let `products` estimate H from about `count` rows, until this is called with 0.

        Only a model whose `pass_speed` is above one offers it.
        """

    cdef void reweigh(self) noexcept nogil:
        """Take note that `weight` has been overwritten."""

    cdef void collect(
        self, const double* image, const Py_ssize_t* slots, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Pass job = Pass(<void*>self, slots, count, image, out)
        self.share(correlate_piece, &job, pieces_for(self.cost_of(slots, count), count))

    cdef void advance(self, const double* image, double length) noexcept nogil:
        add_scaled(-length, image, self.residual, self.image_capacity)
        self.fresh = False


cdef void correlate_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef const double* vector
    cdef Py_ssize_t i, slot
    for i in range(piece_start(job.count, piece, n_pieces), piece_start(job.count, piece + 1, n_pieces)):
        slot = job.slots[i]
        vector = job.given + (<RowQuadratic>job.model).output[slot] * (<RowQuadratic>job.model).n_rows
        (<RowQuadratic>job.model).design.correlate(
            (<RowQuadratic>job.model).columns(slot, 1), vector, job.out + i
        )


cdef void square_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef Py_ssize_t first = piece_start(job.count, piece, n_pieces)
    cdef Py_ssize_t count = piece_start(job.count, piece + 1, n_pieces) - first
    if count:
        (<RowQuadratic>job.model).design.squares(
            (<RowQuadratic>job.model).columns(job.slots[first], count), job.given, job.out + first
        )


cdef void combine_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef Py_ssize_t n = (<RowQuadratic>job.model).n_rows, first = piece_start(job.count, piece, n_pieces)
    cdef double* out = (<RowQuadratic>job.model).partial + (piece - 1) * n if piece else job.out
    cdef Columns columns = (<RowQuadratic>job.model).columns(0, 0)
    columns.index, columns.count = job.slots + first, piece_start(job.count, piece + 1, n_pieces) - first
    fill(out, 0, n)
    (<RowQuadratic>job.model).design.combine(columns, job.given + first, out)


cdef class GramQuadratic(Quadratic):
    """The same model with H held in full, so that no step touches the rows."""

    def __init__(self, Py_ssize_t capacity):
        super().__init__(capacity, capacity)
        self.matrix = Square(capacity)

    @staticmethod
    def given(const double[:, ::1] gram, const double[::1] pulls):
        """The model whose Hessian is the leading block of `gram`, which it reads in place."""
        cdef GramQuadratic model = GramQuadratic(len(pulls))
        model.matrix.storage = gram
        model.read(&gram[0, 0], gram.shape[1], &pulls[0], len(pulls))
        return model

    cdef void read(
        self, const double* gram, Py_ssize_t stride, const double* pulls, Py_ssize_t size
    ) noexcept nogil:
        """Become the model of a matrix that the caller keeps alive, with `size` slots up to the capacity."""
        cdef Py_ssize_t slot
        self.size = self.matrix.size = size
        self.cost, self.matrix.entries, self.matrix.stride = size * size, <double*>gram, stride
        for slot in range(size):
            self.pulls[slot], self.curvature[slot] = pulls[slot], gram[slot * stride + slot]

    cdef const double* row(self, Py_ssize_t slot) noexcept nogil:
        return self.matrix.entries + slot * self.matrix.stride

    cdef int follow(self, RowQuadratic rows, Py_ssize_t first) except -1 nogil:
        """Take over the slots of `rows` from `first` on."""
        cdef Py_ssize_t a, b, stride, size = rows.size
        cdef double* entries
        self.matrix.reserve(size)
        entries, stride = self.matrix.entries, self.matrix.stride
        rows.products(first, entries, stride)
        for a in range(size):
            for b in range(max(first, a + 1), size):
                entries[a * stride + b] = entries[b * stride + a]
        for a in range(first, size):
            self.pulls[a], self.curvature[a] = rows.pulls[a], entries[a * stride + a]
        self.size = self.matrix.size = size
        self.cost = size * size
        return 0

    cdef Py_ssize_t image_size(self) noexcept nogil:
        return self.size

    cdef void move(self, Py_ssize_t slot, double step) noexcept nogil:
        add_scaled(-step, self.row(slot), self.pulls, self.size)

    cdef void spread(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* image
    ) noexcept nogil:
        cdef Pass job = Pass(<void*>self, slots, count, step, image)
        self.share(spread_piece, &job, pieces_for(<double>count * self.size, self.size // 512))

    cdef void collect(
        self, const double* image, const Py_ssize_t* slots, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = image[slots[i]]

    cdef void advance(self, const double* image, double length) noexcept nogil:
        add_scaled(-length, image, self.pulls, self.size)


cdef void spread_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef Py_ssize_t i, size = (<GramQuadratic>job.model).size
    cdef Py_ssize_t stride = (<GramQuadratic>job.model).matrix.stride
    cdef Py_ssize_t left = piece_start(size, piece, n_pieces), whole = job.count - job.count % 4
    cdef Py_ssize_t width = piece_start(size, piece + 1, n_pieces) - left
    cdef const double* gram = (<GramQuadratic>job.model).matrix.entries + left
    cdef const Py_ssize_t* slots = job.slots
    fill(job.out + left, 0, width)
    for i in range(0, whole, 4):
        add_four(
            job.given + i, gram + slots[i] * stride, gram + slots[i + 1] * stride,
            gram + slots[i + 2] * stride, gram + slots[i + 3] * stride, job.out + left, width,
        )
    for i in range(whole, job.count):
        add_scaled(job.given[i], gram + slots[i] * stride, job.out + left, width)
