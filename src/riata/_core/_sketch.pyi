from typing import Any

from numpy.typing import NDArray

from riata._core.arrays import Floats

class Sketch:
    n_tiles: int
    def __init__(self, n_rows: int, centre: Floats) -> None: ...
    def encode(self, matrix: NDArray[Any], first_tile: int, last_tile: int) -> None: ...
