from typing import Any

from riata._core.arrays import Floats

class EvidenceCurve:
    def __init__(
        self,
        eigenvalues: Floats,
        signal: Floats,
        residual: float,
        count: float,
        constant: float,
        hyperpriors: Any,
    ) -> None: ...
    def at(self, logarithm: float) -> tuple[float, float, float]: ...
    def along(self, logarithms: Floats) -> Floats: ...
