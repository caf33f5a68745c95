"""Name lines at their right-hand ends, without letting the names collide."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D
from scipy.optimize import isotonic_regression

from riata._core.arrays import Floats
from riata.plot.canvas import LITERAL, set_name
from riata.plot.knobs import across

# In points: the type, the distance between names, and the room for the stroke from a line to its name.
_SIZE, _PITCH, _LEADER = 8.5, 11.5, 16
# The most of the axes' width that names may take.
_WIDEST = 0.5


def room_for_names(ax: Axes) -> int:
    """How many names fit down the axes, with some to spare for a layout that shrinks them."""
    return int(0.9 * ax.bbox.height * 72 / ax.figure.dpi / _PITCH)


def spread(wanted: Floats, pitch: float, low: float, high: float) -> Floats:
    """The places nearest those wanted, in least squares, that are `pitch` apart and within the limits."""
    order, ladder = np.argsort(wanted, kind="stable"), pitch * np.arange(len(wanted))
    # Less the ladder, the places need only be in order.
    places = np.empty(len(wanted))
    places[order] = ladder + np.clip(isotonic_regression(wanted[order] - ladder).x, low, high - ladder[-1])
    return places


def _place(ax: Axes, ends: Floats, index: int, renderer: Any) -> Affine2D:
    point = ax.figure.dpi / 72
    x, y = ax.transData.transform(ends).T
    heights = spread(y, _PITCH * point, ax.bbox.y0 + _PITCH * point / 2, ax.bbox.y1 - _PITCH * point / 2)
    return Affine2D().translate(x.max() + _LEADER * point, heights[index])


def name_lines(ax: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    """Write each name after its line's last point, and widen the axis to hold them."""
    if not lines:
        return
    ends, widest = np.array([np.asarray(line.get_xydata())[-1] for line in lines]), 0.0
    for index, (line, name) in enumerate(zip(lines, names, strict=True)):
        set_name(line, name)
        stroke = {"color": line.get_color(), "linewidth": 0.6, "shrinkA": 0, "relpos": (0, 0.5)}
        # Places are worked out at each drawing, so they outlast any change of size, layout or limits.
        text = ax.annotate(
            name,
            tuple(ends[index]),
            (0, 0),
            textcoords=partial(_place, ax, ends, index),
            arrowprops={"arrowstyle": "-", "patchA": None, **stroke},
            fontsize=_SIZE,
            verticalalignment="center",
            in_layout=False,
            **LITERAL,
        )
        widest = max(widest, text.get_window_extent().width)
    share = min((widest + _SIZE * ax.figure.dpi / 72) / ax.bbox.width, _WIDEST)
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array(ax.get_xlim()))
    right = left + (right - left) * across(ax, ends[:, 0]).max() / (1 - share)
    ax.set_xlim(*scale.inverted().transform(np.array([left, right])))
