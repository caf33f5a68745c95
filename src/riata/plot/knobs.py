"""The horizontal axis of a plot along a knob: the simplest model is on the left, and sizes run on top."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from riata._core.arrays import Floats

# Unevenly spaced values that span more than this ratio get a logarithmic axis.
_WIDE = 20
# Inches for each number along the top.
_SIZE_SPACING = 0.55


def scale_knob(ax: Axes, values: NDArray[Any]) -> None:
    """Suit the axis to these values of a knob, with the first on the left."""
    finite = values[np.isfinite(values)]
    positive, steps = finite[finite > 0], np.diff(finite)
    even = len(steps) > 1 and np.allclose(steps, steps[0], atol=0)
    if len(positive) > 1 and positive.max() > _WIDE * positive.min() and not even:
        if len(positive) == len(finite):
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=positive.min())
    ax.xaxis.set_inverted(bool(values[0] > values[-1]))


def across(ax: Axes, x: Floats) -> Floats:
    """How far each x lies from the left of the axes, as a share of their width."""
    left, right, *places = ax.xaxis.get_transform().transform(np.r_[ax.get_xlim(), x])
    return np.asarray((np.array(places) - left) / (right - left))


def sizes_on_top(ax: Axes, x: Floats, sizes: NDArray[Any]) -> None:
    """Print the number of columns in the model at some of the places `x`."""
    inches = across(ax, x) * ax.bbox.width / ax.figure.dpi
    ticks: list[int] = []
    for index in np.flatnonzero(np.isfinite(inches)):
        if not ticks or inches[index] - inches[ticks[-1]] >= _SIZE_SPACING:
            ticks.append(int(index))
    # The default identity is a lambda, which would stop the figure from being pickled.
    top = ax.secondary_xaxis("top", functions=(np.asarray, np.asarray))
    top.set_ticks(x[ticks], [f"{size:,}" for size in sizes[ticks]])
    top.minorticks_off()
    top.set_xlabel("columns in the model")
