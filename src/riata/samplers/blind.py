"""The samplers that ignore the values, and the opening of those that do not."""

from functools import cached_property
from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata.samplers.diagram import Point
from riata.samplers.history import History

# After this many draws that were banned or tried, a point is taken from the diagram, which cannot miss but
# ignores the parameters' distributions.
_MOST_DRAWS = 50


class RandomSampler:
    """Draws from the parameters' distributions without replacement. `budget` may be infinite."""

    def __init__(self, history: History, seed: int, budget: float) -> None:
        self.history, self.domain, self.seed, self.budget = history, history.domain, seed, budget

    def ahead(self) -> float:
        """How many points can be proposed now without losing anything by not waiting for values."""
        return inf

    def suggest(self) -> Point:
        """A point that is allowed and new. There must be one."""
        return self.draw()

    def generator(self) -> np.random.Generator:
        """Each trial has a stream of its own, so that no state has to survive a crash."""
        return np.random.default_rng([self.seed, 1, self.history.count])

    def draw(self) -> Point:
        random, domain = self.generator(), self.domain
        for _ in range(_MOST_DRAWS):
            if self.history.is_new(point := domain.point(random.random(len(domain.axes)).tolist())):
                return point
        if domain.size == inf:
            return domain.diagram.walk(random)
        rank = int.from_bytes(random.bytes(domain.size.bit_length() // 8 + 8))
        while (point := domain.diagram.at(rank % domain.size)) in self.history.seen:
            rank += 1
        return point


class GridSampler(RandomSampler):
    """Every point in order."""

    _rank = 0

    def suggest(self) -> Point:
        while (point := self.domain.diagram.at(self._rank)) in self.history.seen:
            self._rank += 1
        self._rank += 1
        return point


class ModelSampler(RandomSampler):
    """Opens with a Latin hypercube, and then follows a model of the values."""

    n_opening: int

    @cached_property
    def _opening(self) -> Floats:
        random, shape = np.random.default_rng([self.seed, 0]), (self.n_opening, len(self.domain.axes))
        return (random.random(shape).argsort(axis=0) + random.random(shape)) / self.n_opening

    def ahead(self) -> float:
        return self.n_opening - self.history.count

    def suggest(self) -> Point:
        if self.history.count >= self.n_opening:
            point = self.follow_model()
            return self.draw() if point is None else point
        point = self.domain.point(self._opening[self.history.count].tolist())
        return point if self.history.is_new(point) else self.draw()

    def follow_model(self) -> Point | None:
        """None if the model has nothing to say, or favours only points that were tried."""
        raise NotImplementedError
