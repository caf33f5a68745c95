"""The exact linear SVM: coordinate sweeps while they are cheap, and Newton's method where they crawl."""

from functools import cached_property
from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata._core.collinear import LOST, Correlations
from riata._core.threads import checkpoint, interruptible
from riata.svm._machine import Machine
from riata.svm._newton import Newton
from riata.svm._sweeps import Sweeps
from riata.svm.axes import Turned, solve_narrowed, turnable
from riata.svm.examples import Examples
from riata.svm.hessian import STIFFEST, Hessian, largest_system
from riata.svm.objective import HARMLESS_GAP, ROUNDING_GAP, Answer, InseparableError, Objective, relative_gap

# A problem this small is solved to rounding whatever `tol` is, which costs less than checking the input.
_TINY_ROWS, _TINY_CELLS = 100, 2000
# BLAS does this many multiplications in the time that a sweep reads one number.
_BLAS_SPEED = 12
# The Python around a large system costs as much as a sweep over this many numbers.
_STEP_OVERHEAD = 3e5
# Newton's method takes many steps, so sweeps get the work of this many. The squared hinge on tall rows takes
# a few, and sweeps are not even tried unless one costs this many passes over the rows.
_STEPS, _DEAR_STEP = 15, 3
# On tall dense rows most of the hinge's steps only update a kept system, so sweeps get the work of fewer.
_TALL_STEPS = 4
# Rows are tall if they outnumber the columns by this much. Few are then separable, and sweeps crawl sooner.
_TALL, _TALL_PASSES, _MOST_PASSES = 4, 10, 200


def sweep_budget(hessian: Hessian, objective: Objective) -> float:
    """The work to risk on sweeps before turning to Newton's method: some of what that would take."""
    examples = hessian.examples
    n, p = examples.n, examples.p
    size, one_pass = min(n, p), n * examples.rows.row_cost
    tall, dense = n > _TALL * p, isinstance(examples.X, np.ndarray)
    if size > largest_system(examples):
        return (_TALL_PASSES if tall and objective.squared else _MOST_PASSES) * one_pass
    step = one_pass + (n / 8 + size / 6) * size * p / _BLAS_SPEED
    step += _STEP_OVERHEAD * (n > hessian.most_small_rows)
    if objective.squared and n > p and step < _DEAR_STEP * one_pass:
        return 0
    steps = _STEPS if not tall else 1 if objective.squared else _TALL_STEPS if dense else _STEPS
    return min(steps * step, _MOST_PASSES * one_pass)


