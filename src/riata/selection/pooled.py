"""Score predictions that are already made, such as the left-out ones that no one model made."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from riata._core.arrays import Floats, Indices

#: The groups that a jackknife leaves out in turn. Each costs a call of the scorer for every value.
JACKKNIFE_GROUPS = 10


class _RecordedRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, predictions: Floats) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> Floats:
        return self.predictions


class _RecordedClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, shares: Floats, classes_: NDArray[Any]) -> None:
        self.shares, self.classes_ = shares, classes_

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.shares.argmax(axis=1)])

    def predict_proba(self, X: Any) -> Floats:
        return self.shares


def recorded(answers: Floats, classes: NDArray[Any] | None = None) -> Any:
    """A model for a scorer, which gives these predictions, or these shares of the classes, for any X."""
    return _RecordedRegressor(answers) if classes is None else _RecordedClassifier(answers, classes)


def jackknife(losses: Callable[[Indices], Floats], rows: Indices, codes: Indices | None = None) -> Floats:
    """The spread of a loss that scores all `rows` together, since many mean nothing for one row.

    It is the jackknife's pseudo-values about their mean, one for each group, and they vary as folds do.
    """
    n_groups = min(JACKKNIFE_GROUPS, len(rows))
    # Groups that follow the rows' order, or their targets', would be too alike and understate the spread.
    order = np.random.default_rng(0).permutation(rows)
    if codes is not None:
        # Each group gets its share of every class, without which some scores are undefined.
        order = order[np.argsort(codes[order], kind="stable")]
    without = np.array([losses(np.delete(order, slice(group, None, n_groups))) for group in range(n_groups)])
    spread = (n_groups - 1) * (without.mean(axis=0) - without)
    return np.where(np.isfinite(spread), spread, 0)
