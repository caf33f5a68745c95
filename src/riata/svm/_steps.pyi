from riata._core.arrays import Floats, Indices
from riata.svm._rows import Rows

def intercept_bias(typical_square: float, alpha: float) -> float: ...

class Steps:
    time: float
    intercept: float
    square: float
    def __init__(self, alpha: float, bias: float, batch_size: int, project: bool, seed: int) -> None: ...
    def shuffle(self, order: Indices) -> None: ...
    def run(
        self,
        rows: Rows,
        order: Indices,
        facts: Floats,
        stride: float,
        vector: Floats,
        seen: Floats,
        taken: Floats,
    ) -> float: ...
