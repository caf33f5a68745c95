"""Linear models along a path, stored over the columns that any of them uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.products import product

#: The intercept of a class that the training rows lack: its probability is zero, and its log-loss finite.
ABSENT = -1e100


@dataclass(frozen=True)
class Solution:
    """`values` is (penalties, outputs, support), `intercept` (penalties, outputs).

    `gap`, `sweeps` and `separated` have a column for each separate fit.
    `deviation` is that of every column of X.
    """

    support: Indices
    values: Floats
    intercept: Floats
    gap: Floats
    sweeps: Indices
    separated: Indices
    deviation: Floats

    @classmethod
    def dense(cls, coef: Floats, intercept: Floats, deviation: Floats) -> "Solution":
        """Models over every column, from a solver that has no gap to report."""
        none = np.zeros(coef.shape[:2], np.intp)
        return cls(np.arange(coef.shape[2]), coef, intercept, np.zeros(none.shape), none, none, deviation)

    @property
    def worst_gap(self) -> float:
        """The largest gap among the fits that have an optimum."""
        return float(self.gap.max(where=self.separated == 0, initial=0))

    @property
    def knows_every_class(self) -> bool:
        return bool((self.intercept > ABSENT / 2).all())

    def part(self, first: int, stop: int) -> "Solution":
        """The models at a stretch of the penalties."""
        at = slice(first, stop)
        by_fit = self.gap[at], self.sweeps[at], self.separated[at]
        return Solution(self.support, self.values[at], self.intercept[at], *by_fit, self.deviation)

    def over(self, support: Indices) -> Floats:
        """The values, laid out over a wider support."""
        if len(support) == len(self.support):
            return self.values
        values = np.zeros((*self.values.shape[:2], len(support)))
        values[:, :, support.searchsorted(self.support)] = self.values
        return values

    def coef(self, index: int, n_columns: int) -> Floats:
        coef = np.zeros((self.values.shape[1], n_columns))
        coef[:, self.support] = self.values[index]
        return coef

    def link(self, X: Matrix, rows: Indices | None = None) -> Floats:
        """The linear predictors, as (rows, penalties, outputs)."""
        flat = self.values.reshape(self.intercept.size, len(self.support))
        link = product(X, flat.T, self.support, rows).reshape(-1, *self.intercept.shape)
        link += self.intercept
        return link

    def blend(self, other: "Solution", share: float) -> "Solution":
        if share == 0:
            return self
        support = np.union1d(self.support, other.support)
        return replace(
            self,
            support=support,
            values=(1 - share) * self.over(support) + share * other.over(support),
            intercept=(1 - share) * self.intercept + share * other.intercept,
            gap=np.maximum(self.gap, other.gap),
            separated=other.separated,
        )


def joined(parts: Sequence[Solution], axis: int) -> Solution:
    """Stretches of one path (axis 0) or separate fits on one grid (axis 1), as one solution."""
    if len(parts) == 1:
        return parts[0]
    support = np.unique(np.concatenate([part.support for part in parts]))
    columns = zip(
        *((part.over(support), part.intercept, part.gap, part.sweeps, part.separated) for part in parts),
        strict=True,
    )
    values, intercept, gap, sweeps, separated = (np.concatenate(arrays, axis) for arrays in columns)
    return Solution(support, values, intercept, gap, sweeps, separated, parts[0].deviation)


def interpolate(knob: Floats, at: Floats, *arrays: Floats) -> list[Floats]:
    """Each array on the line between its neighbours along a non-decreasing knob, and level past its ends."""
    place = np.interp(at, knob, np.arange(len(knob)))
    before = place.astype(np.intp)
    after = np.minimum(before + 1, len(knob) - 1)
    # Shares are worked out from the knob itself: a fractional place would lose digits on a long path.
    gap = knob[after] - knob[before]
    share = np.divide(at - knob[before], gap, out=np.zeros(len(at)), where=gap > 0).clip(0, 1)
    return [((1 - share) * array[before].T + share * array[after].T).T for array in arrays]
