"""Options that go by column."""

from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata.estimators import parameters
from riata.estimators.features import Features
from riata.estimators.tables.layout import bound_sides


def read_penalty_factor(features: Features, penalty_factor: Any) -> Floats:
    factor = features.by_column("penalty_factor", penalty_factor, 1)
    if penalty_factor is not None:
        features.require("penalty_factor", (factor >= 0) & (factor < np.inf), "is negative or infinite")
    return factor


def read_bounds(features: Features, bounds: Any, positive: Any) -> tuple[Floats, Floats]:
    lower, upper = bound_sides(bounds, features.n_given)
    lower, upper = features.by_column("bounds", lower, -np.inf), features.by_column("bounds", upper, np.inf)
    if parameters.flag("positive", positive):
        lower = np.maximum(lower, 0)
    if bounds is not None:
        features.require("bounds", (lower <= upper) & (lower < np.inf) & (upper > -np.inf), "allow no value")
    return lower, upper
