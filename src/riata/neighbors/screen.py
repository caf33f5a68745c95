"""Search by reading every row: matrix products screen them, and the survivors get exact distances."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import frexp
from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint, pieces, thread_map
from riata.neighbors._pool import Found
from riata.neighbors._rows import Rows
from riata.neighbors._scan import Scanner, roughen
from riata.neighbors._stages import TwoStages
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.projection import Basis, Singles, projected, useful_basis
from riata.neighbors.storage import Packed, greatest_size, is_sparse, kernel_rows, shared, with_values
from riata.neighbors.tree import grow_tree

# The rows in one matrix product. More of them give closer bounds, and fewer keep the products in cache.
_TILE = 4096
# Short rows make a product cheap, and a bound from many of them saves many reads of whole rows.
_SHORT_TILE, _SHORT_QUERIES = 16384, 256
# With fewer rows than this for each neighbour, too many get through the short rows' screen.
_ROWS_PER_NEIGHBOUR = 300
# Queries are ordered by this many of their projections.
_ORDERING_COLUMNS = 16
# A sparse column's work grows as its count squared. One this full goes to a matrix product, at the price
# of about three times its memory.
_COMMON_SHARE = 0.1
# The products of sparse rows that are held at once.
_SPARSE_PRODUCTS = 2**20
# The rows that set the centre and the size of the single-precision copy.
_SAMPLE = 31
# Past this width, an exact distance costs enough for each tile to be worth a bound of its own.
_DEAR_WIDTH = 128
# Unscreened rows are read in spans of this many numbers, which stay in cache from one query to the next.
_SPAN = 50_000
# The screen's Python costs as much as reading this many numbers, and a row as much as that many besides.
_WORTH_SCREENING, _ROW_COST = 150_000, 60


def _roughened(X: Any, centre: Floats, gain: Floats, unit: bool) -> tuple[Singles, Singles]:
    rows, n = kernel_rows(X), X.shape[0]
    rough, squares = np.empty(X.size, np.float32), np.empty((2, n), np.float32)
    shared(lambda start, stop: roughen(rows, start, stop, centre, gain, unit, rough, squares), n, X.size)
    return rough, squares


def _middle(rows: Floats) -> Floats:
    return np.array(np.sort(rows, axis=0)[len(rows) // 2])


def _by_columns(X: Any) -> tuple[Indices, Singles, Singles, Indices, Indices]:
    """Each column's place in a matrix of the common ones; that; and the others as compressed columns."""
    columns = X.tocsc()
    counts = np.diff(columns.indptr)
    is_rare = counts < _COMMON_SHARE * X.shape[0]
    common, rare = np.flatnonzero(~is_rare), is_rare.repeat(counts)
    starts = np.concatenate([[0], np.cumsum(counts * is_rare, dtype=np.intp)])
    place = np.full(len(counts), -1)
    place[common] = np.arange(len(common))
    block = _common_part(X.data, X, place, len(common))
    return place, block, columns.data[rare], columns.indices[rare].astype(np.intp), starts


def _common_part(values: Singles, X: Any, place: Indices, width: int) -> Singles:
    """The columns that have a `place`, spelt out, of the matrix that has these values where X has its own."""
    part = np.zeros((X.shape[0], width), np.float32)
    if width:
        row, column = np.arange(X.shape[0]).repeat(X.indptr[1:] - X.indptr[:-1]), place[X.indices]
        common = column >= 0
        part[row[common], column[common]] = values[common]
    return part


