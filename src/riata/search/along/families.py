"""Which parameters a model's candidates can share a fit over, and the function that shares it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import riata
from riata.search.along import linear, neighbors, trees
from riata.search.along.stretch import Job, Stretch

# With fewer rounds than this, a fit from nothing may stop well short of one that starts from its neighbour.
_AMPLE_ROUNDS = 100


def _has_ample_rounds(model: Any) -> bool:
    return isinstance(model.max_iter, Integral) and int(model.max_iter) >= _AMPLE_ROUNDS


@dataclass(frozen=True)
class Family:
    """A later stretch replaces an earlier one's scores. `shares(model)` says if its options allow this."""

    knobs: tuple[str, ...]
    fit: Callable[[Job], Iterator[Stretch]]
    shares: Callable[[Any], bool] = lambda model: True


_FAMILIES = {
    "ElasticNet": Family(("alpha", "l1_ratio"), linear.elastic_net, _has_ample_rounds),
    "Lasso": Family(("alpha",), linear.elastic_net, _has_ample_rounds),
    "LogisticRegression": Family(("C", "l1_ratio"), linear.logistic, _has_ample_rounds),
    "Ridge": Family(("alpha",), linear.ridge, lambda model: model.positive is False),
    "LinearSVC": Family(
        ("C",), linear.linear_svc, lambda model: model.penalty == "l2" and _has_ample_rounds(model)
    ),
    "LarsEN": Family(("alpha", "fraction", "l2"), linear.lars),
    "LassoLars": Family(("alpha",), linear.lars, lambda model: model.jitter is model.max_iter is None),
    "Lars": Family(("n_nonzero_coefs",), linear.lars, lambda model: model.jitter is None),
    "LocalRegression": Family(
        ("n_neighbors", "span", "bandwidth"),
        neighbors.local_regression,
        lambda model: not model.robust_iterations,
    ),
} | {
    name + task: family
    for task in ("Classifier", "Regressor")
    for name, family in {
        "KNeighbors": Family(("n_neighbors", "weights"), neighbors.k_neighbors),
        "DecisionTree": Family(("ccp_alpha",), trees.pruning),
        "AdaBoost": Family(("n_estimators",), trees.boosting),
        "RandomForest": Family(("n_estimators",), trees.bagging),
        "Bagging": Family(("n_estimators",), trees.bagging),
    }.items()
}


def family_of(model: Any) -> Family | None:
    """None for any class but riata's own: a subclass may fit in its own way."""
    name = type(model).__name__
    return _FAMILIES[name] if name in _FAMILIES and getattr(riata, name) is type(model) else None
