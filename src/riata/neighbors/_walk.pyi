from riata._core.arrays import Floats
from riata.neighbors._pool import Found

def walk(
    points: Floats, nodes: Floats, power: float, weight: Floats, queries: Floats, found: Found
) -> int: ...
