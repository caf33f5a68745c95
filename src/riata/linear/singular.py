"""Singular values that are each accurate relative to themselves, in any units."""

import numpy as np
from scipy import linalg

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.linear._eigen import eigenpairs
from riata.linear._lapack import least_eigenvalue_exceeds, solve_triangle

# Eigenvalues have errors relative to the largest, so they are trusted up to this ratio.
_WIDEST_RATIO = 1e6
# Each pass that takes the strong directions out of the weak ones gains at least this many digits.
_DIGITS_PER_PASS = 9
# The digits in hand before the first, less those that the result needs.
_FIRST_DIGITS = -4
# Projecting a solution onto the least norm cancels by the ratios of the columns' lengths and coefficients.
_MOST_LEANING = 300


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


def _purify(weak: Floats, strong: Floats, largest: float) -> tuple[Floats, Floats, float]:
    """Take orthonormal columns out of `weak`: the rest over its size, the amounts taken, and that size.

    What is left along a strong direction returns to the fit magnified by its value, which is up to `largest`.
    So it must fall under the square of the ratio between the two scales, far below rounding.
    """
    taken, size, digits = np.zeros((strong.shape[1], weak.shape[1])), 1.0, -np.inf
    while digits < 2 * (np.log10(largest) - np.log10(size)):
        coupling = strong.T @ weak
        weak = weak - strong @ coupling
        taken += size * coupling
        top = float(np.abs(weak).max())
        if not size * top > 0:
            raise np.linalg.LinAlgError("the singular values of X did not converge")
        weak /= top
        size, digits = size * top, max(digits, _FIRST_DIGITS) + _DIGITS_PER_PASS
    return weak, taken, size


def _by_scales(matrix: Floats) -> tuple[Floats, Floats, Floats, float]:
    """A Gram matrix settles the strongest directions. They are taken out of the rest, which go likewise.

    Every step combines the rows, so each column's errors stay relative to that column.
    """
    k = len(matrix)
    left, values, right = np.empty((k, k)), np.empty(k), np.empty(matrix.shape[::-1])
    weak, size, growth = matrix.T, 1.0, 1.0
    while count := k:
        checkpoint()
        squares, turn, failed = eigenpairs(weak.T @ weak)
        if failed or not squares[-1] > 0:
            raise np.linalg.LinAlgError("the singular values of X did not converge")
        k = int(squares.searchsorted(squares[-1] / _WIDEST_RATIO))
        left[:, :count] = turn if count == len(matrix) else left[:, :count] @ turn
        weak, lengths = weak @ turn, np.sqrt(squares[k:])
        right[:, k:count], values[k:count] = weak[:, k:] / lengths, size * lengths
        growth = max(growth, squares[-1] / squares[k])
        if k:
            weak, taken, shrunk = _purify(weak[:, :k], right[:, k:], values[-1] / size)
            left[:, :k] -= left[:, k:] @ (size * taken / values[k:, None])
            size *= shrunk
    return left, values, right, growth


def singular(matrix: Floats, pivots: Indices) -> tuple[Floats, Floats, Floats, float]:
    """left, values, right with matrix = left·diag(values)·rightᵀ, and the growth of rounding errors.

    The matrix is triangular on its `pivots`, and its columns may be in any units.
    """
    if len(matrix) < matrix.shape[1]:
        heights = np.abs(matrix).max(axis=1)
        if heights.max() > _WIDEST_RATIO * heights.min():
            # The rounding errors of large, dependent columns would pass for weak directions.
            basis, upper = _row_basis(matrix, pivots)
            left, values, right, growth = _by_scales(upper.T)
            return left, values, basis @ right, growth
    return _by_scales(matrix)


def least_norm_inverse(matrix: Floats, pivots: Indices, inverse: Floats) -> Floats:
    """The pseudo-inverse of a matrix that is triangular on its `pivots`, where it has this `inverse`."""
    others = np.ones(matrix.shape[1], bool)
    others[pivots] = False
    lengths, count = np.abs(matrix).max(axis=0), matrix.shape[1] - len(pivots)
    if count < len(pivots) and lengths.max() < _MOST_LEANING * lengths.min():
        # A few dependent columns span the directions that change nothing, and these are projected out.
        leaning = inverse @ matrix[:, others]
        if np.abs(leaning).max() < _MOST_LEANING:
            result = np.empty(matrix.shape[::-1])
            result[others] = shared = np.linalg.solve(
                np.eye(count) + leaning.T @ leaning, leaning.T @ inverse
            )
            result[pivots] = inverse - leaning @ shared
            return result
    basis, upper = _row_basis(matrix, pivots)
    return solve_triangle(upper, basis.T).T


def _row_basis(matrix: Floats, pivots: Indices) -> tuple[Floats, Floats]:
    """The QR factors of matrixᵀ. Reflecting onto the pivots keeps even the tiny entries of Q accurate."""
    order = np.append(pivots, np.delete(np.arange(matrix.shape[1]), pivots))
    basis, upper = linalg.qr(
        matrix.take(order, axis=1).T, mode="economic", overwrite_a=True, check_finite=False
    )
    return np.asarray(basis[np.argsort(order)]), np.asarray(upper)
