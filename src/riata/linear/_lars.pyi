from riata._core.arrays import Indices
from riata.linear._path import PathSolver

class LarsSolver(PathSolver):
    def trace(
        self,
        level: float,
        l2: float,
        lasso: bool,
        least_alpha: float,
        most_norm: float,
        most_steps: int,
        most_active: int,
    ) -> Indices: ...
