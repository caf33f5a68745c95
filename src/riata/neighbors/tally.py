"""Add up the losses of held-out rows, for every value of a knob at once."""

from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.neighbors._averages import (
    pool_losses,
)


class LossTally:
    """Adds up held-out rows' losses by runs, as blocks of predictions come in from any thread.

    `y` holds targets or class codes, `share` each row's share of the weight, and `run` its run. `unit` is a
    size for the losses in which their squares stay in range.
    """

    def __init__(self, y: Any, share: Floats, run: Indices, unit: float) -> None:
        self.y, self.share, self.run, self.unit = y.reshape(len(y), -1), share, run, unit
        self.blocks: dict[int, tuple[Indices, Floats, Floats]] = {}

    def add(self, rows: Indices, predicted: Any) -> None:
        (runs, places), n_values = np.unique(self.run[rows], return_inverse=True), predicted.shape[1]
        sums, squares = np.zeros((len(runs), n_values)), np.zeros(n_values)
        predicted = np.ascontiguousarray(predicted).reshape(len(rows), n_values, -1)
        pool_losses(predicted, self.y[rows], self.share[rows], self.unit, places, sums, squares)
        self.blocks[rows[0]] = runs, sums, squares

    def totals(self) -> tuple[Floats, Floats]:
        """Σ share·loss in each run, and the deviation of single rows' losses. Threads change neither."""
        blocks = [self.blocks[first] for first in sorted(self.blocks)]
        second = np.sum([squares for _, _, squares in blocks], axis=0)
        totals = np.zeros((self.run.max() + 1, len(second)))
        for runs, sums, _ in blocks:
            totals[runs] += sums
        return totals, self.unit * np.sqrt(np.maximum(second - (totals.sum(axis=0) / self.unit) ** 2, 0))
