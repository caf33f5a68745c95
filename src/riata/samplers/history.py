"""The points that a search has proposed, and their values."""

import numpy as np

from riata._core.arrays import Floats
from riata.samplers.diagram import Point
from riata.samplers.domain import Domain

_FIRST_CAPACITY = 64


class History:
    """A value is NaN if its trial failed or is `pending`. The arrays have spare room at their ends."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.seen: set[Point] = set()
        self.pending: set[int] = set()
        self.count = 0
        self.columns = np.empty((len(domain.axes), _FIRST_CAPACITY))
        self.values = np.empty(_FIRST_CAPACITY)

    @property
    def rows(self) -> Floats:
        return self.columns[:, : self.count].T

    def add(self, point: Point) -> None:
        if self.count == len(self.values):
            self.columns, self.values = np.tile(self.columns, 2), np.tile(self.values, 2)
        self.columns[:, self.count], self.values[self.count] = self.domain.row(point), np.nan
        self.seen.add(point)
        self.pending.add(self.count)
        self.count += 1

    def finish(self, number: int, value: float) -> None:
        self.values[number] = value
        self.pending.discard(number)

    def is_new(self, point: Point) -> bool:
        """Whether the point may be proposed."""
        return point not in self.seen and self.domain.allows(point)
