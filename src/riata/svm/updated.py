"""Newton's system over dense columns, kept from step to step since few rows change."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dgemm, dtrsm, dtrsv
from scipy.linalg.lapack import dpotrf

from riata._core.arrays import Floats, Indices
from riata._core.moments import row_moments
from riata.svm._newton import solve_plus_identity
from riata.svm.examples import Examples

# Rows that hold more numbers than this are summed in slabs and on threads, instead of copied.
LARGEST_COPY = 3e5
# A factor serves until the rows that have changed since number this share of the columns. More saves
# factorisations, and makes each step dearer.
_MOST_CHANGED = 0.3


class UpdatedSystem:
    """I + Σ slope·z zᵀ, as in `Hessian`. The slopes may change only by a common factor."""

    def __init__(self, examples: Examples) -> None:
        assert isinstance(examples.X, np.ndarray)
        self.examples, self.X, self.slope = examples, examples.X, np.zeros(examples.n)
        #: The sum about the examples' centre over the rows `summed`, and L for which L·Lᵀ is I more.
        self.products, self.summed = np.empty((0, 0)), np.zeros(examples.n, bool)
        self.factor: Floats | None = None
        #: The rows that have joined or left since, and L⁻¹ times each.
        self.changed, self.solved = np.empty(0, np.intp), np.empty((0, examples.p))

    def _add(self, rows: Indices, sign: float) -> None:
        centre = self.examples.centre
        if len(rows) * len(centre) > LARGEST_COPY:
            moments = row_moments(self.X, np.empty((len(self.X), 0)), self.slope, rows)
            away = (moments.anchor[0] - centre) + moments.offset[0]
            self.products += sign * moments.scatter[0]
            Z = np.sqrt(moments.weight) * away[None]
        else:
            Z = (self.X[rows] - centre) * np.sqrt(self.slope[rows, None])
        dgemm(sign, Z.T, Z.T, 1, self.products.T, trans_b=True, overwrite_c=True)

    def _sum_over(self, curved: NDArray[np.bool_]) -> None:
        if not 0 < np.count_nonzero(self.summed) > np.count_nonzero(self.summed & ~curved) * 2:
            self.products, self.summed = np.zeros((self.examples.p,) * 2), np.zeros_like(curved)
        self._add(np.flatnonzero(curved & ~self.summed), 1)
        self._add(np.flatnonzero(self.summed & ~curved), -1)
        self.summed, self.factor = curved, None

    def solve(
        self, slope: Floats, curved: NDArray[np.bool_], mean: Floats, right: Floats, mild: bool
    ) -> Floats:
        """Unless the system is `mild`, an old factor or an old round's sum would bring too much rounding."""
        if not np.array_equal(slope, self.slope):
            self.summed = self.summed & mild
            self.products *= slope.max() / (self.slope.max() or 1)
            self.slope, self.factor = slope.copy(), None
        whole, p = float(self.slope @ curved), self.examples.p
        if not mild:
            self._sum_over(curved)
            return solve_plus_identity(self.products - whole * np.outer(mean, mean), right)
        if self.factor is None or np.count_nonzero(curved != self.summed) > _MOST_CHANGED * p:
            self._sum_over(curved)
            matrix = self.products.copy()
            matrix.flat[:: p + 1] += 1
            self.factor = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)[0]
            self.changed, self.solved = self.changed[:0], self.solved[:0]
        return self._corrected(curved, whole, mean, right)

    def _corrected(self, curved: NDArray[np.bool_], whole: float, mean: Floats, right: Floats) -> Floats:
        """By Woodbury's identity. Centring on `mean` is one more row that has left."""
        differs = curved != self.summed
        kept = differs[self.changed]
        differs[self.changed] = False
        new = np.flatnonzero(differs)
        vectors = np.vstack([self.X[new] - self.examples.centre, mean, right])
        vectors = dtrsm(1, self.factor, vectors.T, lower=True, overwrite_b=True).T
        rows, V = np.concatenate([self.changed[kept], new]), np.vstack([self.solved[kept], vectors[:-1]])
        self.changed, self.solved = rows, V[:-1]
        scale = np.append(np.where(curved[rows], 1, -1) * self.slope[rows], -whole)
        inner = np.linalg.solve(np.eye(len(V)) + scale[:, None] * (V @ V.T), scale * (V @ vectors[-1]))
        return np.asarray(dtrsv(self.factor, vectors[-1] - inner @ V, lower=True, trans=1))
