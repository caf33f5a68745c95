"""What `boundary` adds for a support vector machine: its margins and its support vectors."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from riata.plot.plane import Plane

_INK = "0.2"
# Scores are smooth, so their contours need fewer places than the regions' edges do.
_RESOLUTION = 150
# A fit to the default tolerance leaves its free support vectors about this near the margin.
_ON_THE_MARGIN = 0.01


def _support(model: Any, machine: Any, X: Any, y: Any) -> Any:
    """Which rows to ring: those that the fit kept if X holds its rows, else those not beyond the margin."""
    scores = model.decision_function(X)
    if hasattr(machine, "shape_fit_") and machine.shape_fit_[0] == len(scores):
        own = machine.decision_function(machine.support_vectors_)
        if np.allclose(scores[machine.support_], own):
            return machine.support_
    # With several classes, a machine that votes in pairs has no score that is 1 on a margin.
    if y is None or (hasattr(machine, "shape_fit_") and len(model.classes_) > 2):
        return []
    sign = np.where(np.equal.outer(np.ravel(y), model.classes_), 1, -1)
    margin = sign[:, 1] * scores if scores.ndim == 1 else (sign * scores).min(axis=1)
    return np.flatnonzero(margin <= 1 + _ON_THE_MARGIN)


def draw_margins(ax: Axes, model: Any, plane: Plane, X: Any, y: Any, size: float) -> list[tuple[Artist, str]]:
    """Draw them if `model` is such a machine, and return their entries in the legend."""
    machine = model[-1] if hasattr(model, "named_steps") else model
    entries: list[tuple[Artist, str]] = []
    if not hasattr(machine, "margin_"):
        return entries
    if len(model.classes_) == 2:
        across, up, grid = plane.grid(_RESOLUTION)
        scores = model.decision_function(grid).reshape(_RESOLUTION, -1)
        style: dict[str, Any] = {"linestyles": "dashed", "linewidths": 0.9}
        if levels := [level for level in (-1, 1) if scores.min() < level < scores.max()]:
            ax.contour(across, up, scores, levels, colors=_INK, **style)
            entries.append((Line2D([], [], color=_INK, linestyle="dashed", linewidth=0.9), "margins"))
    if len(rows := _support(model, machine, X, y)):
        across, up = plane.points[rows].T
        rings = ax.scatter(across, up, s=3.5 * size, facecolors="none", edgecolors=_INK, linewidths=0.6)
        entries.append((rings, "support vectors"))
    return entries