class LinearSolver:
    """Solves one problem after another on the same rows, each from the last one's answer.

    A hard margin whose objective exceeds `ceiling` counts as none.
    """

    def __init__(self, examples: Examples, tol: float, max_iter: int, ceiling: float = inf) -> None:
        self.examples, self.tol, self.max_iter = examples, max(tol, ROUNDING_GAP), max_iter
        self.ceiling = ceiling
        self.last: Answer | None = None
        self.last_C = inf
        #: The scores of the last answer, intercept included.
        self.scores = examples.square[:0]
        self.tiny = examples.n <= _TINY_ROWS and examples.n * examples.p <= _TINY_CELLS
        self.sweeps_crawl = self.needs_turning = False

    def start_from(self, answer: Answer, C: float) -> None:
        self.last, self.last_C = answer, C

    def solve(self, objective: Objective) -> Answer:
        """Where rounding stops it short, it tries again on turned columns, and starts there the next time."""
        checkpoint()
        examples = self.examples
        if objective.hard:
            # A row at the origin lies on every plane through it, as do all rows if they are one point.
            at_origin = examples.square[objective.weight > 0] == 0
            if at_origin.all() or (at_origin.any() and not objective.free_intercept):
                raise InseparableError
        if objective.free_intercept and (side := objective.only_sign):
            # A fold may lack a class. The intercept alone then leaves no loss.
            self.scores = np.full(examples.n, side)
            return Answer(np.zeros(examples.p), side, np.zeros(examples.n), 0, 0, 0)
        first, second = self._solve_as_given, self._solve_turned
        self.needs_turning = self.needs_turning or self._would_stall(objective)
        if self.needs_turning:
            first, second = second, first
        answer, self.scores = first(objective, self.max_iter)
        stalled = answer.gap > max(self.tol, HARMLESS_GAP) and answer.n_iter < self.max_iter
        if stalled and len(turnable(examples)):
            other, scores = second(objective, self.max_iter - answer.n_iter)
            n_iter = answer.n_iter + other.n_iter
            if (other.gap, other.objective) < (answer.gap, answer.objective):
                answer, self.scores, self.needs_turning = other, scores, not self.needs_turning
            answer.n_iter = n_iter
        self.start_from(answer, objective.C)
        return answer

    @cached_property
    def _correlations(self) -> Correlations:
        return self.examples.correlations(turnable(self.examples))

    def _would_stall(self, objective: Objective) -> bool:
        """Whether an attempt on the columns as they are would be wasted."""
        examples, C = self.examples, objective.C
        # A kernel's factor comes with a ceiling, and is already graded by its pivots.
        if objective.hard and self.ceiling < inf:
            return False
        if objective.hard:
            C = 1 / examples.widths[examples.widths > 0].min() ** 2
        if not C * examples.square[examples.square.argmax()] > STIFFEST:
            return False
        # Turning leaves no more columns than rows, and a system over such rows would be all rounding.
        count = len(self._correlations.columns)
        return count > examples.n or (count > 1 and self._loses_direction(C * objective.total_weight))

    def _loses_direction(self, total_cost: float) -> bool:
        """Whether Newton's system loses one to rounding, in spite of the penalty."""
        return not self._correlations.exceed(LOST - 1 / total_cost / self._correlations.width**2)

    def _solve_turned(self, objective: Objective, max_iter: int) -> tuple[Answer, Floats]:
        examples, rounds, mean_scores = self.examples, [0], []
        shape = examples.n, len(turnable(examples))
        turned = interruptible(lambda: Turned(examples), max(shape) * min(shape) ** 2)

        def solve(scale: Floats) -> Answer:
            solver = LinearSolver(turned.scaled(scale), self.tol / 2, max_iter, self.ceiling)
            answer, scores = solver._solve_as_given(objective, max_iter - sum(rounds))
            rounds.append(answer.n_iter)
            mean_scores.append(scores.mean())
            return answer

        answer = solve_narrowed(solve, turned.width, objective, self.tol)
        # Turning back rounds the coefficients, so the given rows have the last word.
        w = turned.back(answer.w)
        scores, square = examples.scores(w), float(w @ w)
        start = mean_scores[-1] - scores.mean() if objective.free_intercept else 0
        value, stretch, intercept = objective.primal(scores, square, answer.dual, start, self.tol)
        w, scores, gap = stretch * w, stretch * scores, relative_gap(value, answer.bound)
        intercept = objective.central_intercept(scores, intercept)
        answer = Answer(w, intercept, stretch * answer.dual, stretch**2 * square, value, gap, sum(rounds))
        return answer, scores + intercept

    def _solve_as_given(self, objective: Objective, max_iter: int) -> tuple[Answer, Floats]:
        """The answer, and its scores with their intercept."""
        examples, spread = self.examples, self.examples.deviation
        if objective.hard:
            spread = np.where(spread > 0, spread, np.abs(examples.mean))
        machine, hessian = Machine(examples.rows, examples.square, objective, self.tol), Hessian(examples)
        if self.last is not None:
            machine.start_from(self.last, objective.C / self.last_C)
        if not self.sweeps_crawl and (budget := sweep_budget(hessian, objective)):
            Sweeps(machine).solve(budget, max_iter)
        wanted = ROUNDING_GAP if self.tiny else self.tol
        if machine.gap > wanted and machine.n_iter < max_iter:
            self.sweeps_crawl = True
            Newton(machine, hessian, hessian.most_small_rows).solve(wanted, max_iter, spread, self.ceiling)
        return machine.result()
