"""Proximal Newton: minimise a loss plus the penalty by descending on one quadratic model after another.

The model's own residual, at its minimum, meets the dual constraints whatever curvature the model has. So
it certifies the step just taken with a gap of second order, and the curvature may be an old one.
Lee, Sun and Saunders (2014), for the method.
"""

from libc.math cimport INFINITY, fabs

from riata._core.vector cimport add_scaled, clip, copy, dot, larger, long_dot, smaller
from riata.linear._gap cimport Certificate
from riata.linear._losses cimport Loss
from riata.linear._path cimport PENALISED, PathSolver
from riata.linear._penalty cimport penalty_value
from riata.linear._quadratic cimport RowQuadratic

# A Gram matrix of k slots costs about as much as a quarter and k / this many steps.
cdef double SLOTS_PER_STEP = 30
# On the rows, a model is solved until its gap falls to this share: a closer one wastes work on a guess.
cdef double FORCING = 0.03
# The share of its promised decrease that a step must deliver (Armijo's rule). An exact one delivers half.
cdef double SUFFICIENT = 0.2
# Nearly separable classes have a tiny objective, so the gap must also be under this share of it.
cdef double OBJECTIVE_SHARE = 1e-3
# A gap this far under zero comes of an infeasible dual point beside huge links, and proves nothing.
cdef double IMPOSSIBLE_GAP = 1e-6
# Under separation, exact Newton steps keep moving some link by about 1 for a gain that fades to nothing.
cdef double RUNAWAY_MOVE = 0.5, RUNAWAY_GAIN = 1e-6
cdef int RUNAWAY_STEPS = 4
# A step that gains this share of the null loss is far from the last.
cdef double FAR_GAIN = 1e-3
# Confident rows have almost no curvature, so a model can send them wildly wrong. After such a step their
# variances get a floor, between these shares of the mean (as in Levenberg and Marquardt's method).
cdef double FIRST_CAUTION = 1e-4, LAST_CAUTION = 1e-8
cdef int PATIENCE = 8


