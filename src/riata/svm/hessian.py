"""The linear system of a Newton step, solved over columns, over rows or iteratively, as its shape suits."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.svm._newton import solve_plus_identity
from riata.svm.examples import Examples
from riata.svm.updated import LARGEST_COPY, UpdatedSystem

# The largest systems to factor: time grows with the cube, and Ctrl-C waits for it. A sparse matrix's
# products are slower, and its conjugate gradients faster.
_LARGEST_DENSE, _LARGEST_SPARSE = 2500, 600
# Up to this many columns the system is solved over them even if rows are fewer, since that is immune to
# the columns' units.
_FEW_COLUMNS = 128
# A system over the rows is used until a row's slope times its square is this many times the identity.
STIFFEST = 1e11
# Sparse rows this full take about as much memory as an array of them, whose products are far quicker.
_NEARLY_DENSE = 0.3
# Conjugate gradients stop at this share of the residual. Less is wasted while the curved rows still change.
_MOST_GRADIENT_STEPS, _GRADIENT_TOL = 500, 0.05
# While the system's trace is under this, a factor can be corrected for a few rows without losing digits.
_MILD = 1e10
# A kept system over the columns is cheaper than a new one over the rows, from this many rows a column.
_ROWS_TO_KEEP = 0.5


def largest_system(examples: Examples) -> int:
    return _LARGEST_DENSE if isinstance(examples.X, np.ndarray) else _LARGEST_SPARSE


class Hessian:
    """I + Σ slope·z zᵀ over the rows where the loss is curved. z is a centred row less their `mean`."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples

    @cached_property
    def _updated(self) -> UpdatedSystem:
        return UpdatedSystem(self.examples)

    @property
    def most_small_rows(self) -> int:
        """With at most this many curved rows, the system is small enough to solve without Python."""
        return int(LARGEST_COPY // self.examples.p) if self.examples.p <= _FEW_COLUMNS else 0

    def solve(self, slope: Floats, curved: NDArray[np.bool_], mean: Floats, right: Floats) -> Floats:
        examples, rows, p = self.examples, np.flatnonzero(curved), self.examples.p
        if min(p, len(rows)) > largest_system(examples):
            return _iterative_direction(examples, rows, slope, mean, right)
        stiffness, affordable = slope[rows] * examples.square[rows], p <= largest_system(examples)
        by_columns = p <= max(len(rows), _FEW_COLUMNS) or (affordable and stiffness.max() > STIFFEST)
        if affordable and isinstance(examples.X, np.ndarray):
            mild = p > _FEW_COLUMNS and stiffness.sum() < _MILD
            if (mild and len(rows) > _ROWS_TO_KEEP * p) or (by_columns and len(rows) * p > LARGEST_COPY):
                return self._updated.solve(slope, curved, mean, right, mild)
        return _copied_direction(examples, rows, slope, mean, right, by_columns)


def _copied_direction(
    examples: Examples, rows: Indices, slope: Floats, mean: Floats, right: Floats, by_columns: bool
) -> Floats:
    """Over the rows, by Woodbury's identity, unless `by_columns`."""
    X, p, root, centre = examples.X, examples.p, np.sqrt(slope[rows]), examples.centre + mean
    Z = X[rows]
    if isinstance(Z, np.ndarray) or len(rows) * p <= max(Z.nnz / _NEARLY_DENSE, LARGEST_COPY / 2):
        Z = (Z if isinstance(Z, np.ndarray) else Z.toarray()) - centre
        Z *= root[:, None]
        if by_columns:
            return solve_plus_identity(Z.T @ Z, right)
        return np.asarray(right - solve_plus_identity(Z @ Z.T, Z @ right) @ Z)
    Z = sparse.diags_array(root) @ Z
    if by_columns:
        return solve_plus_identity((Z.T @ Z).toarray("C") - (root @ root) * np.outer(centre, centre), right)
    cross = np.outer(Z @ centre - root * (centre @ centre) / 2, root)
    inner = solve_plus_identity(
        np.ascontiguousarray((Z @ Z.T).toarray() - cross - cross.T), Z @ right - root * (centre @ right)
    )
    return np.asarray(right - Z.T @ inner + (root @ inner) * centre)


def _iterative_direction(
    examples: Examples, rows: Indices, slope: Floats, mean: Floats, right: Floats
) -> Floats:
    X, scale, slopes = examples.X, np.zeros(examples.n), slope[rows]

    def product(vector: Floats) -> Floats:
        checkpoint()
        scale[rows] = slopes * (examples.scores(vector, rows) - mean @ vector)
        return vector + examples.combine(scale) - scale.sum() * mean

    scale[rows] = slopes
    if isinstance(X, np.ndarray):
        spread = slopes.sum() * examples.deviation**2
    else:
        spread = examples.column_squares(scale) - slopes.sum() * (examples.centre + mean) ** 2
    diagonal = 1 + np.maximum(spread, 0)
    if len(rows) < examples.p and (spread > 0).any():
        # Only columns that stand out are scaled down: the rest share the identity's one eigenvalue.
        diagonal = np.maximum(diagonal, 1 + np.quantile(spread[spread > 0], 0.9))
    hessian = LinearOperator((examples.p, examples.p), product, dtype=float)
    scaling = sparse.diags_array(1 / diagonal)
    return np.asarray(cg(hessian, right, rtol=_GRADIENT_TOL, maxiter=_MOST_GRADIENT_STEPS, M=scaling)[0])
