"""Find the directions in which wide columns nearly cancel, as start and end times do in a duration."""

from collections.abc import Iterator
from functools import cached_property
from math import log

import numpy as np
from scipy.linalg.lapack import dpotrf

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import checkpoint, interruptible

_NUMBERS_AT_ONCE = 1 << 20
#: A Gram matrix keeps too few digits of a direction whose variance is under this share of its columns'.
LOST = 1e-12
# Under this share, a direction is much narrower than its columns let on.
_NARROW = 1e-3
# A spread under this share of its columns' is the rounding of the axes.
_ROUNDING = 1e-11
# A direction tells of a target once its squared z-score is this far above the largest of noise.
_TELLING = 8
# What the wide directions leave of a target is found by subtraction, so a smaller share of it means nothing.
_LEAST_NOISE = 1e-10


class Correlations:
    """Of X's `columns`, which vary, each less its `centre` and in units of its `width`.

    The rows' shares sum to one. `matrix` may be assigned where it is known already.
    """

    def __init__(self, X: Matrix, share: Floats, columns: Indices, centre: Floats, width: Floats) -> None:
        self.X, self.share, self.columns = X, share, columns
        self.centre, self.width = centre[columns], width[columns]

    def _slabs(self) -> Iterator[tuple[slice, Floats]]:
        X, height = self.X, _NUMBERS_AT_ONCE // len(self.columns)
        X = X if isinstance(X, np.ndarray) else X[:, self.columns].tocsr()
        for top in range(0, len(self.share), height):
            checkpoint()
            rows = slice(top, top + height)
            slab = (X[rows, self.columns] if isinstance(X, np.ndarray) else X[rows].toarray()) - self.centre
            slab *= np.sqrt(self.share[rows, None])
            yield rows, np.divide(slab, self.width, slab)

    @cached_property
    def matrix(self) -> Floats:
        return np.asarray(sum(slab.T @ slab for _, slab in self._slabs()))

    def exceed(self, floor: Floats | float) -> bool:
        """Whether the matrix is still positive definite with this taken off its diagonal."""
        lowered = self.matrix.copy()
        lowered.flat[:: len(lowered) + 1] -= floor
        return not dpotrf(lowered.T, overwrite_a=True, clean=False)[1]

    def have_narrow_direction(self) -> bool:
        return len(self.columns) > 1 and not self.exceed(_NARROW)

    def telling(self, targets: Floats, count: float, pulls: Floats | None = None) -> tuple[Floats, Floats]:
        """The narrow directions that are related to a column of `targets`, if the rows stand for `count`.

        Each is a row of coefficients whose fitted values have unit width, and comes with the most that a
        target has of those values. `pulls` are the scaled columns' products with the targets, if known.
        """
        matrix, targets = self.matrix, targets * np.sqrt(self.share)[:, None]
        if pulls is None:
            pulls = np.asarray(sum(slab.T @ targets[rows] for rows, slab in self._slabs()))
        variances, axes = interruptible(lambda: np.linalg.eigh(matrix), len(matrix) ** 3)
        wide, pulled, squares = variances >= 2 * _NARROW, (axes.T @ pulls) ** 2, np.sum(targets**2, axis=0)
        noise = np.maximum(squares - (1 / variances[wide]) @ pulled[wide], _LEAST_NOISE * squares)
        z_square = _TELLING + 2 * log(max(int(np.count_nonzero(~wide)), 1) * len(squares))
        least = z_square * noise / max(count - np.count_nonzero(wide), 1)
        # Exactly dependent columns, such as all the levels of a category, pull nothing: that spares a pass.
        if not ((1 / np.maximum(variances[~wide] - LOST, _ROUNDING**2)) @ pulled[~wide] > least).any():
            return np.empty((0, len(matrix))), np.empty(0)
        # The matrix finds the space of these directions, and only the rows can resolve them within it.
        axes = axes[:, ~wide]
        narrow = np.concatenate([slab @ axes for _, slab in self._slabs()])
        patterns, spreads, turn = interruptible(
            lambda: np.linalg.svd(narrow, full_matrices=False), narrow.size * axes.shape[1]
        )
        held = np.abs(patterns.T @ targets)
        telling = (held**2 > least).any(axis=1) & (spreads > _ROUNDING)
        return turn[telling] @ axes.T / self.width / spreads[telling, None], held[telling].max(axis=1)
