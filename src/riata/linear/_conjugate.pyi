from riata._core._sparse_rows import SparseRows
from riata._core.arrays import Floats

def descend(
    rows: SparseRows,
    mean: Floats,
    penalty: Floats,
    inverse: Floats,
    balance: Floats,
    coef: Floats,
    residual: Floats,
    enough: float,
    most_steps: int,
) -> tuple[float, int]: ...
