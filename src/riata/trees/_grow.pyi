from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata.trees._columns import Columns
from riata.trees.growth import Plan

NODE: np.dtype[Any]

class Grower:
    def __init__(self, columns: Columns, y: NDArray[Any], n_classes: int, plan: Plan) -> None: ...
    def grow(
        self, weight: Floats, weight_unit: float, features: NDArray[np.int32], seed: int
    ) -> dict[str, bytes]: ...
