"""Centred second moments of a dense matrix and its targets, for all rows or for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core._moments import scatter_block
from riata._core.arrays import Floats, Indices
from riata._core.threads import pieces, thread_map

# Wider panels load each column less often; narrower ones give the threads more to share.
_WIDEST_PANEL = 640
# A span of rows needs a matrix of its own, which costs about as much as a thousand rows.
_ROWS_PER_PIECE = 12_000


@dataclass(frozen=True)
class Moments:
    """For each group of rows: Σ weight, the mean as anchor + offset, and Σ weight·(z − mean)(z − mean)ᵀ."""

    weight: Floats
    anchor: Floats
    offset: Floats
    scatter: Floats

    def merged(self, wanted: NDArray[np.bool_]) -> "Moments":
        """The wanted groups as one, by Chan's formula. It only adds, so nothing cancels."""
        weight = self.weight * wanted
        anchor = self.anchor[np.argmax(weight)]
        offsets = (self.anchor - anchor) + self.offset
        offset = weight @ offsets / weight.sum()
        between = np.sqrt(weight)[:, None] * (offsets - offset)
        scatter = between.T @ between
        for group in np.flatnonzero(wanted):
            scatter += self.scatter[group]
        return Moments(weight.sum(keepdims=True), anchor[None], offset[None], scatter[None])


def group_moments(X: NDArray[Any], targets: Floats, weight: Floats, groups: Sequence[Indices]) -> Moments:
    """The moments of z = [X, targets] within each group of rows, in one pass."""
    width = X.shape[1] + targets.shape[1]
    heaviest = [rows[np.argmax(weight[rows])] for rows in groups]
    anchor = np.hstack([X[heaviest], targets[heaviest]])
    offset, scatter = np.empty_like(anchor), np.empty((len(groups), width, width))
    n_panels = -(-width // _WIDEST_PANEL)
    panels = list(pairwise(width * panel // n_panels for panel in range(n_panels + 1)))

    def fill(task: tuple[int, tuple[tuple[int, int], tuple[int, int]]]) -> None:
        group, spans = task
        scatter_block(X, targets, weight, groups[group], anchor[group], *spans, scatter[group], offset[group])

    blocks = sorted(combinations_with_replacement(panels, 2), key=lambda spans: spans[0] == spans[1])
    tasks = [(group, spans) for spans in blocks for group in range(len(groups))]
    thread_map(fill, tasks, cost=_cost(sum(map(len, groups)), width))
    return Moments(np.array([weight[rows].sum() for rows in groups]), anchor, offset, scatter)


def _cost(n_rows: int, width: int) -> float:
    return n_rows * width * (2 + width / 32)


def row_moments(X: NDArray[Any], targets: Floats, weight: Floats, rows: Indices) -> Moments:
    """The moments of these rows as one group."""
    n, p = len(rows), X.shape[1]
    most = max(n // _ROWS_PER_PIECE, 2) if p < _WIDEST_PANEL else 1
    groups = [rows[top:bottom] for top, bottom in pieces(n, _cost(n, p), min(most, 16))]
    moments = group_moments(X, targets, weight, groups)
    return moments.merged(np.ones(len(groups), bool)) if len(groups) > 1 else moments
