from typing import Any

from riata._core.arrays import Floats
from riata.linear._losses import Loss
from riata.linear._path import PathSolver

class Stopping:
    objective_share: float
    runaway_move: float
    runaway_gain: float
    runaway_steps: int

class NewtonSolver(PathSolver):
    def __init__(self, loss: Loss, offset: Floats, *arguments: Any) -> None: ...
    def calibrate(self) -> None: ...
