from typing import Any

from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices

def weigh_by_kernel(kernel: int, distance: Floats, out: Floats) -> None: ...
def weigh_by_distance(distance: Floats, out: Floats) -> None: ...
def running_means(index: Indices, weight: Floats | None, y: Floats, counts: Indices, out: Floats) -> None: ...
def running_votes(
    index: Indices,
    weight: Floats | None,
    codes: Indices,
    n_classes: int,
    counts: Indices,
    winners: Indices,
    shares: Floats | None,
) -> None: ...
def pool_losses(
    predicted: NDArray[Any],
    y: NDArray[Any],
    share: Floats,
    unit: float,
    runs: Indices,
    sums: Floats,
    squares: Floats,
) -> None: ...
