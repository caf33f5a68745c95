"""The NumPy support vector machines."""

import numpy as np

from benchmarks.baselines import svm
from benchmarks.race.entries import Answer, Entry, Task


def pegasos(task: Task, epochs: int) -> Entry:
    return (
        lambda: svm.pegasos(task.X, task.y, task.alpha, epochs),
        lambda result: Answer(coef=result[0], intercept=result[1]),
    )


def linear(task: Task, tol: float) -> Entry:
    return (
        lambda: svm.smo(task.X, task.y, task.C, tol),
        lambda result: Answer(coef=result[0] @ task.X, intercept=result[1]),
    )


def kernel(task: Task, tol: float) -> Entry:
    def fit_and_predict() -> np.ndarray:
        coef, intercept = svm.smo(task.X, task.y, task.C, 10 * tol, task.gamma)
        return np.sign(svm.rbf(task.new, task.X[coef != 0], task.gamma) @ coef[coef != 0] + intercept)

    return fit_and_predict, lambda labels: Answer(predicted=labels)
