"""The R of a rank-revealing QR factorisation, at about the price of a Gram matrix.

Cholesky's factor of the Gram matrix is R, but it squares the condition number. So it is trusted only
for as many columns as stay well conditioned. What those leave of the other columns is measured again
from the rows, and factored in its turn. A well-conditioned matrix needs no second look, and a few
dependent columns cost a product with that few vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.linear._lapack import cholesky, invert_triangle, pivoted_cholesky, solve_triangle

EPSILON = float(np.finfo(np.float64).eps)
#: A column's rounding errors, as a share of its length. What is left of it below this counts as nothing.
ROUNDING = 64 * EPSILON
# How far one look at the rows may magnify rounding errors. More would save looks and lose digits.
_MOST_GROWTH = 1e5
# Up to this many columns, pivoting costs more than a first try without it, which may have this growth.
_FEW_COLUMNS, _PLAIN_GROWTH = 128, 100
# Columns whose scales lie within this ratio may be taken in any order.
_BAND = 1e3
# A solve from the Gram matrix alone is accepted while it keeps about nine digits.
_WORST_CONDITION = 1e7


@dataclass(frozen=True)
class Triangle:
    """A = Q @ root, for an orthonormal Q = A[:, pivots] @ inverse.

    `triangulate` makes `root[:, pivots]` upper triangular.
    `growths` has the squared length of each column of `inverse`, had A's columns unit length.
    """

    root: Floats
    pivots: Indices
    inverse: Floats
    growths: Floats

    @property
    def growth(self) -> float:
        """About the condition number of the Gram matrix, with its columns balanced."""
        return float(self.growths.max(initial=1))


def solve_if_conditioned(matrix: Floats, length: Floats, right: Floats) -> Floats | None:
    """Solve a positive definite system whose errors are relative to `length`, unless that loses digits."""
    scale = (1 / length)[:, None]
    matrix = matrix * scale
    matrix *= scale.T
    norm = max(float(np.linalg.norm(matrix, 1)), 1)
    factor = cholesky(matrix.T)
    if factor is None or not lapack.dpocon(factor.T, norm, uplo="L")[0] * _WORST_CONDITION > 1:
        return None
    return np.asarray(scale * lapack.dpotrs(factor.T, scale * right, lower=True)[0])


def scale_bands(scale: Floats) -> Indices:
    """Number the columns' scales in bands, from the largest down."""
    if scale.max(initial=0) < _BAND * scale.min(initial=np.inf):
        return np.zeros(len(scale), np.intp)
    logarithm = np.log(np.where(scale > 0, scale, scale.max(initial=0) or 1))
    return np.asarray((logarithm.max(initial=-np.inf) - logarithm) // np.log(_BAND), dtype=np.intp)


def _trusted_pivots(gram: Floats, bands: Indices, most: int) -> tuple[Indices, Floats, Floats]:
    """Factor a Gram matrix of at most unit diagonal, band by band, for as long as it is well conditioned.

    Returns the pivots, their rows of the factor, and the inverse of its triangle.
    """
    rows, pivots, start = np.zeros((len(gram), len(gram))), np.arange(len(gram)), 0
    for stop in [*(bands[1:] != bands[:-1]).nonzero()[0] + 1, len(gram)]:
        part = gram[start:stop, start:]
        if start:
            part = part - rows[:start, start:stop].T @ rows[:start, start:]
        checkpoint()
        factor, order, rank = pivoted_cholesky(part[:, : stop - start], 1 / _MOST_GROWTH)
        rank = int(np.count_nonzero(factor.diagonal()[:rank] ** 2 * _MOST_GROWTH > 1))
        pivots[start:stop] = start + order
        rows[start : start + rank, start:stop] = factor[:rank].take(order.argsort(), axis=1)
        if rank and stop < len(gram):
            beyond = part[order[:rank], stop - start :]
            rows[start : start + rank, stop:] = solve_triangle(factor[:rank, :rank], beyond, transposed=True)
        start += rank
        if start < stop:
            break
    count = min(start, most)
    inverse = invert_triangle(
        rows[:count].take(pivots[:count], axis=1) if bands[0] < bands[-1] else factor[:count, :count]
    )
    # Pivots alone can hide a large condition number, as those of a polynomial's powers do.
    trusted = np.einsum("ij,ij->j", inverse, inverse) <= _MOST_GROWTH
    count = count if trusted.all() else int(trusted.argmin())
    return pivots[:count], rows[:count], inverse[:count, :count]


def _plain_triangle(gram: Floats, length: Floats) -> Triangle | None:
    """Cholesky's factor with no pivoting, if it is so well conditioned that the order cannot matter."""
    factor = cholesky((gram / length / length[:, None]).T)
    if factor is None:
        return None
    inverse = invert_triangle(factor)
    growths = np.square(inverse).sum(axis=0)
    if not growths.max() < _PLAIN_GROWTH:
        return None
    return Triangle(factor * length, np.arange(len(gram)), inverse / length[:, None], growths)


def triangulate(
    gram: Floats,
    length: Floats,
    noise: Floats,
    bands: Indices,
    most: int,
    measure: Callable[[Floats], tuple[Floats, Floats]],
) -> Triangle:
    """Factor the matrix A whose Gram matrix is given, finding a rank of at most `most`.

    The Gram matrix's errors are relative to `length`, where zero marks a column of zeros, and `noise`
    is the length of each column's own errors. `measure(M)` gives AᵀE and EᵀE for E = A @ M, from the rows.
    A column is a pivot only after all of the lower bands are settled, so a dependent column has exact
    zeros in the rows of later bands: its rounding errors cannot pass for a column of smaller units.
    """
    p = len(gram)
    plain = (
        0 < p <= min(most, _FEW_COLUMNS)
        and (bands == bands[0]).all()
        and (length > _MOST_GROWTH * noise).all()
    )
    with np.errstate(over="ignore"):
        if plain and (triangle := _plain_triangle(gram, length)):
            return triangle
    root, pivots, inverse = np.zeros((min(most, p), p)), np.empty(0, np.intp), np.empty((0, 0))
    pending = (length > 0).nonzero()[0]
    pending = pending[np.argsort(bands[pending], kind="stable")]
    left_over, norm, floor = gram.take(pending, 0).take(pending, 1), length[pending], noise[pending]
    for _ in range(2 * p + 2):
        if not len(pending):
            break
        checkpoint()
        scale = np.maximum(norm, floor * np.sqrt(_MOST_GROWTH))
        left_over /= scale
        left_over /= scale[:, None]
        taken, rows, corner = _trusted_pivots(left_over, bands[pending], most - len(pivots))
        root[len(pivots) : len(pivots) + len(taken), pending] = rows * scale
        corner = corner / scale[taken, None]
        if len(pivots):
            beside = -(inverse @ root[: len(pivots), pending[taken]]) @ corner
            corner = np.block([[inverse, beside], [np.zeros(beside.shape[::-1]), corner]])
        inverse, pivots = corner, np.concatenate([pivots, pending[taken]])
        pending[taken] = -1
        pending, rank = pending[pending >= 0], len(pivots)
        if not len(pending) or rank == most:
            break

        # Each column of A @ combination is a pending column less its fit on the pivots.
        combination = np.zeros((p, len(pending)))
        combination[pending, np.arange(len(pending))] = 1
        if rank:
            combination[pivots] = -solve_triangle(root[:rank, pivots], root[:rank, pending])
        pulled, left_over = measure(combination)
        norm = np.sqrt(np.maximum(left_over.diagonal(), 0))
        floor = np.linalg.norm(noise[:, None] * combination, axis=0)
        missed = inverse.T @ pulled[pivots]
        root[:rank, pending] += missed
        left_over -= missed.T @ missed
        # A column is spent once its remainder is noise, provided that the subtraction above could tell.
        alive = (left_over.diagonal() > floor**2) | (norm * np.sqrt(ROUNDING) > floor)
        pending, norm, floor = pending[alive], norm[alive], floor[alive]
        left_over = left_over[alive][:, alive]
    balanced = length[pivots, None] * inverse
    return Triangle(root[: len(pivots)], pivots, inverse, np.einsum("ij,ij->j", balanced, balanced))
