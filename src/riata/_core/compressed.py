"""Sparse matrices in the order that kernels read: each line's indices rise, so none repeats."""

from typing import Any

import numpy as np

from riata._core.arrays import Matrix


def canonical(X: Any) -> Any:
    """A CSR or CSC matrix as it is, if it has that order, or else a copy that does."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def canonical_rows(X: Matrix) -> Matrix:
    """Dense X as it is, and sparse X as canonical CSR. It may share X's memory."""
    return X if isinstance(X, np.ndarray) else canonical(X.tocsr())
