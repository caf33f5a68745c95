import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices

class Parzen:
    def __init__(
        self, levels: Floats, ordered: NDArray[np.uint8], parent: Indices, option: Indices
    ) -> None: ...
    def propose(
        self, columns: Floats, values: Floats, n: int, seed: int, rows: Floats, merits: Floats
    ) -> int: ...
