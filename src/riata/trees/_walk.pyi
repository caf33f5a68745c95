from typing import Any, TypeAlias

from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices

_Array: TypeAlias = NDArray[Any]

def descend_dense(nodes: _Array, codes: _Array, X: _Array, reached: _Array) -> None: ...
def descend_sparse(
    nodes: _Array, codes: _Array, starts: _Array, columns: _Array, values: Floats, reached: _Array
) -> None: ...
def add_leaves(
    nodes: _Array,
    starts: _Array,
    classes: _Array,
    values: Floats,
    reached: _Array,
    scale: float,
    vote: bool,
    out: Floats,
) -> None: ...
def sum_up(nodes: _Array, amounts: Floats) -> None: ...
def depths(nodes: _Array) -> Indices: ...
def collapse_levels(nodes: _Array, gain: Floats) -> Floats: ...
