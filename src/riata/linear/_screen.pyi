from riata._core.arrays import Floats
from riata.linear._quadratic import RowQuadratic

class Screen:
    def __init__(
        self, rows: RowQuadratic, weight: Floats, length: Floats, factor: Floats, lower: Floats, upper: Floats
    ) -> None: ...
