import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats

class SparseRows:
    def __init__(self, matrix: sparse.csr_array, weight: Floats | None = None) -> None: ...
    def by_column(self, n_columns: int) -> tuple[Floats, NDArray[np.int32], NDArray[np.int64]]: ...
    def gram_times(self, vector: Floats, level: float) -> tuple[Floats, float]: ...
