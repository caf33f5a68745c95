"""Judge a classifier by its error on the last fifth of the rows, against that of scikit-learn's."""

from typing import Any

import numpy as np

from benchmarks.baselines.elastic_net import Array, Matrix
from benchmarks.race.entries import Answer, Task
from benchmarks.race.entries.any_trees import estimator

ALLOWED_EXCESS = 0.01
MINIATURE_ROWS = 300


class HeldOutError:
    """`reference` is the options of the entry that sets the standard."""

    folds = ()

    def __init__(self, X: Matrix, y: Array, reference: dict[str, Any]) -> None:
        y, cut = np.unique(y, return_inverse=True)[1], len(y) * 4 // 5
        self.task, self.truth = Task(X=X[:cut], y=y[:cut], X_test=X[cut:], family="classes"), y[cut:]
        few = slice(MINIATURE_ROWS)
        self.miniature = Task(X=X[few], y=y[few], X_test=X[few], family="classes")
        self.standard = np.mean(estimator(self.task, **reference)[0]() != self.truth)

    def error(self, answer: Answer) -> float:
        return max(0.0, float(np.mean(answer.classes != self.truth) - self.standard) / ALLOWED_EXCESS)
