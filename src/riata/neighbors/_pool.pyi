from riata._core.arrays import Floats, Indices

class Found:
    def offer_all(self, distances: Floats) -> None: ...

class Nearest(Found):
    distances: Floats
    rows: Indices
    def __init__(
        self, n_queries: int, limit: Floats | None, k: int, squared: bool, as_set: bool = False
    ) -> None: ...

class Within(Found):
    def __init__(self, limit: Floats, own: Indices, n_rows: int, squared: bool) -> None: ...
    def collected(self) -> tuple[Floats, Indices, Indices]: ...

def drop_own(distance: Floats, index: Indices, own: Indices) -> None: ...
