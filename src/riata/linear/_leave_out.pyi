from riata._core.arrays import Floats

class LeftOutErrors:
    def __init__(
        self,
        targets: Floats,
        weight: Floats,
        projections: Floats,
        eigenvalues: Floats,
        alphas: Floats,
        *,
        unit: float,
        level: float,
        noise: float,
        spare_rows: int,
        generalised: bool,
        per_target: bool,
    ) -> None: ...
    def over(
        self, scores: Floats, top: int, losses: Floats | None, errors: Floats | None
    ) -> tuple[Floats, Floats]: ...
