"""The exact linear SVM: coordinate sweeps while they are cheap, and Newton's method where they crawl."""

from dataclasses import replace
from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.svm._sweeps import Sweeps
from riata.svm.examples import Examples
from riata.svm.newton import newton_cost, newton_rounds
from riata.svm.objective import ROUNDING_GAP, Answer, InseparableError, Objective, relative_gap

# The intercept's curvature as a share of a typical row's. More balances the classes sooner, and shortens
# every step.
_BIAS = 0.05
# Between full checks the active rows' gap falls by this much. Less wastes work on a stale set of rows.
_REDUCTION = 0.05
# A problem this small is swept towards rounding whatever `tol` is, for up to this much work, which costs
# about as much as checking the input.
_TINY_ROWS, _TINY_CELLS, _FREE_WORK = 100, 2000, 2e6
# Hulls nearer than this share of each column's deviation touch, as far as float64 can tell.
_TOUCHING = 1e-9


def make_sweeps(examples: Examples, objective: Objective, intercept: float) -> Sweeps:
    typical = float(examples.square @ objective.weight / objective.weight.sum())
    bias = (_BIAS * typical + 1 / objective.cost.sum()) * objective.free_intercept
    sweeps = Sweeps(examples.rows, objective.sign, examples.square, objective.upper, objective.ridge, bias)
    sweeps.intercept = intercept
    return sweeps


class LinearSolver:
    """Solves one problem after another on the same rows, each from the last one's answer."""

    def __init__(self, examples: Examples, tol: float, max_iter: int) -> None:
        self.examples, self.tol, self.max_iter = examples, max(tol, ROUNDING_GAP), max_iter
        self.last: Answer | None = None
        self.last_C = inf
        #: The scores of the last answer, intercept included.
        self.scores = np.zeros(examples.n)
        self.sweeps_crawl, self.tiny = (
            False,
            examples.n <= _TINY_ROWS and examples.n * examples.p <= _TINY_CELLS,
        )

    def start_from(self, answer: Answer, C: float) -> None:
        self.last, self.last_C = answer, C

    def solve(self, objective: Objective) -> Answer:
        examples = self.examples
        # A row at the origin lies on every plane through it, as do all rows if they are one point.
        at_origin = examples.square[objective.weight > 0] == 0 if objective.hard else np.zeros(1, bool)
        if at_origin.all() or (at_origin.any() and not objective.free_intercept):
            raise InseparableError
        sides = objective.sign[objective.weight > 0]
        if objective.free_intercept and (sides == sides[0]).all():
            # A fold may lack a class. The intercept alone then leaves no loss.
            self.scores = np.full(examples.n, sides[0])
            return Answer(np.zeros(examples.p), sides[0], np.zeros(examples.n), 0, 0, 0)
        if self.last is None:
            answer = Answer(np.zeros(examples.p), 0.0, np.zeros(examples.n), 0, inf, inf)
        else:
            # The best feasible multiple of the last dual point.
            dual = self.last.dual
            curvature = self.last.square + float(objective.ridge @ (dual * dual))
            dual = dual * min(objective.C / self.last_C, dual.sum() / max(curvature, 1e-300))
            answer = replace(self.last, dual=np.minimum(dual, objective.upper), gap=inf, n_iter=0)
        if not self.sweeps_crawl:
            answer = self._sweep(objective, answer)
        # The squared loss takes Newton's method only a few steps, so a tiny problem is always finished.
        wanted = ROUNDING_GAP if self.tiny and objective.squared else self.tol
        if answer.gap > wanted and answer.n_iter < self.max_iter:
            self.sweeps_crawl = True
            answer = self._newton(objective, answer, wanted)
        answer = replace(answer, intercept=objective.central_intercept(self.scores, answer.intercept))
        self.scores = self.scores + answer.intercept
        self.start_from(answer, objective.C)
        return answer

    def _judge(
        self, objective: Objective, w: Floats, scores: Floats, start: float, dual: Floats, dual_w: Floats
    ) -> Answer:
        value, stretch, intercept = objective.primal(scores, float(w @ w), dual, start, self.tol)
        gap = relative_gap(value, objective.bound(dual, float(dual_w @ dual_w)))
        self.scores = stretch * scores
        return Answer(stretch * w, intercept, stretch * dual, stretch**2 * float(w @ w), value, gap)

    def _sweep(self, objective: Objective, answer: Answer) -> Answer:
        """Sweep until the gap closes, or Newton's method would have been about as quick."""
        examples, sign, upper, ridge = self.examples, objective.sign, objective.upper, objective.ridge
        sweeps = make_sweeps(examples, objective, answer.intercept)
        least = _FREE_WORK * self.tiny
        budget = max(newton_cost(examples, objective), least)
        dual, active = answer.dual.copy(), np.flatnonzero(objective.weight > 0)
        w, tol = examples.combine(sign * dual), self.tol
        for n_iter in range(1, self.max_iter + 1):
            checkpoint()
            value = dual.sum() - (w @ w + ridge @ (dual * dual)) / 2
            vector, imbalance = examples.vector(w), float(sign @ dual)
            sweeps.run(active, dual, vector, imbalance, value, tol, _REDUCTION, least, budget)
            dual = objective.balanced(dual)
            w = examples.combine(sign * dual)
            scores = examples.scores(w)
            answer = replace(self._judge(objective, w, scores, sweeps.intercept, dual, w), n_iter=n_iter)
            if answer.gap <= self.tol or sweeps.spent >= budget:
                break
            gradient = sign * (scores + sweeps.intercept) - 1 + ridge * dual
            held = np.where(dual == 0, gradient, np.where(dual == upper, -gradient, -np.abs(gradient)))
            held[objective.weight == 0] = inf
            violations = held[held < 0]
            if not len(violations):
                break
            active = np.flatnonzero(held < 2 * np.sqrt(violations @ violations / len(violations)))
            tol = tol * 0.7 if answer.gap < 3 * self.tol else tol
        return answer

    def _newton(self, objective: Objective, start: Answer, tol: float) -> Answer:
        examples, best, best_scores, n_iter = self.examples, start, self.scores, start.n_iter
        for w, intercept, scores, dual in newton_rounds(examples, objective, start):
            n_iter += 1
            dual = objective.balanced(dual)
            dual_w = examples.combine(objective.sign * dual)
            answer = self._judge(objective, w, scores, intercept, dual, dual_w)
            if answer.gap <= best.gap:
                best, best_scores = answer, self.scores
            if best.gap <= tol or n_iter >= self.max_iter:
                break
            # dual_w / Σ dual is half the way from a point of one class's hull to a point of the other's.
            if objective.hard and best.gap == inf and dual.any():
                spread = np.where(examples.deviation > 0, examples.deviation, np.abs(examples.mean))
                if (np.abs(dual_w) <= _TOUCHING * dual.sum() * spread).all():
                    raise InseparableError
        else:
            if objective.hard and best.gap == inf:
                raise InseparableError
        self.scores = best_scores
        return replace(best, n_iter=n_iter)
