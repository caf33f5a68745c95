from riata._core.arrays import Floats, Indices

def unpack(
    coordinates: Indices,
    by_slot: Floats,
    outputs: Indices,
    centre: Floats,
    base: Floats,
    n_columns: int,
    n_outputs: int,
) -> tuple[Indices, Floats, Floats]: ...
