"""A small problem, apart from the tests so that the processes that they start import little."""

import numpy as np

from riata import Space

SPEC = {"x": Space.integer(1, 9), "kind": {"a": {}, "b": {"y": [0.1, 0.2, 0.4, 0.8]}}}


def loss(params):
    return (
        np.nan if params["x"] == 2 else abs(params["x"] - 6) + params.get("y", 0.3) * params.get("epochs", 1)
    )
