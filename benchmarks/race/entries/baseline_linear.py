"""The NumPy baselines of the linear models."""

import numpy as np

from benchmarks.baselines.elastic_net import Array, Matrix, elastic_net_path
from benchmarks.baselines.families import FAMILIES, encode
from benchmarks.baselines.glm import glm_path
from benchmarks.baselines.lars import lars_en_path
from benchmarks.baselines.ridge import ridge_path
from benchmarks.race.entries import Answer, Entry, Task, by_columns


def solve(task: Task, X: Matrix, y: Array, tol: float) -> Answer:
    if task.family == "gaussian":
        coef, intercept = elastic_net_path(X, y, task.alphas, l1_ratio=task.l1_ratio, tol=tol)
    else:
        coef, intercept = glm_path(X, y, task.alphas, family=task.family, l1_ratio=task.l1_ratio, tol=tol)
    return Answer(coef=coef, intercept=intercept)


def path(task: Task, tol: float) -> Entry:
    X = by_columns(task.X)
    return lambda: solve(task, X, task.y, tol), lambda answer: answer


def cross_validation(task: Task, tol: float) -> Entry:
    X, loss = by_columns(task.X), FAMILIES[task.family].loss

    def fit() -> Answer:
        curve = np.zeros(len(task.alphas))
        for number in np.unique(task.folds):
            rows = task.folds == number
            fold = solve(task, X[~rows], task.y[~rows], tol)
            target, predictors = encode(task.y[rows], task.family), X[rows] @ fold.coef.T + fold.intercept
            curve += [loss(target, eta[:, None]).sum() for eta in predictors.T]
        whole = solve(task, X, task.y, tol)
        return Answer(coef=whole.coef[[curve.argmin()]], intercept=whole.intercept[[curve.argmin()]])

    return fit, lambda answer: answer


def knots(task: Task) -> Entry:
    return (
        lambda: lars_en_path(task.X, task.y, l2=task.l2, max_steps=task.max_steps, corrected=False),
        lambda result: Answer(knots=result[0], coef=result[1], intercept=result[2]),
    )


def ridge(task: Task) -> Entry:
    def fit() -> Answer:
        coef, _, residuals = ridge_path(task.X, task.y, task.alphas)
        best = np.mean(residuals**2, axis=1).argmin()
        return Answer(alpha=task.alphas[best], coef=coef[best])

    return fit, lambda answer: answer
