from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata.neural._inputs import Inputs
from riata.neural.model import Model

class Trainer:
    first_loss: float
    def __init__(self, model: Model, inputs: Inputs, targets: Floats, weight: Floats) -> None: ...
    def loss(
        self, rows: Indices, gradient: NDArray[Any] | None = None, keep: float = 1, seed: int = 0
    ) -> float: ...
    def penalty(self, decay: float, l1: float) -> float: ...
    def use_optimiser(
        self,
        rule: dict[str, float],
        first_moment: NDArray[Any],
        second_moment: NDArray[Any],
        updated: NDArray[np.int64],
        n_steps: int,
    ) -> None: ...
    def epoch(
        self,
        rows: Indices,
        batch_size: int,
        rate: float,
        decay: float,
        keep: float,
        shuffles: bool,
        seed: int,
    ) -> float: ...
