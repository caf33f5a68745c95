"""The multivariate tree-structured Parzen estimator."""

import numpy as np

from riata._core.arrays import Floats
from riata.samplers._parzen import Parzen
from riata.samplers.blind import ModelSampler
from riata.samplers.diagram import Point
from riata.samplers.history import History

# More candidates follow the densities more greedily, at a cost in proportion.
_CANDIDATES = 24
# How many sets of candidates may all be banned or tried before a blind draw is taken instead.
_ATTEMPTS = 4
# This share of the trials looks for the best point within one level of an unordered axis. Without them, a
# choice whose first tries were poor is never tuned; they take as much from the descent at the best choice.
_ASIDE_SHARE = 0.3


class TPESampler(ModelSampler):
    """Trials that failed count as bad. So do pending ones, which spreads a batch out."""

    n_opening = 10

    def __init__(self, history: History, seed: int, budget: float) -> None:
        super().__init__(history, seed, budget)
        domain = self.domain
        conditions = np.array([parent or (-1, 0) for parent in domain.conditions], np.intp).reshape(-1, 2)
        self._parzen = Parzen(domain.levels, domain.ordered.view(np.uint8), *conditions.T.copy())
        self._rows, self._merits = np.empty((_CANDIDATES, len(domain.axes))), np.empty(_CANDIDATES)
        self._choices = np.flatnonzero(~domain.ordered & (domain.levels > 1))
        self._stream = int(np.random.default_rng([seed, 2]).integers(2**62))

    def _values(self) -> Floats:
        """The history's values; now and then, only those at one level of a choice, other than the best."""
        history = self.history
        if not len(self._choices) or (random := self.generator()).random() >= _ASIDE_SHARE:
            return history.values
        values = history.values[: history.count]
        column = history.columns[random.choice(self._choices), : history.count]
        levels = np.unique(column[~np.isnan(column + values)])
        if len(levels) < 2:
            return history.values
        # Lower odds for each level that has done better.
        ranks = np.argsort(np.argsort([np.nanmin(values[column == level]) for level in levels]))
        odds = np.where(ranks, 1 / np.maximum(ranks, 1), 0)
        return np.where(column == random.choice(levels, p=odds / odds.sum()), values, np.nan)

    def follow_model(self) -> Point | None:
        history, rows, merits, values = self.history, self._rows, self._merits, self._values()
        for attempt in range(_ATTEMPTS):
            seed = self._stream + history.count * _ATTEMPTS + attempt
            best = self._parzen.propose(history.columns, values, history.count, seed, rows, merits)
            if best < 0:
                break
            if history.is_new(point := self.domain.point(rows[best].tolist())):
                return point
            for row in rows[np.argsort(-merits, kind="stable")].tolist():
                if history.is_new(point := self.domain.point(row)):
                    return point
        return None
