from riata._core.arrays import Floats

def relative_gap(value: float, bound: float) -> float: ...

class Objective:
    sign: Floats
    weight: Floats
    cost: Floats
    C: float
    total_weight: float
    squared: bool
    free_intercept: bool
    hard: bool
    only_sign: float
    def __init__(
        self, sign: Floats, weight: Floats, C: float, squared: bool = False, free_intercept: bool = True
    ) -> None: ...
    def losses(self, scores: Floats) -> Floats: ...
    def calibrate(
        self, scores: Floats, square: float, start: float, precision: float
    ) -> tuple[float, float, float]: ...
    def primal(
        self, scores: Floats, square: float, dual: Floats, start: float, tol: float
    ) -> tuple[float, float, float]: ...
    def central_intercept(self, scores: Floats, intercept: float) -> float: ...
    def balanced(self, dual: Floats) -> Floats: ...
    def bound(self, dual: Floats, square: float) -> float: ...
