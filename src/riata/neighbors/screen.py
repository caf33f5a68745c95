"""Search by reading every row: matrix products screen them, and the survivors get exact distances."""

from dataclasses import dataclass
from math import frexp
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint, pieces, thread_map
from riata.neighbors._scan import Scanner, roughen
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.storage import greatest_size, kernel_rows

Singles = NDArray[np.float32]

# The rows in one matrix product. More of them give closer bounds, and fewer keep the products in cache.
_TILE = 4096
# The rows that set the centre and the size of the single-precision copy.
_SAMPLE = 64
# Past this width, an exact distance costs enough for each tile to be worth a bound of its own.
_DEAR_WIDTH = 128
# Unscreened rows are read in spans of this many numbers, which stay in cache from one query to the next.
_SPAN = 50_000


def _roughened(X: Any, centre: Floats, gain: Floats, unit: bool) -> tuple[Singles, Singles]:
    rows, n = kernel_rows(X), X.shape[0]
    rough, squares = np.empty(X.size, np.float32), np.empty((2, n), np.float32)
    thread_map(lambda span: roughen(rows, *span, centre, gain, unit, rough, squares), pieces(n, X.size))
    return rough, squares


@dataclass(frozen=True)
class Screen:
    """`rough` is (rows − centre)·gain in single precision: a matrix, or for sparse rows compressed columns.

    Squared distances between rough rows are `zoom` times the keys.
    """

    centre: Floats
    gain: Floats
    zoom: float
    rough: Any
    squares: Singles

    @classmethod
    def of(cls, X: Any, metric: Metric) -> "Screen":
        unit, centre, magnified = metric.power == COSINE, np.zeros(X.shape[1]), 1.0
        if not unit:
            sample = X[:: max(X.shape[0] // _SAMPLE, 1)]
            if not sparse.issparse(X):
                centre = np.median(sample, axis=0)
                sample = np.median(np.abs(sample - centre).max(axis=1), keepdims=True)
            magnified = 2.0 ** -max(frexp(greatest_size(sample))[1], -400)
        gain = magnified * metric.rest
        values, squares = _roughened(X, centre, gain, unit)
        rough: Any
        if sparse.issparse(X):
            columns = sparse.csr_array((values, X.indices, X.indptr), shape=X.shape).tocsc()
            rough = columns.data, columns.indices.astype(np.intp), columns.indptr.astype(np.intp)
        else:
            rough = values.reshape(X.shape)
        return cls(centre, gain, 2.0 if unit else magnified**2, rough, squares)

    def run(self, scanner: Scanner, queries: Any, k: int, unit: bool) -> None:
        rough, own = _roughened(queries, self.centre, self.gain, unit)
        if sparse.issparse(queries):
            scanner.screen_sparse(*self.rough, rough, self.squares, own, self.zoom)
            return
        n_tiles = max(len(self.rough) // max(_TILE, 8 * k), 1)
        size, n_queries = -(-len(self.rough) // n_tiles), len(queries)
        room = np.empty(n_queries * size, np.float32)
        for start in range(0, len(self.rough), size):
            tile = self.rough[start : start + size]
            products = room[: n_queries * len(tile)].reshape(n_queries, -1)
            np.matmul(rough.reshape(queries.shape), tile.T, out=products)
            scanner.screen(products, start, self.squares, own, self.zoom, tile.shape[1] > _DEAR_WIDTH)
            checkpoint()


def scan(
    X: Any,
    screen: Screen | None,
    metric: Metric,
    queries: Any,
    limit: Floats,
    distance: Floats,
    index: Indices,
) -> None:
    """Fill in each query's nearest rows of X within its `limit`."""
    if sparse.issparse(X) != sparse.issparse(queries):
        queries = sparse.csr_array(queries) if sparse.issparse(X) else queries.toarray()
    (n, width), k = X.shape, index.shape[1]
    scanner = Scanner(
        kernel_rows(X), kernel_rows(queries), metric.power, metric.weight, limit, distance, index
    )
    if screen is not None:
        screen.run(scanner, queries, k, metric.power == COSINE)
        return
    size = n if sparse.issparse(X) else max(_SPAN // width, 8 * k)
    for start in range(0, n, size):
        scanner.read(start, min(start + size, n))
