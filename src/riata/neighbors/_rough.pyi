from riata._core.arrays import Floats
from riata.neighbors._rows import Rows
from riata.neighbors.projection import Singles

class Rounding:
    zoom: float
    def __init__(self, centre: Floats, gain: Floats, zoom: float, power: float) -> None: ...
    def write(self, rows: Rows, rough: Singles, squares: Singles, start: int, stop: int) -> None: ...
