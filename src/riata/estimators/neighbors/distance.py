"""Read a neighbour model's metric from its parameters, and make the search that suits it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import require_finite
from riata.estimators import parameters
from riata.estimators.features import Features
from riata.neighbors.given import GivenSearch, require_distances
from riata.neighbors.index import Index
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.search import Queries, Search
from riata.neighbors.storage import Packed, as_dense, by_rows, copied

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": inf, "cosine": COSINE}
_NAMES = {power: name for name, power in _POWERS.items()}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_OWN = ("minkowski", *_POWERS, *_ALIASES)
_OF_BOOLEANS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OF_NUMBERS = ("braycurtis", "canberra", "correlation", "hamming", "haversine", "sqeuclidean")
# These would otherwise learn their scale from each block of queries.
_NEEDED = {"mahalanobis": "VI", "seuclidean": "V"}
_GIVEN = ("precomputed", *_OF_NUMBERS, *_OF_BOOLEANS, *_NEEDED)

# Under this power, the root of a sum over the columns could overflow.
_LEAST_POWER = 0.1


def _attributes(metric: Any, extra: dict[str, Any], n_rows: int) -> dict[str, Any]:
    return {"effective_metric_": metric, "effective_metric_params_": extra, "n_samples_fit_": n_rows}


@dataclass(frozen=True)
class Distance:
    """A model's checked choice of a norm or the cosine, before any rows have set its scale."""

    name: str
    power: float
    factor: Floats | None
    standardize: bool
    names: list[str] | None

    @classmethod
    def read(cls, options: Mapping[str, Any], features: Features) -> "Distance":
        name = parameters.choice("metric", options["metric"], _OWN)
        name, extra = _ALIASES.get(name, name), options["metric_params"] or {}
        if not isinstance(extra, Mapping) or set(extra) - ({"p", "w"} if name == "minkowski" else set()):
            raise ValueError(
                f"metric_params may hold 'p' and 'w', for the Minkowski metric only; got {extra!r}"
            )
        power, factor = _POWERS.get(name), None
        if power is None:
            power = parameters.number("p", extra.get("p", options["p"]), _LEAST_POWER, inf, ends="[]")
        if extra.get("w") is not None:
            weight = features.by_column("metric_params['w']", extra["w"], 1)
            features.require("metric_params['w']", (weight >= 0) & (weight < inf), "is negative or infinite")
            with np.errstate(over="ignore"):
                factor = np.where(weight > 0, weight ** (1 / power), 0)
        else:
            name = _NAMES.get(power, name)
        return cls(
            name, power, factor, parameters.flag("standardize", options["standardize"]), features.names
        )

    def index(self, X: Matrix, count: Floats | None = None) -> Index:
        def learn(size: float) -> Metric:
            return Metric.learnt(X, size, self.power, self.factor, self.standardize, count, self.names)

        return Index.of(X, self.power, learn)

    def split(self, X: Any, train: Indices, test: Indices) -> tuple[Search, Queries]:
        index = self.index(X[train])
        return index, index.queries(X[test])

    def attributes(self, n_rows: int) -> dict[str, Any]:
        extra: dict[str, Any] = {}
        if self.name == "minkowski":
            extra = {"p": self.power, "w": None if self.factor is None else self.factor**self.power}
        return _attributes(self.name, extra, n_rows)


@dataclass(frozen=True)
class GivenDistance:
    """The user's own distances or function, or a metric that has no search of its own."""

    metric: Any
    extra: dict[str, Any]
    names: list[str] | None = None

    @classmethod
    def read(cls, options: Mapping[str, Any], features: Features) -> "GivenDistance":
        metric, extra, shape = options["metric"], options["metric_params"] or {}, features.matrix.shape
        if not isinstance(extra, Mapping):
            raise ValueError(f"metric_params must be a dict; got {extra!r}")
        if parameters.flag("standardize", options["standardize"]):
            raise ValueError(f"standardize=True needs a norm or the cosine as metric; got {metric!r}")
        if metric == "precomputed" and shape[0] != shape[1]:
            raise ValueError(f'metric="precomputed" needs a square matrix as X; got {shape}')
        if not callable(metric) and metric in _NEEDED and _NEEDED[metric] not in extra:
            raise ValueError(f"metric={metric!r} needs {_NEEDED[metric]!r} in metric_params")
        return cls(metric, dict(extra), features.names)

    def search(self, rows: Packed, n_rows: int, width: int) -> GivenSearch:
        function = None if self.metric == "precomputed" else partial(_between, self)
        return GivenSearch(rows, n_rows, width, {"metric": self.metric, "extra": self.extra}, function)

    def index(self, X: Any) -> GivenSearch:
        (require_distances if self.metric == "precomputed" else require_finite)(X := by_rows(X), self.names)
        return self.search(copied(X)[0], *X.shape)

    def split(self, X: Any, train: Indices, test: Indices) -> tuple[Search, Queries]:
        X = X[:, train] if self.metric == "precomputed" else X
        index = self.index(X[train])
        return index, index.queries(X[test])

    def attributes(self, n_rows: int) -> dict[str, Any]:
        return _attributes(self.metric, dict(self.extra), n_rows)


def _between(distance: GivenDistance, queries: Any, rows: Any) -> Any:
    if not callable(distance.metric):
        if not isinstance(rows, np.ndarray):
            raise ValueError(
                f"metric={distance.metric!r} needs dense X; use a norm, the cosine or a function"
            )
        queries = as_dense(queries)
    if distance.metric in _OF_BOOLEANS:
        queries, rows = queries != 0, rows != 0
    return pairwise_distances(queries, rows, metric=distance.metric, **distance.extra)


def read_distance(options: Mapping[str, Any], features: Features) -> Distance | GivenDistance:
    """Any metric, for the models that need nothing but distances."""
    metric = options["metric"]
    parameters.count("leaf_size", options.get("leaf_size", 1))
    if callable(metric) or parameters.choice("metric", metric, _OWN + _GIVEN) in _GIVEN:
        return GivenDistance.read(options, features)
    return Distance.read(options, features)


def restored_search(state: dict[str, Any]) -> Search:
    if "given" in state:
        return GivenDistance(**state["given"]).search(**state["search"])
    return Index.restored(state)
