"""What every neighbour model shares: its metric, its index, and the queries that users can put to it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin

from riata._core.arrays import Floats
from riata._core.stored import Class
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.documentation import documented
from riata.estimators.features import Features, read_features
from riata.estimators.neighbors.distance import read_distance, restored_search
from riata.neighbors.search import Queries, Search
from riata.neighbors.tree import Tree

_PARAMETERS = {
    "metric": (
        "str or callable",
        'The distance between rows: "minkowski", "euclidean", "manhattan", "chebyshev" or "cosine". All but '
        'the density and local regression also take "precomputed", a function of two rows, and the other '
        "metrics of SciPy.",
    ),
    "p": (
        "float",
        "The power of the Minkowski distance: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.",
    ),
    "metric_params": (
        "dict",
        "For the Minkowski distance, ``w`` weighs each column's term, and ``p`` overrides `p`. "
        "A function, or a metric of SciPy, gets them as keywords.",
    ),
    "standardize": ("bool", "Measure each column in units of its standard deviation."),
    "leaf_size": ("int", "Has no effect: leaves are sized to the processor's vectors."),
}
documented_search = partial(documented, family=_PARAMETERS)


def own_init(cls: Class) -> Class:
    """Give a class a copy of the constructor that it inherits, so that Python's messages use its name."""
    inherited: Any = cls.__init__  # type: ignore[misc]
    init = FunctionType(inherited.__code__, inherited.__globals__, "__init__", inherited.__defaults__)
    init.__kwdefaults__, init.__annotations__ = inherited.__kwdefaults__, inherited.__annotations__
    init.__qualname__ = f"{cls.__name__}.__init__"
    cls.__init__ = init  # type: ignore[misc]
    return cls


def read_count(n_neighbors: Any, n_rows: int, which: str = "training rows") -> int:
    k = parameters.count("n_neighbors", n_neighbors)
    if k > n_rows:
        way_out = f"use at most {n_rows}" if n_rows > 1 else f"fit on more rows (n_samples={n_rows})"
        raise ValueError(f"n_neighbors={k} exceeds the {n_rows} {which}; {way_out}")
    return k


def as_graph(distances: Floats, rows: Any, starts: Any, n_rows: int, mode: str) -> sparse.csr_matrix:
    values = distances if mode == "distance" else np.ones(len(rows))
    return sparse.csr_matrix((values, rows, starts), shape=(len(starts) - 1, n_rows))


def read_mode(mode: Any) -> str:
    return parameters.choice("mode", mode, ("connectivity", "distance"))


def converted(state: dict[str, Any], name: str, convert: Callable[[Any], Any]) -> dict[str, Any]:
    """A model's state with one attribute turned to or from its stored form, if the model is fitted."""
    return state | {name: convert(state[name])} if name in state else state


class Measured(Estimator):
    """A model that keeps its training rows and measures distances to them."""

    n_jobs: int | None
    n_samples_fit_: int
    effective_metric_: Any
    effective_metric_params_: dict[str, Any]
    _left_one_out: bool
    _knobs: tuple[str, ...] = ("n_neighbors",)

    def _cv_facts(self, curve: Any) -> dict[str, str]:
        facts = super()._cv_facts(curve)
        if self._left_one_out:
            facts["tried"] = f"{facts['tried'].rpartition(', in ')[0]}, by leave-one-out"
        return facts

    def _threads(self) -> AbstractContextManager[None]:
        return using_threads(parameters.jobs(self.n_jobs))

    def _summary_facts(self) -> dict[str, str]:
        metric, power = self.effective_metric_, self.effective_metric_params_.get("p")
        metric = getattr(metric, "__name__", metric)
        scale = (
            "on z-scored columns"
            if self._fitted_with["standardize"]
            else "in the data's units (standardize=False)"
        )
        return super()._summary_facts() | {
            "distance": f"{metric if power is None else f'{metric} (p={power:g})'}, {scale}",
            "rows": f"{self.n_samples_fit_:,}",
        }


class MultiTargetRegressor(RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predictions."""
        return float(super().score(X, y, sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class NeighborModel(Measured):
    n_neighbors: Any
    metric: Any
    _index: Search

    def __getstate__(self) -> dict[str, Any]:
        return converted(super().__getstate__(), "_index", lambda index: index.stored())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.__dict__ = converted(self.__dict__, "_index", restored_search)

    def _indexed(self, features: Features) -> dict[str, Any]:
        """The attributes that hold the index of these rows."""
        distance = read_distance(vars(self), features)
        with self._threads():
            index = distance.index(features.matrix)
        return distance.attributes(index.n_rows) | {"_index": index}

    def _queries(self, X: Any) -> tuple[Search, Queries]:
        """Call it within `_threads`."""
        self._require_fitted()
        index = self._index
        if X is None:
            return index, index.own_queries()
        features = read_features(self, X)
        return index, index.queries(features.matrix, features.names)

    def _count(self, index: Search, queries: Queries, n_neighbors: Any = None) -> int:
        k = getattr(self, "n_neighbors_", self.n_neighbors) if n_neighbors is None else n_neighbors
        which = "other training rows" if queries.leave_out else "training rows"
        return read_count(k, index.n_rows - queries.leave_out, which)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find each row's nearest training rows. Equally near ones come in the order of their numbers.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), optional
            The queries. Without them, each training row is a query, and is not its own neighbour.
        n_neighbors : int, optional
            How many to find, if not the model's number.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Nearest first. Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            The neighbours' row numbers.
        """
        with self._threads():
            index, queries = self._queries(X)
            distances, rows = index.all_nearest(queries, self._count(index, queries, n_neighbors))
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The result of `kneighbors` as a sparse matrix.

        Parameters
        ----------
        X, n_neighbors
            As in `kneighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an entry is 1 or the distance.

        Returns
        -------
        csr_matrix of shape (n_queries, n_samples_fit)
            An entry for each neighbour.
        """
        mode, (distances, rows) = read_mode(mode), self.kneighbors(X, n_neighbors)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return as_graph(distances.ravel(), rows.ravel(), starts, self._index.n_rows, mode)

    def _summary_facts(self) -> dict[str, str]:
        facts, weights = super()._summary_facts(), self._fitted_with.get("weights")
        with self._threads():
            route = "a k-d tree" if isinstance(getattr(self._index, "route", None), Tree) else "every row"
        return facts | ({"weights": weights} if weights else {}) | {"search": f"exact, through {route}"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
