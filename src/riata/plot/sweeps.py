"""Fit a model at many values of its knob: by one path where it has one, and else one by one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import signature
from math import inf
from typing import Any

import numpy as np
from sklearn.base import clone

import riata
from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.explained import Explained
from riata.estimators.linear.lars import LarsEN
from riata.estimators.linear.logistic import LogisticRegression
from riata.plot.models import chosen_knob
from riata.search.along.families import family_of
from riata.search.along.stretch import Job, Stretch, changed, single

# An automatic grid is thinned to this many values. More draw a smoother curve, and cost fits or memory.
_USUAL_VALUES = 25


def _taken_by(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in signature(function).parameters}


@dataclass(frozen=True)
class Sweep:
    """A model, its knob and the values to try. A classifier's rows must hold all `n_classes`, or else 0."""

    model: Any
    knob: str
    values: Any
    n_classes: int

    def predict(self, X: Any, y: Any, rows: Any) -> Floats:
        """Fit X and y, and predict `rows` as (rows, values, outputs): the targets, or each class's share."""
        shares = bool(self.n_classes) and hasattr(self.model, "predict_proba")
        columns: dict[int, Any] = {}
        for stretch in self._stretches(X, y):
            columns |= dict(zip(stretch.places, stretch.predict(rows, shares).swapaxes(0, 1), strict=True))
        answers = np.stack([columns[place] for place in range(len(self.values))], axis=1)
        if self.n_classes and not shares:
            answers = np.equal.outer(answers, np.arange(self.n_classes))
        return answers.astype(np.float64, copy=False)

    def _stretches(self, X: Any, y: Any) -> Iterator[Stretch]:
        family, settings = family_of(self.model), [{self.knob: value} for value in self.values]
        if family is not None and self.knob in family.knobs and family.shares(self.model):
            blank = clone(self.model)
            yield from family.fit(Job([changed(blank, setting) for setting in settings], X, y, {}))
        else:
            for place, setting in enumerate(settings):
                yield single(place, clone(self.model).set_params(**setting).fit(X, y))


def _plain_model(model: Any) -> Any:
    """The model that a fitted CV model chose, unfitted."""
    kind = getattr(riata, type(model).__name__.removesuffix("CV"))
    chosen = {name[:-1]: value for name, value in vars(model).items() if name.endswith("_")}
    return kind(**_taken_by(kind, model.get_params(deep=False) | chosen))


def read_sweep(model: Any, knob: str | None, values: Any, X: Any, y: Any, n_classes: int) -> Sweep:
    """Settle what the user left open. A CV model stands for the plain model, and brings its grid."""
    name, own = type(model).__name__, isinstance(model, Explained)
    knobs = model._knobs if own else Explained._knobs
    if own and values is None and not name.endswith("CV") and hasattr(riata, f"{name}CV"):
        tuner = getattr(riata, f"{name}CV")
        options = model.get_params(deep=False)
        options |= {"l1_ratios": options.get("l1_ratio"), "penalty": options.get("penalty") or "elasticnet"}
        tuned = tuner(**_taken_by(tuner, options)).fit(X, y)
    elif own and name.endswith("CV"):
        tuned = model if hasattr(model, "cv_") else clone(model).fit(X, y)
        model = _plain_model(tuned)
    else:
        tuned = None
    if tuned is not None and knob in (None, chosen_knob(tuned)):
        knob = chosen_knob(tuned)
        if values is None:
            grid = tuned.cv_.values
            values = grid[np.unique(np.linspace(0, len(grid) - 1, _USUAL_VALUES).round().astype(int))]
    options = model.get_params()
    knob = knob or next((name for name in knobs if name in options), None)
    if knob is None:
        raise ValueError(
            f"{name} has no usual knob; pass knob, one of {sorted(options)}, and the values to try"
        )
    if knob not in options:
        raise ValueError(f"knob must name a parameter of {name}, one of {sorted(options)}; got {knob!r}")
    if values is None:
        raise ValueError(f"values must list the values of {knob} to try, simplest model first")
    parameters.numbers("values", values, -inf, ends="(]")
    # A level that one resample lacks is no error.
    settings: dict[str, Any] = {name: "ignore" for name in options if name.rpartition("__")[2] == "unseen"}
    if knob == "C" and isinstance(model, LogisticRegression) and model.penalty is None:
        settings["penalty"] = "elasticnet"  # None would override every value of C
    if knob in ("alpha", "fraction") and isinstance(model, LarsEN):
        settings |= {"alpha": None, "fraction": None}  # it takes only one of them
    return Sweep(
        clone(model).set_params(**settings), knob, np.atleast_1d(np.asarray(values, object)), n_classes
    )
