from riata._core.arrays import Floats, Indices
from riata.neighbors._rows import Rows

class LocalFitter:
    def __init__(
        self,
        rows: Rows,
        y: Floats,
        count: Floats | None,
        trust: Floats | None,
        scale: Floats,
        degree: int,
        kernel: int,
        most: int,
    ) -> None: ...
    def fit(
        self,
        queries: Rows,
        distance: Floats,
        index: Indices,
        own: Indices,
        mass: Floats,
        bandwidth: float,
        out: Floats,
    ) -> None: ...
