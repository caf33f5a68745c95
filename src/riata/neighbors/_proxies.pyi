from riata._core.arrays import Floats, Indices

class Proxies:
    def __init__(
        self, x: Floats, y: Floats, count: Floats, trust: Floats, degree: int, kernel: int, level: float
    ) -> None: ...
    def fit(self, queries: Floats, radii: Floats, own: Indices, leave_out: bool, out: Floats) -> None: ...
