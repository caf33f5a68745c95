"""Check an array or a sparse matrix of any kind, and make of it a `Matrix` that kernels may trust."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from riata._core._buffer import Order, sparse_order
from riata._core.arrays import Matrix


def _compressed(X: Any) -> Matrix:
    """A new float64 CSR or CSC array. SciPy's conversions trust the indices, so its checks come first."""
    if X.format == "lil" and list(map(len, X.rows)) != list(map(len, X.data)):
        raise ValueError("its rows and data differ in length")
    if X.format == "bsr":
        X = sparse.bsr_array((X.data, X.indices, X.indptr), shape=X.shape)
        _compressed(sparse.csr_array((np.ones(len(X.data)), X.indices, X.indptr), _block_shape(X)))
    if X.format not in ("csr", "csc"):
        X = X.astype(np.float64).asformat("csr" if X.format in ("lil", "bsr") else "csc")
    container = sparse.csr_array if X.format == "csr" else sparse.csc_array
    data, indices, indptr = map(np.ascontiguousarray, (X.data, X.indices, X.indptr))
    matrix = container((np.require(data, np.float64, "A"), indices, indptr), shape=X.shape)
    matrix.check_format(full_check=True)
    if sparse_order(matrix) == Order.MALFORMED:
        raise ValueError("indptr must rise from 0 to the number of entries")
    return matrix


def _block_shape(X: sparse.bsr_array) -> tuple[int, int]:
    return X.shape[0] // X.blocksize[0], X.shape[1] // X.blocksize[1]


def _as_sparse(X: Any) -> Matrix:
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns; got a sparse array of shape {X.shape}")
    if max(X.shape) >= 2**31:
        raise ValueError(f"sparse X has shape {X.shape}, and each side must be under 2**31")
    order = sparse_order(X)
    if order != Order.MALFORMED:
        # A new container, since the user's may remember an order that its indices no longer have.
        matrix = sparse.csr_array(X) if X.format == "csr" else sparse.csc_array(X)
        matrix.has_canonical_format = order == Order.CANONICAL
        return matrix
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported in X")
    try:
        return _compressed(X)
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None


def checked_rows(X: Any) -> Any:
    """Sparse X as CSR of its own dtype, to be cut into rows. SciPy's indexing trusts the indices too."""
    _as_sparse(X)
    return X.tocsr()


def _converted(X: Any) -> NDArray[Any]:
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError("X holds dates or times; turn them into numbers, such as days since a start")
    try:
        return np.asarray(
            check_array(
                np.asarray(X) if isinstance(X, np.matrix) else X,
                dtype=[np.float64, np.float32],
                ensure_all_finite=False,
                ensure_min_samples=0,
                ensure_min_features=0,
                input_name="X",
            )
        )
    except ValueError as error:
        if "could not convert string" not in str(error):
            raise
        raise ValueError(f"X is an array with text ({error}); pass a DataFrame to use text columns") from None


def as_dense(X: Any) -> Matrix:
    if np.ma.is_masked(X):
        raise ValueError("X has masked values; drop or impute those rows")
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in (np.float64, np.float32):
        X = _converted(X)
    usable = (X.flags.c_contiguous or X.flags.f_contiguous) and X.flags.aligned
    return X if usable else np.array(X, order="C")


def require_cells(shape: tuple[int, ...]) -> None:
    for size, unit in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if not size:
            raise ValueError(f"X has 0 {unit} (shape={shape}) while a minimum of 1 is required.")


def as_matrix(X: Any) -> Matrix:
    matrix = _as_sparse(X) if sparse.issparse(X) else as_dense(X)
    require_cells(matrix.shape)
    return matrix
