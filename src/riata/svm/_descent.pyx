"""Coordinate descent on ‖w‖₁ + Σ cost·max(0, 1 − sign·(w·x + b))², over sparse columns.

A step is Newton's, halved until it gains: Yuan, Chang, Hsieh and Lin (2010). Every few sweeps the iterates
are extrapolated by Anderson's method: Bertrand and Massias (2021).
"""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

from riata._core._workspace cimport Workspace
from riata._core.random cimport shuffle
from riata._core.vector cimport add_scaled, copy, dot, fill, larger, smaller, soft_threshold, total
from riata.svm._newton cimport solve_with_identity
from riata.svm._objective cimport Objective

import numpy as np

cdef enum:
    MEMORY = 5  # sweeps between extrapolations: more cancel more slow directions, and do so less often
    MOST_HALVINGS = 30

# A step must gain this share of what its slope promises.
cdef double SUFFICIENT = 0.01
# A column stays put while its violation is under this share of the goal. More saves writes, and takes sweeps.
cdef double NEGLIGIBLE = 0.5
# An extrapolation's ridge, as a share of the first sweep's squared change.
cdef double RIDGE = 1e-9


cdef inline double positive(double value) noexcept nogil:
    """max(0, value), in a form that compilers do not turn into a branch."""
    return 0.5 * (value + fabs(value))


