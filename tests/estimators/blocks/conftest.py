import dask
import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def _in_process():
    """Tests of arithmetic alone run their tasks in this process, which is quicker."""
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def data():
    """X, a target, weights with zeros among them, and an offset."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 6)) * [1, 3, 0.2, 1, 1, 10] + [0, 5, -2, 0, 1, 0]
    X[:, 3] += X[:, 0]
    y = X @ [1, -0.3, 2, 0, 0, 0.05] + 5 + random.normal(size=600)
    return X, y, random.integers(4, size=600).astype(float), random.normal(size=600) / 3


@pytest.fixture
def table(data):
    X, y, *_ = data
    random = np.random.default_rng(1)
    frame = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    frame["size"] = pd.Categorical(random.choice(["S", "M", "L"], 600), ["S", "M", "L", "unused"])
    frame["town"] = [*random.choice(["Ayr", "Bath"], 590), *["York"] * 10]
    frame["flag"] = random.random(600) < 0.5
    return frame, pd.Series(y + (frame["size"] == "M") + 2 * (frame["town"] == "York"))
