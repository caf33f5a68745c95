"""The exact kernel SVM, by working sets of some hundreds of rows.

A round solves the worst violators among themselves, then updates the other scores with one matrix
product. Rows that sit firmly at a bound rest, and catch up only before the gap is checked.
"""

from dataclasses import replace
from functools import cached_property
from math import inf
from sys import float_info

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.svm._smo import Gram
from riata.svm.cache import KernelCache
from riata.svm.factored import FactoredRescue
from riata.svm.kernels import Kernel, Points
from riata.svm.objective import ROUNDING_GAP, Answer, InseparableError, Objective, relative_gap

# A working set is this share of the active rows, within limits. Larger ones need fewer rounds, and their
# own kernel matrix costs more.
_WORKING_SHARE, _FEWEST_WORKING, _MOST_WORKING = 1 / 8, 512, 1024
# At most this share of a working set is kept from the last one, which stops rounds undoing each other.
_KEPT_SHARE = 0.4
# A working set's worst violation falls by this much. More is wasted, since the other rows then undo it.
_REDUCTION = 0.15
_STEPS_PER_ROW = 20
# Rows rest only if that leaves at most this share of them, since it empties the cache.
_WORTH_SHRINKING = 0.7
# A row rests once its gradient holds it at its bound by this share of the worst violation.
_RESTING_DISTANCE = 0.05
# Resting rows catch up, and may wake, once the gap of the others has fallen by this factor.
_STALENESS = 30
# With no limit given, a fit ends after this many steps for each row, or the floor.
_STEP_LIMIT, _STEP_FLOOR = 1000, 2_000_000


def is_blurred(kernel: Kernel, points: Points, largest_dual: float) -> bool:
    """Scores whose rounding is as wide as the margin certify nothing, whatever gap they show."""
    return float_info.epsilon * kernel.largest(points) * largest_dual > 1


def _largest(values: Floats, count: int) -> Indices:
    places = np.argpartition(values, -count)[-count:]
    return places[values[places] > -inf]


class _Active:
    """The rows that are awake, with their own copy of everything that a round reads."""

    def __init__(self, solver: "KernelSolver", rows: Indices) -> None:
        self.rows, whole = rows, len(rows) == len(solver.coef)
        self.cache = KernelCache(
            solver.kernel, solver.points if whole else solver.points[rows], solver.n_bytes
        )
        self.low, self.high, self.coef = solver.low[rows], solver.high[rows], solver.coef[rows]
        self.gradient = solver.gradient[rows]
        self.recent = rows[:0]
        self.size = min(max(int(_WORKING_SHARE * len(rows)), _FEWEST_WORKING), _MOST_WORKING)

    @cached_property
    def _gram(self) -> Floats:
        """For rows few enough to be one working set, round after round."""
        return self.cache.kernel.block(self.cache.points, self.cache.points)

    def survey(self) -> None:
        """Note the gain from raising each coefficient and from lowering it, −∞ where a bound forbids that."""
        can_rise, can_fall = self.coef < self.high, self.coef > self.low
        self.rise, self.fall = (
            np.where(can_rise, self.gradient, -inf),
            np.where(can_fall, -self.gradient, -inf),
        )
        top, bottom, free = float(self.rise.max()), -float(self.fall.max()), can_rise & can_fall
        self.violation, n_free = top - bottom, np.count_nonzero(free)
        self.intercept = float(self.gradient @ free) / n_free if n_free else (top + bottom) / 2

    def is_worth_shrinking(self) -> bool:
        if self.cache.has_room or len(self.rows) <= 2 * _FEWEST_WORKING:
            return False
        distance = _RESTING_DISTANCE * self.violation
        staying = (self.rise >= self.intercept - distance) | (self.fall >= -self.intercept - distance)
        return bool(np.count_nonzero(staying) < _WORTH_SHRINKING * len(self.rows))

    def _working_set(self) -> Indices:
        rise, fall = self.rise, self.fall
        if len(self.rows) <= self.size:
            return np.arange(len(self.rows))
        count = (self.size - len(self.recent)) // 2
        rise[self.recent] = fall[self.recent] = -inf
        rising = _largest(rise, count)
        fall[rising] = -inf
        return np.concatenate([rising, _largest(fall, count), self.recent])

    def improve(self, most_steps: int) -> tuple[int, float]:
        """One round. Returns its steps, and the dual's gain."""
        chosen = self._working_set()
        size, gram = len(chosen), self._gram if len(chosen) == len(self.rows) else self.cache.square(chosen)
        coef, low, high, before = (
            self.coef[chosen],
            self.low[chosen],
            self.high[chosen],
            self.gradient[chosen],
        )
        reduction = _REDUCTION**3 if size == len(self.rows) else _REDUCTION
        steps = Gram(gram).improve(
            low, high, coef, before.copy(), reduction, min(most_steps, _STEPS_PER_ROW * size)
        )
        change = coef - self.coef[chosen]
        moved = np.flatnonzero(change)
        self.coef[chosen] = coef
        if size == len(self.rows):
            self.gradient -= change @ gram
        elif len(moved):
            self.gradient -= self.cache.expand(chosen[moved], change[moved])
        self.recent = chosen[(coef > low) & (coef < high)][: int(_KEPT_SHARE * self.size)]
        return steps, float(change @ (before + self.gradient[chosen])) / 2

    def gap(self) -> float:
        """These rows' share of the duality gap. With no bound, a coefficient's own size stands for one."""
        excess = self.gradient - self.intercept
        room = np.where(excess > 0, self.high, self.low) - self.coef
        return float(np.abs(excess) @ np.where(np.isinf(room), np.abs(self.coef).max(), np.abs(room)))


