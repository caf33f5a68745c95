"""Gaussian-process optimisation by expected improvement. Jones, Schonlau and Welch (1998)."""

from copy import copy

import numpy as np
from scipy.special import erfcx, ndtr

from riata._core.arrays import Floats
from riata._core.threads import using_threads
from riata.samplers.blind import ModelSampler
from riata.samplers.diagram import Point
from riata.samplers.history import History
from riata.samplers.process import Process, excesses

# A fit costs the cube of its rows. Past this many, it takes the best half and an even spread of the others.
_MOST_ROWS = 200
# The improvement is climbed from this many blind candidates, and as many near the best trials.
_CANDIDATES = 256
# Then the leaders breed, once for each of these steps, which are shares of the cube's side.
_STEPS = (0.2, 0.1, 0.05, 0.02, 0.01, 0.003)
_LEADERS, _OFFSPRING = 6, 128
# The opening has this many trials more than there are axes, but takes at most this share of the budget.
_OPENING, _OPENING_SHARE = 6, 1 / 3


def log_improvement(gain: Floats, deviation: Floats) -> Floats:
    """log E[max(gain + deviation·Z, 0)], which still ranks points where the expectation underflows."""
    z = np.maximum(gain / deviation, -1e6)
    low, high = np.minimum(z, 0), np.maximum(z, 0)
    peak = 1 / np.sqrt(2 * np.pi)
    below = np.log(peak + low / 2 * erfcx(-low / np.sqrt(2))) - low * low / 2
    above = np.log(high * ndtr(high) + peak * np.exp(-high * high / 2))
    return np.asarray(np.where(z < 0, below, above) + np.log(deviation))


def _filled(rows: Floats) -> Floats:
    """An inactive axis sits at its middle. The branch's own axis tells such rows from the others."""
    return np.where(np.isnan(rows), 0.5, rows)


class GPSampler(ModelSampler):
    """A pending trial is believed to have its predicted value (Ginsbourger, Le Riche and Carraro, 2010)."""

    def __init__(self, history: History, seed: int, budget: float) -> None:
        super().__init__(history, seed, budget)
        self.n_opening = int(min(_OPENING + len(self.domain.axes), max(budget * _OPENING_SHARE, 3)))
        self._fitted: tuple[int, Process | None] = (0, None)

    def _process(self) -> Process | None:
        """The fit to the finished trials, which a batch shares."""
        history = self.history
        finished = np.delete(np.arange(history.count), list(history.pending))
        if len(finished) != self._fitted[0]:
            kept = finished[np.argsort(history.values[finished], kind="stable")]
            if len(kept) > _MOST_ROWS:
                half = _MOST_ROWS // 2
                kept = np.r_[kept[:half], kept[np.linspace(half, len(kept) - 1, half).astype(int)]]
            excess = excesses(history.values[kept])
            rows = _filled(history.rows[kept])
            self._fitted = (
                len(finished),
                None if excess is None else Process(rows, excess, self.domain.ordered),
            )
        return copy(self._fitted[1])

    def follow_model(self) -> Point | None:
        with using_threads(1):
            process = self._process()
            if process is None:
                return None
            for number in sorted(self.history.pending)[-_MOST_ROWS:]:
                process.believe(_filled(self.history.rows[number]))
            rows = self._climb(process)
        points = (self.domain.point(row.tolist()) for row in rows)
        return next((point for point in points if self.history.is_new(point)), None)

    def _mutants(self, parents: Floats, count: int, step: float, random: np.random.Generator) -> Floats:
        """Each moves about half of its ordered axes, and now and then draws an axis afresh."""
        rows = parents[random.integers(len(parents), size=count)]
        chance, blind = random.random((2, *rows.shape))
        # A smaller step would seldom leave its level.
        steps = np.maximum(step, 0.7 / np.where(self.domain.levels, self.domain.levels, np.inf))
        moved = rows + steps * random.standard_normal(rows.shape) * (self.domain.ordered & (chance > 0.4))
        afresh = np.where(self.domain.ordered, 0.1, 0.5) / max(rows.shape[1], 2)
        return np.where(np.isnan(rows) | (chance < afresh), blind, moved)

    def _climb(self, process: Process) -> Floats:
        """Allowed rows that the process has not seen, in falling order of expected improvement."""
        random, means = self.generator(), process.predict(process.rows)[0]
        best = process.rows[np.argsort(means, kind="stable")[:_LEADERS]]
        near = [
            self._mutants(best[:count], _CANDIDATES // 2, step, random)
            for count, step in ((1, 0.03), (_LEADERS, 0.12))
        ]
        units = np.vstack([random.random((_CANDIDATES, best.shape[1])), *near])
        rows, merits = units[:0], np.empty(0)
        for step in (*_STEPS, None):
            settled, allowed = self.domain.settle(units)
            mean, deviation, nearest = process.predict(_filled(settled))
            new = allowed & (nearest > 0)
            merits = np.r_[merits, log_improvement(means.min() - mean[new], deviation[new])]
            # Equal merits are the same point, which would otherwise crowd out the other leaders.
            order = np.unique(-merits, return_index=True)[1]
            rows, merits = np.vstack([rows, settled[new]])[order], merits[order]
            if step is None or not len(rows):
                break
            units = self._mutants(rows[:_LEADERS], _OFFSPRING, step, random)
        return rows
