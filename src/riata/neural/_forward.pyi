from typing import Any

from numpy.typing import NDArray

from riata.neural._inputs import Inputs
from riata.neural.model import Model

def row_step(width: int) -> int: ...
def predict(
    model: Model, inputs: Inputs, kind: int, without_blas: bool = False
) -> tuple[NDArray[Any], bool]: ...
