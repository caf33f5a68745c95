"""Rule sparse rows out by single-precision products, which run down the columns that a query has."""

from typing import Any

import numpy as np

from riata._core.arrays import Indices
from riata.neighbors._scan import Scanner
from riata.neighbors.metric import Metric
from riata.neighbors.projection import Singles
from riata.neighbors.scan import Scan
from riata.neighbors.screen import roughened, rounding_for
from riata.neighbors.storage import Compressed, kernel_rows, unpacked

# A sparse column's work grows as its count squared. One this full goes to a matrix product, at the price
# of about three times its memory.
_COMMON_SHARE = 0.1
# The products that are held at once.
_PRODUCTS = 2**20
# The screen's Python costs as much as measuring rows with this many entries, and a row as that many besides.
_WORTH_SCREENING, _ROW_COST = 37_500, 15


def _common_part(values: Singles, columns: Indices, starts: Indices, place: Indices, width: int) -> Singles:
    """The columns that have a `place`, spelt out, of these compressed rows."""
    part = np.zeros((len(starts) - 1, width), np.float32)
    if width:
        row, column = np.arange(len(part)).repeat(starts[1:] - starts[:-1]), place[columns]
        common = np.flatnonzero(column >= 0)
        part[row[common], column[common]] = values[common]
    return part


class SparseScreen(Scan):
    """`place` is each column's in the `block` of the common ones. The `rare` ones stay compressed."""

    def __init__(self, rows: Compressed, metric: Metric) -> None:
        super().__init__(rows, metric)
        self.rounding, self.n_entries = rounding_for(rows, metric), len(rows[0])
        values, self.squares = roughened(self.rounding, self.rows, self.n_rows, self.n_entries)
        columns = unpacked((values, *rows[1:]), self.width).tocsc()
        counts = np.diff(columns.indptr)
        is_rare = counts < _COMMON_SHARE * self.n_rows
        common, rare = np.flatnonzero(~is_rare), is_rare.repeat(counts)
        starts = np.concatenate([[0], np.cumsum(counts * is_rare, dtype=np.intp)])
        self.place = np.full(self.width, -1)
        self.place[common] = np.arange(len(common))
        self.block = _common_part(values, *rows[1:], self.place, len(common))
        self.rare = columns.data[rare], columns.indices[rare].astype(np.intp, copy=False), starts

    def _run(self, scanner: Scanner, queries: Any, k: int | None) -> None:
        n_queries, block = queries.shape[0], self.block
        if n_queries * (self.n_entries + _ROW_COST * self.n_rows) <= _WORTH_SCREENING:
            super()._run(scanner, queries, k)
            return
        rough, own = roughened(self.rounding, kernel_rows(queries), n_queries, queries.size)
        part = _common_part(rough, queries.indices, queries.indptr, self.place, block.shape[1])
        size = max(_PRODUCTS // self.n_rows, 1)
        for first in range(0, n_queries, size):
            some = part[first : first + size]
            products = some @ block.T if block.size else np.zeros((len(some), self.n_rows), np.float32)
            scanner.screen_sparse(products, first, *self.rare, rough, self.squares, own, self.rounding.zoom)
