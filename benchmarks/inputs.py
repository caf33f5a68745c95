"""The data that the races and the asv suite run on."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler

from benchmarks.baselines.elastic_net import Array, Matrix

Data: TypeAlias = tuple[Matrix, Array]

DATA_DIRECTORY = Path(__file__).with_name("data")


def read(path: Path) -> Data:
    """X, as C-ordered or CSR float64, and y from a `.npz` laid out as data/README.md describes."""
    with np.load(path) as file:
        if "X" in file:
            return np.ascontiguousarray(file["X"], dtype=float), file["y"]
        parts = file["data"], file["indices"], file["indptr"]
        return sparse.csr_matrix(parts, shape=tuple(file["shape"]), dtype=float), file["y"]


def prepared(path: Path) -> Data:
    """A file's data, with dense columns standardised and word counts turned into sublinear tf-idf."""
    X, y = read(path)
    transformer = TfidfTransformer(sublinear_tf=True) if sparse.issparse(X) else StandardScaler()
    return transformer.fit_transform(X), y


def bundled(name: str) -> Data:
    """One of the data sets in data/, prepared."""
    return prepared(DATA_DIRECTORY / f"{name}.npz")


def correlated(n_samples: int, n_features: int, correlation: float, n_signals: int) -> Data:
    """Standardised, equicorrelated Gaussian columns, with noise of a third of the signal's deviation.

    The first k = `n_signals` true coefficients are (-1)^j·exp(-3j/k), and the others are zero.
    """
    random = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * random.standard_normal((n_samples, n_features))
    X += np.sqrt(correlation) * random.standard_normal((n_samples, 1))
    X = StandardScaler(copy=False).fit_transform(X)
    j = np.arange(n_signals)
    signal = X[:, :n_signals] @ ((-1.0) ** j * np.exp(-3 * j / n_signals))
    return X, signal + signal.std() / 3 * random.standard_normal(n_samples)


def surface(n_samples: int, n_features: int) -> Data:
    """Columns uniform on (-3, 3), and Σ sin 2x plus noise of deviation 0.3."""
    random = np.random.default_rng(0)
    X = random.uniform(-3, 3, (n_samples, n_features))
    return X, np.sin(2 * X).sum(axis=1) + 0.3 * random.standard_normal(n_samples)


def as_family(y: Array, family: str) -> Array:
    """y with unit variance (gaussian), or as class numbers; a binomial cuts a real y at its median."""
    if family == "gaussian":
        return (y - y.mean()) / y.std()
    classes, numbers = np.unique(y, return_inverse=True)
    return (y > np.median(y) if family == "binomial" and len(classes) > 2 else numbers).astype(float)


def largest_penalty(X: Matrix, y: Array, l1_ratio: float = 1.0) -> float:
    """The smallest alpha at which a Gaussian or binomial model is empty."""
    return float(np.abs(X.T @ (y - y.mean())).max() / (len(y) * l1_ratio))


def penalty_grid(X: Matrix, y: Array, l1_ratio: float = 1.0, depth: float | None = None) -> Array:
    """100 penalties from the largest useful one down to `depth` of it: 1e-3, or 1e-2 when p > n."""
    depth = depth or (1e-2 if X.shape[1] > X.shape[0] else 1e-3)
    return largest_penalty(X, y, l1_ratio) * np.geomspace(1, depth, 100)
