from enum import IntEnum

from riata._core.arrays import Floats, Indices

class Kind(IntEnum):
    LINEAR = 0
    RBF = 1
    POLY = 2
    SIGMOID = 3

class Formula:
    def __init__(self, kind: Kind, gamma: float, coef0: float, degree: int) -> None: ...
    def transform(self, products: Floats, left: Floats, right: Floats) -> None: ...
    def between(self, points: Floats, centres: Floats) -> Floats: ...
    def between_sparse(
        self, points: Floats, entries: Floats, columns: Indices, starts: Indices
    ) -> Floats: ...
    def expand(
        self,
        centres: Floats,
        centre_squares: Floats,
        coef: Floats,
        points: Floats,
        squares: Floats,
        out: Floats,
    ) -> None: ...

def add_rows(matrix: Floats, rows: Indices, scale: Floats, out: Floats) -> None: ...
def pair_sums(values: Floats, counts: list[int], coef: Floats) -> Floats: ...
def tally(scores: Floats, n_classes: int, with_confidence: bool) -> Floats: ...
