"""Linear models along a path, stored over the columns that any of them uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.products import product


@dataclass(frozen=True)
class Solution:
    """`values` is (penalties, outputs, support), `intercept` (penalties, outputs).

    `gap` and `sweeps` have a column for each separate fit. `deviation` is that of every column of X.
    """

    support: Indices
    values: Floats
    intercept: Floats
    gap: Floats
    sweeps: Indices
    deviation: Floats

    def over(self, support: Indices) -> Floats:
        """The values, laid out over a wider support."""
        if len(support) == len(self.support):
            return self.values
        values = np.zeros((*self.values.shape[:2], len(support)))
        values[:, :, np.searchsorted(support, self.support)] = self.values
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
        )


def side_by_side(parts: Sequence[Solution]) -> Solution:
    """Separate fits on one grid, as the outputs of one solution."""
    if len(parts) == 1:
        return parts[0]
    support = reduce(np.union1d, (part.support for part in parts))
    return Solution(
        support,
        np.hstack([part.over(support) for part in parts]),
        np.hstack([part.intercept for part in parts]),
        np.hstack([part.gap for part in parts]),
        np.hstack([part.sweeps for part in parts]),
        parts[0].deviation,
    )
