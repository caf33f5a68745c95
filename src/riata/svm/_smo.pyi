from riata._core.arrays import Floats
from riata.svm.objective import Answer, Objective

OVERFLOW: str

class Gram:
    def __init__(self, matrix: Floats) -> None: ...
    def improve(
        self, low: Floats, high: Floats, coef: Floats, gradient: Floats, reduction: float, most_steps: int
    ) -> int: ...
    def solve(
        self, objective: Objective, coefficients: Floats, tol: float, steps: int, most_steps: int
    ) -> Answer: ...