cdef class NewtonSolver(PathSolver):
    """`link`, `residual` and `value` belong to the loss at the present coefficients."""

    cdef Loss loss
    cdef RowQuadratic rows
    cdef double* link
    cdef double* earlier_link
    cdef double* trial
    cdef double* change
    cdef double* residual
    cdef double* base
    cdef double value, rounding, wasted_steps, caution

    def __init__(self, Loss loss, const double[::1] offset, *arguments):
        super().__init__(*arguments)
        self.loss, self.rows = loss, self.working.rows
        self.link, self.trial = self.doubles(len(offset)), self.doubles(len(offset))
        self.change, self.residual = self.doubles(len(offset)), self.doubles(len(offset))
        self.base, self.earlier_link = self.doubles(self.working.capacity), self.doubles(len(offset))
        self.rounding, self.wasted_steps = 1e-14 * loss.magnitude, INFINITY
        self.nonlinear = True
        copy(&offset[0], self.link, len(offset))

    @property
    def loss_now(self):
        return self.value

    def calibrate(self):
        """Fit the coordinates admitted so far, the intercepts, and measure all gaps against that model."""
        with nogil:
            self.descent.null_loss = self.loss.magnitude
            self.set_penalty(0, 0, PENALISED)
            self.solve(self.rounding, 0)
            self.descent.null_loss = larger(self.value, 1e-7 * self.loss.magnitude)

    cdef void find_change(self, const double* start, const double* end) noexcept nogil:
        """Write into `change` how the link differs between two sets of coefficients."""
        cdef Py_ssize_t slot, count = 0
        for slot in range(self.working.size):
            if end[slot] != start[slot]:
                self.working.moved[count], self.working.step[count] = slot, end[slot] - start[slot]
                count += 1
        self.rows.predictor(self.working.moved, count, self.working.step, self.change)

    cdef int follow_prediction(self) except -1 nogil:
        # The link follows the same line as the coefficients, so only those that leave it need their columns.
        cdef Py_ssize_t i
        cdef double before, ahead = self.ahead, objective = self.value + self.penalty_at(self.working.coef)
        for i in range(self.rows.image_capacity):
            before = self.link[i]
            self.link[i] += ahead * (before - self.earlier_link[i]) if ahead else 0
            self.earlier_link[i] = before
        if ahead:
            self.jump_from(self.line)
            if self.value + self.penalty_at(self.working.coef) > objective + self.rounding:
                copy(self.earlier, self.target, self.working.size)
                self.jump()
        return 0

    cdef int jump(self) except -1 nogil:
        return self.jump_from(self.working.coef)

    cdef int jump_from(self, const double* start) except -1 nogil:
        """Move to `target`, given the coefficients that `link` now belongs to."""
        self.find_change(start, self.target)
        add_scaled(1, self.change, self.link, self.rows.image_capacity)
        copy(self.target, self.working.coef, self.working.size)
        copy(self.target, self.working.synced, self.working.size)
        self.value = self.loss.evaluate(self.link, self.residual)
        return 0

    cdef double penalty_at(self, const double* coef) noexcept nogil:
        cdef Py_ssize_t slot
        cdef double result = 0
        for slot in range(self.working.size):
            result += penalty_value(self.descent.penalty + slot, coef[slot])
        return result

    cdef bint can_separate(self) noexcept nogil:
        """Whether some column other than the intercept's is free to grow at no cost."""
        cdef Py_ssize_t slot
        for slot in range(self.working.size):
            if self.descent.penalty[slot].l1 == 0 and self.descent.penalty[slot].l2 == 0:
                if self.descent.penalty[slot].upper - self.descent.penalty[slot].lower == INFINITY:
                    if self.rows.column[slot] < self.rows.design.n_columns:
                        return True
        return False

    cdef int linearise(self, bint renew) except -1 nogil:
        """Centre the quadratic model on the present point, with its curvature there if `renew`."""
        copy(self.residual, self.rows.residual, self.rows.image_capacity)
        copy(self.working.coef, self.working.synced, self.working.size)
        self.rows.fresh = False
        self.rows.refresh()
        self.descent.loss = self.value
        if renew:
            self.loss.curvature(self.caution, self.rows.weight)
            self.rows.reweigh()
            self.wasted_steps = 0
        if not self.working.on_gram:
            self.rows.measure(0)
        elif renew:
            self.working.gram.follow(self.rows, 0)
            self.descent.factor.truncate(0)
        else:
            copy(self.rows.pulls, self.working.gram.pulls, self.working.size)
            return 0
        return self.descent.adopt()

    cdef double search_line(self, double objective) except -1 nogil:
        """Go from `base` towards the model's minimum as far as the objective agrees; returns that share."""
        cdef Py_ssize_t i, n = self.rows.image_capacity
        cdef double* coef = self.working.coef
        cdef double penalty = self.penalty_at(coef), length = 1
        cdef double required = SUFFICIENT * smaller(
            0, penalty - (objective - self.value) - dot(self.residual, self.change, n)
        )
        copy(coef, self.target, self.working.size)
        while True:
            for i in range(n):
                self.trial[i] = self.link[i] + length * self.change[i] if length else self.link[i]
            self.value = self.loss.evaluate(self.trial, self.residual)
            self.tick(20 * n)
            if not length or self.value + penalty - objective <= length * required + self.rounding:
                break
            length *= 0.5 if length > 0.1 else 0.1 if length > 1e-40 else 0
            for i in range(self.working.size):
                coef[i] = self.base[i] + length * (self.target[i] - self.base[i]) if length else self.base[i]
            penalty = self.penalty_at(coef)
        self.link, self.trial = self.trial, self.link
        return length

    cdef double true_gap(self) noexcept nogil:
        cdef Certificate part = self.descent.certify(
            self.descent.every, self.working.size, self.descent.model.pulls
        )
        cdef double pairing = long_dot(self.rows.residual, self.link, self.rows.image_capacity)
        cdef double gap = part.scaled + part.scale * pairing
        gap += self.loss.conjugate(self.rows.residual, part.scale)
        if part.scale < 1 and part.whole < INFINITY:
            gap = smaller(gap, part.whole + pairing + self.loss.conjugate(self.rows.residual, 1))
        # No loss is negative, so the objective is a bound too.
        if self.value + gap < -IMPOSSIBLE_GAP * self.descent.null_loss - self.rounding:
            gap = INFINITY
        return larger(0, self.value + smaller(gap, self.penalty_at(self.working.coef)) - self.rounding)

    cdef double largest_move(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.rows.n_rows
        cdef double result = 0
        for k in range(self.rows.n_outputs):
            for i in range(n):
                if self.loss.weight[i] > 0:
                    result = larger(result, fabs(self.change[k * n + i]))
        return result

    cdef int solve(self, double goal, double margin) except -1 nogil:
        cdef Py_ssize_t slot, old_size, turn, n = self.rows.image_capacity
        cdef double before, inner_goal, length, closeness = 0.5, best_gap = INFINITY
        cdef double objective = self.value + self.penalty_at(self.working.coef)
        cdef bint renew, far, moving = False, watchful = self.can_separate()
        cdef int idle = 0, runaway = 0
        self.separated = False
        for turn in range(self.max_iter):
            old_size = self.working.size
            renew = not self.working.on_gram or self.wasted_steps >= 0.25 + old_size / SLOTS_PER_STEP
            self.linearise(renew)
            copy(self.working.coef, self.base, old_size)
            if not watchful:
                goal = smaller(goal, OBJECTIVE_SHARE * objective)
            inner_goal = closeness * (smaller(goal, 1e-4 * RUNAWAY_GAIN * objective) if moving else goal)
            if not self.working.on_gram:
                inner_goal = larger(inner_goal, FORCING * self.descent.present_gap())
            self.descent.n_sweeps = 0
            PathSolver.solve(self, inner_goal, margin)
            self.descent.model.refresh()
            for slot in range(old_size, self.working.size):
                self.base[slot] = 0

            self.find_change(self.base, self.working.coef)
            if self.working.on_gram:
                copy(self.change, self.trial, n)
                self.rows.weigh(self.trial)
                for slot in range(n):
                    self.rows.residual[slot] = self.residual[slot] - self.trial[slot]
            length = self.search_line(objective)
            copy(self.working.coef, self.working.synced, self.working.size)
            before, objective = objective, self.value + self.penalty_at(self.working.coef)
            far = turn > 0 and before - objective > FAR_GAIN * self.descent.null_loss + 100 * goal
            self.gap = objective if far and turn + 1 < self.max_iter else self.true_gap()
            self.descent.n_sweeps = turn
            self.tick(3 * self.rows.cost)

            moving = watchful and self.largest_move() > RUNAWAY_MOVE
            if moving and before - objective < RUNAWAY_GAIN * self.descent.null_loss:
                runaway += renew
                self.wasted_steps = INFINITY
            else:
                runaway = 0
            self.separated = runaway >= RUNAWAY_STEPS
            if watchful and self.caution and self.gap <= goal:
                # A floor under the variances would hide a runaway.
                self.caution, self.wasted_steps, moving = 0, INFINITY, True
            if self.separated or (self.gap <= goal and not moving):
                break
            if before - objective > 0.1 * goal + self.rounding or self.gap < 0.5 * best_gap:
                idle = 0
            else:
                idle, closeness, self.wasted_steps = idle + 1, 0.1 * closeness, INFINITY
                if idle > PATIENCE:
                    break
            best_gap = smaller(best_gap, self.gap)
            self.wasted_steps += 1 if length == 1 else INFINITY
            if length < 0.5 and renew:
                self.caution = clip(10 * self.caution, FIRST_CAUTION, 0.1)
            elif length == 1 and self.caution:
                self.caution = 0.2 * self.caution if self.caution > LAST_CAUTION else 0
                self.wasted_steps = INFINITY
        return 0


class Stopping:
    """For the solvers in Python, which stop by the same rules."""

    objective_share, runaway_move = OBJECTIVE_SHARE, RUNAWAY_MOVE
    runaway_gain, runaway_steps = RUNAWAY_GAIN, RUNAWAY_STEPS
