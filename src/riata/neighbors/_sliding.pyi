from riata._core.arrays import Floats, Indices

def window_radii(x: Floats, last: Indices, queries: Floats, out: Floats) -> None: ...

class Slider:
    def __init__(
        self, x: Floats, y: Floats, count: Floats, trust: Floats, degree: int, kernel: int
    ) -> None: ...
    def fit(
        self, queries: Floats, radii: Floats, mass: float, first_own: int, leave_out: bool, out: Floats
    ) -> None: ...
