"""Move columns that lie far from zero, so that held-out predictions do not cancel against the intercept."""

from dataclasses import dataclass, replace

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.products import less_row
from riata.estimators.linear.training import Training
from riata.linear.solution import Solution

# A column is moved if it lies this many times its range from zero. Less would save digits and copy X sooner.
_FAR = 1e5
# These few rows clear most columns, so that only the rest are read.
_GLANCE = 8


@dataclass(frozen=True)
class Moved(Training):
    """The `given` rows, less `origin`."""

    given: Training
    origin: Floats


def _lie_far(X: Floats) -> Indices:
    low, high = X.min(axis=0), X.max(axis=0)
    with np.errstate(all="ignore"):
        return np.flatnonzero(np.abs(low) > _FAR * (high - low))


def _far_columns(X: Matrix) -> dict[int, float]:
    """Each such column, and one of its values. A constant column needs no moving, since it is never used."""
    n, p = X.shape
    if isinstance(X, np.ndarray):
        suspects = _lie_far(X[:: max(n // _GLANCE, 1)])
    else:
        counts = np.diff(X.indptr) if X.format == "csc" else np.bincount(X.indices, minlength=p)
        suspects = np.flatnonzero(counts >= n)
    if not len(suspects):
        return {}
    columns = X[:, suspects] if isinstance(X, np.ndarray) else X[:, suspects].toarray()
    return {suspects[j]: columns[0, j] for j in _lie_far(columns) if (columns[:, j] != columns[0, j]).any()}


def near_origin(training: Training) -> Training:
    """The same problem but for its intercept. So near a value of the column, the subtraction is exact."""
    X = training.rows.X
    if training.stands_in or not training.settings.fit_intercept or not (far := _far_columns(X)):
        return training
    origin = np.zeros(X.shape[1])
    origin[[*far]] = [*far.values()]
    X = X - origin.astype(X.dtype) if isinstance(X, np.ndarray) else less_row(X, origin)
    return Moved(**vars(replace(training, rows=replace(training.rows, X=X))), given=training, origin=origin)


def restored(training: Training, solution: Solution) -> Solution:
    """The same models, for the columns as they were given."""
    if not isinstance(training, Moved):
        return solution
    return replace(
        solution, intercept=solution.intercept - solution.values @ training.origin[solution.support]
    )
