"""Neighbours and local fits by their definitions."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.distance import cdist

KERNELS = {
    "uniform": lambda u: np.ones_like(u),
    "tricube": lambda u: (1 - u**3) ** 3,
    "epanechnikov": lambda u: 1 - u**2,
    "gaussian": lambda u: np.exp(-0.5 * (2.5 * u) ** 2),
}


def nearest(distances, k):
    """The k least of each row and their places, the earlier first on a tie."""
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def local_operator(X, queries, *, k=None, bandwidth=None, degree=1, kernel="tricube", weight=1):
    """Shaped (queries, terms, rows): what maps y to each local polynomial's coefficients."""
    operators = []
    for query, distance in zip(queries, cdist(queries, X), strict=True):
        near = np.argsort(distance, kind="stable")[:k] if k else np.flatnonzero(distance <= bandwidth)
        weights = np.zeros(len(X))
        weights[near] = KERNELS[kernel](distance[near] / (bandwidth or distance[near].max()))
        if bandwidth and kernel == "gaussian":
            weights = np.exp(-0.5 * (distance / bandwidth) ** 2)
        terms = [
            np.prod((X - query)[:, columns], axis=1)
            for power in range(degree + 1)
            for columns in combinations_with_replacement(range(X.shape[1]), power)
        ]
        root = np.sqrt(weights * weight)
        operators.append(np.linalg.pinv(np.column_stack(terms) * root[:, None]) * root)
    return np.array(operators)


def surface(n, width, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (n, width))
    return X, np.sin(2 * X).sum(axis=1) + 0.3 * random.normal(size=n)
