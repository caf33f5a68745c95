from riata._core.arrays import Floats

def optimise(
    gram: Floats,
    low: Floats,
    high: Floats,
    coef: Floats,
    gradient: Floats,
    reduction: float,
    least_steps: int,
    most_steps: int,
) -> int: ...
