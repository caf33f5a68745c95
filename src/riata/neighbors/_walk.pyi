from riata._core.arrays import Floats, Indices

def walk(
    points: Floats,
    nodes: Floats,
    power: float,
    weight: Floats,
    queries: Floats,
    limit: Floats,
    distance: Floats,
    index: Indices,
) -> int: ...
