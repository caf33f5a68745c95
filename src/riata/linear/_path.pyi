from enum import IntEnum

from riata._core.arrays import Floats, Indices
from riata.linear._working_set import WorkingSet

class Outcome(IntEnum):
    SOLVED = 0
    SEPARATED = 1
    UNRESOLVED = 2

class PathSolver:
    null_loss: float
    loss_now: float
    n_solved: int
    def __init__(
        self,
        working: WorkingSet,
        null_loss: float,
        l1_factor: Floats,
        l2_factor: Floats,
        lower: Floats,
        upper: Floats,
        tol: float,
        max_iter: int,
    ) -> None: ...
    def start(self, coordinates: Indices, values: Floats) -> None: ...
    def fit_null(self, l1_ratio: float) -> float: ...
    def solve_path(self, alphas: Floats, l1_ratio: float) -> None: ...
    def refit(self, solutions: Floats) -> None: ...
    def harvest(self) -> tuple[Floats, Floats, Floats, Indices, Indices]: ...
    def coordinates(self) -> Indices: ...
