"""The base of the models that hold an index, and the queries that users can put to it."""

from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.features import Features, read_features
from riata.estimators.neighbors.base import Measured, converted, read_count
from riata.estimators.neighbors.distance import distance_attributes, read_distance, restored_search
from riata.neighbors.search import Queries, Search
from riata.neighbors.tree import Tree


def as_graph(distances: Floats, rows: Any, starts: Any, n_rows: int, mode: str) -> sparse.csr_matrix:
    values = distances if mode == "distance" else np.ones(len(rows))
    return sparse.csr_matrix((values, rows, starts), shape=(len(starts) - 1, n_rows))


def read_mode(mode: Any) -> str:
    return parameters.choice("mode", mode, ("connectivity", "distance"))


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
        return distance_attributes(distance, index.n_rows) | {"_index": index}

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
