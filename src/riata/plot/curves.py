"""`cv`: the cross-validated loss along a knob."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from riata.estimators.summary import figure
from riata.linear.solution import interpolate
from riata.plot.canvas import BLUE, FAINT, GREY, VERMILION, axes, label_axes, legend, short
from riata.plot.knobs import scale_knob, sizes_on_top
from riata.plot.models import chosen_knob, require_model
from riata.selection.curve import CVCurve

# The legend gets this share of the curve's height above it, so that it hides no error bar.
_HEADROOM = 0.1


def _read_curve(model: Any) -> tuple[CVCurve, str, str, int]:
    """The curve, the names of its knob and its measure, and the sign that turns a loss into that measure."""
    if isinstance(model, CVCurve):
        return model, "knob", "loss", 1
    require_model(model, "cv_", "a CVCurve or a model with a cv_, such as LassoCV")
    if not isinstance(model.cv_, CVCurve):
        raise ValueError(
            "each of this model's targets has a curve of its own; pass one, such as model.cv_[0]"
        )
    scoring = model._fitted_with.get("scoring")
    measure = model._loss_name() if scoring is None else short(scoring.removeprefix("neg_"))
    return model.cv_, chosen_knob(model), measure, 1 if scoring is None or scoring.startswith("neg_") else -1


def cv(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated loss ± its standard error, and mark the choice of both rules.

    The simplest model is on the left. A model with a ``path_`` has its size along the top. A `scoring`
    for which more is better, such as accuracy, is drawn as that score.

    Parameters
    ----------
    model : CVCurve, or a fitted model with a ``cv_``
        The curve.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> ax = riata.plot.cv(riata.LassoCV().fit(*load_diabetes(return_X_y=True)))
    """
    curve, knob, measure, sign = _read_curve(model)
    shown = np.isfinite(curve.values) & np.isfinite(curve.mean)
    ax = axes(ax)
    scale_knob(ax, curve.values)
    x, mean, se = curve.values[shown], sign * curve.mean[shown], curve.se[shown]
    bars = np.where(np.isfinite(se), se, np.nan) if np.isfinite(se).any() else None
    ax.errorbar(x, mean, bars, fmt="o-", color=BLUE, ecolor=FAINT, markersize=3, linewidth=1, elinewidth=1)
    rules = [("best", curve.best, GREY, ":")]
    if np.isfinite(curve.se[curve.index()]):
        rules.append(("one-standard-error rule", curve.best_1se, VERMILION, "--"))
    marks: list[tuple[Artist, str]] = [
        (ax.axvline(value, color=colour, linestyle=dashes), f"{name}: {figure(value)}")
        for name, value, colour, dashes in rules
    ]
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + _HEADROOM * (high - low))
    legend(ax, marks, loc="upper center", ncols=2, framealpha=1)
    if hasattr(model, "path_"):
        values = model.path_._values
        if knob == "alpha":
            [values] = interpolate(-model.path_.alphas, -curve.values, values)
        sizes_on_top(ax, x, values.any(axis=1).sum(axis=1)[shown])
    label_axes(ax, knob, f"cross-validated {measure}")
    return ax
