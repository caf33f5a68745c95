"""Search by reading every row. Screens build on this, to spare most rows their exact distances."""

from typing import Any

from scipy import sparse

from riata._core.arrays import Indices
from riata.neighbors._pool import Found
from riata.neighbors._rows import Rows
from riata.neighbors._scan import Scanner
from riata.neighbors.metric import Metric
from riata.neighbors.storage import Packed, is_sparse, kernel_rows

# Rows are read in spans of this many numbers, which stay in cache from one query to the next.
_SPAN = 50_000
# A matrix product needs many queries to run at full speed. Their neighbours must still be few to hold.
_FEWEST_QUERIES, _MOST_QUERIES, _MOST_ENTRIES = 128, 512, 2**21


class Scan:
    def __init__(self, rows: Packed, metric: Metric) -> None:
        self.metric, self.width, self.compressed = metric, len(metric.scale), isinstance(rows, tuple)
        self.rows = Rows(rows, self.width)
        self.n_rows = len(rows[2]) - 1 if self.compressed else len(rows)

    def blocks(self, queries: Any, k: int) -> tuple[int, float]:
        """The queries in a block, and the cost of one query."""
        size = min(_MOST_QUERIES, max(self.width, _FEWEST_QUERIES), _MOST_ENTRIES // k)
        if is_sparse(queries) != self.compressed:
            size = min(size, _MOST_ENTRIES // self.width)
        return size, self.n_rows * (1 + self.width / 32)

    def order(self, queries: Any) -> Indices | None:
        """A better order to take the queries in, if there is one."""
        return None

    def find(self, queries: Any, k: int | None, found: Found) -> None:
        """Search all rows for each query's k nearest, or with None for all within its limit."""
        if self.compressed != is_sparse(queries):
            queries = sparse.csr_array(queries) if self.compressed else queries.toarray()
        metric = self.metric
        self._run(Scanner(self.rows, kernel_rows(queries), metric.power, metric.weight, found), queries, k)

    def _run(self, scanner: Scanner, queries: Any, k: int | None) -> None:
        span = self.n_rows if self.compressed else max(_SPAN // self.width, 8 * (k or 0), 1)
        for start in range(0, self.n_rows, span):
            scanner.read(start, min(start + span, self.n_rows))
