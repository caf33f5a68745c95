"""One decomposition that solves a ridge problem at every penalty."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from riata._core.arrays import Floats, Indices
from riata._core.memory import require_memory
from riata._core.threads import checkpoint, interruptible
from riata.linear._lapack import eigenpairs, jacobi_svd, solve_triangle
from riata.linear.compression import compress
from riata.linear.ridge_problem import Mask, RidgeProblem
from riata.linear.triangle import EPSILON, ROUNDING, Triangle, scale_bands, triangulate

# The quicker decompositions have errors relative to their largest value, so they serve up to this ratio.
_WIDEST_RATIO = 1e6
# The targets' projections are refined once rounding errors may have grown by more than this.
_REFINE_BEYOND = 1e3
_MOST_REFINEMENTS = 4
# Directions are refined together while their growths lie within this ratio. Each stage costs a pass or two.
_STAGE = 1e6
# A coefficient is not identified if a dependent column leans on its column by more than this share.
_LEANING = 1e-7
# The square matrices that a decomposition holds at once, at the least.
_SQUARES = 5


def triangle_of(problem: RidgeProblem) -> Triangle:
    gram, length, _ = problem.products
    bands = scale_bands(np.sqrt(problem.squares) / np.sqrt(problem.metric))
    bands += ~problem.free * (bands.max() + 1)

    def measure(combination: Floats) -> tuple[Floats, Floats]:
        pulled, sums, crossed = problem.view.pull(combination, crossed=True)
        # The columns' means are rounded, and what they miss must not count as a new direction.
        return pulled, crossed - np.outer(sums, sums / problem.total) * problem.centred

    # A value far from zero was rounded when it was stored, however little it varies.
    noise = ROUNDING * length + EPSILON / 2 * np.sqrt(problem.total) * np.abs(problem.mean)
    return triangulate(gram, length, noise, bands, problem.n_rows - problem.centred, measure)


def _project(problem: RidgeProblem, triangle: Triangle) -> tuple[Floats, Floats]:
    """The targets' coordinates in the orthonormal basis, and the squares that it leaves of each."""
    pivots, inverse = triangle.pivots, triangle.inverse
    projections = inverse.T @ problem.products[2][pivots]
    squares = problem.weight @ np.square(problem.targets)
    residual = squares - np.square(projections).sum(axis=0)
    saturated = len(pivots) == problem.n_rows - problem.centred
    if triangle.growth > _REFINE_BEYOND or not (saturated or (residual * _REFINE_BEYOND >= squares).all()):
        coef, growths = np.zeros((len(problem.mean), len(squares))), np.maximum.accumulate(triangle.growths)
        stops = np.flatnonzero(np.diff(np.log(growths) // np.log(_STAGE)) > 0) + 1
        # The strong directions go first: the weak ones have huge coefficients, whose rounding spreads.
        for start, stop in pairwise([0, *stops, len(pivots)]):
            for _ in range(_MOST_REFINEMENTS):
                coef[pivots] = -inverse[:, :stop] @ projections[:stop]
                pulled, sums, residual = problem.view.pull(coef, problem.targets)
                step = inverse.T @ pulled[pivots]
                projections[start:] = (step - triangle.root @ coef)[start:]
                residual -= np.square(step).sum(axis=0) + problem.centred * sums * (sums / problem.total)
                if (np.square(step[start:stop]).sum(axis=0) <= squares / growths[:stop].max(initial=1)).all():
                    break
    return projections, np.maximum(residual, 0) * (not saturated)


def _singular(matrix: Floats, pivots: Indices) -> tuple[Floats, Floats, Floats, float]:
    """left, values, right with matrix = left·diag(values)·rightᵀ, and the growth of rounding errors.

    The matrix is triangular on its `pivots`. Each value is accurate relative to itself, in any units.
    """
    if not len(matrix):
        return np.empty((0, 0)), np.empty(0), matrix.T, 1
    checkpoint()
    heights = np.abs(matrix).max(axis=1)
    if heights.max() < np.sqrt(_WIDEST_RATIO) * heights.min():
        squares, left, failed = eigenpairs(matrix @ matrix.T)
        if not failed and squares[-1] / _WIDEST_RATIO < squares[0]:
            values = np.sqrt(squares)
            return left, values, matrix.T @ (left / values), squares[-1] / squares[0]
    checkpoint()
    if heights.max() < _WIDEST_RATIO * heights.min():
        right, values, left = np.linalg.svd(matrix.T, full_matrices=False)
        if values[0] < _WIDEST_RATIO * values[-1]:
            return left.T, values, right, values[0] / values[-1]
    # Jacobi's method, after pivoting on rows and columns: Drmač and Veselić (2008).
    basis, upper = _row_basis(matrix, pivots)
    checkpoint()
    right, values, left, failed = jacobi_svd(upper)
    if failed:
        raise np.linalg.LinAlgError("the singular values of X did not converge")
    return left, values, basis @ right, 1


def _row_basis(matrix: Floats, pivots: Indices) -> tuple[Floats, Floats]:
    """The QR factors of matrixᵀ. Reflecting onto the pivots keeps even the tiny entries of Q accurate."""
    order = np.append(pivots, np.delete(np.arange(matrix.shape[1]), pivots))
    basis, upper = linalg.qr(
        matrix.take(order, axis=1).T, mode="economic", overwrite_a=True, check_finite=False
    )
    return np.asarray(basis[np.argsort(order)]), np.asarray(upper)


class Spectrum:
    """Directions for the coefficients whose fitted values are orthonormal, and that the penalty keeps apart.

    At a penalty alpha, the fit keeps eigenvalue / (eigenvalue + alpha) of each target's projection on a
    direction. The first `n_free` directions are unpenalised, and have no entry in `eigenvalues`.
    Directions are over the columns of `reduced`, which is the problem itself unless that is wide.
    """

    def __init__(self, problem: RidgeProblem) -> None:
        shape = problem.X.shape
        require_memory(
            8 * _SQUARES * min(shape) ** 2,
            "decomposing X of shape {}",
            "use ElasticNet with l1_ratio=0",
            shape,
        )
        self.problem = problem
        interruptible(self._decompose, min(shape) ** 3)

    def _decompose(self) -> None:
        self.compression = compress(self.problem)
        self.reduced = reduced = self.compression.problem
        self.triangle = triangle = triangle_of(reduced)
        self.projections, self.residual_squares = _project(reduced, triangle)
        free, pivots, self.rank = reduced.free, triangle.pivots, len(triangle.pivots)
        self.n_free = k = int(free[pivots].sum())
        self._scale = scale = np.sqrt(reduced.metric)
        self.directions = np.zeros((len(free), self.rank))
        if k == np.count_nonzero(reduced.squares[free]):
            self.directions[pivots[:k], :k] = triangle.inverse[:k, :k]
        elif k:
            columns = np.flatnonzero(free & (reduced.squares > 0))
            basis, upper = _row_basis(
                triangle.root[:k, columns] / scale[columns], columns.searchsorted(pivots[:k])
            )
            least_norm = solve_triangle(upper, basis.T).T
            self.directions[columns, :k] = least_norm / scale[columns, None]
        self._live = live = np.flatnonzero(~free & triangle.root[k:].any(axis=0))
        left, values, self._right, growth = _singular(
            triangle.root[k:].take(live, axis=1) / scale[live], live.searchsorted(pivots[k:])
        )
        self.eigenvalues, self.growth = values * values, max(growth, triangle.growth)
        self.directions[:, k:] = self._with_free_columns(live, self._right / values)
        self.projections[k:] = left.T @ self.projections[k:]

    def _with_free_columns(self, columns: Indices, scaled: Floats) -> Floats:
        """Directions over penalised columns, completed so that the free columns undo what they can."""
        part, k = scaled / self._scale[columns, None], self.n_free
        result = np.zeros((len(self._scale), part.shape[1]))
        if k:
            result -= self.directions[:, :k] @ (self.triangle.root[:k, columns] @ part)
        result[columns] = part
        return result

    def unseen_directions(self) -> Floats:
        """The directions of unit penalty that change no fitted value."""
        penalised = np.flatnonzero(~self.reduced.free)
        seen = np.zeros((len(penalised), self._right.shape[1]))
        seen[np.searchsorted(penalised, self._live)] = self._right
        count = seen.shape[1]
        rest = np.eye(len(penalised), len(penalised) - count, -count)
        if count and rest.size:
            reflectors, scales, *_ = lapack.dgeqrf(seen, lwork=64 * count)
            rest = lapack.dormqr("L", "N", reflectors, scales, rest, 64 * (rest.shape[1] + 65))[0]
        return self._with_free_columns(penalised, rest)

    def kept_shares(self, alphas: Floats) -> Floats:
        """The share of each projection that each penalty keeps, as (directions, penalties)."""
        values = self.eigenvalues[:, None]
        shares = values / (values + alphas)
        return np.vstack([np.ones((self.n_free, len(alphas))), shares]) if self.n_free else shares

    def degrees_of_freedom(self, alphas: Floats) -> Floats:
        """The trace of the hat matrix, the intercept included."""
        return np.asarray(self.kept_shares(alphas).sum(axis=0) + self.problem.centred)

    def coef(self, alphas: Floats) -> Floats:
        """The coefficients as (penalties, targets, columns), for `alphas` of (penalties, 1 or targets)."""
        shares = self.kept_shares(alphas.ravel()).reshape(self.rank, *alphas.shape)
        kept, shape = shares * self.projections[:, None, :], (len(alphas), self.projections.shape[1])
        coef = self.compression.expand(self.directions @ kept.reshape(self.rank, shape[0] * shape[1]))
        return np.ascontiguousarray(coef.T).reshape(*shape, -1)

    @cached_property
    def identified(self) -> Mask:
        """For each of the original columns, whether the penalty or the data pin its coefficient down."""
        reduced, triangle, k = self.reduced, self.triangle, self.n_free
        known, pivots = ~reduced.free, triangle.pivots[:k]
        known[pivots] = True
        dependent = np.flatnonzero(~known & (reduced.squares > 0))
        length = np.sqrt(reduced.squares)
        leaning = length[pivots, None] * (triangle.inverse[:k, :k] @ triangle.root[:k, dependent])
        known[pivots] = (np.abs(leaning) <= _LEANING * length[dependent]).all(axis=1)
        result, kept = ~self.problem.free, self.compression.kept
        result[kept] = known[: len(kept)]
        return result
