"""The k-d tree's arrays, built on threads. `_node.pxd` gives their layout."""

from itertools import pairwise

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import thread_map
from riata.neighbors._grow import CHILDREN, Grower, room_for, transpose
from riata.neighbors.storage import shared

# A tree of fewer points is not worth sharing out.
_FEWEST_SHARED = 8000
# Growing a tree costs about as much as reading each of its numbers this often.
_GROWING_COST = 30


def _as_points(X: Floats) -> Floats:
    n, width = X.shape
    points = np.empty((width + 1, room_for(n)))
    points[:, n:] = 0
    shared(lambda *span: transpose(X, points, *span), n, X.size)
    return points


def grow_tree(X: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The points in leaf order, and the nodes. Splits go by each column's variance times its `spread`."""
    points, (n, width) = _as_points(X), X.shape
    if n < _FEWEST_SHARED:
        return points, Grower(points, spread, 0, n).tree().copy()
    spans = pairwise(Grower(points, spread, 0, n).cuts(n // CHILDREN))
    subtrees = thread_map(lambda span: Grower(points, spread, *span).tree(), spans, _GROWING_COST * X.size)
    root, sides, place = np.zeros_like(subtrees[0][:1]), width + 1, 1
    for child, nodes in enumerate(subtrees):
        lows, highs = nodes[0, :sides].min(axis=1), nodes[0, sides:-2].max(axis=1)
        root[0, :, child] = np.concatenate([lows, highs, [place, -1]])
        place += len(nodes)
    return points, np.concatenate([root, *subtrees])
