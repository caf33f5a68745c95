from typing import Any

from numpy.typing import NDArray

from riata._core._design import Design
from riata._core._sketch import Sketch

class DenseDesign(Design):
    sketch: Sketch | None
    def __init__(self, matrix: NDArray[Any]) -> None: ...
