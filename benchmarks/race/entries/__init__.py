"""How each library is called.

An entry takes a task and options, prepares what a user of the library would already have, and returns two
functions: the call to time, and one that turns its result into an answer. Each file runs in its library's
own process, and perhaps its own environment.
"""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from benchmarks.baselines.elastic_net import Array, Matrix

Task: TypeAlias = SimpleNamespace
Answer: TypeAlias = SimpleNamespace
Entry: TypeAlias = tuple[Callable[[], Any], Callable[[Any], Answer]]

# An iteration limit that is never the reason to stop.
UNLIMITED = 1_000_000


def by_columns(X: Matrix) -> Matrix:
    """Sparse input in the format that descent solvers prefer; dense input as it is."""
    return X.tocsc() if sparse.issparse(X) else X


def centred(task: Task) -> tuple[Matrix, Array, dict[str, Array]]:
    """X and y for a path function that fits no intercept, and the arguments that centre a sparse X."""
    X, y, means = task.X, task.y - task.y.mean(), column_means(task)
    if sparse.issparse(X):
        return X.tocsc(), y, {"X_offset": means, "X_scale": np.ones_like(means)}
    return X - means, y, {}


def column_means(task: Task) -> Array:
    return np.asarray(task.X.mean(axis=0)).ravel()


def with_intercept(task: Task, coef: Array, **fields: Array) -> Answer:
    """The answer for Gaussian coefficients (k, p) that were fitted on centred data."""
    return Answer(coef=coef, intercept=task.y.mean() - coef @ column_means(task), **fields)


def fitted(model: Any) -> Answer:
    """The answer of an estimator with scikit-learn's attributes."""
    return Answer(coef=np.array(model.coef_), intercept=np.array(model.intercept_, ndmin=1))


def stacked(answers: Iterable[Answer]) -> Answer:
    """One path from the answers at each penalty."""
    coef, intercept = zip(*((answer.coef, answer.intercept) for answer in answers), strict=True)
    return Answer(coef=np.array(coef), intercept=np.array(intercept))


def chosen_ridge(model: Any) -> Answer:
    """The answer of a `RidgeCV`."""
    return Answer(alpha=float(model.alpha_), coef=model.coef_)
