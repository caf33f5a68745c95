from typing import Any

from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices

def column_sums(matrix: NDArray[Any], weight: Floats, anchor: Floats, top: int, bottom: int) -> Floats: ...
def scatter_block(
    matrix: NDArray[Any],
    targets: Floats,
    weight: Floats,
    rows: Indices,
    anchor: Floats,
    first_span: tuple[int, int],
    second_span: tuple[int, int],
    scatter: Floats,
    offset: Floats,
) -> None: ...
