"""One decomposition that solves a ridge problem at every penalty."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from riata._core.arrays import Floats, Indices
from riata._core.memory import require_memory
from riata._core.threads import interruptible
from riata.linear.basis import column_noise, project, triangle_of
from riata.linear.compression import Compression, RowAxes
from riata.linear.ridge_problem import Mask, RidgeProblem
from riata.linear.shifted import Span
from riata.linear.singular import least_norm_inverse, principal_axes, singular
from riata.linear.triangle import Triangle

# A coefficient is not identified if a dependent column leans on its column by more than this share.
_LEANING = 1e-7
# A column whose own errors are a larger share of its length than this counts as that much longer.
_MOST_NOISE = 1e-5
# The square matrices that a decomposition holds at once, at the least.
_SQUARES = 5


class Spectrum:
    """Directions for the coefficients whose fitted values are orthonormal, and that the penalty keeps apart.

    At a penalty alpha, the fit keeps eigenvalue / (eigenvalue + alpha) of each target's projection on a
    direction. The first `n_free` directions are unpenalised, and have no entry in `eigenvalues`.
    Directions are over the columns of `compression`, which are the problem's own unless that is wide.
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
        self.compression, self.n_free = Compression(self.problem), 0
        self._right: Floats | None = None
        if axes := self.compression.axes:
            self._from_row_axes(axes)
        else:
            self.reduced = self.compression.reduced()
            if self.reduced.free.any() or not self._from_column_axes():
                self._from_triangle()
        self.rank = len(self.projections)

    def _from_row_axes(self, axes: RowAxes) -> None:
        self.eigenvalues, self.growth = axes.eigenvalues, axes.growth
        self.directions = np.diag(1 / np.sqrt(axes.eigenvalues))
        self.projections = axes.scores.T @ (self.problem.weight[:, None] * self.problem.targets)
        self.residual_squares = np.zeros(self.projections.shape[1])

    def _from_column_axes(self) -> bool:
        """Well-conditioned, penalised columns need only the eigenpairs of their Gram matrix."""
        reduced = self.reduced
        gram, length, _ = reduced.products
        live = length.nonzero()[0]
        if not 0 < len(live) <= reduced.n_rows - reduced.centred:
            return False
        if len(live) < len(gram):
            gram, length = gram.take(live, 0).take(live, 1), length[live]
        scale = np.sqrt(reduced.metric[live])[:, None]
        size = float((np.maximum(length, column_noise(reduced)[live] / _MOST_NOISE) / scale.T).max())
        if not (found := principal_axes(gram / scale / scale.T, size * size)):
            return False
        self.eigenvalues, vectors, self.growth = found
        inverse = vectors / (scale * np.sqrt(self.eigenvalues))
        self.directions = np.zeros((len(reduced.free), len(live)))
        self.directions[live] = inverse
        root = self.directions.T * np.outer(self.eigenvalues, reduced.metric)
        basis = Triangle(root, live, inverse, np.square(length) @ np.square(inverse))
        self.projections, self.residual_squares = project(reduced, basis)
        return True

    @cached_property
    def triangle(self) -> Triangle:
        return triangle_of(self.reduced)

    def _from_triangle(self) -> None:
        reduced, triangle = self.reduced, self.triangle
        self.projections, self.residual_squares = project(reduced, triangle)
        free, pivots = reduced.free, triangle.pivots
        self.n_free = k = int(free[pivots].sum())
        self._scale = scale = np.sqrt(reduced.metric)
        self.directions = np.zeros((len(free), len(pivots)))
        if k == np.count_nonzero(reduced.squares[free]):
            self.directions[pivots[:k], :k] = triangle.inverse[:k, :k]
        elif k:
            columns = np.flatnonzero(free & (reduced.squares > 0))
            root, inverse = triangle.root[:k, columns] / scale[columns], triangle.inverse[:k, :k]
            least_norm = least_norm_inverse(
                root, columns.searchsorted(pivots[:k]), scale[pivots[:k], None] * inverse
            )
            self.directions[columns, :k] = least_norm / scale[columns, None]
        self._live = live = (~free & triangle.root[k:].any(axis=0)).nonzero()[0]
        self._right, self.eigenvalues, self.growth = np.empty((0, 0)), np.empty(0), triangle.growth
        if len(live):
            penalised = triangle.root[k:].take(live, axis=1) / scale[live]
            left, values, self._right, growth = singular(penalised, live.searchsorted(pivots[k:]))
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

    def scores(self, span: Span) -> Floats:
        """These rows' fitted values along each direction."""
        if axes := self.compression.axes:
            return axes.scores[slice(*span)]
        return np.ascontiguousarray(self.reduced.view.times(self.directions, span))

    def free_volume(self) -> float:
        """The logarithm of the volume that the independent free columns span."""
        k = self.n_free
        return float(np.log(self.triangle.root[np.arange(k), self.triangle.pivots[:k]]).sum()) if k else 0

    def unseen_directions(self) -> Floats:
        """The directions of unit penalty that change no fitted value."""
        if self._right is None:
            unseen = np.asarray(~self.directions.any(axis=1))
            scale = np.sqrt(self.reduced.metric[unseen]) if unseen.any() else 1
            return np.asarray(np.eye(len(unseen))[:, unseen] / scale)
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
        if not self.problem.free.any():
            return ~self.problem.free
        reduced, triangle, k = self.reduced, self.triangle, self.n_free
        known, pivots = ~reduced.free, triangle.pivots[:k]
        known[pivots] = True
        if len(dependent := (~known & (reduced.squares > 0)).nonzero()[0]):
            length = np.sqrt(reduced.squares)
            leaning = length[pivots, None] * (triangle.inverse[:k, :k] @ triangle.root[:k, dependent])
            known[pivots] = (np.abs(leaning) <= _LEANING * length[dependent]).all(axis=1)
        result, kept = ~self.problem.free, self.compression.kept
        result[kept] = known[: len(kept)]
        return result
