"""Rank each column of X once, for all the trees that will be grown on it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Matrix
from riata._core.threads import checkpoint, thread_map
from riata.trees._columns import Columns, rank_few, rank_segments

# Sorting a value costs about as much as reading this many.
_SORT_COST = 12
# Columns are ranked in blocks of about this many values: enough to hide Python, few enough to stay in cache.
_BLOCK = 100_000


def _dense(X: Any, categorical: Any) -> Columns:
    n, p = X.shape
    keys, levels = np.empty((p, n), np.uint32), np.empty((p, n))
    n_levels, has_missing = np.empty(p, np.uint32), np.empty(p, np.uint8)
    starts, width = n * np.arange(p + 1, dtype=np.int64), max(1, _BLOCK // n)

    def rank(first: int) -> None:
        span = slice(first, first + width)
        values = np.ascontiguousarray(X[:, span].T, np.float64)
        left = rank_few(values, keys[span], levels[span], n_levels[span], has_missing[span])
        order = (values if len(left) == len(values) else values[left]).argsort()
        results = keys[span].ravel(), levels[span].ravel(), n_levels[span], has_missing[span]
        rank_segments(values.ravel(), order.ravel(), starts, left, *results)
        checkpoint()

    thread_map(rank, range(0, p, width), _SORT_COST * X.size)
    columns = Columns(n, levels.ravel(), starts, n_levels, has_missing, categorical)
    columns.hold_dense(keys.astype(np.min_scalar_type(int(n_levels.max())), copy=False))
    return columns


def _sparse(X: Any, categorical: Any) -> Columns:
    X = sparse.csc_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    n, p = X.shape
    # Each column is ranked with one zero at its head, which stands for all of them.
    values, starts = np.insert(X.data, X.indptr[:-1], 0), X.indptr + np.arange(p + 1, dtype=np.int64)
    column = np.repeat(np.arange(p), np.diff(starts))
    keys, levels = np.empty(len(values), np.uint32), np.empty(len(values))
    n_levels, has_missing = np.empty(p, np.uint32), np.empty(p, np.uint8)
    # Sorted by value, and then by column in the counting sort of a transposition.
    order = values.argsort()
    parts = order, column[order], np.arange(len(order) + 1)
    order = (sparse.csr_array(parts, shape=(len(order), p)).tocsc().data - starts[column]).astype(np.intp)
    rank_segments(values, order, starts, np.arange(p), keys, levels, n_levels, has_missing)
    ranked = sparse.csc_array((np.delete(keys, starts[:-1]), X.indices, X.indptr), shape=X.shape)
    columns = Columns(n, levels, starts, n_levels, has_missing, categorical)
    forms = [
        (M.indptr.astype(np.int64), M.indices.astype(np.int32), M.data) for M in (ranked, ranked.tocsr())
    ]
    columns.hold_sparse(keys[starts[:-1]], *forms)
    return columns


def rank_columns(X: Matrix, categorical: Iterable[int] = ()) -> Columns:
    """X may hold NaN, for a missing value. The `categorical` columns hold codes."""
    flags = np.zeros(X.shape[1], np.uint8)
    flags[list(categorical)] = 1
    return _dense(X, flags) if isinstance(X, np.ndarray) else _sparse(X, flags)
