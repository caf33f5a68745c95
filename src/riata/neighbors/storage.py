"""Rows in the two forms that the kernels read, and as plain arrays for storing."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.compressed import canonical_rows
from riata._core.threads import pieces, thread_map
from riata.neighbors._copy import copy_values, greatest_of
from riata.neighbors._rows import Rows

#: The values, sorted columns and starts of compressed rows.
Compressed: TypeAlias = tuple[NDArray[Any], Indices, Indices]
#: Those, or a C-ordered float64 array.
Packed: TypeAlias = Floats | Compressed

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
    return np.asarray(X, dtype=np.float64) if isinstance(X, np.ndarray) else canonical_rows(X)


def packed(X: Any) -> Packed:
    """X comes from `by_rows`, and may share the result's memory."""
    if not is_sparse(X):
        return np.ascontiguousarray(X)
    return np.ascontiguousarray(X.data), np.asarray(X.indices, np.intp), np.asarray(X.indptr, np.intp)


def copied(X: Any) -> tuple[Packed, float]:
    """Rows that share no memory with X, and their `greatest_size`, from one pass."""
    if not is_sparse(X):
        rows, by_columns = np.empty(X.shape), X.flags.f_contiguous and not X.flags.c_contiguous
        return rows, copy_values(X.ravel("F" if by_columns else "C"), by_columns, rows)
    X = canonical_rows(X)
    values = np.empty(len(X.data))
    size = copy_values(X.data.ravel(), False, values[:, None])
    return (values, X.indices.astype(np.intp), X.indptr.astype(np.intp)), size


def unpacked(rows: Packed, width: int) -> Any:
    return sparse.csr_array(rows, shape=(len(rows[2]) - 1, width)) if isinstance(rows, tuple) else rows


def kernel_rows(X: Any) -> Rows:
    return Rows(packed(X), X.shape[1])


def values_of(X: Any) -> Floats:
    return np.asarray(X.data if is_sparse(X) else X)


def greatest_size(X: Any) -> float:
    """The greatest absolute value. It is not finite if any value is not."""
    return greatest_of(values_of(X).ravel("K"))


def is_sparse(X: Any) -> bool:
    return type(X) is not np.ndarray and sparse.issparse(X)


def as_dense(X: Any) -> Any:
    return X.toarray() if is_sparse(X) else X
