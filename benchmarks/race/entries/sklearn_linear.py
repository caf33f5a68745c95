"""scikit-learn's linear models."""

from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import PredefinedSplit

from benchmarks.race.entries import (
    UNLIMITED,
    Answer,
    Entry,
    Task,
    by_columns,
    centred,
    chosen_ridge,
    fitted,
    stacked,
    with_intercept,
)

# LIBLINEAR penalises its intercept; a large constant column makes that negligible.
INTERCEPT_SCALING = 1e3


def enet_path(task: Task, tol: float, n_jobs: int | None = None) -> Entry:
    X, y, centring = centred(task)
    options = {"l1_ratio": task.l1_ratio, "alphas": task.alphas, "tol": tol, "max_iter": UNLIMITED}
    return (
        lambda: linear_model.enet_path(X, y, **options, **centring),
        lambda result: with_intercept(task, result[1].T),
    )


def lars_path(task: Task, whole: bool = False, n_jobs: int | None = None) -> Entry:
    X, y, _ = centred(task)
    # lars_path sizes its arrays by max_iter, and paths seldom have twice as many knots as columns.
    options = {"alpha_min": 0 if whole else task.alphas.min(), "max_iter": 10 * min(X.shape)}
    return (
        lambda: linear_model.lars_path(X, y, method="lasso", Gram="auto", **options),
        lambda result: with_intercept(task, result[2].T, knots=result[0]),
    )


def lasso(task: Task, tol: float) -> Entry:
    X = by_columns(task.X)
    precompute = isinstance(X, np.ndarray) and X.shape[0] > X.shape[1]
    model = linear_model.Lasso(task.alphas.item(), tol=tol, max_iter=UNLIMITED, precompute=precompute)
    return lambda: model.fit(X, task.y), fitted


def lasso_cv(task: Task, tol: float, n_jobs: int) -> Entry:
    X, splitter = by_columns(task.X), PredefinedSplit(task.folds)
    model = linear_model.LassoCV(alphas=task.alphas, cv=splitter, tol=tol, max_iter=UNLIMITED, n_jobs=n_jobs)
    return lambda: model.fit(X, task.y), fitted


def lasso_lars_cv(task: Task, n_jobs: int) -> Entry:
    splitter = PredefinedSplit(task.folds)
    model = linear_model.LassoLarsCV(cv=splitter, max_iter=10 * min(task.X.shape), n_jobs=n_jobs)
    return lambda: model.fit(task.X, task.y), fitted


def ridge(task: Task) -> Entry:
    return lambda: linear_model.RidgeCV(alphas=task.alphas).fit(task.X, task.y), chosen_ridge


def logistic_options(solver: str, tol: float) -> dict[str, Any]:
    return {
        "solver": solver,
        "tol": tol,
        "max_iter": UNLIMITED,
        "intercept_scaling": INTERCEPT_SCALING,
        "random_state": 0,
    }


def logistic_path(task: Task, solver: str, tol: float) -> Entry:
    def fit() -> list[Answer]:
        options = logistic_options(solver, tol)
        model = linear_model.LogisticRegression(l1_ratio=task.l1_ratio, warm_start=True, **options)
        return [fitted(model.set_params(C=C).fit(task.X, task.y)) for C in 1 / (len(task.y) * task.alphas)]

    return fit, stacked


def logistic_cv(task: Task, solver: str, tol: float) -> Entry:
    splitter = PredefinedSplit(task.folds)
    # C multiplies a sum over the rows, so the folds' size converts the penalties.
    training_rows = len(task.y) * (1 - 1 / splitter.get_n_splits())
    model = linear_model.LogisticRegressionCV(
        Cs=1 / (training_rows * task.alphas),
        l1_ratios=[1.0],
        cv=splitter,
        scoring="neg_log_loss",
        n_jobs=-1,
        **logistic_options(solver, tol),
    )
    return lambda: model.fit(task.X, task.y), fitted