cdef class Descent(Workspace):
    """The intercept is one more column, the last. `spent` counts the entries that all sweeps have read.

    Each row is multiplied by sign·√(2·cost), which makes the loss ½·Σ max(0, slack)².
    """

    cdef const int32_t[::1] rows
    cdef int64_t[::1] starts
    cdef double* values
    cdef double* root
    cdef double* slack
    cdef double* trial
    cdef double* w
    cdef Py_ssize_t n, p
    cdef uint64_t seed
    cdef double negligible
    cdef readonly double spent

    def __init__(self, columns, Objective objective):
        cdef const double[::1] given = columns.data
        cdef Py_ssize_t i, k, count = given.shape[0]
        self.n, self.p = columns.shape
        self.rows = np.concatenate([columns.indices, np.arange(self.n)], dtype=np.int32)
        self.starts = np.concatenate([columns.indptr, [count + self.n]], dtype=np.int64)
        self.values, self.root = self.doubles(count + self.n), self.doubles(self.n)
        self.slack, self.trial = self.doubles(self.n), self.doubles(self.n)
        with nogil:
            for i in range(self.n):
                self.root[i] = sqrt(2 * objective.costs[i])
                self.values[count + i] = objective.signs[i] * self.root[i]
            for k in range(count):
                self.values[k] = given[k] * self.values[count + self.rows[k]]

    cdef double step(self, Py_ssize_t j, double resting) noexcept nogil:
        """Returns the column's violation before the step, or −1 if it is zero and `resting` from moving."""
        cdef const int32_t* rows = &self.rows[0]
        cdef const double* values = self.values
        cdef double* slack = self.slack
        cdef int _halving
        cdef int64_t k, first = self.starts[j], last = self.starts[j + 1]
        cdef double pull = 0, curvature = 0, old = self.w[j], penalty = j < self.p
        cdef double value, before, after, change, move, loss, violation, rise = 0
        for k in range(first, last):
            before = positive(slack[rows[k]])
            pull += values[k] * before
            curvature += values[k] * values[k] * (0.5 + copysign(0.5, slack[rows[k]]))
        if old == 0 and fabs(pull) <= penalty:
            return -1 if fabs(pull) < penalty - resting else 0
        violation = fabs(pull - penalty * (1 if (old or pull) > 0 else -1))
        if violation < self.negligible:
            return violation
        value = soft_threshold(old * curvature + pull, penalty) / curvature if curvature else 0
        move = change = value - old
        for _halving in range(MOST_HALVINGS):
            loss = 0
            for k in range(first, last):
                before = slack[rows[k]]
                after = before - move * values[k]
                slack[rows[k]] = after
                before, after = positive(before), positive(after)
                loss += (after - before) * (after + before)
            rise += loss / 2
            self.w[j] = old + change
            value = penalty * (fabs(old + change) - fabs(old))
            if rise + value <= SUFFICIENT * (value - pull * change):
                break
            change /= 2
            move = -change
        return violation

    cdef double measure(self, const Py_ssize_t* active, Py_ssize_t count, const double* w) noexcept nogil:
        """The objective's rise if the active columns took these coefficients, whose slacks go in `trial`."""
        cdef const int32_t* rows = &self.rows[0]
        cdef double* slack = self.trial
        cdef double penalty = 0, loss = 0, change
        cdef Py_ssize_t i, place, j
        cdef int64_t k
        copy(self.slack, slack, self.n)
        for place in range(count):
            j = active[place]
            change = w[place] - self.w[j]
            penalty += (j < self.p) * (fabs(w[place]) - fabs(self.w[j]))
            for k in range(self.starts[j], self.starts[j + 1] if change else 0):
                slack[rows[k]] -= change * self.values[k]
        for i in range(self.n):
            loss += slack[i] * positive(slack[i]) - self.slack[i] * positive(self.slack[i])
        return penalty + loss / 2

    cdef void extrapolate(self, const Py_ssize_t* active, Py_ssize_t count, double* past) noexcept nogil:
        """`past` has the active coefficients before and after each sweep, and room for as much again."""
        cdef double products[MEMORY * MEMORY]
        cdef double spare[MEMORY * (MEMORY + 1)]
        cdef double shares[MEMORY]
        cdef double* changes = past + (MEMORY + 1) * count
        cdef double* latest = past + MEMORY * count
        cdef Py_ssize_t a, b, k
        for k in range(MEMORY * count):
            changes[k] = past[k + count] - past[k]
        cdef double ridge = larger(RIDGE * dot(changes, changes, count), 1e-300)
        for a in range(MEMORY):
            shares[a] = 1
            for b in range(a + 1):
                products[a * MEMORY + b] = dot(changes + a * count, changes + b * count, count) / ridge
        solve_with_identity(products, shares, spare, MEMORY)
        fill(past, 0, count)
        for a in range(MEMORY):
            add_scaled(shares[a] / total(shares, MEMORY), past + (a + 1) * count, past, count)
        # The sweeps are linear only while no coefficient changes its sign.
        for k in range(count):
            past[k] = past[k] if past[k] * latest[k] > 0 or active[k] == self.p else 0
        if self.measure(active, count, past) < 0:
            self.slack, self.trial = self.trial, self.slack
            for k in range(count):
                self.w[active[k]] = past[k]

    def improve(
        self, double[::1] w, const double[::1] slack, Py_ssize_t[::1] active, double enough, double most_work
    ):
        """Sweep the active columns of `w`, whose rows have this slack, until none violates by `enough`."""
        cdef Py_ssize_t i, k, sweep, kept, count = active.shape[0]
        cdef double[::1] past = np.empty((2 * MEMORY + 1) * count), violations = np.empty(count)
        cdef double worst = INFINITY, resting, work
        self.w, self.negligible = &w[0], NEGLIGIBLE * enough
        with nogil:
            for i in range(self.n):
                self.slack[i] = self.root[i] * slack[i]
            while worst > enough and self.spent < most_work:
                shuffle(&self.seed, &active[0], count)
                for k in range(count):
                    past[k] = w[active[k]]
                for sweep in range(1, MEMORY + 1):
                    resting, worst, work = smaller(worst, 0.1), 0, 0
                    for k in range(count):
                        if sweep == 1 or violations[k] >= 0:
                            violations[k] = self.step(active[k], resting)
                            worst = larger(worst, violations[k])
                            work += self.starts[active[k] + 1] - self.starts[active[k]] + 4
                        past[sweep * count + k] = w[active[k]]
                    self.spent += work
                    self.tick(8 * work)
                    if worst <= enough:
                        break
                else:
                    self.extrapolate(&active[0], count, &past[0])
                kept = 0
                for k in range(count):
                    active[kept] = active[k]
                    kept += violations[k] >= 0
                count = kept
