"""Ask any number of trees about the rows of X, in one pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import pieces, thread_map
from riata.trees._walk import Answer, Packed, Walker

# A row's way down a tree costs about as much as reading this many numbers.
_WORK = 30
# Each piece of a prediction reads every tree, so it should have rows enough to pay for that.
_FEWEST_ROWS = 500


def spans_for(n_rows: int, n_trees: int) -> list[tuple[int, int]]:
    """The pieces that threads share."""
    if n_rows < 2 * _FEWEST_ROWS:
        return [(0, n_rows)]
    return pieces(n_rows, _WORK * n_rows * n_trees, n_rows // _FEWEST_ROWS)


def _walk(trees: Sequence[Packed], X: Matrix, answer: Answer, out: Any, scales: Floats | None = None) -> Any:
    def walk(span: tuple[int, int]) -> None:
        first, last = span
        walker = Walker(trees, X.shape[1], answer, out[first:last], scales)
        if isinstance(X, np.ndarray):
            walker.dense(X[first:last])
        else:
            walker.sparse(starts[first : last + 1], columns, values)

    if not isinstance(X, np.ndarray):
        starts, columns = np.ascontiguousarray(X.indptr, np.int64), np.ascontiguousarray(X.indices, np.int32)
        values = np.ascontiguousarray(X.data, np.float64)
        if len(starts) != len(out) + 1:
            raise ValueError(f"X is a malformed sparse matrix: indptr has {len(starts)} for {len(out)} rows")
    if len(out) != X.shape[0]:
        raise ValueError(f"X has {X.shape[0]} rows, and there is room for the answers of {len(out)}")
    if out.size and trees:
        thread_map(walk, spans_for(len(out), len(trees)))
    return out


def add_values(
    out: Floats, trees: Sequence[Packed], X: Matrix, scales: Floats | None = None, vote: bool = False
) -> Floats:
    """Add each tree's scale times its means or class shares to `out`; with `vote`, all to the top class."""
    _walk(trees, X, Answer.VOTE if vote else Answer.VALUES, out, scales)
    return out


def values_by_tree(trees: Sequence[Packed], X: Matrix) -> Floats:
    """A column of predictions for each tree of one target."""
    return np.asarray(_walk(trees, X, Answer.VALUE, np.empty((X.shape[0], len(trees)))))


def places_by_tree(trees: Sequence[Packed], X: Matrix, answer: Answer) -> Indices:
    """A column for each tree, of the nodes that the rows reach or of their likeliest classes."""
    return np.asarray(_walk(trees, X, answer, np.empty((X.shape[0], len(trees)), np.int64)))
