from typing import Any

from riata._core.arrays import Floats, Indices

class Inputs:
    canonical: bool
    row_cost: float
    def __init__(self, matrix: Any) -> None: ...
    def column_sums(self, rows: Indices, weight: Floats) -> tuple[float, Floats, Floats, Floats, Floats]: ...
