import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats

class SparseProducts:
    def __init__(
        self, values: Floats, rows: NDArray[np.int32], starts: NDArray[np.int64], n_rows: int, count: int
    ) -> None: ...
    def over_rows(self, vectors: Floats) -> Floats: ...
    def over_columns(self, vectors: Floats) -> Floats: ...
