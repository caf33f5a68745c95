"""The coordinates that a solver works on, and the cheapest quadratic model of them."""

from riata._core.vector cimport fill

# The Gram form pays while it holds no more than this many numbers for each that its columns hold,
# since its factor saves about that many passes over them. Small ones always pay.
cdef double GRAM_TO_DATA = 24
cdef Py_ssize_t SMALL_GRAM = 512
# Coordinates admitted at once: more cost larger Gram matrices, fewer cost more scans.
cdef Py_ssize_t SMALLEST_INTAKE = 32


class GramLimitError(Exception):
    """A solver that cannot work on the rows needs more slots than the Gram model may have."""


cdef class WorkingSet(Workspace):
    """Each admitted coordinate has a slot, and its value in `coef`. No coordinate ever leaves.

    Built from a Gram model, it holds every coordinate from the start. Built from rows and their
    screen, it grows, and keeps a Gram model of up to `gram_limit` slots.
    """

    def __init__(self, Quadratic model, Screen screen=None, Py_ssize_t gram_limit=0):
        cdef Py_ssize_t c
        self.size, self.capacity, self.gram_limit = model.size, model.capacity, gram_limit
        self.image_capacity = max(model.image_capacity, min(gram_limit, model.capacity))
        self.coordinate, self.slot_of = self.indices(self.capacity), self.indices(self.capacity)
        self.coef, self.synced = self.doubles(self.capacity), self.doubles(self.capacity)
        self.moved, self.step = self.indices(self.capacity), self.doubles(self.capacity)
        self.image = self.doubles(self.image_capacity)
        self.on_gram, self.screen = True, screen
        if screen is None:
            self.gram = model
        else:
            self.rows, self.gram = model, GramQuadratic(min(gram_limit, model.capacity))
        fill(self.coef, 0, self.size)
        for c in range(self.size):
            self.coordinate[c] = self.slot_of[c] = c
        for c in range(self.size, self.capacity):
            self.slot_of[c] = -1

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
        self.rows.append(self.coordinate + first, self.size - first)
        if self.on_gram:
            self.on_gram = self.size <= self.gram_limit and (
                self.needs_gram
                or self.size <= SMALL_GRAM
                or <double>self.size * self.size <= GRAM_TO_DATA * self.rows.cost
            )
            if self.on_gram:
                self.gram.follow(self.rows, first)
            elif self.needs_gram:
                with gil:
                    raise GramLimitError(self.gram_limit)
            else:
                self.sync(self.coef)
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
