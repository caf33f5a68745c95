"""Read a metric that has no search of its own: the user's distances or function, or one of SciPy's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from riata._core.arrays import Indices
from riata._core.design import require_finite
from riata.estimators import parameters
from riata.estimators.features import Features
from riata.neighbors.given import GivenSearch, require_distances
from riata.neighbors.search import Queries, Search
from riata.neighbors.storage import Packed, as_dense, by_rows, copied

_OF_BOOLEANS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OF_NUMBERS = ("braycurtis", "canberra", "correlation", "hamming", "haversine", "sqeuclidean")
# These would otherwise learn their scale from each block of queries.
_NEEDED = {"mahalanobis": "VI", "seuclidean": "V"}
GIVEN = ("precomputed", *_OF_NUMBERS, *_OF_BOOLEANS, *_NEEDED)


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

    def effective(self) -> tuple[Any, dict[str, Any]]:
        return self.metric, dict(self.extra)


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
