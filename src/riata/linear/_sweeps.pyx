"""Coordinate descent on a quadratic model plus a separable penalty, and the gap that it leaves.

Friedman, Hastie and Tibshirani (2010), section 2.
"""

from libc.math cimport INFINITY, fabs, sqrt

from riata._core.vector cimport larger, smaller
from riata.linear._gap cimport Iterate, certificate
from riata.linear._penalty cimport is_free, minimiser

# Sweeps whose gains shrink by no more than this factor do worse than conjugate gradients.
cdef double SLOW_SWEEP = 0.85
# The gap is measured again, at half a sweep's cost, once the gains have shrunk by this factor.
cdef double LONGEST_RUN = 1e-5
# What centring leaves of a column's curvature is rounding below this share, and is held there.
cdef double LEAST_CENTRED = 1e-12


cdef class Sweeps(Workspace):
    """`loss` follows the model's value. The arrays go by slot, and `norm` is the root of its curvature."""

    def __init__(self, WorkingSet working, double null_loss):
        self.working, self.coef, self.model = working, working.coef, working.gram
        self.loss = self.null_loss = null_loss
        self.penalty = <Penalty*>self.take(working.capacity * sizeof(Penalty))
        self.every, self.norm = self.indices(working.capacity), self.doubles(working.capacity)

    cdef Certificate certify(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls
    ) noexcept nogil:
        cdef Iterate point = Iterate(self.penalty, self.coef, self.norm, self.noise, self.null_loss)
        return certificate(point, slots, count, pulls)

    cdef double gap_of(self, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls) noexcept nogil:
        cdef Certificate part = self.certify(slots, count, pulls)
        return smaller(part.whole, part.scaled + (1 - part.scale) ** 2 * larger(self.loss, 0))

    cdef void gauge_noise(self) noexcept nogil:
        """Set `noise`, which times a slot's norm is the rounding error of its pull."""
        cdef Py_ssize_t slot
        cdef double size = sqrt(2 * self.null_loss)
        for slot in range(self.model.size):
            size += fabs(self.coef[slot]) * self.norm[slot]
        self.noise = pull_rounding() * size

    cdef double present_gap(self) noexcept nogil:
        self.model.refresh()
        return larger(0, self.gap_of(self.every, self.model.size, self.model.pulls))

    cdef Py_ssize_t following_intercept(self) noexcept nogil:
        """The slot of a free intercept whose columns are not centred, or else -1."""
        if self.working.on_gram or self.working.rows.design.has_slabs or self.working.rows.n_outputs > 1:
            return -1
        cdef Py_ssize_t slot = self.working.slot_of[self.working.rows.design.n_columns]
        return slot if slot >= 0 and self.penalty[slot].upper == INFINITY and self.norm[slot] > 0 else -1

    cdef Py_ssize_t sweep(self, bint held_only) noexcept nogil:
        """One cyclic pass of soft-thresholding; returns how many coordinates were freed or caught.

        `gain` is then at most what it took off the objective. On sparse rows each step is taken as if the
        intercept followed it, which centres the column; the intercept itself moves once, at the end.
        """
        cdef Py_ssize_t slot, changes = 0, intercept = self.following_intercept()
        cdef const Penalty* penalty
        cdef const double* means = NULL
        cdef double old, new, pull, curvature, mass = 0, mean = 0, lag = 0
        self.gain = 0
        if intercept >= 0:
            means, mass = self.working.rows.weighted_means(intercept), self.model.curvature[intercept]
            lag = self.model.pull(intercept) / mass
            self.loss -= 0.5 * mass * lag * lag
        for slot in range(self.model.size):
            penalty, old, curvature = self.penalty + slot, self.coef[slot], self.model.curvature[slot]
            if curvature == 0 or slot == intercept or (held_only and is_free(penalty, old)):
                continue
            pull = self.model.pull(slot)
            if means != NULL:
                mean = means[slot]
                pull -= mass * mean * lag
                curvature = larger(curvature - mass * mean * mean, LEAST_CENTRED * curvature)
            if old == 0 and fabs(pull) <= penalty.l1 + self.noise * self.norm[slot]:
                continue
            new = minimiser(penalty, pull + curvature * old, curvature)
            if new != old:
                self.model.move(slot, new - old)
                self.coef[slot] = new
                lag -= mean * (new - old)
                self.loss -= (new - old) * (pull - 0.5 * curvature * (new - old))
                self.gain += 0.5 * (curvature + penalty.l2) * (new - old) * (new - old)
                changes += is_free(penalty, old) != is_free(penalty, new)
        if intercept >= 0:
            self.model.move(intercept, lag)
            self.coef[intercept] += lag
        return changes

    cdef bint sweeps_lead(self) noexcept nogil:
        """Whether to do without Newton steps. Sparse columns seldom overlap enough to slow a sweep."""
        return not (self.working.on_gram or self.working.rows.design.has_slabs or self.sweeps_are_slow)

    cdef Py_ssize_t sweep_until(self, double share) except -1 nogil:
        """Sweep until the gain falls to this share of the first, or falls too slowly; returns the count."""
        cdef Py_ssize_t count = 0
        cdef double enough = 0, allowed = INFINITY
        while count == 0 or (self.gain > enough and not self.sweeps_are_slow):
            self.sweep(False)
            self.tick(self.model.cost)
            if count == 0:
                enough = self.gain * larger(share, LONGEST_RUN)
            self.sweeps_are_slow = not self.gain < allowed
            allowed = SLOW_SWEEP * smaller(allowed, 2 * self.gain)
            count += 1
        return count
