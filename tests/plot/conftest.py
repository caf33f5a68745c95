import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def table():
    """Five named columns in different units, and a target that depends on four of them."""
    random = np.random.default_rng(0)
    scores = random.normal(size=(80, 5))
    y = scores @ [3, -2, 1, 0.5, 0] + random.normal(size=80)
    return pd.DataFrame(np.asfortranarray(scores * [1, 100, 0.01, 5, 1]), columns=list("abcde")), y
