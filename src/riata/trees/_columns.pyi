from typing import Any

from numpy.typing import NDArray

def rank_few(
    values: NDArray[Any],
    keys: NDArray[Any],
    levels: NDArray[Any],
    n_levels: NDArray[Any],
    has_missing: NDArray[Any],
) -> NDArray[Any]: ...
def rank_segments(
    values: NDArray[Any],
    order: NDArray[Any],
    starts: NDArray[Any],
    chosen: NDArray[Any],
    keys: NDArray[Any],
    levels: NDArray[Any],
    n_levels: NDArray[Any],
    has_missing: NDArray[Any],
) -> None: ...

class Columns:
    n_rows: int
    n_features: int
    def __init__(
        self,
        n_rows: int,
        levels: NDArray[Any],
        level_starts: NDArray[Any],
        n_levels: NDArray[Any],
        has_missing: NDArray[Any],
        categorical: NDArray[Any],
    ) -> None: ...
    def hold_dense(self, ranks: NDArray[Any]) -> None: ...
    def hold_sparse(self, zero_key: NDArray[Any], by_column: Any, by_row: Any) -> None: ...
    def incomplete(self) -> list[int]: ...
