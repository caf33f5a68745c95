"""Read a neighbour model's metric from its parameters, and make the search that suits it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata.estimators import parameters
from riata.estimators.features import Features
from riata.estimators.neighbors.given_distance import GIVEN, GivenDistance
from riata.neighbors.index import Index
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.search import Queries, Search

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": inf, "cosine": COSINE}
_NAMES = {power: name for name, power in _POWERS.items()}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_OWN = ("minkowski", *_POWERS, *_ALIASES)

# Under this power, the root of a sum over the columns could overflow.
_LEAST_POWER = 0.1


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

    def effective(self) -> tuple[Any, dict[str, Any]]:
        """The metric's plainest name, and the parameters that go with it."""
        if self.name != "minkowski":
            return self.name, {}
        return self.name, {"p": self.power, "w": None if self.factor is None else self.factor**self.power}


def distance_attributes(distance: Distance | GivenDistance, n_rows: int) -> dict[str, Any]:
    metric, extra = distance.effective()
    return {"effective_metric_": metric, "effective_metric_params_": extra, "n_samples_fit_": n_rows}


def read_distance(options: Mapping[str, Any], features: Features) -> Distance | GivenDistance:
    """Any metric, for the models that need nothing but distances."""
    metric = options["metric"]
    parameters.count("leaf_size", options.get("leaf_size", 1))
    if callable(metric) or parameters.choice("metric", metric, _OWN + GIVEN) in GIVEN:
        return GivenDistance.read(options, features)
    return Distance.read(options, features)


def restored_search(state: dict[str, Any]) -> Search:
    if "given" in state:
        return GivenDistance(**state["given"]).search(**state["search"])
    return Index.restored(state)
