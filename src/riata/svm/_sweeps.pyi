from riata._core.arrays import Floats, Indices
from riata.svm._rows import Rows

class Sweeps:
    intercept: float
    spent: float
    def __init__(
        self, rows: Rows, sign: Floats, square: Floats, upper: Floats, ridge: Floats, bias: float
    ) -> None: ...
    def run(
        self,
        active: Indices,
        dual: Floats,
        vector: Floats,
        imbalance: float,
        value: float,
        tol: float,
        reduction: float,
        least_work: float,
        most_work: float,
    ) -> None: ...
