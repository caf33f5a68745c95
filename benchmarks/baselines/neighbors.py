"""Neighbour search by matrix products, and local lines by batched least squares."""

from collections.abc import Iterator

import numpy as np

from benchmarks.baselines.elastic_net import Array

# The distances held at once.
BLOCK = 4_000_000


def _blocks(X: Array, queries: Array, k: int) -> Iterator[tuple[Array, Array]]:
    """Some queries at a time, with their k nearest rows in no order."""
    centre = X.mean(axis=0)
    centred = X - centre
    halves, size = np.einsum("ij,ij->i", centred, centred) / 2, max(BLOCK // len(X), 1)
    for start in range(0, len(queries), size):
        some = queries[start : start + size]
        yield some, np.argpartition(halves - (some - centre) @ centred.T, k - 1, axis=1)[:, :k].copy()


def nearest_rows(X: Array, queries: Array, k: int) -> Array:
    """Each query's k nearest rows of X, in no order."""
    return np.concatenate([rows for _, rows in _blocks(X, queries, k)])


def local_lines(X: Array, y: Array, queries: Array, k: int) -> Array:
    """The value at each query of the tricube-weighted plane through its k nearest rows."""
    values = []
    for some, rows in _blocks(X, queries, k):
        offsets = X[rows] - some[:, None]
        distance = np.linalg.norm(offsets, axis=2)
        radius = np.maximum(distance.max(axis=1, keepdims=True), np.finfo(float).tiny)
        root = np.sqrt((1 - (distance / radius) ** 3) ** 3)[..., None]
        design = root * np.concatenate([np.ones_like(root), offsets / radius[..., None]], axis=2)
        values.append((np.linalg.pinv(design, 1e-9) @ (root * y[rows, None]))[:, 0, 0])
    return np.concatenate(values)
