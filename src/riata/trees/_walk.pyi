from collections.abc import Sequence
from enum import IntEnum
from typing import Any, TypeAlias

from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices

_Array: TypeAlias = NDArray[Any]

class Answer(IntEnum):
    VALUES = 0
    VOTE = 1
    VALUE = 2
    NODE = 3
    CLASS = 4

class Packed:
    n_features: int
    width: int
    depth: int
    def __init__(self, n_features: int, width: int, raw: dict[str, bytes]) -> None: ...
    def part(self, name: str) -> bytes: ...

class Walker:
    def __init__(
        self, packed: Sequence[Packed], n_features: int, answer: Answer, out: _Array, scales: Floats | None
    ) -> None: ...
    def dense(self, X: _Array) -> None: ...
    def sparse(self, starts: _Array, columns: _Array, values: Floats) -> None: ...

def weighted_medians(answers: Floats, weights: Floats) -> Floats: ...
def sum_up(nodes: _Array, amounts: Floats) -> None: ...
def depths(nodes: _Array) -> Indices: ...
def paths(parents: Indices, reached: Indices, starts: Indices) -> Indices: ...
def collapse_levels(nodes: _Array, gain: Floats) -> Floats: ...
def path_losses(
    parents: Indices, guesses: Floats, reached: Indices, truths: Floats, weights: Floats, name: str
) -> Floats: ...
