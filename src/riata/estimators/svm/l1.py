"""The linear SVM with an L1 penalty, ‖w‖₁ + Σ cost·max(0, slack)².

On the rows that have slack, the loss is a squared error about their signs. So a proximal Newton step is
a lasso on those rows. Sparse columns first get coordinate descent, which is cheaper unless it crawls.
"""

from collections.abc import Iterator
from math import inf

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from riata._core.arrays import Floats
from riata.estimators.linear.elastic_net import Lasso
from riata.svm._descent import Descent
from riata.svm.examples import Examples
from riata.svm.objective import HARMLESS_GAP, ROUNDING_GAP, Answer, Objective, relative_gap

# The gap is first order in a lasso's error, where the lasso's own gap can be second order.
_LASSO_TOL = 1e-10
# Until then, a lasso is solved to this share of the gap. More saves little, and may cost a round.
_FORCING = 1e-3
# A dense lasso of up to this many entries is solved from zero sooner than a warm start is set up.
_SOLVED_AFRESH = 5000
# A search along a step tries these before it finds the minimum, which costs some ten times as much.
_STEPS = 1, 0.5, 0.25
_SHORTEST_STEP = 1e-20
# The descent gets about what the lassos would cost: this many passes, and their Python in entries read.
_DESCENT_PASSES, _LASSO_OVERHEAD = 200, 2e6
# A descent that needs more rounds than this is crawling, however little work each takes.
_DESCENT_ROUNDS = 30
# Between checks the descent's worst violation falls by this much. Less wastes work on stale columns.
_REDUCTION = 0.1
# A check comes after this many passes at the latest, and as many entries as its own Python costs.
_ROUND_PASSES, _ROUND_OVERHEAD = 15, 1e5


class L1Solver:
    """Holds a model, with its intercept at the examples' centre, and a lower `bound` on the optimum."""

    def __init__(self, examples: Examples, objective: Objective, tol: float) -> None:
        self.examples, self.objective, self.tol = examples, objective, max(tol, ROUNDING_GAP)
        self.X: Floats | sparse.csc_array = (
            examples.X if isinstance(examples.X, np.ndarray) else examples.X.tocsc()
        )
        self.w, self.intercept, self.scores = np.zeros(examples.p), 0.0, np.zeros(examples.n)
        self.value, self.bound, self.n_iter = float(objective.cost.sum()), -inf, 0
        self._certify()

    @property
    def gap(self) -> float:
        return relative_gap(self.value, self.bound)

    def _certify(self) -> None:
        """By the dual's value, once it is scaled so that no column's `pull` exceeds 1."""
        objective = self.objective
        self.dual = objective.balanced(2 * objective.cost * np.maximum(1 - objective.sign * self.scores, 0))
        self.pull = np.abs(self.examples.combine(objective.sign * self.dual))
        dual = self.dual / max(1, self.pull.max())
        self.bound = max(self.bound, float(dual.sum() - dual @ (dual / objective.cost) / 4))

    def _steps(self, direction: Floats, change: Floats) -> Iterator[float]:
        """Halving alone would stop short of a row that blocks the way, so that it never joined a lasso."""
        yield from _STEPS
        sign, cost = self.objective.sign, self.objective.cost
        slack, rate = 1 - sign * self.scores, sign * change

        def slope(step: float) -> float:
            loss = 2 * (cost * rate) @ np.maximum(slack - step * rate, 0)
            return float(np.sign(self.w + step * direction) @ direction - loss)

        if slope(_SHORTEST_STEP) < 0 < slope(_STEPS[-1]):
            yield brentq(slope, _SHORTEST_STEP, _STEPS[-1], xtol=_SHORTEST_STEP, disp=False)

    def _approach(self, w: Floats, intercept: float) -> bool:
        """A round's step towards a model whose intercept is at zero. False if no step gains."""
        self.n_iter += 1
        intercept, objective = intercept + float(w @ self.examples.centre), self.objective
        change = self.examples.scores(w) + intercept - self.scores
        for step in self._steps(w - self.w, change):
            trial, scores = self.w + step * (w - self.w), self.scores + step * change
            if (value := np.abs(trial).sum() + objective.cost @ objective.losses(scores)) < self.value:
                self.w, self.scores, self.value = trial, scores, float(value)
                self.intercept += step * (intercept - self.intercept)
                self._certify()
                return True
        return False

    def _descend(self, columns: sparse.csc_array, max_iter: int) -> None:
        objective, enough = self.objective, inf
        descent, budget = Descent(columns, objective), _DESCENT_PASSES * columns.nnz + _LASSO_OVERHEAD
        while self.n_iter < max_iter and self.gap > self.tol and descent.spent < budget:
            model = np.append(self.w, self.intercept - self.w @ self.examples.centre)
            active = np.flatnonzero(np.append((self.w != 0) | (self.pull > 1), objective.free_intercept))
            enough = max(_REDUCTION * (self.pull.max() - 1), min(self.tol, enough / 2))
            pause = descent.spent + _ROUND_PASSES * columns.nnz + _ROUND_OVERHEAD
            descent.improve(model, 1 - objective.sign * self.scores, active, enough, pause)
            if not self._approach(model[:-1], model[-1]):
                return

    def _solve_lassos(self, max_iter: int) -> None:
        sign, cost, X, precision = self.objective.sign, self.objective.cost, self.X, 1.0
        warm_start = not isinstance(X, np.ndarray) or X.size > _SOLVED_AFRESH
        lasso = Lasso(fit_intercept=self.objective.free_intercept, warm_start=warm_start)
        lasso.coef_, lasso.intercept_ = self.w, self.intercept - self.w @ self.examples.centre
        while self.n_iter < max_iter and self.gap > self.tol:
            weight = cost * (sign * self.scores < 1)
            if not weight.any():
                if not self._approach(0 * self.w, self.intercept):
                    return
                continue
            lasso.alpha = 0.5 / weight.sum()
            share = max(_LASSO_TOL, _FORCING * min(self.gap, 1) * precision)
            # A lasso measures its gap against its null model, which separable classes leave far behind.
            lasso.tol = share * min(self.value / weight.sum(), 1)
            lasso.fit(X, sign, weight)
            if self._approach(lasso.coef_, lasso.intercept_):
                continue
            if share == _LASSO_TOL:
                self._certify_by(lasso, weight)
                return
            precision *= _FORCING

    def _certify_by(self, lasso: Lasso, weight: Floats) -> None:
        """Wide columns magnify the scores' rounding in their pull, which spoils the dual's bound.

        But if no row of a lasso has crossed its margin, the lasso's optimum is the SVM's on those rows, and
        the other rows can only add to that.
        """
        scores = self.examples.scores(lasso.coef_) + (lasso.intercept_ + lasso.coef_ @ self.examples.centre)
        slack = 1 - self.objective.sign * scores
        if weight @ np.minimum(slack, 0) ** 2 <= HARMLESS_GAP * self.value:
            value = np.abs(lasso.coef_).sum() + weight @ np.maximum(slack, 0) ** 2
            self.bound = max(self.bound, float(value - lasso.dual_gap_ * weight.sum()))

    def solve(self, max_iter: int) -> Answer:
        if not isinstance(self.X, np.ndarray):
            self._descend(self.X, min(max_iter, _DESCENT_ROUNDS))
        if self.gap > self.tol:
            self._solve_lassos(max_iter)
        w = self.w
        return Answer(w, self.intercept, self.dual, float(w @ w), self.value, self.gap, max(self.n_iter, 1))
