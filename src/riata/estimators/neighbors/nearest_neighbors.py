"""The neighbour models that need no target: `NearestNeighbors` and `KNeighborsDensity`."""

from itertools import pairwise
from math import inf, log
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin

from riata._core.arrays import Floats, Indices
from riata._core.stored import public
from riata.estimators import parameters
from riata.estimators.features import learn_features
from riata.estimators.neighbors.base import documented_search, read_count
from riata.estimators.neighbors.distance import Distance
from riata.estimators.neighbors.search import NeighborModel, as_graph, read_mode
from riata.estimators.rows import row_numbers
from riata.neighbors.index import Index
from riata.neighbors.search import Ragged, compressed


def _by_query(blocks: list[tuple[Indices, Ragged]], part: int) -> Any:
    """An array of each query's distances (part 0) or rows (1)."""
    result = np.empty(sum(len(numbers) for numbers, _ in blocks), object)
    for numbers, ragged in blocks:
        values = ragged[part]
        for number, (start, stop) in zip(numbers.tolist(), pairwise(ragged[2].tolist()), strict=True):
            result[number] = values[start:stop]
    return result


@public
@documented_search
class NearestNeighbors(NeighborModel):
    """Exact neighbour search, through a k-d tree or screened matrix products, whichever suits the data.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours `kneighbors` finds.
    radius : float, default=1.0
        How far `radius_neighbors` looks.
    (shared parameters)

    Attributes
    ----------
    n_samples_fit_ : int
        The number of training rows.
    effective_metric_ : str
        The metric's plainest name.
    effective_metric_params_ : dict
        ``p`` and ``w``, if that name is "minkowski".

    Examples
    --------
    >>> import riata
    >>> search = riata.NearestNeighbors(n_neighbors=2).fit([[0], [4], [2], [7]])
    >>> search.kneighbors([[3]])
    (array([[1., 1.]]), array([[1, 2]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        standardize: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.standardize = standardize
        self.unseen = unseen
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows to search among. The model keeps a copy.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted model.
        """
        if self.n_neighbors is not None:
            parameters.count("n_neighbors", self.n_neighbors)
        if self.radius is not None:
            parameters.number("radius", self.radius, 0, inf, ends="[]")
        features, learnt = learn_features(X, vars(self))
        self._store(**learnt, **self._indexed(features))
        return self

    def _within(self, X: Any, radius: Any) -> list[tuple[Indices, Ragged]]:
        with self._threads():
            index, queries = self._queries(X)
            radius = self.radius if radius is None else radius
            if not isinstance(radius, float) and np.ndim(radius):
                radius = row_numbers("radius", radius, len(queries))
                parameters.number("radius", radius.min())
            else:
                radius = parameters.number("radius", radius, 0, inf, ends="[]")
            return index.all_within(queries, radius)

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Find the training rows at most `radius` from each row, nearest first.

        Parameters
        ----------
        X, return_distance
            As in `kneighbors`.
        radius : float or array-like of shape (n_queries,), optional
            How far to look, if not the model's radius.
        sort_results : bool, default=False
            Has no effect: the results are always sorted.

        Returns
        -------
        distances : ndarray of shape (n_queries,)
            An array for each query. Only with `return_distance`.
        rows : ndarray of shape (n_queries,)
            An array of row numbers for each query.
        """
        blocks = self._within(X, radius)
        return (_by_query(blocks, 0), _by_query(blocks, 1)) if return_distance else _by_query(blocks, 1)

    def radius_neighbors_graph(
        self, X: Any = None, radius: Any = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """The result of `radius_neighbors` as a sparse matrix.

        Parameters
        ----------
        X, radius, sort_results
            As in `radius_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an entry is 1 or the distance.

        Returns
        -------
        csr_matrix of shape (n_queries, n_samples_fit)
            An entry for each neighbour.
        """
        mode = read_mode(mode)
        return as_graph(*compressed(self._within(X, radius)), self._index.n_rows, mode)


@public
@documented_search
class KNeighborsDensity(DensityMixin, NeighborModel):
    """The density estimate k/(nV), where V is the volume of the ball that reaches the k-th neighbour.

    It is computed in logs, so that no number of columns overflows it. It is infinite where k training
    rows coincide with the query, and its tails are too heavy for it to integrate to one.

    Parameters
    ----------
    n_neighbors : int, default=5
        k. More neighbours give a smoother estimate.
    (shared parameters)

    Attributes
    ----------
    n_samples_fit_, effective_metric_, effective_metric_params_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import numpy as np
    >>> import riata
    >>> model = riata.KNeighborsDensity(2).fit([[0], [1], [2], [9]])
    >>> np.exp(model.score_samples([[0.5], [4]])).round(3)
    array([0.5  , 0.083])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        standardize: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.standardize = standardize
        self.unseen = unseen
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows.

        Parameters
        ----------
        X, y
            As in `NearestNeighbors.fit`.

        Returns
        -------
        self
            The fitted model.
        """
        features, learnt = learn_features(X, vars(self))
        read_count(self.n_neighbors, features.matrix.shape[0])
        distance = Distance.read(vars(self), features)
        if distance.name == "cosine" or not (distance.factor is None or distance.factor.all()):
            raise ValueError(
                "metric='cosine' and zeros in metric_params['w'] give a ball no finite volume; use a norm"
            )
        self._store(**learnt, **self._indexed(features))
        return self

    def score_samples(self, X: Any) -> Floats:
        """The log of the density at each row, in the data's units.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), or None
            The rows. None scores each training row by the others.

        Returns
        -------
        ndarray of shape (n_queries,)
            The log densities.
        """
        with self._threads():
            index, queries = self._queries(X)
            k = self._count(index, queries)
            [radii] = index.gathered(queries, k, lambda distance, _: [distance[:, -1]])
        assert isinstance(index, Index)
        with np.errstate(divide="ignore"):
            log_volumes = index.metric.log_unit_volume() + index.width * np.log(radii)
        return log(k / (index.n_rows - queries.leave_out)) - log_volumes

    def score(self, X: Any, y: Any = None) -> float:
        """The total of `score_samples`."""
        return float(self.score_samples(X).sum())
