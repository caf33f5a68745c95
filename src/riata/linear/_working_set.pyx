"""The coordinates that a solver works on, and the cheapest quadratic model of them."""

from riata._core.vector cimport copy, fill, larger

# The Gram form is expected to pay while it holds no more than this many numbers for each that its columns
# hold. A lasso path reuses one factor throughout, and its supports are ill conditioned. A ridge penalty both
# spoils the factor as it changes and speeds the work on the rows. A single penalty has no path to repay it.
cdef double LASSO_GRAM = 24, RIDGE_GRAM = 1.5, SINGLE_GRAM = 1
# A Gram matrix of up to this many slots always pays. Where passes over the rows are as fast as matrix
# products, or the curvature keeps changing, no larger one is expected to.
cdef Py_ssize_t TINY_GRAM = 128
# Matrix products get through this many times more numbers than a pass over the rows does.
cdef double PRODUCT_SPEED = 30
# The Gram form needs upkeep too, so the rows must have cost this many times its price.
cdef double RETURN_MARKUP = 4
# Sparse rows get another chance once a Gram matrix bought for that reason has grown this many times.
cdef Py_ssize_t OUTGROWN = 3
# Rows sampled for a preconditioner, for each slot: more cost more to form, fewer need more passes.
cdef double ROWS_PER_SLOT = 4
# The passes that a Newton step takes even with a new one.
cdef double GUIDED_PASSES = 8
# Coordinates admitted at once: more cost larger Gram matrices, fewer cost more scans.
cdef Py_ssize_t SMALLEST_INTAKE = 32


class GramLimitError(Exception):
    """A solver that cannot work on the rows needs more slots than the Gram model may have."""


