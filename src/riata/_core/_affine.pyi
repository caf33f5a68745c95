from typing import Any

from riata._core.arrays import Floats

def affine(
    X: Any, coef: Any, intercept: Any, n_jobs: int | None = None, finite: bool = True
) -> Floats | None: ...
