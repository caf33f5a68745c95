"""Draw each member's rows. A draw is remade from its seed, so a model stores none."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.estimators import parameters

# Whole numbers beyond this are not exact in a float.
_MOST_DRAWS = 2**53
# Drawing a row's count outright costs about as much as this many single draws.
_DRAWS_PER_COUNT = 10


def is_whole(weight: Floats) -> bool:
    return bool((weight == np.floor(weight)).all() and weight.sum() < _MOST_DRAWS)


def population(weight: Floats | None, n_rows: int) -> int:
    """How many rows the sample stands for: whole weights count, and others only set the chances."""
    return int(weight.sum()) if weight is not None and is_whole(weight) else n_rows


def weighted_counts(random: np.random.Generator, weight: Floats, n_draws: int) -> Indices:
    return random.multinomial(n_draws, weight / weight.sum())


@dataclass(frozen=True)
class Drawing:
    """`weight` is None for equal chances."""

    n_rows: int
    n_draws: int
    bootstrap: bool
    weight: Floats | None

    def counts(self, seed: int) -> Indices:
        """How often each row is drawn."""
        random = np.random.default_rng(seed)
        if not self.bootstrap:
            return np.bincount(random.permutation(self.n_rows)[: self.n_draws], minlength=self.n_rows)
        if self.weight is None and self.n_draws < _DRAWS_PER_COUNT * self.n_rows:
            return np.bincount(random.integers(self.n_rows, size=self.n_draws), minlength=self.n_rows)
        return weighted_counts(
            random, np.ones(self.n_rows) if self.weight is None else self.weight, self.n_draws
        )

    def weights(self, seed: int) -> Floats:
        """The weight of each row in a member's fit. A bootstrap has spent the given weights on its draw."""
        counts = self.counts(seed).astype(np.float64)
        return counts if self.bootstrap or self.weight is None else counts * self.weight


def read_drawing(max_samples: Any, bootstrap: Any, given: Floats, weight: Floats) -> Drawing:
    """The `given` weights set the number of draws. `weight` also has the classes', and sets the chances."""
    bootstrap, n_rows = parameters.flag("bootstrap", bootstrap), len(weight)
    n_draws = whole = population(given, n_rows) if bootstrap else n_rows
    if isinstance(max_samples, Integral):
        n_draws = parameters.count("max_samples", max_samples)
    elif max_samples is not None:
        n_draws = max(
            1, int(min(parameters.number("max_samples", max_samples, ends="()") * whole, _MOST_DRAWS))
        )
    if n_draws > whole and not bootstrap:
        raise ValueError(
            f"max_samples={max_samples} exceeds the {n_rows} rows; lower it, or set bootstrap=True"
        )
    if n_draws >= _MOST_DRAWS:
        raise ValueError(f"max_samples={max_samples} asks for over {_MOST_DRAWS:.0e} draws; lower it")
    return Drawing(n_rows, n_draws, bootstrap, None if (weight == 1).all() else weight)
