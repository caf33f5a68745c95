"""Fit a model at many values of its knob: by one path where it has one, and else one by one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from math import inf
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

import riata
from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.elastic_net import ElasticNet
from riata.estimators.explained import Explained
from riata.estimators.fit_path import fit_path
from riata.estimators.lars import LarsEN, LassoLars
from riata.estimators.lars_path import lars_en_path
from riata.estimators.logistic import LogisticRegression, named_l1_ratio
from riata.estimators.path import Path
from riata.plot.models import chosen_knob

# An automatic grid is thinned to this many values. More draw a smoother curve, and cost fits or memory.
_USUAL_VALUES = 25


def _taken_by(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in signature(function).parameters}


def _path_function(model: Any, knob: str) -> Callable[..., Path] | None:
    """A function of X, y and `alphas` that gives the model's whole path, if there is one."""
    options, kind = model.get_params(), type(model)
    if knob == "alpha" and kind in (ElasticNet, riata.Lasso):
        return partial(fit_path, **_taken_by(fit_path, options))
    if knob == "C" and kind is LogisticRegression and model.class_weight is None:
        options["l1_ratio"] = named_l1_ratio(model.penalty, model.l1_ratio)
        return partial(fit_path, **_taken_by(fit_path, options))
    if knob == "alpha" and kind in (LarsEN, LassoLars) and options.get("jitter") is None:
        options = _taken_by(lars_en_path, {"max_steps": options.get("max_iter"), **options, "fraction": None})
        return lambda X, y, alphas: lars_en_path(X, y, **options | {"alpha": np.min(alphas)})
    return None


@dataclass(frozen=True)
class Sweep:
    """A model, its knob and the values to try. A classifier's rows must hold all `n_classes`, or else 0."""

    model: Any
    knob: str
    values: Any
    n_classes: int

    def predict(self, X: Any, y: Any, rows: Any) -> Floats:
        """Fit X and y, and predict `rows` as (rows, values, outputs): the targets, or each class's share."""
        function = _path_function(self.model, self.knob)
        if function is None:
            return np.stack([self._predict_at(value, X, y, rows) for value in self.values], axis=1)
        alphas = parameters.numbers("values", self.values, ends="(]" if self.n_classes else "[)")
        if self.n_classes:
            alphas, function = 1 / (alphas * len(y)), partial(function, family=self._family)
        path = function(X, y, alphas=alphas)
        # A limit on its steps may end a LARS path early, and the model then stays as it was.
        predicted = path.predict(rows, np.maximum(alphas, path.alphas[-1]))
        return (
            np.stack([1 - predicted, predicted], axis=2) if self.n_classes == 2 else np.atleast_3d(predicted)
        )

    @property
    def _family(self) -> str:
        return "binomial" if self.n_classes == 2 else "multinomial"

    def _predict_at(self, value: Any, X: Any, y: Any, rows: Any) -> Floats:
        model = clone(self.model).set_params(**{self.knob: value}).fit(X, y)
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(rows))
        predicted = np.asarray(model.predict(rows))
        if is_classifier(model):
            return np.equal.outer(predicted, model.classes_).astype(np.float64)
        return predicted.reshape(len(predicted), -1)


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
    if knob is None or knob not in options:
        raise ValueError(f"knob must name a parameter of {name}, one of {sorted(options)}; got {knob!r}")
    if values is None:
        raise ValueError(f"values must list the values of {knob} to try, simplest model first")
    parameters.numbers("values", values, -inf, ends="(]")
    # A level that one resample lacks is no error.
    settings = {name: "ignore" for name in options if name.rpartition("__")[2] == "unseen"}
    if knob == "C" and isinstance(model, LogisticRegression) and model.penalty is None:
        settings["penalty"] = "elasticnet"  # None would override every value of C
    return Sweep(
        clone(model).set_params(**settings), knob, np.atleast_1d(np.asarray(values, object)), n_classes
    )
