"""Follow the elastic net from one penalty to the next, growing the working set as the screen asks."""

from libc.math cimport fabs, log

from riata._core.vector cimport clip, copy, larger, smaller
from riata.linear._penalty cimport Penalty, stay_smooth

import numpy as np

# A longer stride than this between penalties is walked in rough steps, which keeps the support small.
cdef double LONGEST_STRIDE = 0.6
cdef double ROUGH_TOL = 1e-3
# While coordinates are still being admitted, a solve on the rows stops at this share of its first gap.
cdef double GROWING_SHARE = 0.2
# Those steps end at this share of the penalty that they began from, since zero is never reached.
cdef double DEEPEST_WALK = 1e-5
# Columns this near the threshold are admitted early: more spare scans, fewer keep the Gram matrix small.
cdef double WIDEST_MARGIN = 0.05
# The null model fixes the first penalty of a grid, so it is solved to rounding.
cdef double NULL_TOL = 1e-14
# Below this share of its diagonal entry, a pivot may be mostly damping and rounding.
cdef double FAINT_PIVOT = 1e-8


cdef class PathSolver(Workspace):
    """Minimises the model plus Σ l1·l1_factor·|b| + l2/2·l2_factor·b², within the bounds.

    The four arrays go by column. Gaps are shares of `null_loss`.
    """

    def __init__(
        self, WorkingSet working, double null_loss, const double[::1] l1_factor, const double[::1] l2_factor,
        const double[::1] lower, const double[::1] upper, double tol, Py_ssize_t max_iter,
    ):
        self.working, self.descent = working, Descent(working, null_loss)
        self.l1_factor, self.l2_factor, self.lower, self.upper = l1_factor, l2_factor, lower, upper
        self.tol, self.max_iter = tol, max_iter
        self.line = self.doubles(working.capacity)
        self.earlier, self.target = self.doubles(working.capacity), self.doubles(working.capacity)

    cdef void restart(self, double null_loss) noexcept nogil:
        """Begin again at zero, once a Gram model with no screen has read another problem."""
        self.working.restart(self.working.gram.size)
        self.descent.restart(null_loss)
        self.l2 = self.alpha = self.earlier_alpha = self.work = 0
        self.n_earlier = self.n_solved = 0

    cdef int price(self, Py_ssize_t first) except -1 nogil:
        """Give the slots from `first` on their penalties."""
        cdef Py_ssize_t slot, j, width = self.lower.shape[0]
        cdef Penalty* penalty
        for slot in range(first, self.working.size):
            j, penalty = self.working.coordinate[slot], self.descent.penalty + slot
            if j >= width:
                j %= width
            penalty[0] = Penalty(
                self.l1 * self.l1_factor[j], self.l2 * self.l2_factor[j], self.lower[j], self.upper[j]
            )
            if self.hold != NOTHING and self.l1_factor[j] > 0:
                if self.hold == PENALISED or self.working.coef[slot] == 0:
                    penalty.lower = penalty.upper = self.working.coef[slot]
        self.n_priced = self.working.size
        return self.descent.adopt()

    cdef int set_penalty(self, double l1, double l2, Hold hold) except -1 nogil:
        if l2 != self.l2:
            self.descent.staleness += 1
        self.l1, self.l2, self.hold = l1, l2, hold
        self.descent.n_sweeps = 0
        return self.price(0)

    cdef int jump(self) except -1 nogil:
        """Move the coefficients to `target`."""
        self.descent.jump(self.target)
        return 0

    cdef bint has_spare_slots(self) noexcept nogil:
        """Whether most slots are at zero, on sparse rows, whose scans cost far more than their sweeps."""
        cdef Py_ssize_t slot, n_used = 0
        if self.working.complete() or self.working.rows.design.has_slabs:
            return False
        for slot in range(self.working.size):
            n_used += self.working.coef[slot] != 0
        return 2 * n_used < self.working.size

    cdef int solve(self, double goal, double margin) except -1 nogil:
        """Solve at the present penalty, over every coordinate unless `rough`, and record the gap."""
        cdef double aim
        cdef bint growing = self.working.one_penalty and self.hold == NOTHING and not self.working.complete()
        # Each pass that goes on has admitted a coordinate, or is followed by one that aims at the goal.
        while True:
            aim = goal
            if growing and not (self.working.on_gram or self.nonlinear):
                aim = larger(goal, GROWING_SHARE * self.descent.present_gap())
            self.descent.solve(aim, self.max_iter)
            if self.hold != NOTHING or (self.rough and self.has_spare_slots()):
                break
            growing = self.working.grow(self.l1, margin, self.descent.noise) > 0
            self.price(self.n_priced)
            if self.rough or not (growing or aim > goal):
                break
        self.gap = self.descent.gap
        return 0

    cdef void predict(self, double alpha) noexcept nogil:
        """Continue the line through the last two solutions into `target`, and set how far: `ahead`."""
        cdef Py_ssize_t slot
        cdef double b
        if self.nonlinear:
            # Least-squares coefficients move in step with the penalty, and other losses' with its log.
            self.ahead = log(self.alpha / alpha) / log(self.earlier_alpha / self.alpha)
        else:
            # On the Gram form, the first Newton step makes the same prediction exactly.
            self.ahead = (self.alpha - alpha) / (self.earlier_alpha - self.alpha) * (not self.working.on_gram)
        if not 0 < self.ahead < 2:
            self.ahead = 0
        for slot in range(self.working.size):
            b = self.working.coef[slot]
            self.line[slot] = b + self.ahead * (b - (self.earlier[slot] if slot < self.n_earlier else 0))
            self.target[slot] = stay_smooth(self.descent.penalty + slot, b, self.line[slot]) if b != 0 else 0
            self.earlier[slot] = b
        self.n_earlier, self.earlier_alpha, self.alpha = self.working.size, self.alpha, alpha

    cdef int follow_prediction(self) except -1 nogil:
        return self.jump() if self.ahead else 0

    cdef int advance(self, double alpha, double l1_ratio, double goal, double margin) except -1 nogil:
        self.set_penalty(alpha * l1_ratio, alpha * (1 - l1_ratio), NOTHING)
        self.predict(alpha)
        self.follow_prediction()
        return self.solve(goal, margin)

    def start(self, const Py_ssize_t[::1] coordinates, const double[::1] values):
        """Admit the coordinates, and move them to the values, within their bounds."""
        cdef Py_ssize_t i, slot
        cdef const Penalty* penalty
        with nogil:
            if self.working.on_gram and not self.working.complete():
                self.working.sync(self.working.coef)
            if coordinates.shape[0]:
                self.working.admit(&coordinates[0], coordinates.shape[0])
            self.set_penalty(0, 0, NOTHING)
            copy(self.working.coef, self.target, self.working.size)
            for i in range(coordinates.shape[0]):
                slot = self.working.slot_of[coordinates[i]]
                penalty = self.descent.penalty + slot
                self.target[slot] = clip(values[i], penalty.lower, penalty.upper)
            self.jump()
            self.alpha = self.earlier_alpha = 0

    def fit_null(self, double l1_ratio):
        """Fit the unpenalised coordinates alone, and return the smallest l1 that keeps the rest there.

        With no l1 part in the penalty, only the coordinates already admitted are consulted.
        """
        cdef double level
        with nogil:
            level = self.find_level(l1_ratio)
        return level

    cdef double find_level(self, double l1_ratio) except -1 nogil:
        cdef Py_ssize_t slot, j, n_violating = 1
        cdef double pull, b, level = 0
        self.set_penalty(0, 0, PENALISED)
        self.solve(NULL_TOL * self.descent.null_loss, 0)
        while n_violating:
            n_violating = self.working.grow(level, 0, self.descent.noise)
            self.price(self.n_priced)
            self.descent.model.refresh()
            for slot in range(self.working.size):
                j = self.working.coordinate[slot] % self.lower.shape[0]
                pull, b = self.descent.model.pulls[slot], self.working.coef[slot]
                if self.l1_factor[j] > 0 and b != (self.upper[j] if pull > 0 else self.lower[j]):
                    if fabs(pull) > self.descent.noise * self.descent.norm[slot]:
                        level = larger(level, fabs(pull) / self.l1_factor[j])
            if level == 0:
                break
        self.alpha = self.earlier_alpha = level / l1_ratio if l1_ratio > 0 else 0
        return level

    cdef int approach(self, double alpha, double l1_ratio, double margin) except -1 nogil:
        """Solve at a lower penalty, however far off."""
        cdef double deepest = larger(alpha, DEEPEST_WALK * self.alpha), null_loss = self.descent.null_loss
        self.rough = True
        while alpha * l1_ratio > 0 and LONGEST_STRIDE * self.alpha > deepest:
            self.advance(LONGEST_STRIDE * self.alpha, l1_ratio, ROUGH_TOL * null_loss, WIDEST_MARGIN)
        self.rough = False
        return self.advance(alpha, l1_ratio, self.tol * null_loss, smaller(margin, WIDEST_MARGIN))

    def solve_path(self, const double[::1] alphas, double l1_ratio):
        """Solve at each of the decreasing penalties, and keep the solutions for `harvest`."""
        cdef Py_ssize_t k, count = alphas.shape[0]
        cdef double margin
        self.working.one_penalty = count == 1 and not self.n_solved
        self.working.has_ridge = l1_ratio < 1
        with nogil:
            for k in range(count):
                margin = 1 - alphas[k + 1] / alphas[k] if k + 1 < count and alphas[k] > 0 else 0
                self.approach(alphas[k], l1_ratio, margin)
                self.keep()

    def refit(self, const double[:, ::1] solutions):
        """Minimise with no penalty on the support of each solution, and keep the results for `harvest`."""
        cdef Py_ssize_t k, slot
        cdef bint changed
        with nogil:
            for k in range(solutions.shape[0]):
                changed = k == 0
                for slot in range(self.working.size):
                    changed = changed or (solutions[k, slot] == 0) != (solutions[k - 1, slot] == 0)
                if changed:
                    copy(&solutions[k, 0], self.target, self.working.size)
                    self.jump()
                    self.set_penalty(0, 0, ZEROS)
                    self.solve(self.tol * self.descent.null_loss, 0)
                self.keep()

    cdef Outcome outcome(self) noexcept nogil:
        if self.separated:
            return SEPARATED
        if self.working.on_gram and self.descent.factor.least_pivot(self.working.gram) < FAINT_PIVOT:
            return UNRESOLVED
        return SOLVED

    cdef double relative_gap(self) noexcept nogil:
        return self.gap / self.descent.null_loss if self.gap != 0 else 0

    cdef int keep(self) except -1 nogil:
        cdef Knot* knot = <Knot*>self.take(sizeof(Knot))
        knot[0] = Knot(
            self.alpha, self.relative_gap(), self.working.size, self.descent.n_sweeps, self.outcome(),
            self.doubles(self.working.size), self.newest_knot,
        )
        copy(self.working.coef, knot.coef, knot.size)
        self.newest_knot = knot
        self.n_solved += 1
        return 0

    def harvest(self):
        """Hand over what was kept: penalties, solutions by slot, gaps, sweeps and outcomes."""
        cdef Py_ssize_t k, count = self.n_solved
        cdef double[::1] alphas = np.empty(count), gaps = np.empty(count)
        cdef double[:, ::1] solutions = np.zeros((count, self.working.size))
        cdef Py_ssize_t[::1] sweeps = np.empty(count, np.intp), outcomes = np.empty(count, np.intp)
        cdef Knot* knot = self.newest_knot
        for k in reversed(range(count)):
            alphas[k], gaps[k], sweeps[k], outcomes[k] = knot.alpha, knot.gap, knot.sweeps, knot.outcome
            copy(knot.coef, &solutions[k, 0], knot.size)
            knot = knot.previous
        self.newest_knot, self.n_solved = NULL, 0
        return tuple(map(np.asarray, (alphas, solutions, gaps, sweeps, outcomes)))

    @property
    def loss_now(self):
        return self.descent.loss

    @property
    def null_loss(self):
        return self.descent.null_loss

    def coordinates(self):
        """The coordinate that each slot holds."""
        cdef Py_ssize_t slot
        cdef Py_ssize_t[::1] result = np.empty(self.working.size, np.intp)
        for slot in range(self.working.size):
            result[slot] = self.working.coordinate[slot]
        return np.asarray(result)
