"""`path`: every coefficient along the penalties."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from riata._core.arrays import Floats, Indices
from riata.estimators import parameters
from riata.estimators.linear.path import Path
from riata.linear.solution import interpolate
from riata.plot.canvas import COLOURS, FAINT, GREY, axes, label_axes, line_style
from riata.plot.knobs import sizes_on_top
from riata.plot.line_ends import name_lines, room_for_names
from riata.plot.models import coefficient_label, pick_outputs, require_model, term_name

_AXES = {"penalty": "alpha", "l1": "L1 norm", "l2": "L2 norm"}
# A path is straight in alpha between its knots, so it curves on other axes: a longer stride is subdivided.
_LONGEST_STRIDE = 1.1
# A logarithmic axis never reaches zero, so a path that does is drawn to this share of its last other knot.
_NEAR_ZERO = 0.05


def _read_path(model: Any, output: Any) -> tuple[Path, Any]:
    if isinstance(model, Path):
        return model, output
    require_model(
        model,
        "path_",
        "a model with a path_, such as LassoCV, or a Path (on wide X, ridge's is fit_path, l1_ratio=0)",
    )
    if not isinstance(model.path_, list):
        return model.path_, output
    if output is None:
        raise ValueError("each of this model's targets has a path of its own; choose one with output=")
    return model.path_[pick_outputs(range(len(model.path_)), output)[0]], None


def _chosen_alpha(model: Any, picked: Indices) -> float | None:
    if not hasattr(model, "cv_"):
        return None
    if hasattr(model, "alpha_"):
        if np.ndim(model.alpha_):
            return float(model.alpha_[picked[0]]) if len(picked) == 1 else None
        return float(model.alpha_)
    return float(model.path_.alphas[model.cv_.index(model._fitted_with["rule"])])


def _subdivided(alphas: Floats, values: Floats) -> list[Floats]:
    """The penalties and the values, with more of them inside each long stride."""
    places = [np.arange(len(alphas), dtype=float)]
    for index in np.flatnonzero(alphas[:-1] > _LONGEST_STRIDE * alphas[1:]):
        ratio = alphas[index + 1] / alphas[index]
        least = ratio or _NEAR_ZERO
        count = int(np.ceil(-np.log(least) / np.log(_LONGEST_STRIDE)))
        places.append(index + (1 - np.geomspace(1, least, count + 1)[1:]) / (1 - ratio))
    return interpolate(places[0], np.unique(np.concatenate(places)), alphas, values)


def path(
    model: Any,
    *,
    against: str = "penalty",
    standardized: bool | None = None,
    output: Any = None,
    max_labels: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient along the path, with the size of the model along the top.

    The simplest model is on the left. A dashed upright line marks the one that a CV model chose.

    Parameters
    ----------
    model : Path, or a fitted model with a ``path_``
        The path.
    against : {"penalty", "l1", "l2"}, default="penalty"
        The horizontal axis: `alpha` on a logarithmic scale, or that norm of the coefficients drawn.
    standardized : bool, optional
        Multiply each coefficient by its column's deviation. By default, as the penalty did.
    output : label or int, optional
        Draw this class, or the target of this number, alone. By default each has its own lines.
    max_labels : int, default=12
        Name and colour this many lines, those that reach furthest from zero, if there is room.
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
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = riata.plot.path(riata.lars_en_path(X, y), against="l1")
    """
    against, most = (
        parameters.choice("against", against, list(_AXES)),
        parameters.count("max_labels", max_labels, 0),
    )
    fit, output = _read_path(model, output)
    standardized = (
        fit._standardized if standardized is None else parameters.flag("standardized", standardized)
    )
    n_outputs, classes = fit._values.shape[1], getattr(fit, "classes_", None)
    outputs = range(n_outputs) if classes is None else classes[-n_outputs:].tolist()
    picked = pick_outputs(outputs, output)
    alphas, values = _subdivided(fit.alphas, fit._values[:, picked])
    sizes = values.any(axis=1).sum(axis=1)
    curves = (values * (fit._deviation[fit.support] if standardized else 1)).reshape(len(alphas), -1)
    if against != "penalty":
        x = np.abs(curves).sum(axis=1) if against == "l1" else np.hypot.reduce(curves, axis=1)
    elif alphas[0] > 0:
        alphas, curves, sizes = (array[alphas > 0] for array in (alphas, curves, sizes))
        x = alphas
    else:
        raise ValueError('this path has no positive penalty for a logarithmic axis; use against="l1"')

    ax = axes(ax)
    if against == "penalty":
        ax.set_xscale("log")
    reach = np.abs(curves).max(axis=0)
    ranked = np.argsort(-reach, kind="stable")[: np.count_nonzero(reach)]
    named, others = np.split(ranked, [min(most, room_for_names(ax))])
    ax.plot([x.min(), x.max()], [0, 0], color=GREY, linewidth=0.6)
    if len(others):
        segments = [np.column_stack([x, curves[:, curve]]) for curve in others]
        ax.add_collection(LineCollection(segments, colors=FAINT, linewidths=0.6, zorder=1), autolim=False)
    ax.update_datalim([(x.min(), curves.min(initial=0)), (x.max(), curves.max(initial=0))])
    lines, names, columns = [], [], fit.coef_names_[fit.support]
    # Colours go down the lines' ends, so that neighbours there differ.
    for index, curve in enumerate(named[np.argsort(-curves[-1, named], kind="stable")]):
        style = line_style(index, dashes=index // len(COLOURS))
        lines += ax.plot(x, curves[:, curve], marker="o" if len(x) == 1 else "", **style)
        place, column = divmod(curve, len(columns))
        names.append(term_name(columns[column], outputs[picked[place]], len(picked) > 1))
    if (chosen := _chosen_alpha(model, picked)) is not None and chosen >= alphas[-1]:
        ax.axvline(
            float(np.interp(-chosen, -alphas, x)), color=GREY, linestyle="--", linewidth=1, label="chosen"
        )
    ax.autoscale_view()
    ax.xaxis.set_inverted(against == "penalty")
    name_lines(ax, lines, names)
    sizes_on_top(ax, x, sizes)
    drawn = [] if classes is None else [outputs[place] for place in picked]
    label_axes(ax, _AXES[against], coefficient_label(standardized, drawn))
    return ax
