import numpy as np
from numpy.typing import NDArray

from riata._core._design import Design
from riata._core.arrays import Floats

class SparseDesign(Design):
    def __init__(
        self, values: Floats, rows: NDArray[np.int32], starts: NDArray[np.int64], n_rows: int
    ) -> None: ...
    def moments(self, weight: Floats) -> Floats: ...
