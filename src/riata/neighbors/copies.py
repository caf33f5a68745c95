"""Find repeated rows, whose local fits can be made once."""

from itertools import pairwise
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.neighbors.storage import is_sparse
from riata.neighbors.window import Window

# Lighter copies may leave a fit so ill-determined that y decides its terms, and it is then not linear in y.
_LIGHTEST = 0.1


def kinds_of(X: Any) -> Indices:
    """A number from 0 up for each row, which equal rows share. X comes from `by_rows`."""
    if is_sparse(X):
        X, kinds = X.copy(), dict[tuple[bytes, bytes], int]()
        X.eliminate_zeros()
        keys = ((X.indices[a:b].tobytes(), X.data[a:b].tobytes()) for a, b in pairwise(X.indptr.tolist()))
        return np.array([kinds.setdefault(key, len(kinds)) for key in keys], np.intp)
    labels = np.zeros(len(X), np.intp)
    for column in X.T:
        values, codes = np.unique(column, return_inverse=True)
        labels = np.unique(labels * len(values) + codes, return_inverse=True)[1] if labels.any() else codes
        if labels.max() == len(X) - 1:
            break
    return labels


def count_distinct(X: Any, y: Floats) -> int:
    """How many rows differ from each other, in X or in y."""
    return int(kinds_of(np.column_stack([y, kinds_of(X)])).max()) + 1


def interchangeable(
    x: Floats, count: Floats | None, trust: Floats | None, window: Window, leave_out: bool
) -> Floats:
    """A key for each training row of one column. Rows with equal keys play the same part in their own fits.

    Copies may be too many for their window. It then takes the first of them, and perhaps a part of the next.
    """
    count = np.ones(len(x)) if count is None else count
    size = count if window.kind == "span" else np.ones(len(x))
    room = window.size if window.kind == "n_neighbors" else window.mass(count.sum() - leave_out)
    order, before = np.argsort(x, kind="stable"), np.empty(len(x))
    totals = np.cumsum(size[order]) - size[order]
    before[order] = totals - totals[np.searchsorted(x[order], x[order])] - leave_out
    place = (before + size > room).astype(float) + (before >= room)
    alone = np.where(count < _LIGHTEST, np.arange(len(x)), -1)
    return np.column_stack([x, count, place, alone, *([] if trust is None else trust)])


def extremes(kinds: Indices, y: Floats) -> tuple[Indices, Indices]:
    """For each row, the rows of its kind with the least and the greatest y."""
    order, ends = np.lexsort((y, kinds)), np.cumsum(sizes := np.bincount(kinds))
    return order[ends - sizes][kinds], order[ends - 1][kinds]
