"""What the four models with a quadratic penalty, or none, share on the way to their solvers."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from riata._core.arrays import Floats
from riata.estimators.linear.training import Training, read_training
from riata.estimators.linear_base import LinearRegressor, regression_attributes
from riata.linear.path import PathFit
from riata.linear.ridge import FINEST_TOL, RidgeFit
from riata.linear.ridge_problem import RidgePenalty, RidgeProblem

# Conjugate gradients that have not arrived after this many steps seldom will.
_MOST_STEPS = 10_000
# The descent's gap is of second order in the gradient, and is rounding below this.
_FINEST_GAP = 1e-13


class RidgeModel(LinearRegressor):
    """A fit that iterates stores what it reached as `_solved_to`."""

    _solved_to: str | None

    def _accuracy(self) -> str:
        return self._solved_to or "rounding, by a direct method"


def read_ridge_training(
    X: Any, y: Any, sample_weight: Any, offset: Any, options: Mapping[str, Any], *, penalised: bool = True
) -> Training:
    options = {"bounds": None, "positive": False, "penalty_factor": None, **options}
    if options["max_iter"] is None:
        options["max_iter"] = _MOST_STEPS
    return read_training(X, y, sample_weight, offset, options, penalised=penalised)


def ridge_problem(training: Training, *, penalised: bool = True) -> RidgeProblem:
    """The problem on the scale of `rows.weight`, where the user's penalty is alpha / `rows.unit`."""
    rows, settings = training.rows, training.settings
    free = settings.penalty_factor == 0
    penalty = RidgePenalty(
        settings.fit_intercept,
        settings.standardize,
        np.where(free, 1, settings.penalty_factor),
        free | (not penalised),
    )
    targets = training.less_offset()
    return RidgeProblem(rows.X, targets, rows.weight, penalty, names=training.features.names)


def model_attributes(
    training: Training, coef: Floats, intercept: Floats, deviation: Floats
) -> dict[str, Any]:
    return {
        **training.learnt,
        **regression_attributes(coef, intercept, training.y.ndim),
        "_deviation": deviation,
        "_solved_to": None,
    }


def warn_if_unfinished(training: Training, error: float, tol: float, stacklevel: int = 3) -> None:
    if not error <= max(tol, FINEST_TOL):
        warnings.warn(
            f"Conjugate gradients stopped at a relative gradient of {error:.2g}, above {tol:g}. Raise "
            f"max_iter={training.settings.max_iter}, or the penalty.",
            ConvergenceWarning,
            stacklevel=stacklevel,
        )


def fit_attributes(training: Training, problem: RidgeProblem, fit: RidgeFit) -> dict[str, Any]:
    """The fitted attributes of a solved problem, with a warning if it is unfinished."""
    warn_if_unfinished(training, fit.error, training.settings.tol, stacklevel=4)
    return {
        **model_attributes(training, fit.coef, problem.intercept(fit.coef), problem.deviation),
        "n_iter_": np.ones(len(fit.coef), np.intp) if fit.steps is None else np.maximum(fit.steps, 1),
        "solver_": "direct" if fit.steps is None else "conjugate gradients",
        "_solved_to": None if fit.steps is None else f"a relative gradient of {fit.error:.2g}",
    }


def positive_attributes(training: Training, alphas: Floats) -> dict[str, Any]:
    """Fit under `positive=True`, which is the elastic net's descent without its lasso part."""
    settings = replace(training.settings, tol=max(training.settings.tol**2, _FINEST_GAP))
    training, rows = replace(training, settings=settings), training.rows
    targets = training.less_offset()
    coef, intercept = np.empty((len(alphas), rows.X.shape[1])), np.empty(len(alphas))
    rounds, gap = np.empty(len(alphas), np.intp), 0.0
    for alpha in np.unique(alphas):
        chosen = alphas == alpha
        part = replace(training, targets=targets.compress(chosen, axis=1), rows=replace(rows, offset=None))
        [solution] = PathFit(part.problem(thorough=True).whole, 0).solve(
            np.array([alpha / rows.total_weight])
        )
        gap = max(solution.worst_gap, gap)
        coef[chosen], intercept[chosen] = solution.coef(0, coef.shape[1]), solution.intercept[0]
        rounds[chosen] = solution.sweeps[0] + 1
    training.warn_if_unfinished(gap)
    attributes = model_attributes(training, coef, intercept, solution.deviation)
    return {
        **attributes,
        "n_iter_": rounds,
        "solver_": "descent",
        "_solved_to": f"a relative duality gap of {gap:.2g}",
    }
