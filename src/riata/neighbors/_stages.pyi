from riata.neighbors._scan import Scanner
from riata.neighbors.projection import Singles

class TwoStages:
    def __init__(
        self,
        scanner: Scanner,
        rough: Singles,
        squares: Singles,
        low: Singles,
        queries: Singles,
        own: Singles,
        own_low: Singles,
        zoom: float,
    ) -> None: ...
    def screen(self, products: Singles, first: int, start: int) -> None: ...
