"""A search space as samplers see it: a unit cube with levels, branches and bans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata.samplers.diagram import Ban, Condition, Diagram, Point

#: The cube is half open, like the spans of a ban.
LAST_UNIT = 1 - 2.0**-53


class Axis:
    """`size` levels that share [0, 1) equally. A size of 0 is a continuum, whose codes are its units."""

    size = 0
    #: Whether near levels are alike. Levels that are not ordered must share the axis equally.
    ordered = True

    def codes(self, units: Any) -> Any:
        """The level in which each unit lies."""
        return np.minimum(np.floor(units * self.size), self.size - 1)

    def units(self, codes: Any) -> Any:
        """The middle of each level."""
        return (codes + 0.5) / self.size


class Domain:
    """Converts between points and rows, which are their places in the cube with NaN on inactive axes."""

    def __init__(self, axes: Sequence[Axis], conditions: Sequence[Condition], bans: Sequence[Ban]) -> None:
        self.axes, self.conditions, self.bans = axes, conditions, bans
        self.diagram = Diagram([axis.size for axis in axes], conditions, bans)
        #: The number of points, or infinity.
        self.size: Any = self.diagram.root.count
        self.ordered = np.array([axis.ordered for axis in axes], bool)
        self.levels = np.array([axis.size for axis in axes], float)
        self._discrete = [(number, axis) for number, axis in enumerate(axes) if axis.size]
        self._conditional = [(number, *parent) for number, parent in enumerate(conditions) if parent]

    def point(self, row: list[Any]) -> Point:
        """The point in which a row lies. The list is used up."""
        for number, axis in self._discrete:
            if row[number] == row[number]:
                row[number] = int(axis.codes(row[number]))
        for number, parent, level in self._conditional:
            if row[parent] != level:
                row[number] = None
        return tuple(row)

    def row(self, point: Point) -> list[Any]:
        row = [np.nan if code is None else code for code in point] if self._conditional else list(point)
        for number, axis in self._discrete:
            if point[number] is not None:
                row[number] = axis.units(point[number])
        return row

    def allows(self, point: Point) -> bool:
        return not self.bans or self.diagram.allows(point)

    def settle(self, units: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The rows of the points in which many places of the cube lie, and which of them are allowed."""
        rows = np.clip(units, 0, LAST_UNIT)
        codes = rows.copy()
        for number, axis in self._discrete:
            codes[:, number] = axis.codes(rows[:, number])
            rows[:, number] = axis.units(codes[:, number])
        for number, parent, level in self._conditional:
            inactive = codes[:, parent] != level
            rows[inactive, number] = codes[inactive, number] = np.nan
        allowed = np.ones(len(rows), bool)
        for ban in self.bans:
            allowed &= ~np.all([_within(codes[:, axis], spans) for axis, spans in ban.items()], axis=0)
        return rows, allowed


def _within(codes: Floats, spans: Any) -> Any:
    return np.any([(low <= codes) & (codes < high) for low, high in spans], axis=0)
