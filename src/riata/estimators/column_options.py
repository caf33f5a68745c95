"""Options that go by column."""

from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.features import Features


def read_penalty_factor(features: Features, penalty_factor: Any) -> Floats:
    factor = features.by_column("penalty_factor", penalty_factor, 1)
    features.require("penalty_factor", (factor >= 0) & (factor < np.inf), "is negative or infinite")
    return factor


def read_bounds(features: Features, bounds: Any, positive: Any) -> tuple[Floats, Floats]:
    try:
        lower, upper = (None, None) if bounds is None else bounds
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be a pair (lower, upper); got {bounds!r}") from None
    if lower is not None and features.matrix.shape[1] == 2 and isinstance(lower, tuple):
        raise ValueError(
            "bounds is (lower, upper), not a pair for each column; give each side as a list, "
            "such as ([0, 0], [1, None])"
        )
    lower, upper = features.by_column("bounds", lower, -np.inf), features.by_column("bounds", upper, np.inf)
    if parameters.flag("positive", positive):
        lower = np.maximum(lower, 0)
    if bounds is not None:
        features.require("bounds", (lower <= upper) & (lower < np.inf) & (upper > -np.inf), "allow no value")
    return lower, upper
