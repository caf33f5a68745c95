"""Rule dense rows out in single precision, so that few need their exact distances."""

from collections.abc import Iterator
from functools import partial
from math import frexp
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint, pieces, thread_map
from riata.neighbors._panels import Panels
from riata.neighbors._rough import Rounding
from riata.neighbors._rows import Rows
from riata.neighbors._scan import Scanner
from riata.neighbors._stages import TwoStages
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.projection import Singles, projected, useful_basis
from riata.neighbors.scan import Scan
from riata.neighbors.storage import Packed, greatest_size, is_sparse, kernel_rows, shared
from riata.neighbors.tree import leaf_order

# The rows in one matrix product. More of them give closer bounds, and fewer keep the products in cache.
_TILE = 4096
# Short rows make a product cheap, and a bound from many of them saves many reads of whole rows.
_SHORT_TILE, _SHORT_QUERIES = 16384, 256
# With fewer rows than this for each neighbour, too many get through the short rows' screen.
_ROWS_PER_NEIGHBOUR = 300
# Queries are ordered by this many of their projections.
_ORDERING_COLUMNS = 16
# The rows that set the centre and the size of the single-precision copy.
_SAMPLE = 31
# More queries at a time read the panels from memory less often, and fewer keep their lists in cache.
_PANEL_QUERIES, _PANEL_ENTRIES = 192, 2**18


def _middle(rows: Floats) -> Floats:
    return np.array(np.sort(rows, axis=0)[len(rows) // 2])


def rounding_for(rows: Packed, metric: Metric) -> Rounding:
    """Brings a usual row to a size near one."""
    centre = np.zeros(len(metric.scale))
    if metric.power == COSINE:
        return Rounding(centre, metric.rest, 2.0, COSINE)
    sample = rows[0] if isinstance(rows, tuple) else rows
    sample = sample[:: max(len(sample) // _SAMPLE, 1)]
    if sample.ndim == 2:
        centre = _middle(sample)
        sample = _middle(np.abs(sample - centre).max(axis=1, keepdims=True))
    magnified = 2.0 ** -max(frexp(greatest_size(sample))[1], -400)
    zoom = magnified**2 if metric.power == 2 else 2 * magnified
    return Rounding(centre, magnified * metric.rest, zoom, metric.power)


def roughened(rounding: Rounding, rows: Rows, n_rows: int, n_values: int) -> tuple[Singles, Singles]:
    """The rough values, and the lower and upper bounds of the rows' squares."""
    rough, squares = np.empty(n_values, np.float32), np.empty((2, n_rows), np.float32)
    shared(partial(rounding.write, rows, rough, squares), n_rows, n_values)
    return rough, squares


class PanelScreen(Scan):
    """By the products of `_panels.pyx`."""

    def __init__(self, rows: Floats, metric: Metric) -> None:
        super().__init__(rows, metric)
        self.panels = Panels(self.rows, rounding_for(rows, metric))
        shared(self.panels.write, self.panels.count, rows.size)

    def blocks(self, queries: Any, k: int) -> tuple[int, float]:
        return min(_PANEL_QUERIES, _PANEL_ENTRIES // k), super().blocks(queries, k)[1]

    def _run(self, scanner: Scanner, queries: Any, k: int | None) -> None:
        self.panels.screen(scanner)


class ProductScreen(Scan):
    """By BLAS's products: of the `short` rows that lie on a `basis`, if the rows are near a subspace."""

    def __init__(self, rows: Floats, metric: Metric) -> None:
        super().__init__(rows, metric)
        self.rounding = rounding_for(rows, metric)
        self.rough, self.squares = self._roughened(rows)
        self.basis = useful_basis(self.rough, self.squares)
        self.short = self.basis and projected(self.rough, self.squares, self.basis)

    def _roughened(self, X: Floats) -> tuple[Singles, Singles]:
        values, squares = roughened(self.rounding, kernel_rows(X), len(X), X.size)
        return values.reshape(X.shape), squares

    def order(self, queries: Any) -> Indices | None:
        """Each query then gets through to many of the last one's rows, still in cache."""
        if self.basis is None or is_sparse(queries):
            return None
        directions = self.basis[0][:, :_ORDERING_COLUMNS].astype(np.float64)
        spans = pieces(len(queries), queries.size)
        scores = np.concatenate(thread_map(lambda span: queries[slice(*span)] @ directions, spans))
        return leaf_order(scores, np.ones(_ORDERING_COLUMNS))

    def _run(self, scanner: Scanner, queries: Any, k: int | None) -> None:
        (rough, own), zoom = self._roughened(queries), self.rounding.zoom
        if self.basis is None or self.short is None or k is None or self.n_rows < _ROWS_PER_NEIGHBOUR * k:
            for start, products in _tiles(rough, self.rough, max(_TILE, 8 * (k or 0))):
                scanner.screen(products, start, self.squares, own, zoom)
            return
        short, own_low = projected(rough, own, self.basis)
        stages = TwoStages(scanner, self.rough, self.squares, self.short[1], rough, own, own_low, zoom)
        for first in range(0, len(short), _SHORT_QUERIES):
            for start, products in _tiles(short[first : first + _SHORT_QUERIES], self.short[0], _SHORT_TILE):
                stages.screen(products, first, start)


def _tiles(queries: Singles, rows: Singles, size: int) -> Iterator[tuple[int, Singles]]:
    """The products with each span of about `size` rows, and where it starts. They share their memory."""
    size = -(-len(rows) // max(len(rows) // size, 1))
    room = np.empty(len(queries) * size, np.float32)
    for start in range(0, len(rows), size):
        tile = rows[start : start + size]
        products = room[: len(queries) * len(tile)].reshape(len(queries), -1)
        yield start, np.matmul(queries, tile.T, out=products)
        checkpoint()
