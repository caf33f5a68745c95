"""What every neighbour model shares: its metric, its index, and the queries that users can put to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin

from riata._core.arrays import Floats
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.documentation import documented
from riata.estimators.features import Features, read_features
from riata.neighbors.index import Index, Queries, all_nearest
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.storage import by_rows

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": inf, "cosine": COSINE}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}

# Under this power, the root of a sum over the columns could overflow.
_LEAST_POWER = 0.1

_PARAMETERS = {
    "metric": (
        '{"minkowski", "euclidean", "manhattan", "chebyshev", "cosine"}',
        'The distance between rows. "l1", "l2", "cityblock" and "infinity" are understood too.',
    ),
    "p": (
        "float",
        "The power of the Minkowski distance: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.",
    ),
    "metric_params": (
        "dict",
        "For the Minkowski distance, ``w`` weighs each column's term, and ``p`` overrides `p`.",
    ),
    "standardize": ("bool", "Measure each column in units of its standard deviation."),
    "leaf_size": ("int", "Has no effect: leaves are sized to the processor's vectors."),
}
documented_search = partial(documented, family=_PARAMETERS)


@dataclass(frozen=True)
class Distance:
    """A model's checked choice of metric, before any rows have set its scale."""

    name: str
    power: float
    factor: Floats | None
    standardize: bool
    names: list[str] | None

    @classmethod
    def read(cls, options: Mapping[str, Any], features: Features) -> "Distance":
        name = parameters.choice("metric", options["metric"], ["minkowski", *_POWERS, *_ALIASES])
        name, extra = _ALIASES.get(name, name), options["metric_params"] or {}
        if not isinstance(extra, Mapping) or set(extra) - ({"p", "w"} if name == "minkowski" else set()):
            raise ValueError(
                f"metric_params may hold 'p' and 'w', for the Minkowski metric only; got {extra!r}"
            )
        parameters.count("leaf_size", options.get("leaf_size", 1))
        power, factor = _POWERS.get(name), None
        if power is None:
            power = parameters.number("p", extra.get("p", options["p"]), _LEAST_POWER, inf, ends="[]")
        if extra.get("w") is not None:
            weight = features.by_column("metric_params['w']", extra["w"], 1)
            features.require("metric_params['w']", (weight >= 0) & (weight < inf), "is negative or infinite")
            with np.errstate(over="ignore"):
                factor = np.where(weight > 0, weight ** (1 / power), 0)
        else:
            name = next((known for known in _POWERS if _POWERS[known] == power), name)
        return cls(
            name, power, factor, parameters.flag("standardize", options["standardize"]), features.names
        )

    def metric(self, X: Any, count: Floats | None = None) -> Metric:
        return Metric.learnt(X, self.power, self.factor, self.standardize, count, self.names)

    def index(self, X: Any) -> Index:
        return Index.of(X, self.metric(X))

    def attributes(self, n_rows: int) -> dict[str, Any]:
        extra: dict[str, Any] = {}
        if self.name == "minkowski":
            extra = {"p": self.power, "w": None if self.factor is None else self.factor**self.power}
        return {"effective_metric_": self.name, "effective_metric_params_": extra, "n_samples_fit_": n_rows}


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


class Measured(Estimator):
    """A model that keeps its training rows and measures distances to them."""

    n_jobs: int | None
    n_samples_fit_: int
    effective_metric_: str
    effective_metric_params_: dict[str, Any]
    _left_one_out: bool
    _knobs: tuple[str, ...] = ("n_neighbors",)

    def _cv_facts(self, curve: Any) -> dict[str, str]:
        facts = super()._cv_facts(curve)
        if self._left_one_out:
            facts["tried"] = f"{facts['tried'].rpartition(', in ')[0]}, by leave-one-out"
        return facts

    def _threads(self) -> Any:
        return using_threads(parameters.jobs(self.n_jobs))

    def _summary_facts(self) -> dict[str, str]:
        metric, power = self.effective_metric_, self.effective_metric_params_.get("p")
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
    _index: dict[str, Any]

    def _indexed(self, features: Features) -> dict[str, Any]:
        """The attributes that hold the index of these rows."""
        distance = Distance.read(vars(self), features)
        with self._threads():
            index = distance.index(by_rows(features.matrix))
        return distance.attributes(index.n_rows) | {"_index": index.stored()}

    def _queries(self, X: Any) -> tuple[Index, Queries]:
        """Call it within `_threads`."""
        self._require_fitted()
        index = Index.restored(self._index)
        if X is None:
            return index, index.own_queries()
        features = read_features(self, X)
        return index, index.queries(by_rows(features.matrix), features.names)

    def _count(self, queries: Queries, n_neighbors: Any = None) -> int:
        k = getattr(self, "n_neighbors_", self.n_neighbors) if n_neighbors is None else n_neighbors
        which = "other training rows" if queries.leave_out else "training rows"
        return read_count(k, self.n_samples_fit_ - queries.leave_out, which)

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
            distances, rows = all_nearest(index, queries, self._count(queries, n_neighbors))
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
        return as_graph(distances.ravel(), rows.ravel(), starts, self.n_samples_fit_, mode)

    def _summary_facts(self) -> dict[str, str]:
        facts, weights = super()._summary_facts(), self._fitted_with.get("weights")
        route = "every row" if self._index["points"] is None else "a k-d tree"
        return facts | ({"weights": weights} if weights else {}) | {"search": f"exact, through {route}"}
