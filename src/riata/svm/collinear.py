"""Find the directions in which wide columns nearly cancel, as start and end times do in a duration."""

from collections.abc import Iterator
from functools import cached_property
from math import inf, log

import numpy as np
from scipy.linalg.lapack import dpotrf

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint, interruptible
from riata.svm.examples import Examples

_NUMBERS_AT_ONCE = 1 << 20
# A Gram matrix keeps too few digits of a direction whose variance is under this share of its columns'.
_LOST = 1e-12
# Under this share, a direction is much narrower than its columns let on.
_NARROW = 1e-3
# A spread under this share of its columns' is the rounding of the axes.
_ROUNDING = 1e-11
# A direction tells the classes apart once its squared z-score is this far above the largest of noise.
_TELLING = 8


class Correlations:
    """Of these columns, which vary, in units of their widths."""

    def __init__(self, examples: Examples, columns: Indices) -> None:
        self.examples, self.columns, self.width = examples, columns, examples.widths[columns]

    def _slabs(self) -> Iterator[Floats]:
        examples, height = self.examples, _NUMBERS_AT_ONCE // len(self.columns)
        for top in range(0, examples.n, height):
            checkpoint()
            rows = slice(top, top + height)
            slab = examples.block(self.columns, rows)
            slab *= np.sqrt(examples.share[rows, None])
            yield np.divide(slab, self.width, slab)

    @cached_property
    def matrix(self) -> Floats:
        return np.asarray(sum(slab.T @ slab for slab in self._slabs()))

    def _exceeds(self, floor: Floats) -> bool:
        """Whether the matrix is still positive definite with this taken off its diagonal."""
        return not dpotrf((self.matrix - np.diag(floor)).T, overwrite_a=True, clean=False)[1]

    def are_lost(self, total_cost: float) -> bool:
        """Whether Newton's system loses a direction to rounding, in spite of the penalty."""
        return not self._exceeds(_LOST - 1 / total_cost / self.width**2)

    def narrowest_telling(self, signs: Floats, count: float) -> float:
        """The width of the narrowest hidden direction that is related to a row of `signs`, if there is one.

        The examples stand for `count` rows.
        """
        if not len(self.columns) or self._exceeds(np.full(len(self.columns), _NARROW)):
            return inf
        matrix, share = self.matrix, self.examples.share
        variances, axes = interruptible(lambda: np.linalg.eigh(matrix), len(matrix) ** 3)
        # The matrix finds the space of these directions, and only the rows can resolve them within it.
        axes = axes[:, variances < 2 * _NARROW]
        narrow = np.concatenate([slab @ axes for slab in self._slabs()])
        patterns, spreads, turn = interruptible(
            lambda: np.linalg.svd(narrow, full_matrices=False), narrow.size * axes.shape[1]
        )
        targets = (signs - (signs @ share)[:, None]) * np.sqrt(share)
        explained = ((targets @ patterns) ** 2 / np.sum(targets**2, axis=1, keepdims=True)).max(axis=0)
        telling = (count * explained > _TELLING + 2 * log(len(spreads) * len(signs))) & (spreads > _ROUNDING)
        widths = spreads / np.linalg.norm(turn @ axes.T / self.width, axis=1)
        return float(widths[telling].min(initial=inf))
