from typing import Any

from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices

class Rows:
    width: int
    row_cost: float
    def scores(self, w: Floats, rows: Indices | None = None) -> Floats: ...
    def combine(self, scale: Floats) -> Floats: ...
    def measure(self, top: int, bottom: int, out: Floats) -> None: ...

class DenseRows(Rows):
    def __init__(self, matrix: NDArray[Any], centre: Floats) -> None: ...

class SparseRows(Rows):
    def __init__(
        self, values: Floats, columns: NDArray[Any], starts: NDArray[Any], centre: Floats
    ) -> None: ...

class GramRows(Rows):
    def __init__(self, gram: Floats) -> None: ...

def sparse_column_sums(
    values: Floats, columns: NDArray[Any], starts: NDArray[Any], weight: Floats, p: int
) -> tuple[Floats, bool]: ...
