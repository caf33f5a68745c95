"""LARS-EN: the exact, piecewise-linear path of the elastic net at a fixed ridge penalty.

Between knots, every active coordinate pulls at exactly alpha·factor, so the coefficients move along
d = (H + ridge)⁻¹·(sign·factor) as alpha falls. A knot is where another coordinate's pull reaches its
limit or, for the lasso, where a coefficient reaches zero. Efron, Hastie, Johnstone and Tibshirani (2004);
Zou and Hastie (2005), section 3.4.

Tied events are taken one at a time, lowest column first and with no step between them, which is Murty's
rule and cannot cycle.
"""

from libc.math cimport fabs

from riata._core.vector cimport add_scaled, copy, dot, larger, smaller
from riata.linear._path cimport NOTHING

import numpy as np

# Events this close, as a share of alpha, are one knot.
cdef double TIE = 1e-12
# A column with less than this share of its square outside the active columns' span adds nothing.
cdef double DEPENDENT = 1e-13
# A pull, or a coefficient's part in the fit, counts once it is this many times its rounding error.
cdef double CLEAR = 16
# Columns this near the limit join the working set early, which spares redoing the step.
cdef double MARGIN = 0.03


cdef class LarsSolver(PathSolver):
    """Call `fit_null`, then `trace`. `demand` and `half` go by place in the factor, the rest by slot."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        cdef Py_ssize_t n = self.working.capacity
        self.gram, self.working.needs_gram = self.working.gram, True
        self.factor = Cholesky(self.gram.capacity)
        self.demand, self.half, self.direction = self.doubles(n), self.doubles(n), self.doubles(n)
        self.products, self.turn, self.ridge = self.doubles(n), self.doubles(n), self.doubles(n)
        self.stiffness, self.blocked_until = self.doubles(n), self.indices(n)

    cdef void restart(self, double null_loss) noexcept nogil:
        PathSolver.restart(self, null_loss)
        self.factor.truncate(0)
        self.factor.work = self.n_drops = self.n_prepared = 0

    cdef double weight_of(self, Py_ssize_t slot) noexcept nogil:
        return self.l1_factor[self.working.coordinate[slot]]

    cdef int prepare(self) except -1 nogil:
        cdef Py_ssize_t slot
        self.price(self.n_prepared)
        for slot in range(self.n_prepared, self.working.size):
            self.ridge[slot], self.blocked_until[slot] = self.descent.penalty[slot].l2, 0
            self.stiffness[slot] = (self.gram.curvature[slot] + self.ridge[slot]) / self.descent.norm[slot]
        self.n_prepared = self.working.size
        return 0

    cdef bint enter(self, Py_ssize_t slot, double sign) except -1 nogil:
        """Make a slot active, unless the active ones span it; then it waits for one of them to leave."""
        cdef Py_ssize_t k = self.factor.size
        cdef double pivot
        self.factor.append(self.gram, &slot, 1, self.ridge)
        pivot = self.factor.scratch[k]
        if pivot * pivot < DEPENDENT * self.gram.curvature[slot]:
            self.factor.truncate(k)
            self.blocked_until[slot] = self.n_drops + 1
            return False
        self.demand[k] = sign * self.weight_of(slot)
        self.half[k] = (self.demand[k] - dot(self.factor.scratch, self.half, k)) / pivot
        return True

    cdef int leave(self, Py_ssize_t slot) except -1 nogil:
        cdef Py_ssize_t i, place = self.factor.position[slot]
        self.working.coef[slot] = 0
        self.factor.remove(&place, 1)
        for i in range(place, self.factor.size):
            self.demand[i] = self.demand[i + 1]
        copy(self.demand, self.half, self.factor.size)
        self.factor.forward(self.half, 1)
        self.n_drops += 1
        return 0

    cdef void aim(self) noexcept nogil:
        """Find how the coefficients (`direction`) and the pulls (`turn`) change as alpha falls."""
        cdef Py_ssize_t i
        copy(self.half, self.direction, self.factor.size)
        self.factor.backward(self.direction)
        for i in range(self.factor.size):
            self.products[i] = self.demand[i] - self.ridge[self.factor.member[i]] * self.direction[i]

    cdef Event next_event(self) noexcept nogil:
        """The first knot ahead, judged by where each coordinate would stand at alpha = 0."""
        cdef Event first = Event(0, 0, -1)
        cdef double end, at, sign, noise, room, b, alpha = self.alpha
        cdef Py_ssize_t slot, place, j
        self.factor.image(self.gram, self.direction, self.products, self.turn)
        self.descent.gauge_noise()
        noise = CLEAR * self.descent.noise
        for slot in range(self.working.size):
            place, j = self.factor.position[slot], self.working.coordinate[slot]
            if place >= 0:
                b = self.working.coef[slot]
                end, sign = b + alpha * self.direction[place], 0
                if not self.lasso or end * self.demand[place] >= 0:
                    continue
                at = alpha * end / (end - b) if b * self.demand[place] > 0 else alpha
                if fabs(end) * self.stiffness[slot] <= noise:
                    continue
            else:
                end = self.gram.pulls[slot] - alpha * self.turn[slot]
                sign = 1 if end > 0 else -1
                room = self.l1_factor[j] - sign * self.turn[slot]
                if fabs(end) <= larger(noise * self.descent.norm[slot], first.alpha * (1 - TIE) * room):
                    continue
                if self.blocked_until[slot] > self.n_drops:
                    continue
                if (self.upper[j] if end > 0 else self.lower[j]) == 0:
                    continue
                at = fabs(end) / room if fabs(end) < alpha * room else alpha
            if at > alpha * (1 - TIE):
                at = alpha
            if at > first.alpha * (1 + TIE) or (
                at > first.alpha * (1 - TIE) and j < self.working.coordinate[first.slot]
            ):
                first = Event(at, sign, slot)
        return first

    cdef void place_target(self, double alpha) noexcept nogil:
        """Write into `target` the coefficients at a lower alpha on the present line."""
        cdef Py_ssize_t i, slot
        cdef double sign
        copy(self.working.coef, self.target, self.working.size)
        for i in range(self.factor.size):
            slot = self.factor.member[i]
            self.target[slot] += (self.alpha - alpha) * self.direction[i]
            if self.lasso and self.demand[i] != 0:
                sign = 1 if self.demand[i] > 0 else -1
                # A coefficient that would reach zero within a tie of this knot is zero at it.
                if sign * self.target[slot] <= larger(
                    self.descent.noise / self.stiffness[slot], -2 * TIE * alpha * sign * self.direction[i]
                ):
                    self.target[slot] = 0

    cdef double norm_of(self, const double* coef) noexcept nogil:
        cdef Py_ssize_t i
        cdef double result = 0
        for i in range(self.factor.size):
            result += fabs(self.demand[i] * coef[self.factor.member[i]])
        return result

    cdef bint step_is_safe(self, double alpha) except -1 nogil:
        """Admit the columns that may pass their limit by `target`. A pull is linear, so the ends decide."""
        if self.working.complete():
            return True
        self.working.sync(self.target)
        self.working.scan(alpha, 0, CLEAR * self.descent.noise)
        if not self.working.screen.n_violating:
            return True
        self.working.scan(alpha, MARGIN, CLEAR * self.descent.noise)
        self.working.sync(self.working.coef)
        self.working.admit(self.working.screen.found, self.working.screen.n_found)
        self.prepare()
        return False

    def trace(
        self, double level, double l2, bint lasso,
        double least_alpha, double most_norm, Py_ssize_t most_steps, Py_ssize_t most_active,
    ):
        """Follow the path from `level` until a limit is met, and keep its knots for `harvest`.

        Returns the last active slots, in order of entry.
        """
        cdef Py_ssize_t first
        with nogil:
            first = self.follow(level, l2, lasso, Limits(least_alpha, most_norm, most_steps, most_active))
        return np.array([self.factor.member[i] for i in range(first, self.factor.size)], dtype=np.intp)

    cdef Py_ssize_t follow(self, double level, double l2, bint lasso, Limits limits) except -1 nogil:
        """Returns how many unpenalised slots lead the factor."""
        cdef Py_ssize_t slot, n_unpenalised, idle = 0, count = 0
        cdef double alpha, norm, new_norm
        cdef bint last = level <= limits.alpha or limits.norm == 0
        cdef Event event
        self.lasso, self.alpha = lasso, level
        self.set_penalty(level, l2, NOTHING)
        self.prepare()
        for slot in range(self.working.size):
            if self.weight_of(slot) == 0 and self.descent.norm[slot] > 0:
                self.enter(slot, 0)
        n_unpenalised = self.factor.size
        self.record()
        while not last and count < limits.steps and idle <= 100 + 10 * self.working.size:
            self.aim()
            while True:
                event = self.next_event()
                alpha = larger(event.alpha, limits.alpha)
                if alpha == self.alpha:
                    break
                self.place_target(alpha)
                norm, new_norm = self.norm_of(self.working.coef), self.norm_of(self.target)
                if new_norm > limits.norm:
                    alpha += (self.alpha - alpha) * smaller(1, (new_norm - limits.norm) / (new_norm - norm))
                    self.place_target(alpha)
                if self.step_is_safe(alpha):
                    break
            self.tick(self.gram.cost)
            idle += 1
            if alpha < self.alpha:
                last = alpha > event.alpha or alpha == limits.alpha
                add_scaled(alpha - self.alpha, self.turn, self.gram.pulls, self.working.size)
                copy(self.target, self.working.coef, self.working.size)
                if not last and event.sign == 0:
                    self.working.coef[event.slot] = 0
                self.alpha, idle, count = alpha, 0, count + 1
                self.record()
            else:
                # The event lies ahead, but the limit on the norm is within rounding of this knot.
                last = event.slot < 0 or event.alpha < self.alpha
            if last or count == limits.steps:
                break
            if event.sign == 0:
                self.leave(event.slot)
            elif self.factor.size - n_unpenalised == limits.active:
                break
            else:
                self.enter(event.slot, event.sign)
        return n_unpenalised

    cdef int record(self) except -1 nogil:
        self.set_penalty(self.alpha, self.l2, NOTHING)
        self.descent.gauge_noise()
        self.descent.noise *= CLEAR
        self.gap = self.descent.present_gap()
        return self.keep()