class KernelSolver:
    """Solves the hinge loss with a free intercept. An answer's `w` is its coefficients, dual·sign."""

    def __init__(self, kernel: Kernel, points: Points, objective: Objective, n_bytes: float) -> None:
        self.kernel, self.points, self.objective, self.n_bytes = kernel, points, objective, n_bytes
        self.whole = kernel.whole(points, n_bytes)
        self.coef = np.zeros(len(points))
        if self.whole is None:
            #: `gradient` is sign − K·coef for every row, as of the coefficients `settled`.
            self.settled, self.gradient = self.coef.copy(), objective.sign.copy()

    @cached_property
    def low(self) -> Floats:
        return np.minimum(self.objective.sign * self.objective.cost, 0)

    @cached_property
    def high(self) -> Floats:
        return np.maximum(self.objective.sign * self.objective.cost, 0)

    def _settle(self, active: _Active) -> None:
        """Bring the resting rows' gradients up to date."""
        self.coef[active.rows], self.gradient[active.rows] = active.coef, active.gradient
        if len(active.rows) < len(self.coef):
            resting, moved = np.delete(np.arange(len(self.coef)), active.rows), self.coef != self.settled
            centres, change = self.points[np.flatnonzero(moved)], (self.coef - self.settled)[moved]
            self.gradient[resting] -= self.kernel.expand(centres, change, self.points[resting])
        self.settled = self.coef.copy()

    def _awake(self, distance: float, intercept: float) -> Indices:
        excess = self.gradient - intercept
        can_rise, can_fall = self.coef < self.high, self.coef > self.low
        return np.flatnonzero((can_rise & (excess >= -distance)) | (can_fall & (excess <= distance)))

    def _judge(self, intercept: float, tol: float, n_iter: int) -> Answer:
        objective, scores, dual = self.objective, self.objective.sign - self.gradient, np.abs(self.coef)
        square = float(self.coef @ scores)
        value, stretch, intercept = objective.primal(scores, square, dual, intercept, tol)
        gap = relative_gap(value, objective.bound(dual, square))
        if gap <= tol:
            intercept = objective.central_intercept(stretch * scores, intercept)
        return Answer(stretch * self.coef, intercept, stretch * dual, stretch**2 * square, value, gap, n_iter)

    def _adopt(self, coef: Floats) -> None:
        self.coef, support = np.clip(coef, self.low, self.high), np.flatnonzero(coef)
        scores = self.kernel.expand(self.points[support], self.coef[support], self.points)
        self.settled, self.gradient = self.coef.copy(), self.objective.sign - scores

    def solve(self, tol: float, max_iter: int | None, shrinking: bool = True) -> Answer:
        """Go on from the last call, for at most `max_iter` more steps."""
        answer = self._solve(tol, max_iter, shrinking)
        blurred = is_blurred(self.kernel, self.points, answer.dual[answer.dual.argmax()])
        return replace(answer, gap=inf) if blurred else answer

    def _solve(self, tol: float, max_iter: int | None, shrinking: bool) -> Answer:
        tol, limit = max(tol, ROUNDING_GAP), max_iter or max(_STEP_LIMIT * len(self.coef), _STEP_FLOOR)
        rescue = FactoredRescue(self.kernel, self.points, self.objective, self.n_bytes, tol)
        n_iter = 0
        while True:
            pause = min(rescue.next_step, limit)
            answer = self._ascend(tol, n_iter, pause, shrinking)
            n_iter = answer.n_iter
            if answer.gap <= tol or n_iter < pause or n_iter >= limit:
                break
            if (rescued := rescue.attempt(answer)) is not None:
                if rescued.gap <= tol:
                    return rescued
                # What is left is the factor's rounding, which a few steps may remove.
                self._adopt(rescued.w)
                polished = self._ascend(tol, n_iter, min(2 * n_iter, limit), shrinking)
                return min(rescued, polished, key=lambda answer: answer.gap)
        if self.objective.hard and answer.gap == inf and max_iter is None:
            raise InseparableError
        return answer

    def _ascend(self, tol: float, n_iter: int, limit: int, shrinking: bool) -> Answer:
        """Run rounds until the gap is under `tol`, the steps reach `limit`, or rounding stops them."""
        if self.whole is not None:
            checkpoint()
            return self.whole.solve(self.objective, self.coef, tol, n_iter, limit)
        n = len(self.coef)
        active, target, patience = _Active(self, np.arange(n)), inf, 0
        value = float(self.coef @ (self.objective.sign + self.gradient)) / 2
        while True:
            checkpoint()
            active.survey()
            gap, whole = active.gap(), len(active.rows) == n
            stuck = not active.violation > 1e-15 * max(1, abs(active.intercept)) or n_iter >= limit
            # The estimate of the gap is a little high, since its intercept is not the best.
            due = stuck or gap <= tol * value * (1.2 if whole else 0.9) or (not whole and gap < target)
            shrinks = shrinking and n_iter >= patience and active.is_worth_shrinking()
            if due or shrinks:
                self._settle(active)
                if due:
                    answer = self._judge(active.intercept, tol, n_iter)
                    if answer.gap <= tol or n_iter >= limit or (stuck and whole):
                        return answer
                if shrinks or not whole:
                    rows = self._awake(_RESTING_DISTANCE * active.violation, active.intercept)
                    active = _Active(self, np.arange(n) if stuck or len(rows) < 2 else rows)
                    active.survey()
                    target, patience = active.gap() / _STALENESS, n_iter + len(rows) // 2
            steps, gain = active.improve(limit - n_iter)
            n_iter, value = n_iter + max(steps, 1), value + gain
            # Σ|coef| − value is ‖w‖²/2. If that is negative, no such w exists, and the dual has no bound.
            if self.objective.hard and whole and not value <= np.abs(active.coef).sum() < inf:
                raise InseparableError
