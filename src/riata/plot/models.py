"""Read what the plots need from a fitted model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riata._core.arrays import Indices
from riata.estimators.explained import Explained
from riata.estimators.tables.values import listed
from riata.plot.canvas import short


def require_model(model: Any, needs: str, wanted: str) -> None:
    """Raise unless this is a fitted model of riata's with the attribute that a plot `needs`."""
    if isinstance(model, Explained):
        model._require_fitted()
    if not (isinstance(model, Explained) and hasattr(model, needs)):
        step = "; for a Pipeline, pass its last step" if hasattr(model, "steps") else ""
        raise ValueError(f"model must be {wanted}; got {type(model).__name__}{step}")


def chosen_knob(model: Any) -> str:
    """The name of the knob that a fitted CV model chose."""
    return next((name for name in model._knobs if hasattr(model, f"{name}_")), "knob")


def pick_outputs(outputs: Sequence[Any], output: Any) -> Indices:
    """The place of one class or target among `outputs`, or for None all of their places."""
    if output is None:
        return np.arange(len(outputs))
    if output not in outputs:
        raise ValueError(f"output must be one of {listed(list(outputs), 12)}; got {output!r}")
    return np.array([outputs.index(output)])


def term_name(name: Any, output: Any, several: bool) -> str:
    return f"{short(name)} ({short(output)})" if several else short(name)


def coefficient_label(standardized: bool, classes: Sequence[Any]) -> str:
    """`classes` are those whose coefficients are drawn; a regression has none."""
    whose = f", class {short(classes[0])}" if len(classes) == 1 else ""
    return f"{'standardized ' if standardized else ''}coefficient{whose}"
