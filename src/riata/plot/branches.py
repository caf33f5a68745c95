"""Draw a fitted tree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from riata.estimators import parameters
from riata.estimators.trees.base import TreeModel
from riata.estimators.trees.text import Wording
from riata.plot.canvas import GREY, LITERAL, axes, colour, short

# The width of a letter, as a share of the font's size.
_LETTER = 0.62


def tree(model: Any, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """Draw the top of a tree. Each box has a node's answer and size, and then the test for going left.

    Parameters
    ----------
    model : estimator
        A fitted tree, such as a `DecisionTreeRegressorCV` or one of a forest's ``estimators_``.
    max_depth : int, default=3
        The most splits to draw from the root down. A branch that goes on ends in an ellipsis.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> ax = riata.plot.tree(riata.DecisionTreeClassifier().fit(*load_wine(return_X_y=True, as_frame=True)))
    """
    if not isinstance(model, TreeModel):
        raise ValueError(f"model must be one of riata's decision trees; got {type(model).__name__}")
    words = Wording(model)
    nodes = list(words.walk(parameters.count("max_depth", max_depth, 0)))
    texts, spans, across = {}, {}, {}
    for node, _, _, ends in nodes:
        test = words.conditions(node)[0] if not ends else "…" if words.left[node] >= 0 else ""
        texts[node] = [short(words.answer(node)), words.size(node), *[test] * bool(test)]
        spans[node] = max(map(len, texts[node])) + 3.0
    # A node needs room for its own text and for its children's.
    for node, _, _, ends in reversed(nodes):
        if not ends:
            spans[node] = max(spans[node], spans[words.left[node]] + spans[words.left[node] + 1])
    across[0] = used = spans[0] / 2
    ax = axes(ax)
    size = min(10, 72 * ax.bbox.width / ax.figure.dpi / (_LETTER * 2 * used))
    means = words.means[[node for node, *_ in nodes], 0]
    for node, depth, _, ends in nodes:
        for side in () if ends else (0, 1):
            child, sibling = words.left[node] + side, words.left[node] + 1 - side
            share = spans[sibling] / (spans[child] + spans[sibling])
            across[child] = across[node] + (side - 0.5) * share * spans[node]
            ax.plot([across[node], across[child]], [-depth, -depth - 1], color=GREY, linewidth=0.8)
            if node == 0:
                middle = (across[0] + across[child]) / 2
                ax.text(middle, -0.45, ("yes  ", "  no")[side], ha=("right", "left")[side], size=size)
        values = words.means[node]
        if words.classes is None:
            hue, strength = 0, (values[0] - means.min()) / (np.ptp(means) or 1)
        else:
            hue, strength = int(values.argmax()), values.max() ** 2
        tint = 1 - 0.5 * strength * (1 - np.array(to_rgb(colour(hue))))
        box = {"boxstyle": "round", "facecolor": tint, "edgecolor": GREY, "linewidth": 0.6}
        ax.text(
            across[node],
            -depth,
            "\n".join(texts[node]),
            ha="center",
            va="center",
            size=size,
            bbox=box,
            **LITERAL,
        )
    ax.set(xlim=(0, 2 * used), ylim=(-max(depth for _, depth, _, _ in nodes) - 0.5, 0.5))
    ax.set_axis_off()
    return ax
