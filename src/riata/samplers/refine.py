"""A coarse grid, and then ever finer ones around the best point."""

from itertools import product

import numpy as np

from riata._core.arrays import Floats
from riata.samplers.blind import RandomSampler
from riata.samplers.diagram import Point
from riata.samplers.history import History

# The coarse grid's share of the budget. More finds narrower basins, and leaves less for refining.
_COARSE_SHARE = 0.4
# Without a budget, the coarse grid is laid out for this many trials.
_USUAL_BUDGET = 100
# With more ordered axes than this, a fine grid of 3 to that power is too dear: it moves one axis at a time.
_MOST_CROSSED = 2
# Steps below this change no score that matters, so the search turns to the next best point.
_FINEST_STEP = 2.0**-24


class RefineSampler(RandomSampler):
    """Works in stages. Each is fixed by the trials before it, so a resumed search can replay them."""

    def __init__(self, history: History, seed: int, budget: float) -> None:
        super().__init__(history, seed, budget)
        most = max(2, int(_COARSE_SHARE * (budget if budget < np.inf else _USUAL_BUDGET)))
        marks = 2
        while marks < most and self._coarse(marks + 1, most)[1]:
            marks += 1
        self._first_step = self._step = 0.5 / marks
        self._laid: set[Point] = set()
        self._stage: list[Point] = []
        self._centre, self._spent = -1, set[int]()
        self._lay(self._coarse(marks, most)[0])

    def _coarse(self, marks: int, most: int) -> tuple[Floats, bool]:
        """A grid with `marks` on each ordered axis, thinned to `most` points, and whether it is whole."""
        random, whole = np.random.default_rng([self.seed, 0]), True
        rows = np.full((1, len(self.domain.axes)), 0.5)
        for number, axis in enumerate(self.domain.axes):
            count = min(marks, axis.size or marks) if axis.ordered else axis.size
            active = ~np.isnan(self.domain.settle(rows)[0][:, number])
            crossed = np.repeat(rows[active], count, axis=0)
            crossed[:, number] = np.tile((np.arange(count) + 0.5) / count, active.sum())
            rows = np.vstack([rows[~active], crossed])
            if len(rows) > most:
                rows, whole = rows[np.sort(random.choice(len(rows), most, replace=False))], False
        return rows, whole

    def _lay(self, units: Floats) -> None:
        rows, allowed = self.domain.settle(units)
        points = dict.fromkeys(self.domain.point(row) for row in rows[allowed].tolist())
        self._stage = [point for point in reversed(points) if point not in self._laid]
        self._laid.update(points)

    def _next_stage(self) -> bool:
        """Lay the next grid. The step halves when the last one found nothing better."""
        values = self.history.values[: min(len(self._laid), self.history.count)]
        order = (int(number) for number in np.argsort(values, kind="stable") if number not in self._spent)
        centre = next(order, None)
        if centre is None:
            return False
        row = self.history.rows[centre]
        free = np.flatnonzero(self.domain.ordered & ~np.isnan(row))
        if centre == self._centre:
            self._step /= 2
        self._centre = centre
        if self._step < max(
            _FINEST_STEP, 0.25 / np.where(self.domain.levels, self.domain.levels, np.inf)[free].max(initial=1)
        ):
            self._spent.add(centre)
            self._step = self._first_step
            return True
        if len(free) <= _MOST_CROSSED:
            moves = np.array(list(product((-1, 0, 1), repeat=len(free))))
        else:
            moves = np.vstack([-np.eye(len(free)), np.eye(len(free))])
        units = np.tile(np.nan_to_num(row, nan=0.5), (len(moves), 1))
        units[:, free] += self._step * moves
        self._lay(units)
        return True

    def ahead(self) -> float:
        self._stage = [point for point in self._stage if point not in self.history.seen]
        while not self._stage and self._next_stage():
            self._stage = [point for point in self._stage if point not in self.history.seen]
        return len(self._stage)

    def suggest(self) -> Point:
        while self._stage and self._stage[-1] in self.history.seen:
            self._stage.pop()
        return self._stage.pop() if self._stage or self.ahead() else self.draw()
