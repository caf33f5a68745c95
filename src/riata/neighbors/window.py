"""How far a local fit reaches."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from riata._core.arrays import Floats

# A span times a number of rows that falls short of a whole number by less than this is that number.
_ROUNDING = 1e-5


def as_counts(weight: Floats | None) -> Floats | None:
    """Whole weights are counts of rows. Any others have no scale of their own, and get a mean of one."""
    if weight is None:
        return None
    counts = weight if (weight % 1 == 0).all() and weight.max() < 2**53 else weight / weight.max()
    if counts is not weight:
        counts /= counts.mean()
    return None if (counts == 1).all() else counts.copy()


@dataclass(frozen=True)
class Window:
    """`kind` is "n_neighbors", "span" or "bandwidth"."""

    kind: str
    size: float

    def mass(self, total: Any) -> Any:
        """The total count of the neighbours, if the rows to choose from count `total` in all."""
        if self.kind != "span":
            return np.full(np.shape(total), inf)
        return np.minimum(np.maximum(np.floor(self.size * total + _ROUNDING), 1), total)

    def most_rows(self, n_rows: int, count: Floats | None, leave_out: bool) -> int:
        """How many neighbours a query may need."""
        available = n_rows - leave_out
        if self.kind != "span":
            return int(self.size) if self.kind == "n_neighbors" else available
        if count is None:
            return int(self.mass(available))
        lightest = np.cumsum(np.sort(count))
        return min(int(np.searchsorted(lightest, self.mass(lightest[-1]))) + 1, available)
