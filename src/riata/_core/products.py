"""Multiply a matrix by coefficients, block by block, without a copy of the whole."""

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix

# Numbers in a block of rows: it should stay in the second-level cache.
_BLOCK = 1 << 16


def less_row(X: sparse.csr_array | sparse.csc_array, row: Floats) -> Matrix:
    """X with this taken from each of its rows, which fills only the columns where it is not zero."""
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(row[None])


def product(
    X: Matrix,
    coef: Floats,
    columns: Indices | None = None,
    rows: Indices | None = None,
    centre: Floats | None = None,
) -> Floats:
    """(X[rows][:, columns] − centre) @ coef in float64, for increasing `columns`.

    NaN and infinity carry through. Sparse columns are filled where `centre` is not zero.
    """
    centre = centre if centre is not None and centre.any() else None
    if columns is not None and len(columns) == X.shape[1]:
        columns = None
    if not isinstance(X, np.ndarray):
        X = X if columns is None else X[:, columns]
        X = X if rows is None else X[rows]
        return np.asarray((X if centre is None else less_row(X, centre)) @ coef)
    with np.errstate(invalid="ignore", over="ignore"):
        if rows is None and columns is None and centre is None and X.dtype == np.float64:
            return np.asarray(X @ coef)
        count = len(X) if rows is None else len(rows)
        result = np.empty((count, *coef.shape[1:]))
        scattered = columns is not None and (X.flags.f_contiguous or 8 * len(columns) < X.shape[1])
        height = max(_BLOCK // max(len(coef) if scattered else X.shape[1], 1), 16 if coef.ndim == 1 else 64)
        for top in range(0, count, height):
            span = slice(top, top + height)
            if not scattered:
                block = X[span if rows is None else rows[span]]
                block = block if columns is None else block.take(columns, 1)
            elif rows is None:
                block = X[span, columns]
            else:
                block = X.T[np.asarray(columns)[:, None], rows[span]].T
            np.matmul(block if centre is None else block - centre, coef, out=result[span])
        return result
