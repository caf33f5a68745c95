from riata._core.arrays import Floats

def left_out_errors(
    error: Floats,
    residual: Floats,
    returned: Floats,
    weight: Floats,
    leverage: Floats,
    counted: Floats,
    n_outputs: int,
    by_row: bool,
) -> tuple[Floats, Floats, Floats]: ...
