"""Coordinate ascent on the dual of a linear SVM, with a free intercept.

It maximises Σ dual − ½‖w‖² − ½ Σ ridge·dual² for w = Σ dual·sign·row and 0 ≤ dual ≤ upper, as in Hsieh,
Chang, Lin, Keerthi and Sundararajan (2008). The intercept is the multiplier of Σ dual·sign = 0, which
joins the objective as an augmented Lagrangian of weight `bias`, and is updated after each sweep.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

from riata._core._workspace cimport Workspace
from riata._core.random cimport shuffle
from riata._core.vector cimport clip, copy, dot, larger, prefetch, smaller, total
from riata.svm._machine cimport Machine
from riata.svm._objective cimport Objective
from riata.svm._rows cimport AHEAD, Rows

import numpy as np

# The intercept's curvature as a share of a typical row's. More balances the classes sooner, and shortens
# every step.
cdef double BIAS = 0.05
# Between full checks the active rows' gap falls by this much. Less wastes work on a stale set of rows.
cdef double REDUCTION = 0.05
# A row at a bound rests once its gradient holds it there by this many typical violations. Fewer make
# sweeps shorter, and more rows wake again at the next full check.
cdef double RESTING_DISTANCE = 2.0


cdef class Sweeps(Workspace):
    """Goes on from the machine's dual point. `spent` counts the work of all calls."""

    cdef Machine machine
    cdef Rows rows
    cdef const double* sign
    cdef const double* square
    cdef const double* upper
    cdef const double* ridge
    cdef double* dual
    cdef double* w
    cdef double* vector
    cdef double bias, intercept
    cdef uint64_t seed
    cdef readonly double spent

    def __init__(self, Machine machine):
        cdef Objective objective = machine.objective
        self.machine, self.rows, self.square = machine, machine.rows, &machine.squares[0]
        self.sign, self.upper, self.ridge = objective.signs, objective.upper, objective.ridge
        if objective.free_intercept:
            self.bias = BIAS * machine.typical + 1 / (objective.C * objective.total_weight)
        self.dual, self.w = self.doubles(machine.n), self.doubles(machine.p)
        self.vector, self.intercept = self.doubles(self.rows.width), machine.intercept
        copy(machine.dual, self.dual, machine.n)
        with nogil:
            machine.dual_w(self.dual, self.w)

    def solve(self, double most_work, Py_ssize_t max_iter):
        """Sweep and check in turn, until the machine's gap closes or the work runs out."""
        cdef Machine machine = self.machine
        cdef Py_ssize_t i, count = 0, n = machine.n
        cdef Py_ssize_t* active = self.indices(n + 1)
        cdef double* held = self.doubles(n)
        cdef double tol = machine.tol, gradient, violations
        with nogil:
            for i in range(n):
                active[count] = i
                count += self.upper[i] > 0
            while machine.n_iter < max_iter:
                self.ascend(active, count, tol, REDUCTION, most_work)
                machine.passes.score(self.w, NULL, n, held)
                machine.judge(self.w, held, self.intercept, self.dual, self.w, True)
                if machine.gap <= machine.tol or self.spent >= most_work:
                    break
                violations = count = 0
                for i in range(n):
                    gradient = self.sign[i] * (held[i] + self.intercept) - 1 + self.ridge[i] * self.dual[i]
                    held[i] = -fabs(gradient) if self.dual[i] < self.upper[i] else -gradient
                    held[i] = INFINITY if self.upper[i] == 0 else gradient if self.dual[i] == 0 else held[i]
                    violations += smaller(held[i], 0) * smaller(held[i], 0)
                    count += held[i] < 0
                if not count:
                    break
                violations, count = RESTING_DISTANCE * sqrt(violations / count), 0
                for i in range(n):
                    active[count] = i
                    count += held[i] < violations
                tol *= 0.7 if machine.gap < 3 * machine.tol else 1

    def bound(self, const Py_ssize_t[::1] awake, double tol, double work):
        """A lower bound on the optimum, after more work on these rows and on those in the dual."""
        cdef Py_ssize_t i, count = 0, n = self.machine.n
        cdef Py_ssize_t[::1] active = np.zeros(n, np.intp)
        with nogil:
            for i in range(awake.shape[0]):
                active[awake[i]] = True
            for i in range(n):
                if active[i] or self.dual[i] > 0:
                    active[count] = i
                    count += 1
            self.ascend(&active[0], count, tol, 0, self.spent + work)
        return self.machine.objective.lower_bound(self.dual, dot(self.w, self.w, self.machine.p))

    def dual_point(self):
        return np.array(<double[:self.machine.n]>self.dual)

    cdef int ascend(
        self, Py_ssize_t* active, Py_ssize_t count, double tol, double reduction, double most_work
    ) except -1 nogil:
        """Sweep the active rows until their share of the gap is under `tol` times the dual's value, or
        has fallen by `reduction`. Leaves a balanced dual point, and its w.
        """
        cdef Py_ssize_t i, k, kept, moved, n = self.machine.n
        cdef double* dual = self.dual
        cdef double* vector = self.vector
        cdef double old, score, gradient, curvature, change, gap, violations
        cdef double first_gap = -1, resting = INFINITY, imbalance = dot(self.sign, dual, n)
        cdef double intercept = self.intercept, bias = self.bias
        cdef double value = total(dual, n)
        value -= self.machine.objective.curvature(dual, dot(self.w, self.w, self.machine.p)) / 2
        self.rows.load(self.w, vector)
        while count and self.spent < most_work:
            shuffle(&self.seed, active, count)
            kept = moved = 0
            gap = violations = 0
            for k in range(count):
                if k + AHEAD < count:
                    self.fetch(active[k + AHEAD], dual)
                i = active[k]
                old = dual[i]
                score = self.rows.product(i, vector) + intercept
                gradient = self.sign[i] * score - 1 + self.ridge[i] * old
                if (old == 0 and gradient > resting) or (old == self.upper[i] and gradient < -resting):
                    continue
                active[kept] = i
                kept += 1
                curvature = larger(self.square[i] + bias + self.ridge[i], 1e-300)
                change = clip(old - gradient / curvature, 0, self.upper[i])
                dual[i], change = change, change - old
                if change == 0:
                    continue
                gap += self.row_gap(i, old, gradient, change)
                value -= change * (gradient + change * curvature / 2)
                violations += gradient * gradient
                moved += 1
                change *= self.sign[i]
                self.rows.add(i, change, vector)
                imbalance += change
                intercept += bias * change
            self.spent += (count + moved) * self.rows.row_cost
            self.tick((count + moved) * self.rows.row_cost)
            count = kept
            intercept += bias * imbalance
            value -= bias * imbalance * imbalance
            resting = RESTING_DISTANCE * sqrt(violations / moved) if moved else INFINITY
            gap += fabs(imbalance) * smaller(bias * fabs(imbalance), 1)
            if first_gap < 0:
                first_gap = gap
            if gap <= larger(tol * value, reduction * first_gap):
                break
        self.intercept = intercept
        self.machine.objective.balance(dual)
        return self.machine.dual_w(dual, self.w)

    cdef inline void fetch(self, Py_ssize_t i, const double* dual) noexcept nogil:
        self.rows.fetch(i)
        prefetch(dual + i)
        prefetch(&self.sign[i])
        prefetch(&self.square[i])
        prefetch(&self.upper[i])
        prefetch(&self.ridge[i])

    cdef inline double row_gap(self, Py_ssize_t i, double dual, double gradient, double step) noexcept nogil:
        """The most that this row's dual could gain if w stood still. These sum to the duality gap."""
        if self.ridge[i] > 0:
            step = larger(-gradient / self.ridge[i], -dual)
            return -step * (gradient + step * self.ridge[i] / 2)
        if gradient > 0:
            return dual * gradient
        return -gradient * (self.upper[i] - dual if self.upper[i] < INFINITY else dual + step)
