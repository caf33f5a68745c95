from riata._core._design import Design
from riata._core.arrays import Floats

class Quadratic: ...

class RowQuadratic(Quadratic):
    def __init__(self, design: Design, centre: Floats, weight: Floats, residual: Floats) -> None: ...

class GramQuadratic(Quadratic):
    @staticmethod
    def given(gram: Floats, pulls: Floats) -> GramQuadratic: ...