@dataclass(frozen=True)
class Screen:
    """`rough` is (rows − centre)·gain in single precision: a matrix, or for sparse rows `_by_columns`.

    Squared distances between rough rows are `zoom` times the keys. `short` is their projection on `basis`.
    """

    centre: Floats
    gain: Floats
    zoom: float
    rough: Any
    squares: Singles
    basis: Basis | None = None
    short: tuple[Singles, Singles] | None = None

    @classmethod
    def of(cls, X: Any, metric: Metric) -> "Screen":
        unit, centre, magnified = metric.power == COSINE, np.zeros(X.shape[1]), 1.0
        if not unit:
            sample = X.data if is_sparse(X) else X
            sample = sample[:: max(len(sample) // _SAMPLE, 1)]
            if not is_sparse(X):
                centre = _middle(sample)
                sample = _middle(np.abs(sample - centre).max(axis=1, keepdims=True))
            magnified = 2.0 ** -max(frexp(greatest_size(sample))[1], -400)
        gain = magnified * metric.rest
        values, squares = _roughened(X, centre, gain, unit)
        rough: Any
        basis = short = None
        if is_sparse(X):
            rough = _by_columns(with_values(X, values))
        else:
            rough = values.reshape(X.shape)
            if basis := useful_basis(rough, squares):
                short = projected(rough, squares, basis)
        return cls(centre, gain, 2.0 if unit else magnified**2, rough, squares, basis, short)

    def order(self, queries: Any) -> Indices | None:
        """An order in which each query gets through to many of the last one's rows, still in cache."""
        if self.basis is None or is_sparse(queries):
            return None
        directions = self.basis[0][:, :_ORDERING_COLUMNS].astype(np.float64)
        spans = pieces(len(queries), queries.size)
        scores = np.concatenate(thread_map(lambda span: queries[slice(*span)] @ directions, spans))
        points = grow_tree(scores, np.ones(_ORDERING_COLUMNS))[0]
        return points[-1, : len(queries)].astype(np.intp)

    def run(self, scanner: Scanner, queries: Any, k: int | None, unit: bool) -> None:
        """`k` is None for a search by radius."""
        rough, own = _roughened(queries, self.centre, self.gain, unit)
        if is_sparse(queries):
            (place, block, values, rows, starts), n = self.rough, self.squares.shape[1]
            part, size = _common_part(rough, queries, place, block.shape[1]), max(_SPARSE_PRODUCTS // n, 1)
            for first in range(0, len(part), size):
                some = part[first : first + size]
                products = some @ block.T if block.size else np.zeros((len(some), n), np.float32)
                scanner.screen_sparse(
                    products, first, values, rows, starts, rough, self.squares, own, self.zoom
                )
            return
        rough = rough.reshape(queries.shape)
        if self.basis is None or self.short is None or k is None or len(self.rough) < _ROWS_PER_NEIGHBOUR * k:
            for start, products in _tiles(rough, self.rough, max(_TILE, 8 * (k or 0))):
                scanner.screen(products, start, self.squares, own, self.zoom, rough.shape[1] > _DEAR_WIDTH)
            return
        short, own_low = projected(rough, own, self.basis)
        stages = TwoStages(scanner, self.rough, self.squares, self.short[1], rough, own, own_low, self.zoom)
        for first in range(0, len(short), _SHORT_QUERIES):
            for start, products in _tiles(short[first : first + _SHORT_QUERIES], self.short[0], _SHORT_TILE):
                stages.screen(products, first, start)


def _tiles(queries: Singles, rows: Singles, size: int) -> Iterator[tuple[int, Singles]]:
    """The products with each span of about `size` rows, and where it starts. They share their memory."""
    size = -(-len(rows) // max(len(rows) // size, 1))
    room = np.empty(len(queries) * size, np.float32)
    for start in range(0, len(rows), size):
        tile = rows[start : start + size]
        yield (
            start,
            np.matmul(queries, tile.T, out=room[: len(queries) * len(tile)].reshape(len(queries), -1)),
        )
        checkpoint()


def scan(
    rows: Packed, screen: Screen | None, metric: Metric, queries: Any, k: int | None, found: Found
) -> None:
    """Search all rows for each query's k nearest, or with None for all within its limit."""
    compressed, width = isinstance(rows, tuple), len(metric.scale)
    if compressed != is_sparse(queries):
        queries = sparse.csr_array(queries) if compressed else queries.toarray()
    n, size = (len(rows[2]) - 1, 4 * len(rows[0])) if isinstance(rows, tuple) else (len(rows), rows.size)
    scanner = Scanner(Rows(rows, width), kernel_rows(queries), metric.power, metric.weight, found)
    if screen is not None and queries.shape[0] * (size + _ROW_COST * n) > _WORTH_SCREENING:
        screen.run(scanner, queries, k, metric.power == COSINE)
        return
    span = n if compressed else max(_SPAN // width, 8 * (k or 0), 1)
    for start in range(0, n, span):
        scanner.read(start, min(start + span, n))
