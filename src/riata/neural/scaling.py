"""Choose the centre and scale of each column, from one set of rows or from a stream."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import require_usable
from riata.neural._inputs import Inputs

# A column that is non-zero in a smaller share of the rows is rare. It is not centred, so that it stays
# sparse, and its mean is then under half its deviation.
RARE = 0.2
# Until a stream has brought this many rows, its scaling follows it. Later changes would undo its learning.
_SETTLING_ROWS = 1000
# Even then, a column keeps its scale while that is right to within this factor.
_DRIFT = 2.0


@dataclass(frozen=True)
class Spread:
    """Of some rows: their number and weight, and each column's mean, variance and share of non-zeros."""

    n_rows: int
    weight: float
    mean: Floats
    variance: Floats
    filled: Floats

    @classmethod
    def of(
        cls,
        X: Matrix,
        inputs: Inputs,
        rows: Indices,
        weight: Floats,
        unit: float,
        names: Sequence[str] | None,
    ) -> "Spread":
        """A weight of 1 stands for `unit`. Raises if X holds NaN or infinity in these rows."""
        total, anchor, filled, first, second = inputs.column_sums(rows, weight)
        with np.errstate(all="ignore"):
            zeros = (total - filled) * anchor
            shift = (first - zeros) / total
            variance = (second + zeros * anchor) / total - shift * shift
            require_usable(X, shift, variance, names)
        return cls(len(rows), total * unit, anchor + shift, np.maximum(variance, 0), filled / total)

    def merged(self, other: "Spread") -> "Spread":
        share, change = other.weight / (self.weight + other.weight), other.mean - self.mean
        return Spread(
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.mean + share * change,
            (1 - share) * (self.variance + share * change**2) + share * other.variance,
            self.filled + share * (other.filled - self.filled),
        )

    def deviation(self) -> Floats:
        return np.where(self.variance > 0, np.sqrt(self.variance), 1.0)

    def input_scaling(self, standardize: bool) -> Floats:
        """Each column's centre and scale. A rare column's non-zeros get a root mean square of 1.

        Z-scores would make them the larger the rarer they are, and a network would learn those rows by heart.
        """
        rare, scale = (self.filled < RARE) & (self.filled > 0), self.deviation()
        scale[rare] = np.sqrt((self.variance[rare] + self.mean[rare] ** 2) / self.filled[rare])
        return np.array([np.where(rare, 0, self.mean), scale if standardize else np.ones_like(scale)])

    def target_scaling(self, standardize: bool, counts: bool) -> Floats:
        """Each target's centre and scale. Counts are measured against their mean."""
        if counts:
            return np.array([np.zeros_like(self.mean), np.where((self.mean > 0) & standardize, self.mean, 1)])
        return np.array([self.mean, np.where(standardize, self.deviation(), 1)])


def followed(scaling: Floats, wanted: Floats, before: Spread, now: Spread) -> Floats:
    """A stream's next scaling. A column's changes if it is far out, and either young or so far constant."""
    ratio = wanted[1] / scaling[1]
    far = (ratio > _DRIFT) | (ratio < 1 / _DRIFT) | (np.abs(wanted[0] - scaling[0]) > now.deviation())
    return np.where(far & ((before.n_rows < _SETTLING_ROWS) | (before.variance == 0)), wanted, scaling)
