"""The multivariate tree-structured Parzen estimator."""

import numpy as np

from riata.samplers._parzen import Parzen
from riata.samplers.blind import ModelSampler
from riata.samplers.diagram import Point
from riata.samplers.history import History

# More candidates follow the densities more greedily, at a cost in proportion.
_CANDIDATES = 24
# How many sets of candidates may all be banned or tried before a blind draw is taken instead.
_ATTEMPTS = 4


class TPESampler(ModelSampler):
    """Trials that failed count as bad. So do pending ones, which spreads a batch out."""

    n_opening = 10

    def __init__(self, history: History, seed: int, budget: float) -> None:
        super().__init__(history, seed, budget)
        domain = self.domain
        conditions = np.array([parent or (-1, 0) for parent in domain.conditions], np.intp).reshape(-1, 2)
        self._parzen = Parzen(domain.levels, domain.ordered.view(np.uint8), *conditions.T.copy())
        self._rows, self._merits = np.empty((_CANDIDATES, len(domain.axes))), np.empty(_CANDIDATES)
        self._stream = int(np.random.default_rng([seed, 2]).integers(2**62))

    def follow_model(self) -> Point | None:
        history, rows, merits = self.history, self._rows, self._merits
        for attempt in range(_ATTEMPTS):
            seed = self._stream + history.count * _ATTEMPTS + attempt
            best = self._parzen.propose(history.columns, history.values, history.count, seed, rows, merits)
            if best < 0:
                break
            if history.is_new(point := self.domain.point(rows[best].tolist())):
                return point
            for row in rows[np.argsort(-merits, kind="stable")].tolist():
                if history.is_new(point := self.domain.point(row)):
                    return point
        return None
