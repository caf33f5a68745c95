"""The linear SVM with an L1 penalty, ‖w‖₁ + Σ cost·max(0, slack)², as a short series of lassos.

On the rows that have slack, the loss is a squared error about their signs. So a proximal Newton step is
a lasso on those rows.
"""

from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata.estimators.linear.elastic_net import Lasso
from riata.svm.examples import Examples
from riata.svm.objective import ROUNDING_GAP, Answer, Objective, relative_gap

# The gap is first order in a lasso's error, where the lasso's own gap can be second order.
_LASSO_TOL = 1e-10
# Until then, a lasso is solved to this share of the gap. More saves little, and may cost a round.
_FORCING = 1e-3
# A dense lasso of up to this many entries is solved from zero sooner than a warm start is set up.
_SOLVED_AFRESH = 5000
_STEPS = 0.5 ** np.arange(30)


def _bound(examples: Examples, objective: Objective, dual: Floats) -> float:
    """The dual's value, once scaled so that no column's product with it exceeds 1."""
    dual = dual / max(1, np.abs(examples.combine(objective.sign * dual)).max())
    return float(dual.sum() - dual @ (dual / objective.cost) / 4)


def solve_l1(examples: Examples, objective: Objective, tol: float, max_iter: int) -> Answer:
    sign, cost = objective.sign, objective.cost
    warm_start = not isinstance(examples.X, np.ndarray) or examples.X.size > _SOLVED_AFRESH
    lasso = Lasso(fit_intercept=objective.free_intercept, tol=_LASSO_TOL, warm_start=warm_start)
    X, precision = examples.X if isinstance(examples.X, np.ndarray) else examples.X.tocsc(), 1.0
    w, intercept, scores = np.zeros(examples.p), 0.0, np.zeros(examples.n)
    value, bound, n_iter = float(cost.sum()), -inf, 0
    while n_iter < max_iter and relative_gap(value, bound) > max(tol, ROUNDING_GAP):
        n_iter += 1
        weight, target, level = cost * (sign * scores < 1), np.zeros(examples.p), intercept
        if weight.any():
            lasso.alpha = 0.5 / weight.sum()
            lasso.tol = max(_LASSO_TOL, _FORCING * min(relative_gap(value, bound), 1) * precision)
            lasso.fit(X, sign, weight)
            target, level = lasso.coef_, lasso.intercept_ + lasso.coef_ @ examples.centre
        change = examples.scores(target) + level - scores
        for step in _STEPS:
            trial = np.abs(w + step * (target - w)).sum() + cost @ objective.losses(scores + step * change)
            if trial < value:
                w, intercept = w + step * (target - w), intercept + step * (level - intercept)
                scores = scores + step * change
                break
        dual = objective.balanced(2 * cost * np.maximum(1 - sign * scores, 0))
        bound = max(bound, _bound(examples, objective, dual))
        if trial < value:
            value = float(trial)
        elif lasso.tol > _LASSO_TOL and weight.any():
            precision *= _FORCING
        else:
            break
    return Answer(w, float(intercept), dual, float(w @ w), value, relative_gap(value, bound), n_iter)
