"""Judges of neighbour search and of local regression. Each checks a sample of the answers by brute force."""

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.baselines.elastic_net import Array
from benchmarks.baselines.neighbors import local_lines
from benchmarks.race.entries import Answer, Task

N_CHECKED = 200
MINIATURE = 2000
# As a share of the farthest neighbour's distance, and of y's deviation.
DISTANCE_TOLERANCE, VALUE_TOLERANCE = 1e-9, 1e-6


class NeighborJudge:
    """Fit on four fifths, and predict the rest by the mean of k neighbours.

    An answer has the `predicted` values and the neighbours' `rows` for the first `n_checked` queries. Any of
    several equally near rows will do.
    """

    folds = ()

    def __init__(self, X: Array, y: Array, k: int = 10) -> None:
        order = np.random.default_rng(0).permutation(len(y))
        self.task, self.miniature = (self._task(X[rows], y[rows], k) for rows in (order, order[:MINIATURE]))
        queries = self.task.queries[:N_CHECKED]
        self.truth = np.array([np.partition(cdist([query], self.task.X)[0], k - 1)[:k] for query in queries])

    @staticmethod
    def _task(X: Array, y: Array, k: int) -> Task:
        n = len(y) * 4 // 5
        return Task(
            X=X[:n], y=y[:n].astype(float), queries=X[n:], k=k, n_checked=N_CHECKED, family="neighbors"
        )

    def error(self, answer: Answer) -> float:
        task, rows = self.task, answer.rows.astype(int)
        found = np.sort(np.linalg.norm(task.X[rows] - task.queries[:N_CHECKED, None], axis=2))
        allowed = DISTANCE_TOLERANCE * self.truth.max(axis=1, keepdims=True) + np.finfo(float).tiny
        off = np.abs(answer.predicted - task.y[rows].mean(axis=1)).max() / (VALUE_TOLERANCE * task.y.std())
        return float(max((np.abs(found - np.sort(self.truth)) / allowed).max(), off))


class LocalJudge:
    """A tricube-weighted plane through the k nearest rows, at every training row. An answer has `fitted`."""

    folds = ()

    def __init__(self, X: Array, y: Array, k: int = 100) -> None:
        y = y.astype(float)
        self.task, self.miniature = (Task(X=X[:n], y=y[:n], k=k, family="local") for n in (None, MINIATURE))
        self.checked = np.linspace(0, len(y) - 1, N_CHECKED).astype(int)
        self.truth = local_lines(X, y, X[self.checked], k)

    def error(self, answer: Answer) -> float:
        worst = np.abs(answer.fitted[self.checked] - self.truth).max()
        return float(worst / (VALUE_TOLERANCE * self.task.y.std()))
