"""Judge a sampler by what it finds, and a grid search by its scores."""

from typing import Any

import numpy as np

from benchmarks.baselines.elastic_net import Array, Matrix
from benchmarks.race.entries import Answer, Task
from benchmarks.race.entries.search import grid

# The best of 1,000 blind draws is about 17, so this takes a model that works.
ALLOWED_BEST = 5.0
# In R². scikit-learn's elastic net is solved less tightly than riata's, which moves the fifth digit.
ALLOWED_DIFFERENCE = 1e-4
MINIATURE_ROWS = 300


class LeastValue:
    """X only gives the number of trials and of parameters, by its shape."""

    folds = ()

    def __init__(self, X: Array, y: None) -> None:
        self.task, self.miniature = (
            Task(X=X[:1], family="search", n_trials=n_trials, n_parameters=X.shape[1])
            for n_trials in (len(X), 20)
        )

    def error(self, answer: Answer) -> float:
        return answer.best / ALLOWED_BEST if answer.n_trials == self.task.n_trials else np.inf


class SameScores:
    """`reference` is the options of the entry that sets the standard."""

    folds = ()

    def __init__(self, X: Matrix, y: Array, reference: dict[str, Any]) -> None:
        self.task = Task(X=X, y=y, family="gaussian")
        self.miniature = Task(X=X[:MINIATURE_ROWS], y=y[:MINIATURE_ROWS], family="gaussian")
        search, read = grid(self.task, **reference)
        self.scores = read(search()).scores

    def error(self, answer: Answer) -> float:
        return float(np.abs(answer.scores - self.scores).max() / ALLOWED_DIFFERENCE)
