"""What every neighbour model and local regression shares."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from types import FunctionType
from typing import Any

from sklearn.base import RegressorMixin

from riata._core.stored import Class
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.documentation import documented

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
