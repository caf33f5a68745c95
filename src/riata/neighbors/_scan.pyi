from riata._core.arrays import Floats, Indices
from riata.neighbors._pool import Found
from riata.neighbors._rows import Rows
from riata.neighbors.projection import Singles

class Scanner:
    def __init__(self, rows: Rows, queries: Rows, power: float, weight: Floats, found: Found) -> None: ...
    def read(self, start: int, stop: int) -> None: ...
    def screen(self, products: Singles, start: int, squares: Singles, own: Singles, zoom: float) -> None: ...
    def screen_sparse(
        self,
        products: Singles,
        first: int,
        values: Singles,
        rows: Indices,
        starts: Indices,
        rough: Singles,
        squares: Singles,
        own: Singles,
        zoom: float,
    ) -> None: ...