cdef class WorkingSet(Workspace):
    """Each admitted coordinate has a slot, and its value in `coef`. No coordinate ever leaves.

    Built from a Gram model, it holds every coordinate from the start. Built from rows and their
    screen, it grows, and keeps a Gram model of up to `gram_limit` slots. `short_lived` says that
    such a model would have to be formed again and again from the start. The solver sets
    `one_penalty` and `has_ridge`, to say what it will ask.
    """

    def __init__(self, Quadratic model, Screen screen=None, Py_ssize_t gram_limit=0, bint short_lived=False):
        cdef Py_ssize_t c
        self.capacity, self.gram_limit = model.capacity, gram_limit
        self.image_capacity = max(model.image_capacity, min(gram_limit, model.capacity))
        self.coordinate, self.slot_of = self.indices(self.capacity), self.indices(self.capacity)
        self.coef, self.synced = self.doubles(self.capacity), self.doubles(self.capacity)
        self.moved, self.step = self.indices(self.capacity), self.doubles(self.capacity)
        self.image = self.doubles(self.image_capacity)
        self.on_gram, self.screen, self.short_lived = True, screen, short_lived
        if screen is None:
            self.gram = model
        else:
            self.rows, self.gram = model, GramQuadratic(min(gram_limit, model.capacity))
        for c in range(self.capacity):
            self.slot_of[c] = -1
        self.restart(model.size)

    cdef void restart(self, Py_ssize_t size) noexcept nogil:
        """Hold the first `size` coordinates, at zero."""
        cdef Py_ssize_t c
        self.size = size
        fill(self.coef, 0, size)
        for c in range(size):
            self.coordinate[c] = self.slot_of[c] = c

    cdef bint complete(self) noexcept nogil:
        """Whether every coordinate that can move is in."""
        return self.screen is None or self.screen.n_outside == 0

    cdef int admit(self, const Py_ssize_t* coordinates, Py_ssize_t count) except -1 nogil:
        """Add, at zero, those of the coordinates that are not yet in. The rows must be in step."""
        cdef Py_ssize_t c, first = self.size
        for c in range(count):
            if self.slot_of[coordinates[c]] < 0:
                self.slot_of[coordinates[c]], self.coordinate[self.size] = self.size, coordinates[c]
                self.coef[self.size] = self.synced[self.size] = 0
                self.screen.forget(coordinates[c])
                self.size += 1
        if self.size == first:
            return 0
        self.has_guide = False
        self.rows.append(self.coordinate + first, self.size - first)
        if self.on_gram:
            self.on_gram = self.size <= self.gram_limit and (self.needs_gram or self.gram_pays())
            if self.on_gram:
                self.gram.follow(self.rows, first)
            elif self.needs_gram:
                with gil:
                    raise GramLimitError(self.gram_limit)
            else:
                self.sync(self.coef)
        return 0

    cdef bint gram_pays(self) noexcept nogil:
        if self.bought_size and (self.rows.design.has_slabs or self.size <= OUTGROWN * self.bought_size):
            return True
        if self.size <= TINY_GRAM:
            return True
        if self.rows.pass_speed > 1 or self.short_lived:
            return False
        if self.one_penalty and not self.rows.design.has_slabs:
            return False
        cdef double most = SINGLE_GRAM if self.one_penalty else RIDGE_GRAM if self.has_ridge else LASSO_GRAM
        return <double>self.size * self.size <= most * self.rows.cost

    cdef bint reconsider(self, Py_ssize_t n_passes, Py_ssize_t n_sweeps) except -1 nogil:
        """Count a round's passes over the rows, and buy a Gram matrix once they have cost more.

        A fast pass over many rows is best helped by a Gram matrix of a few, as a preconditioner. Failing
        that, the set returns to the Gram form. True if either has happened.
        """
        cdef double size = self.size, spent = n_passes * self.rows.cost / self.rows.pass_speed
        cdef double swept = n_sweeps * self.rows.cost * (1 + self.rows.n_outputs)
        cdef double sampled = ROWS_PER_SLOT * size / self.rows.n_rows
        cdef double factoring = size * size * size / PRODUCT_SPEED
        cdef double forming = size * self.rows.cost / PRODUCT_SPEED
        if self.size > self.gram_limit:
            return False
        self.overspent = larger(0, self.overspent + spent + swept - size * size)
        self.since_guide += spent * larger(0, 1 - GUIDED_PASSES / n_passes)
        if self.overspent < RETURN_MARKUP * (forming + factoring):
            if self.rows.pass_speed == 1 or sampled > 0.5 or self.since_guide < sampled * forming + factoring:
                return False
            self.make_guide()
            return True
        self.on_gram, self.bought_size, self.overspent = True, self.size, 0
        self.rows.refresh()
        self.gram.follow(self.rows, 0)
        copy(self.coef, self.synced, self.size)
        return True

    cdef int make_guide(self) except -1 nogil:
        cdef Py_ssize_t slot
        cdef const double* exact = self.rows.curvature
        cdef double* diagonal
        self.rows.thin(<Py_ssize_t>(ROWS_PER_SLOT * self.size))
        self.gram.follow(self.rows, 0)
        self.rows.thin(0)
        for slot in range(self.size):
            # The sample may have missed a rare column altogether.
            diagonal = <double*>self.gram.row(slot) + slot
            diagonal[0] += larger(1e-4 * exact[slot], 0.5 * exact[slot] - diagonal[0])
        self.has_guide, self.since_guide = True, 0
        return 0

    cdef void sync(self, const double* coef) noexcept nogil:
        """Move the rows' residual to these coefficients, which steps on the Gram model leave undone."""
        cdef Py_ssize_t slot, count = 0
        for slot in range(self.size):
            if coef[slot] != self.synced[slot]:
                self.moved[count], self.step[count] = slot, coef[slot] - self.synced[slot]
                self.synced[slot] = coef[slot]
                count += 1
        if count:
            self.rows.spread(self.moved, count, self.step, self.image)
            self.rows.advance(self.image, 1)

    cdef int scan(self, double level, double margin, double noise) except -1 nogil:
        return self.screen.scan(level, margin, noise, max(SMALLEST_INTAKE, self.size // 2))

    cdef Py_ssize_t grow(self, double level, double margin, double noise) except -1 nogil:
        """Admit coordinates that pull near or beyond the level; count those that may be beyond."""
        if self.complete():
            return 0
        if self.on_gram:
            self.sync(self.coef)
        self.scan(level, margin, noise)
        self.admit(self.screen.found, self.screen.n_found)
        return self.screen.n_violating
