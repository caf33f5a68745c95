"""The k-d tree, which is built on threads. `_node.pxd` gives its layout."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import thread_map
from riata.neighbors._grow import CHILDREN, Grower, room_for, transpose
from riata.neighbors._pool import Found, Nearest
from riata.neighbors._walk import walk
from riata.neighbors.metric import Metric
from riata.neighbors.storage import as_dense, shared

# A tree of fewer points is not worth sharing out.
_FEWEST_SHARED = 8000
# Growing a tree costs about as much as reading each of its numbers this often.
_GROWING_COST = 30
_TRIAL_QUERIES, _TRIAL_NEIGHBOURS = 16, 10
# The neighbours in one block: enough to hide Python's overhead, and few enough to stay in cache. A large k
# still gets a few queries, up to a greater number of neighbours.
_BLOCK_ENTRIES, _FEWEST_QUERIES, _MOST_ENTRIES = 2**15, 16, 2**21


def _as_points(X: Floats) -> Floats:
    n, width = X.shape
    points = np.empty((width + 1, room_for(n)))
    points[:, n:] = 0
    shared(lambda *span: transpose(X, points, *span), n, X.size)
    return points


def _grown(X: Floats, spread: Floats) -> tuple[Floats, Floats]:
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


def leaf_order(X: Floats, spread: Floats) -> Indices:
    """The rows' numbers, with like rows together."""
    return _grown(X, spread)[0][-1, : len(X)].astype(np.intp)


@dataclass(frozen=True)
class Tree:
    metric: Metric
    n_rows: int
    points: Floats
    nodes: Floats

    @classmethod
    def of(cls, rows: Floats, metric: Metric) -> "Tree":
        return cls(metric, len(rows), *_grown(rows, metric.rest**2))

    def listed(self) -> tuple[Floats, Indices]:
        """The rows in leaf order, and their numbers."""
        return self.points[:-1, : self.n_rows].T, self.points[-1, : self.n_rows].astype(np.intp)

    def blocks(self, queries: Any, k: int) -> tuple[int, float]:
        """The queries in a block, and the cost of one query."""
        size, width = max(_BLOCK_ENTRIES // k, min(_MOST_ENTRIES // k, _FEWEST_QUERIES)), len(self.points) - 1
        return size, 60 * k + min(60 * 2 ** min(width, 9), self.n_rows * width / 2)

    def find(self, queries: Any, k: int | None, found: Found) -> int:
        """Returns how many points were read."""
        return walk(self.points, self.nodes, self.metric.power, self.metric.weight, as_dense(queries), found)

    def share_read(self, rows: Floats) -> float:
        """The share of the points that a query like these rows has to read."""
        trials, k = rows[:: max(len(rows) // _TRIAL_QUERIES, 1)], min(_TRIAL_NEIGHBOURS, self.n_rows)
        found = Nearest(len(trials), None, k, self.metric.power == 2)
        return self.find(trials, k, found) / len(trials) / self.n_rows
