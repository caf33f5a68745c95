"""Singular values that are each accurate relative to themselves, by the cheapest method that gives that."""

import numpy as np
from scipy import linalg

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.linear._eigen import eigenpairs
from riata.linear._lapack import jacobi_svd, least_eigenvalue_exceeds

# The quicker decompositions have errors relative to their largest value, so they serve up to this ratio.
_WIDEST_RATIO = 1e6


def principal_axes(gram: Floats, size: float) -> tuple[Floats, Floats, float] | None:
    """Rising eigenvalues, their vectors and the growth of rounding errors; None if that would lose digits.

    The errors of the matrix's own entries are relative to `size`.
    """
    if not len(gram) or not least_eigenvalue_exceeds(gram, size, 1 / _WIDEST_RATIO):
        return None
    checkpoint()
    values, vectors, failed = eigenpairs(gram)
    size = max(size, values[-1])
    return None if failed or not values[0] > size / _WIDEST_RATIO else (values, vectors, size / values[0])


def _by_eigenpairs(matrix: Floats) -> tuple[Floats, Floats, Floats, float] | None:
    """The Gram matrix settles the strong directions. What they leave of the matrix has an SVD of its own."""
    squares, left, failed = eigenpairs(matrix @ matrix.T)
    if failed:
        return None
    k = int(squares.searchsorted(squares[-1] / _WIDEST_RATIO))
    values, right = np.sqrt(np.abs(squares)), matrix.T @ left
    right[:, k:] /= values[k:]
    if k:
        checkpoint()
        coupling = right[:, k:].T @ right[:, :k]
        weak = right[:, :k] - right[:, k:] @ coupling
        right[:, :k], values[:k], turn = np.linalg.svd(weak, full_matrices=False)
        left[:, :k] = (left[:, :k] - left[:, k:] @ (coupling / values[k:, None])) @ turn.T
        if not values[-1] < _WIDEST_RATIO * values[k - 1]:
            return None
    return left, values, right, max(squares[-1] / squares[k], values[-1] / values.min())


def singular(matrix: Floats, pivots: Indices) -> tuple[Floats, Floats, Floats, float]:
    """left, values, right with matrix = left·diag(values)·rightᵀ, and the growth of rounding errors.

    The matrix is triangular on its `pivots`, and its columns may be in any units.
    """
    if not len(matrix):
        return np.empty((0, 0)), np.empty(0), matrix.T, 1
    checkpoint()
    heights = np.abs(matrix).max(axis=1)
    if heights.max() < _WIDEST_RATIO * heights.min() and (found := _by_eigenpairs(matrix)):
        return found
    # Jacobi's method, after pivoting on rows and columns: Drmač and Veselić (2008).
    basis, upper = row_basis(matrix, pivots)
    checkpoint()
    right, values, left, failed = jacobi_svd(upper)
    if failed:
        raise np.linalg.LinAlgError("the singular values of X did not converge")
    return left, values, basis @ right, 1


def row_basis(matrix: Floats, pivots: Indices) -> tuple[Floats, Floats]:
    """The QR factors of matrixᵀ. Reflecting onto the pivots keeps even the tiny entries of Q accurate."""
    order = np.append(pivots, np.delete(np.arange(matrix.shape[1]), pivots))
    basis, upper = linalg.qr(
        matrix.take(order, axis=1).T, mode="economic", overwrite_a=True, check_finite=False
    )
    return np.asarray(basis[np.argsort(order)]), np.asarray(upper)
