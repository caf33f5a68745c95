from scipy import sparse

from riata._core.arrays import Floats

class SparseRows:
    def __init__(self, matrix: sparse.csr_array, weight: Floats) -> None: ...
    def gram_times(self, vector: Floats, level: float) -> tuple[Floats, float]: ...
