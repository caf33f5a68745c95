"""Every library's neighbour average and local regression, with the index's build in the time.

Each entry imports its own library, since no one environment need have them all.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.baselines import neighbors as numpy_neighbors
from benchmarks.baselines.elastic_net import Array
from benchmarks.race.entries import Answer, Entry, Task


def _regressor(task: Task, model: Any) -> Entry:
    def answer(predicted: Array) -> Answer:
        rows = model.kneighbors(task.queries[: task.n_checked], return_distance=False)
        return Answer(predicted=predicted[: task.n_checked], rows=rows)

    return lambda: model.fit(task.X, task.y).predict(task.queries), answer


def _search(task: Task, find: Callable[[], Array]) -> Entry:
    def predict() -> tuple[Array, Array]:
        rows = find().reshape(-1, task.k)
        return task.y[rows].mean(axis=1), rows

    return predict, lambda done: Answer(predicted=done[0][: task.n_checked], rows=done[1][: task.n_checked])


def riata_average(task: Task) -> Entry:
    from riata import KNeighborsRegressor

    return _regressor(task, KNeighborsRegressor(task.k))


def sklearn_average(task: Task) -> Entry:
    from sklearn.neighbors import KNeighborsRegressor

    return _regressor(task, KNeighborsRegressor(task.k, n_jobs=-1))


def intelex_average(task: Task) -> Entry:
    from sklearnex.neighbors import KNeighborsRegressor

    return _regressor(task, KNeighborsRegressor(task.k, n_jobs=-1))


def pykdtree_average(task: Task) -> Entry:
    from pykdtree.kdtree import KDTree

    return _search(task, lambda: KDTree(task.X).query(task.queries, k=task.k, sqr_dists=True)[1])


def nanoflann_average(task: Task) -> Entry:
    from joblib import cpu_count
    from pynanoflann import KDTree

    def find() -> Array:
        tree = KDTree(task.k)
        tree.fit(task.X)
        return tree.kneighbors(task.queries, n_jobs=cpu_count())[1]

    return _search(task, find)


def faiss_average(task: Task) -> Entry:
    from faiss import knn

    return _search(task, lambda: knn(task.queries.astype(np.float32), task.X.astype(np.float32), task.k)[1])


def baseline_average(task: Task) -> Entry:
    return _search(task, lambda: numpy_neighbors.nearest_rows(task.X, task.queries, task.k))


def riata_local(task: Task) -> Entry:
    from riata import LocalRegression

    model = LocalRegression(task.k)
    return lambda: model.fit(task.X, task.y).predict(task.X), lambda fitted: Answer(fitted=fitted)


def _fraction(task: Task) -> float:
    """A share of the rows that the library rounds to k."""
    return (task.k + 0.01) / len(task.y)


def fastlowess_local(task: Task) -> Entry:
    from fastlowess import Lowess

    x = task.X[:, 0].copy()
    model = Lowess(_fraction(task), iterations=0, delta=0.0, boundary_policy="noboundary")

    def answer(result: Any) -> Answer:
        order = np.argsort(result.x)
        return Answer(fitted=np.interp(x, result.x[order], result.y[order]))

    return lambda: model.fit(x, task.y), answer


def fastloess_local(task: Task) -> Entry:
    from fastloess import Loess

    exact = {"surface_mode": "direct", "boundary_policy": "noboundary", "distance_metric": "euclidean"}
    model = Loess(_fraction(task), iterations=0, dimensions=task.X.shape[1], **exact)
    return lambda: model.fit(task.X.ravel(), task.y), lambda result: Answer(fitted=np.asarray(result.y))


def statsmodels_local(task: Task) -> Entry:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    x, fraction = task.X[:, 0].copy(), _fraction(task)
    return lambda: lowess(task.y, x, fraction, it=0, return_sorted=False), lambda fitted: Answer(
        fitted=fitted
    )


def baseline_local(task: Task) -> Entry:
    return lambda: numpy_neighbors.local_lines(task.X, task.y, task.X, task.k), lambda fitted: Answer(
        fitted=fitted
    )
