"""Judges of penalised linear models: paths, single fits, cross-validation, LARS and ridge."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from scipy.interpolate import make_interp_spline
from sklearn.preprocessing import StandardScaler

from benchmarks import inputs
from benchmarks.baselines.elastic_net import Array, Matrix
from benchmarks.baselines.families import encode
from benchmarks.baselines.lars import lars_en_path
from benchmarks.baselines.ridge import ridge_path
from benchmarks.race.judges.objective import Objective
from benchmarks.race.judges.optimum import certified_optimum

# The objective's allowed excess over the optimum, as a share of the null model's objective.
OBJECTIVE_TOLERANCE = 1e-6
# The chosen model's allowed distance from the exact choice, as a share of its predictions' deviation.
PREDICTION_TOLERANCE = 0.05
# A held-out loss's allowed error, as a share of the null loss. It is first order in the coefficients'
# error where the objective is second order, hence the square root, with room for p > n.
HELD_OUT_TOLERANCE = 10 * OBJECTIVE_TOLERANCE**0.5
# cv.glmnet scores held-out probabilities as if none were under 1e-5. On data with outliers that moves its
# choice, so the choice under either score is accepted.
GLMNET_LARGEST_LOG_LOSS = -np.log(1e-5)
RIDGE_TOLERANCE = 1e-6
N_FOLDS = 10


def miniature(task: SimpleNamespace) -> SimpleNamespace:
    """A tiny task with the same storage, family and options."""
    X, y = inputs.correlated(200, 30, 0.3, 5)
    y = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3])) if task.family == "multinomial" else y
    fields = {
        "X": sparse.csr_matrix(X) if sparse.issparse(task.X) else X,
        "y": inputs.as_family(y, task.family),
        "alphas": np.geomspace(0.03, 0.01, min(3, len(task.alphas))),
        "folds": np.arange(200) % N_FOLDS,
    }
    return SimpleNamespace(**{**vars(task), **fields})


class PathJudge:
    """At every penalty, the objective must be within `OBJECTIVE_TOLERANCE` of a certified optimum.

    An answer has `coef` and `intercept` at the task's penalties, or at `knots` of its own.
    """

    folds: Sequence["PathJudge"] = ()

    def __init__(
        self, X: Matrix, y: Array, alphas: Array, family: str, l1_ratio: float = 1.0, l2: float = 0.0
    ) -> None:
        self.task = SimpleNamespace(X=X, y=y, alphas=alphas, family=family, l1_ratio=l1_ratio, l2=l2)
        self.objective = Objective(
            X, encode(y, family), family, alphas * l1_ratio, alphas * (1 - l1_ratio) + l2
        )
        self.coef, self.intercept, self.bounds = certified_optimum(self.objective)

    @property
    def miniature(self) -> SimpleNamespace:
        return miniature(self.task)

    def error(self, answer: SimpleNamespace) -> float:
        coef, intercept = answer.coef, answer.intercept
        if hasattr(answer, "knots"):
            knots, first = np.unique(answer.knots, return_index=True)
            within = np.clip(self.task.alphas, knots[0], knots[-1])
            coef, intercept = (make_interp_spline(knots, at[first], k=1)(within) for at in (coef, intercept))
        if coef.size != self.coef.size:
            return np.inf
        excess = self.objective.values(coef, intercept) - self.bounds
        return excess.max() / self.objective.null_value() / OBJECTIVE_TOLERANCE


class CrossValidationJudge(PathJudge):
    """The chosen model must predict like the one that exact paths choose.

    An answer has that model's `coef` and `intercept`, and may have `fold_losses` (folds, k).
    """

    def __init__(self, X: Matrix, y: Array, alphas: Array, family: str) -> None:
        super().__init__(X, y, alphas, family)
        self.task.folds = np.random.default_rng(0).permutation(len(y)) % N_FOLDS
        held_out = [self.task.folds == number for number in range(N_FOLDS)]
        self.folds = [PathJudge(X[~rows], y[~rows], alphas, family) for rows in held_out]
        row_losses = [
            replace(self.objective, X=X[rows], target=encode(y[rows], family)).row_losses(
                fold.coef, fold.intercept
            )
            for rows, fold in zip(held_out, self.folds, strict=True)
        ]
        self.fold_losses = np.array([losses.mean(axis=1) for losses in row_losses])
        caps = (np.inf, GLMNET_LARGEST_LOG_LOSS) if family == "binomial" else (np.inf,)
        choices = [np.minimum(np.hstack(row_losses), cap).mean(axis=1).argmin() for cap in caps]
        self.predictions = self.objective.predictors(self.coef[choices], self.intercept[choices])

    def error(self, answer: SimpleNamespace) -> float:
        differences = self.objective.predictors(answer.coef, answer.intercept) - self.predictions
        # The floor is for data on which the empty model wins.
        deviations = np.maximum(self.predictions.std(axis=(1, 2)), OBJECTIVE_TOLERANCE)
        errors = [np.min(np.sqrt(np.mean(differences**2, axis=(1, 2))) / deviations) / PREDICTION_TOLERANCE]
        if hasattr(answer, "fold_losses"):
            worst = np.abs(answer.fold_losses - self.fold_losses).max()
            errors.append(worst / self.objective.null_value() / HELD_OUT_TOLERANCE)
        return np.max(errors)


class RidgeJudge:
    """The chosen `alpha` must minimise the leave-one-out error, and `coef` solve its normal equations."""

    folds = ()

    def __init__(self, X: Array, y: Array) -> None:
        y, alphas = inputs.as_family(y, "gaussian"), np.geomspace(1e5, 1e-2, 100)
        self.task = SimpleNamespace(X=X, y=y, alphas=alphas, family="gaussian")
        self.miniature = miniature(self.task)
        self.curve = np.mean(ridge_path(X, y, alphas)[2] ** 2, axis=1)

    def error(self, answer: SimpleNamespace) -> float:
        X, y = self.task.X - self.task.X.mean(axis=0), self.task.y
        if X.shape[0] >= X.shape[1]:
            exact = np.linalg.solve(X.T @ X + answer.alpha * np.eye(X.shape[1]), X.T @ y)
        else:
            exact = X.T @ np.linalg.solve(X @ X.T + answer.alpha * np.eye(X.shape[0]), y)
        choice = self.curve[np.abs(self.task.alphas - answer.alpha).argmin()] / self.curve.min() - 1
        return np.max([choice, np.abs(answer.coef - exact).max() / np.abs(exact).max()]) / RIDGE_TOLERANCE


def path(
    X: Matrix, y: Array, family: str = "gaussian", l1_ratio: float = 1.0, depth: float | None = None
) -> PathJudge:
    """A path of 100 penalties."""
    y = inputs.as_family(y, family)
    return PathJudge(X, y, inputs.penalty_grid(X, y, l1_ratio, depth), family, l1_ratio)


def single_lasso(X: Matrix, y: Array) -> PathJudge:
    """One fit, at a twentieth of the largest useful penalty."""
    y = inputs.as_family(y, "gaussian")
    return PathJudge(X, y, np.array([0.05 * inputs.largest_penalty(X, y)]), "gaussian")


def multinomial(X: Matrix, y: Array) -> PathJudge:
    """One fit with an L2 penalty, at C = 1."""
    return PathJudge(X, inputs.as_family(y, "multinomial"), np.array([1 / len(y)]), "multinomial", 0.0)


def cross_validation(X: Matrix, y: Array, family: str = "gaussian") -> CrossValidationJudge:
    """Ten folds of a lasso path."""
    y = inputs.as_family(y, family)
    return CrossValidationJudge(X, y, inputs.penalty_grid(X, y), family)


def knots(X: Array, y: Array, l2: float = 0.0, max_steps: int | None = None) -> PathJudge:
    """A path of knots, checked at 100 penalties that reach as far as `max_steps` do, or almost to zero."""
    X, y = StandardScaler().fit_transform(X), inputs.as_family(y, "gaussian")
    depth = 1e-6
    if max_steps is not None:
        alphas, _, _ = lars_en_path(X, y, l2=l2, max_steps=max_steps)
        depth = max(depth, alphas[-1] / alphas[0])
    judge = PathJudge(X, y, inputs.penalty_grid(X, y, depth=depth), "gaussian", l2=l2)
    judge.task.max_steps = max_steps
    return judge
