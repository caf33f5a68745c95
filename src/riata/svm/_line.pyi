from riata._core.arrays import Floats

def line_minimum(
    slack: Floats,
    rate: Floats,
    slope: Floats,
    upper: Floats,
    linear: float,
    quadratic: float,
    start: float,
    precision: float,
) -> float: ...
