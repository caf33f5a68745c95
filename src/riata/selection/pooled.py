"""Score predictions that are already made, such as the left-out ones that no one model made."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from riata._core.arrays import Floats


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
    """A model for a scorer, which gives these answers for any X: a column for each target, or each class."""
    if classes is not None:
        return _RecordedClassifier(answers, classes)
    return _RecordedRegressor(answers[:, 0] if answers.shape[1:] == (1,) else answers)
