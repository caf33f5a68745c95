"""Minimise a quadratic model plus a separable penalty over the working set.

Sweeps of soft-thresholding find the support. Between them, a Newton step solves on the free coordinates,
those where the penalty is smooth. Its equations are solved by conjugate gradients: in one round where the
Gram form gives a Cholesky factor, in a few where that factor is out of date, and with only the diagonal to
help on the rows. On sparse rows the sweeps work alone for as long as they converge quickly.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from riata._core.vector cimport add_scaled, copy, dot, fill, larger, smaller
from riata.linear._penalty cimport is_free, penalty_slope, stay_smooth
from riata.linear._sweeps cimport pull_rounding

# Added to the Newton equations, as a share of their diagonal. Along a flat direction the step is then
# huge but finite, and ends where a coordinate reaches zero.
cdef double DAMPING = 1e-12
# While the support still changes, an iterative Newton step stops at this share of the gap it began with.
cdef double ROUGH_SHARE = 0.03
# Factoring k slots afresh costs about as much as k / this many extra rounds of conjugate gradients.
cdef double SLOTS_PER_ROUND = 40
# Rounds that gain nothing before the descent accepts that rounding has the last word.
cdef int PATIENCE = 5


@cython.final
cdef class Descent(Sweeps):
    """The caller fills `penalty` and calls `adopt` whenever the working set or the model changes.

    `gap` is the duality gap that the last `solve` reached.
    """

    def __init__(self, WorkingSet working, double null_loss):
        cdef Py_ssize_t n = working.capacity
        Sweeps.__init__(self, working, null_loss)
        self.factor = Cholesky(working.gram.capacity)
        self.free, self.changed = self.indices(n), self.indices(n)
        self.ridge, self.slope = self.doubles(n), self.doubles(n)
        self.remainder, self.scaled, self.direction = self.doubles(n), self.doubles(n), self.doubles(n)
        self.product, self.curved, self.step = self.doubles(n), self.doubles(n), self.doubles(n)
        self.image = self.doubles(working.image_capacity)
        self.step_image = self.doubles(working.image_capacity)

    cdef void restart(self, double null_loss) noexcept nogil:
        """Forget the last problem."""
        self.loss = self.null_loss = null_loss
        self.work = self.factor.work = self.staleness = self.noise = 0
        self.factor.truncate(0)

    cdef int adopt(self) except -1 nogil:
        cdef Py_ssize_t slot
        if self.working.on_gram != (self.model is self.working.gram):
            self.factor.truncate(0)
            with gil:
                self.model = self.working.gram if self.working.on_gram else self.working.rows
        for slot in range(self.model.size):
            self.every[slot] = slot
            self.norm[slot] = sqrt(self.model.curvature[slot])
            self.ridge[slot] = self.penalty[slot].l2 + DAMPING * self.model.curvature[slot]
        return 0

    cdef void jump(self, const double* target) noexcept nogil:
        """Move every coefficient to its target."""
        cdef Py_ssize_t slot, count = 0
        self.model.refresh()
        for slot in range(self.model.size):
            if target[slot] != self.coef[slot]:
                self.changed[count], self.step[count] = slot, target[slot] - self.coef[slot]
                self.loss -= 0.5 * self.step[count] * self.model.pulls[slot]
                self.coef[slot] = target[slot]
                count += 1
        if count == 0:
            return
        self.model.spread(self.changed, count, self.step, self.image)
        self.model.advance(self.image, 1)
        self.model.refresh()
        for slot in range(count):
            self.loss -= 0.5 * self.step[slot] * self.model.pulls[self.changed[slot]]

    cdef bint can_move(self, Py_ssize_t slot) noexcept nogil:
        return is_free(self.penalty + slot, self.coef[slot]) and self.norm[slot] > 0

    cdef int list_free(self) except -1 nogil:
        """List the free slots; with a Gram matrix, make them the factor's members, in its order."""
        cdef Py_ssize_t i, slot, count = 0
        cdef bint factored = self.working.on_gram or self.working.has_guide
        if factored:
            if self.staleness * SLOTS_PER_ROUND > self.factor.size:
                self.factor.truncate(0)
                self.staleness = 0
            for i in range(self.factor.size):
                slot = self.factor.member[i]
                if not self.can_move(slot):
                    self.changed[count] = i
                    count += 1
            self.factor.remove(self.changed, count)
        count = 0
        for slot in range(self.model.size):
            if self.can_move(slot):
                if not factored or self.factor.position[slot] < 0:
                    self.free[count] = slot
                    count += 1
        if factored:
            self.factor.append(self.working.gram, self.free, count, self.ridge)
            count = self.factor.size
            for i in range(count):
                self.free[i] = self.factor.member[i]
        self.n_free = count
        return 0

    cdef double gap_left(self) noexcept nogil:
        """The gap that the unsolved remainder of the Newton equations would leave."""
        cdef Py_ssize_t i, slot
        for i in range(self.n_free):
            slot = self.free[i]
            self.scaled[i] = self.remainder[i] + penalty_slope(self.penalty + slot, self.coef[slot])
        return self.gap_of(self.free, self.n_free, self.scaled)

    cdef bint has_strayed(self) noexcept nogil:
        """Whether the step's wrong signs cost most of what it gains, so that refining it is pointless."""
        cdef Py_ssize_t i, slot
        cdef double end, cost = 0
        for i in range(self.n_free):
            slot = self.free[i]
            end = self.coef[slot] + self.step[i]
            if end * self.coef[slot] < 0:
                cost += 2 * self.penalty[slot].l1 * fabs(end)
        return cost > 0.5 * dot(self.slope, self.step, self.n_free)

    cdef bint find_step(self, double goal, bint settled) except -1 nogil:
        """Solve (H + ridge)·step = slope on the free slots, up to `remainder`; false if none is needed."""
        cdef Py_ssize_t i, slot, turn, count = self.n_free
        cdef double left, length, carried, progress, last_progress = INFINITY
        cdef bint imaged = False, factored = self.working.on_gram
        self.model.refresh()
        for i in range(count):
            slot = self.free[i]
            self.slope[i] = self.model.pulls[slot] - penalty_slope(self.penalty + slot, self.coef[slot])
            self.remainder[i] = self.slope[i]
            self.step[i] = self.direction[i] = self.product[i] = 0
        left = self.gap_left()
        if count == 0 or left <= goal * (1e-6 if factored else 1):
            return False
        if not settled and ROUGH_SHARE * left > 3 * goal:
            goal = ROUGH_SHARE * left
        fill(self.step_image, 0, self.model.image_size())
        for turn in range(2 * count + 2):
            self.precondition()
            progress = dot(self.remainder, self.scaled, count)
            carried, last_progress = progress / last_progress, progress
            for i in range(count):
                self.direction[i] = self.scaled[i] + carried * self.direction[i]
            if factored:
                # The factor has just solved (H + its own ridge)·scaled = remainder, so H·direction is known.
                for i in range(count):
                    self.product[i] *= carried
                    self.product[i] += self.remainder[i] - self.factor.ridge[self.free[i]] * self.scaled[i]
                self.staleness += turn > 0
            else:
                imaged = self.model.multiply(self.free, count, self.direction, self.product, self.image)
            for i in range(count):
                self.curved[i] = self.product[i] + self.ridge[self.free[i]] * self.direction[i]
            length = progress / dot(self.direction, self.curved, count)
            if not 0 < length < INFINITY:
                break
            add_scaled(length, self.direction, self.step, count)
            add_scaled(-length, self.curved, self.remainder, count)
            if imaged:
                add_scaled(length, self.image, self.step_image, self.model.image_size())
            self.tick(2 * self.model.cost)
            self.n_turns += 1
            if self.gap_left() <= goal or (turn % 4 == 3 and self.has_strayed()):
                break
        for i in range(count):
            self.product[i] = self.slope[i] - self.remainder[i] - self.ridge[self.free[i]] * self.step[i]
        if factored:
            self.factor.image(self.working.gram, self.step, self.product, self.step_image)
        elif not imaged:
            self.model.spread(self.free, count, self.step, self.step_image)
        return True

    cdef void precondition(self) noexcept nogil:
        """Write an approximate solution for the remainder into `scaled`."""
        cdef Py_ssize_t i, slot
        if self.working.on_gram or self.working.has_guide:
            copy(self.remainder, self.scaled, self.n_free)
            self.factor.forward(self.scaled, 1)
            self.factor.backward(self.scaled)
            return
        for i in range(self.n_free):
            slot = self.free[i]
            self.scaled[i] = self.remainder[i] / (self.model.curvature[slot] + self.ridge[slot])

    cdef bint take_step(self) noexcept nogil:
        """Take as much of the step as pays, holding coordinates at zero or a bound; true if any was caught.

        Stopping at the first obstacle always gains. Longer steps, with the overshoot cut off, often gain
        more and catch many coordinates at once.
        """
        cdef Py_ssize_t i, slot, n_caught = 0, first = -1, count = self.n_free
        cdef double b, end, gain, bend, reach, length = 1, safe = 1
        cdef double rise = dot(self.slope, self.step, count)
        cdef double curve = rise - dot(self.remainder, self.step, count)
        cdef double* overshoot = self.direction
        cdef double* pulls = self.model.pulls
        for i in range(count):
            b = self.coef[self.free[i]]
            end = stay_smooth(self.penalty + self.free[i], b, b + self.step[i])
            if end != b + self.step[i] and (end - b) / self.step[i] <= safe:
                first, safe = i, (end - b) / self.step[i]
        while length > larger(safe, 0.01):
            n_caught, gain, bend, reach = 0, length * (rise - 0.5 * length * curve), 0, 0
            for i in range(count):
                slot = self.free[i]
                end = self.coef[slot] + length * self.step[i]
                overshoot[n_caught] = end - stay_smooth(self.penalty + slot, self.coef[slot], end)
                if overshoot[n_caught] != 0:
                    gain -= overshoot[n_caught] * ((1 - length) * self.slope[i] + length * self.remainder[i])
                    reach += fabs(overshoot[n_caught]) * self.norm[slot]
                    self.changed[n_caught] = slot
                    n_caught += 1
            self.model.spread(self.changed, n_caught, overshoot, self.image)
            self.model.collect(self.image, self.changed, n_caught, self.curved)
            for i in range(n_caught):
                bend += overshoot[i] * (self.curved[i] + self.ridge[self.changed[i]] * overshoot[i])
            # Along a flat direction the overshoot is huge, and its bend is what is left after cancellation.
            gain -= 1e-6 * bend + pull_rounding() * reach * reach
            if gain - 0.5 * bend > safe * (rise - 0.5 * safe * curve):
                break
            length, n_caught = 0.5 * length, 0
        if n_caught:
            add_scaled(-1 / length, self.image, self.step_image, self.model.image_size())
        else:
            length = safe

        self.model.advance(self.step_image, length)
        if not (n_caught or self.working.on_gram):
            # The free slots' pulls follow from the step's product, which spares reading their columns.
            for i in range(count):
                pulls[self.free[i]] -= length * self.product[i]
            for slot in range(self.model.size):
                self.changed[n_caught] = slot
                n_caught += not self.can_move(slot)
            self.model.refresh_only(self.changed, n_caught, self.curved)
        self.model.refresh()
        for i in range(count):
            slot = self.free[i]
            b = self.coef[slot]
            end = b + (1 if i == first else length) * self.step[i]
            self.coef[slot] = stay_smooth(self.penalty + slot, b, end)
            self.loss -= 0.5 * (self.coef[slot] - b) * (
                self.slope[i] + penalty_slope(self.penalty + slot, b) + self.model.pulls[slot]
            )
        return first >= 0

    cdef int solve(self, double goal, Py_ssize_t max_sweeps) except -1 nogil:
        """Descend until the gap is under `goal`, `n_sweeps` reaches its limit, or nothing more is gained."""
        cdef Py_ssize_t changes = 1, n_swept = 0
        cdef double best_gap = INFINITY, last_loss = INFINITY, power = 1
        cdef int idle = 0
        while True:
            self.gauge_noise()
            self.n_turns = 0
            # Each pass that goes on has caught a coordinate, so this ends.
            while not self.sweeps_lead():
                self.list_free()
                if not (self.find_step(0.5 * goal, changes == 0) and self.take_step()):
                    break
                if not self.working.on_gram:
                    break
            self.gap = self.present_gap()
            if self.gap < best_gap or fabs(self.loss - last_loss) > pull_rounding() * self.null_loss:
                idle = 0
            idle += 1
            self.sweeps_are_slow |= idle > 1
            best_gap, last_loss = smaller(best_gap, self.gap), self.loss
            if not self.working.on_gram and self.working.reconsider(2 * self.n_turns + 2, n_swept):
                self.factor.truncate(0)
                self.adopt()
            if self.gap <= goal or self.n_sweeps >= max_sweeps or idle > PATIENCE:
                return 0
            self.n_sweeps += 1
            changes, n_swept = 1, 0
            if self.sweeps_lead():
                # The gap falls as fast as the gain under a ridge, and as its root under a lasso.
                n_swept = self.sweep_until(0.5 * (goal / self.gap) ** power)
                power = 2
                continue
            # On the rows, sweeps settle a support sooner than Newton steps do, so they share the work.
            while changes and n_swept <= (0 if self.working.on_gram else self.n_turns // 2):
                changes = self.sweep(self.working.on_gram)
                n_swept += 1
                self.tick(self.model.cost)
