from typing import Any

from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata.trees._grow import Grower

class RowWeights:
    values: Floats
    log_growth: float
    def __init__(self, weight: Floats) -> None: ...
    def mean(self, loss: Floats) -> float: ...
    def update(self, loss: Floats, step: float) -> None: ...

class Stumps(Grower):
    def follow(self, boosted: RowWeights) -> None: ...
    def next_stump(self, wrong: Floats) -> dict[str, NDArray[Any]]: ...
