"""Rows in the two forms that the kernels read, and as plain arrays for storing."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.compressed import canonical
from riata._core.threads import pieces, thread_map
from riata.neighbors._pool import greatest_of
from riata.neighbors._rows import Rows

#: A C-ordered float64 array, or the values, sorted columns and starts of compressed rows.
Packed: TypeAlias = Floats | tuple[NDArray[Any], Indices, Indices]

# Fewer values than this are read before threads would have started.
_SHARED_VALUES = 1_000_000


def shared(task: Callable[[int, int], object], length: int, n_values: int) -> None:
    """Run a pass over this many values, in spans of `range(length)`."""
    if n_values < _SHARED_VALUES:
        task(0, length)
    else:
        thread_map(lambda span: task(*span), pieces(length, n_values))


def by_rows(X: Matrix) -> Any:
    """Dense X as float64, and sparse X as compressed rows without repeats. It may share X's memory."""
    return np.asarray(X, dtype=np.float64) if isinstance(X, np.ndarray) else canonical(X.tocsr())


def packed(X: Any, *, copy: bool = False) -> Packed:
    """X comes from `by_rows`."""
    if is_sparse(X):
        columns, starts = (part.astype(np.intp, copy=copy) for part in (X.indices, X.indptr))
        return np.array(X.data, copy=copy or None, order="C"), columns, starts
    if not copy:
        return np.ascontiguousarray(X)
    out = np.empty(X.shape)
    shared(lambda start, stop: np.copyto(out[start:stop], X[start:stop]), len(X), X.size)
    return out


def unpacked(rows: Packed, width: int) -> Any:
    return sparse.csr_array(rows, shape=(len(rows[2]) - 1, width)) if isinstance(rows, tuple) else rows


def kernel_rows(X: Any) -> Rows:
    return Rows(packed(X), X.shape[1])


def values_of(X: Any) -> Floats:
    return np.asarray(X.data if is_sparse(X) else X)


def with_values(X: Any, values: NDArray[Any]) -> Any:
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape) if is_sparse(X) else values


def for_each_value(X: Any, by_column: NDArray[Any]) -> NDArray[Any]:
    """One number for each column, shaped to go with `values_of(X)`."""
    return by_column[X.indices] if is_sparse(X) else by_column


def greatest_size(X: Any) -> float:
    """The greatest absolute value. It is not finite if any value is not."""
    values = values_of(X).ravel("K")
    if values.size < _SHARED_VALUES:
        return greatest_of(values)
    spans = pieces(len(values), values.size / 2)
    return greatest_of(np.array(thread_map(lambda span: greatest_of(values[slice(*span)]), spans)))


def is_sparse(X: Any) -> bool:
    return type(X) is not np.ndarray and sparse.issparse(X)


def as_dense(X: Any) -> Any:
    return X.toarray() if is_sparse(X) else X
