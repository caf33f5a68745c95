"""A least-squares problem with a quadratic penalty, centred and measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core._sparse_rows import SparseRows
from riata._core.arrays import Floats, Matrix
from riata._core.compressed import canonical_rows
from riata._core.design import DesignMatrix, require_usable
from riata._core.moments import Moments, row_moments
from riata._core.products import less_row
from riata.linear.problem import GRAM_LIMIT
from riata.linear.shifted import ShiftedMatrix

Mask: TypeAlias = NDArray[np.bool_]

#: Up to this many targets ride along in the pass over X; the products among more would be wasted work.
FEW_TARGETS = 32
# A column whose mean is within this many deviations of zero loses no digits if it is centred late.
_NEAR_ZERO = 2


@dataclass(frozen=True)
class RidgePenalty:
    """`free` columns are unpenalised. `factor` is positive for all: among equal fits the least norm wins."""

    fit_intercept: bool
    standardize: bool
    factor: Floats
    free: Mask


def _column_moments(
    X: Matrix, share: Floats, centred: bool, names: Sequence[str] | None
) -> tuple[Floats, Floats, Floats]:
    """As in `DesignMatrix.view`, but sparse rows are not turned into columns if no mean could cancel."""
    if isinstance(X, sparse.csr_array) and X.has_canonical_format:
        with np.errstate(all="ignore"):
            mean, squares = SparseRows(X, share).column_sums(X.shape[1])
            variance = squares - mean * mean
            if (mean * mean <= _NEAR_ZERO**2 * variance).all():
                require_usable(X, mean, variance, names)
                return np.zeros_like(mean), mean, variance
    return DesignMatrix(X, centred=centred, names=names).view(share)[1:]


class RidgeProblem:
    """Minimise Σ weight·(target − intercept − x·b)² + alpha · Σ metric_j·b_j², over the columns not free.

    A `tall` problem works on the Gram matrix of its columns, and any other on that of its rows. Only a
    dense problem that is given its `moments` may have rows of zero weight. Making one checks X's values.
    """

    def __init__(
        self,
        X: Matrix,
        targets: Floats,
        weight: Floats,
        penalty: RidgePenalty,
        *,
        names: Sequence[str] | None = None,
        moments: Moments | None = None,
        tall: bool = False,
    ) -> None:
        self.X, self.given_targets, self.weight, self.penalty = X, targets, weight, penalty
        self.free, self.centred = penalty.free, penalty.fit_intercept
        self.n_rows, self.total = int(np.count_nonzero(weight)), float(weight.sum())
        self.tall = tall or moments is not None or X.shape[1] <= X.shape[0]
        self.anchor = int(weight.argmax())
        self._scatter: Floats | None = None
        p = X.shape[1]
        if self.tall and isinstance(X, np.ndarray):
            with np.errstate(all="ignore"):
                if moments is None:
                    riding = targets if targets.shape[1] <= FEW_TARGETS else np.empty((len(X), 0))
                    moments = row_moments(X, riding, weight, np.arange(len(X)))
                self._scatter = moments.scatter[0]
                shift, rest = moments.anchor[0, :p], moments.offset[0, :p]
                variance = self._scatter.diagonal()[:p] / self.total
                require_usable(X, rest, variance, names)
        else:
            shift, rest, variance = _column_moments(X, weight / self.total, self.centred, names)
        self._shift, self._rest, self._average = shift, rest, shift + rest
        self.deviation = np.sqrt(variance)
        self.mean = self._average if self.centred else np.zeros(p)
        #: The diagonal of the Gram matrix.
        self.squares = self.total * (variance if self.centred else variance + self._average**2)
        self.metric = penalty.factor * (np.where(variance > 0, variance, 1) if penalty.standardize else 1)
        self.targets, self.target_mean = targets, np.zeros(targets.shape[1])
        if self.centred:
            # Measured from one of its own values, a constant target is centred exactly.
            self.targets = targets - targets[self.anchor]
            excess = weight @ self.targets / self.total
            self.targets -= excess
            self.target_mean = targets[self.anchor] + excess

    @property
    def decomposable(self) -> bool:
        """Whether the smaller Gram matrix is within the limit, or no larger than X itself."""
        return min(self.X.shape) ** 2 <= max(GRAM_LIMIT**2, self.X.size)

    def intercept(self, coef: Floats) -> Floats:
        """The intercepts that go with coefficients of shape (..., targets, columns)."""
        return np.asarray(self.target_mean - coef @ self.mean)

    @cached_property
    def _stored(self) -> tuple[Matrix, Floats | None]:
        """X with its large offsets gone if it is sparse; else X, and what to subtract from its rows."""
        X = self.X
        if not self.centred:
            return X, None
        if isinstance(X, np.ndarray):
            near = (np.abs(self.mean) <= _NEAR_ZERO * self.deviation).all()
            return X, None if near else self._shift
        return less_row(X, self._shift) if self._shift.any() else X, None

    @cached_property
    def view(self) -> ShiftedMatrix:
        """X less its mean, if the model has an intercept."""
        X, centre = self._stored
        if isinstance(X, np.ndarray):
            rest = self.mean if centre is None else self._rest
        else:
            X, rest = canonical_rows(X), self._rest * self.centred
        return ShiftedMatrix(X, centre, np.ones(X.shape[0]), rest, self.weight)

    def transposed(self, columns: Mask) -> ShiftedMatrix:
        """Xᵀ, with each of these columns weighted by 1 / metric.

        An intercept absorbs any shift, so the anchor row stands in for the mean, which would be rounded.
        """
        X, centre = self._stored
        ones, weight = np.ones(X.shape[0]), np.where(columns & (self.squares > 0), 1 / self.metric, 0)
        if not isinstance(X, np.ndarray):
            X = canonical_rows(X.T)
            return ShiftedMatrix(
                X, None, X @ (self.centred * np.eye(1, len(ones), self.anchor)[0]), ones, weight
            )
        row = X[self.anchor].astype(np.float64) * self.centred
        if centre is not None:
            return ShiftedMatrix(X.T, row[:, None], np.zeros_like(row), ones, weight)
        return ShiftedMatrix(X.T, None, row, ones, weight)

    @cached_property
    def products(self) -> tuple[Floats, Floats, Floats]:
        """XᵀWX, the lengths to which its errors are relative, and XᵀW·targets."""
        p, scatter = len(self.mean), self._scatter
        if scatter is None:
            gram, length = self.view.gram()
            return gram, length * (self.squares > 0), self.view.pull(self.targets)
        gram, pulls = scatter[:p, :p], scatter[:p, p:]
        if not self.centred:
            gram = gram + self.total * np.outer(self._average, self._average)
        if not (self.centred and pulls.size):
            pulls = self.view.pull(self.targets)
        return gram, np.sqrt(self.squares), pulls
