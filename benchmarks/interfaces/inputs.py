"""The kinds of input that each model is timed on."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

KINDS = ["C", "Fortran", "float32", "DataFrame", "sparse", "weights", "many", "wide", "text", "genes"]
SPARSE, MANY = ("sparse", "text"), ("many", "text")


@dataclass(frozen=True)
class Input:
    X: Any
    y: Any
    fit_options: dict[str, Any]
    X_new: Any
    y_new: Any

    @property
    def one_row(self) -> Any:
        return self.X_new[:1]


def _columns(kind: str, n_rows: int, n_columns: int, random: np.random.Generator) -> Any:
    if kind in SPARSE:
        # Ten or forty entries a row, with a few common columns and many rare ones, as words have.
        count = 10 if kind == "sparse" else 40
        places = (n_columns * random.random((n_rows, count)) ** 3).astype(np.int32)
        parts = random.exponential(size=places.size), places.ravel(), np.arange(0, places.size + 1, count)
        X = sparse.csr_matrix(parts, shape=(n_rows, n_columns))
        X.sum_duplicates()
        return X
    X = random.standard_normal((n_rows, n_columns))
    X += 0.5 * random.standard_normal((n_rows, 1))
    X[:, 1::4] = np.round(X[:, 1::4] * 2)
    X[:, 2::4] = np.exp(X[:, 2::4] / 2)
    return X


@cache
def make_input(kind: str, n_rows: int, classifies: bool, most_new_rows: int = 200_000) -> Input:
    """Correlated columns, some discrete and some skewed, with a noisy target that is not quite linear.

    "many" has ten classes or targets. "wide" has 25 times the columns, and as many times fewer rows if
    that leaves 100. "text" is sparse, with ten classes or targets and twice as many columns as rows. "genes"
    has 100 rows and the same number of cells, within 500 to 20,000 columns.
    """
    random = np.random.default_rng(1)
    n_columns = {
        "sparse": min(max(n_rows // 10, 200), 20_000),
        "wide": 500,
        "text": 2 * n_rows,
        "genes": min(max(n_rows // 5, 500), 20_000),
    }.get(kind, 20)
    n_rows = {"wide": max(n_rows // 25, 100), "genes": 100}.get(kind, n_rows)
    n_new = min(n_rows, most_new_rows)
    X = _columns(kind, n_rows + n_new, n_columns, random)
    coef = random.standard_normal((n_columns, 10 if kind in MANY else 1))
    signal = X @ (coef / (1 + np.arange(n_columns))[:, None])
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    y = signal + 0.3 * np.sin(3 * signal) + 0.5 * random.standard_normal(signal.shape)
    if classifies and kind in MANY:
        y = np.argsort(np.argsort(y[:, 0])) * 10 // len(y)
    elif kind not in MANY:
        y = (y[:, 0] > 0).astype(int) if classifies else y[:, 0]
    store = {
        "Fortran": np.asfortranarray,
        "float32": np.float32,
        "DataFrame": lambda X: pd.DataFrame(X, columns=[f"column{j}" for j in range(n_columns)]),
    }.get(kind, lambda X: X)
    options = {"sample_weight": random.uniform(0.5, 2, n_rows)} if kind == "weights" else {}
    return Input(store(X[:n_rows]), y[:n_rows], options, store(X[n_rows:]), y[n_rows:])
