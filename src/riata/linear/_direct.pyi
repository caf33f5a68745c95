from riata._core.arrays import Floats
from riata.linear.problem import Settings

def solve_small(
    X: Floats,
    y: Floats,
    weight: Floats,
    settings: Settings,
    alpha: float,
    l1_ratio: float,
    coef: Floats,
    deviation: Floats,
) -> tuple[float, float, int] | None: ...
