"""The index of some rows under a norm or the cosine, and its choice of a route through them."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata.neighbors._pool import Found
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.projection import may_project
from riata.neighbors.scan import Scan
from riata.neighbors.screen import PanelScreen, ProductScreen
from riata.neighbors.search import Queries, Search
from riata.neighbors.sparse_screen import SparseScreen
from riata.neighbors.storage import Packed, as_dense, by_rows, copied, greatest_size, is_sparse, unpacked
from riata.neighbors.tree import Tree

# Up to the first width a tree always wins, and past the second it is not tried. In between, it is kept if
# a few trial queries read no more than this share of its points: the data may lie near a thin surface.
_SURE_WIDTH, _GREATEST_WIDTH, _GREATEST_SHARE = 7, 40, 0.05
# The whole tree is not even grown if queries read this share of a tree of one row in so many.
_HOPELESS_SHARE, _THINNING, _FEWEST_TRIED = 0.7, 16, 250
# So few rows are screened sooner than a tree is tried.
_FEWEST_FOR_TREE = 2000
# A wider panel falls out of the cache, and BLAS is then quicker.
_WIDEST_PANEL = 1024
# A few queries are not worth putting in tree order.
_FEWEST_ORDERED = 2000


def _thin_tree(rows: Floats, metric: Metric) -> Tree | None:
    """A tree of these rows, if it would spare a query nearly all of them."""
    if len(rows) < _FEWEST_FOR_TREE:
        return None
    sample = rows[:: max(min(_THINNING, len(rows) // _FEWEST_TRIED), 1)]
    if Tree.of(sample, metric).share_read(sample) > _HOPELESS_SHARE:
        return None
    tree = Tree.of(rows, metric)
    return tree if tree.share_read(rows) <= _GREATEST_SHARE else None


def _best_route(rows: Packed, metric: Metric) -> Tree | Scan:
    by_products = metric.power in (2, COSINE)
    if isinstance(rows, tuple):
        return SparseScreen(rows, metric) if by_products else Scan(rows, metric)
    narrow = rows.shape[1] <= _GREATEST_WIDTH
    if not by_products and metric.power not in (1, inf):
        return Tree.of(rows, metric) if narrow else Scan(rows, metric)
    if narrow and metric.power != COSINE and (tree := _thin_tree(rows, metric)):
        return tree
    by_blas = by_products and (rows.shape[1] > _WIDEST_PANEL or may_project(*rows.shape))
    return ProductScreen(rows, metric) if by_blas else PanelScreen(rows, metric)


class Index(Search):
    """Holds a tree, or else plain `rows`, whose route is made at the first query and never stored."""

    def __init__(self, metric: Metric, n_rows: int, rows: Packed | None, tree: Tree | None = None) -> None:
        self.metric, self.n_rows, self.rows, self.width = metric, n_rows, rows, len(metric.scale)
        self.unit, self.squared = metric.unit, metric.power == 2
        self._route: Tree | Scan | None = tree
        # One for each process, since a fork may come while another thread holds it.
        self._locks: dict[int, threading.Lock] = {}

    @classmethod
    def of(cls, X: Matrix, power: float, learn: Callable[[float], Metric]) -> "Index":
        """`learn` gives the metric from X's `greatest_size`. The index shares no memory with X."""
        if not is_sparse(X) and power != COSINE and X.shape[1] <= _SURE_WIDTH:
            X = by_rows(X)
            metric = learn(greatest_size(X))
            return cls(metric, X.shape[0], None, Tree.of(metric.applied(X), metric))
        rows, size = copied(X)
        metric = learn(size)
        metric.apply(rows)
        return cls(metric, X.shape[0], rows)

    @property
    def route(self) -> Tree | Scan:
        if self._route is None:
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if self._route is None:
                    assert self.rows is not None
                    self._route = _best_route(self.rows, self.metric)
        return self._route

    def stored(self) -> dict[str, Any]:
        state = {"metric": vars(self.metric), "n_rows": self.n_rows, "rows": self.rows}
        if self.rows is None and isinstance(self._route, Tree):
            state |= {"points": self._route.points, "nodes": self._route.nodes}
        return state

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Index":
        metric, n_rows, rows = Metric(**state["metric"]), state["n_rows"], state["rows"]
        tree = Tree(metric, n_rows, state["points"], state["nodes"]) if rows is None else None
        return cls(metric, n_rows, rows, tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restored, (self.stored(),)

    def _checked(self, X: Any, names: Sequence[str] | None) -> Any:
        return self.metric.checked(X, names)

    def own_queries(self, *, leave_out: bool = True) -> Queries:
        if isinstance(route := self.route, Tree):
            return Queries(*route.listed(), leave_out, in_order=True)
        assert self.rows is not None
        return Queries(unpacked(self.rows, self.width), np.arange(self.n_rows), leave_out)

    def _ordered(self, queries: Queries) -> tuple[Queries, Indices | None]:
        """Nearby queries read the same rows, which then stay in cache."""
        if not isinstance(route := self.route, Tree):
            return queries, route.order(queries.rows)
        if queries.in_order or len(queries) < _FEWEST_ORDERED:
            return queries, None
        rows, order = Tree.of(as_dense(queries.rows), self.metric).listed()
        limit = None if queries.limit is None else queries.limit[order]
        return replace(queries, rows=rows, numbers=queries.numbers[order], in_order=True, limit=limit), None

    def _blocks(self, queries: Queries, k: int) -> tuple[int, float]:
        return self.route.blocks(queries.rows, k)

    def _find(self, queries: Queries, k: int | None, found: Found) -> None:
        self.route.find(queries.rows, k, found)
