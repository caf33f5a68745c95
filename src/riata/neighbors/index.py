"""The index of some rows under a norm or the cosine: a k-d tree, or the rows and their screen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.neighbors._pool import Found, Nearest
from riata.neighbors._walk import walk
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.screen import Screen, scan
from riata.neighbors.search import Queries, Search
from riata.neighbors.storage import Packed, as_dense, is_sparse, packed, unpacked
from riata.neighbors.tree import grow_tree

# Up to the first width a tree always wins, and past the second it is not tried. In between, it is kept if
# a few trial queries read no more than this share of its points: the data may lie near a thin surface.
_SURE_WIDTH, _GREATEST_WIDTH, _GREATEST_SHARE = 7, 40, 0.15
_TRIAL_QUERIES, _TRIAL_NEIGHBOURS = 16, 10
# A tree of this few numbers is read whole as quickly as it would be screened.
_SMALL_TREE = 20_000
# The whole tree is not even grown if queries read this share of a tree of one row in so many.
_HOPELESS_SHARE, _THINNING, _FEWEST_TRIED = 0.9, 16, 250
# The neighbours in one block: enough to hide Python's overhead, and few enough to stay in cache.
_BLOCK_ENTRIES = 2**15
# A matrix product needs many queries to run at full speed, so its blocks may be larger.
_PRODUCT_QUERIES, _PRODUCT_ENTRIES = 512, 2**21
# A few queries are not worth putting in tree order.
_FEWEST_ORDERED = 2000


@dataclass
class Index(Search):
    """Either a tree's `points` and `nodes`, or plain `rows` and perhaps their `screen`."""

    metric: Metric
    n_rows: int
    points: Floats | None = None
    nodes: Floats | None = None
    rows: Packed | None = None
    screen: Screen | None = None

    @classmethod
    def of(cls, X: Any, metric: Metric) -> "Index":
        """X comes from `by_rows`. The index shares no memory with it."""
        rows, (n, width) = metric.applied(X), X.shape
        screened = metric.power in (2, COSINE)
        if not is_sparse(X) and metric.power != COSINE and width <= _GREATEST_WIDTH:
            if width <= _SURE_WIDTH or not screened or X.size <= _SMALL_TREE:
                return cls._tree(rows, metric)
            sample = rows[:: max(min(_THINNING, n // _FEWEST_TRIED), 1)]
            if cls._tree(sample, metric)._share_read(sample) <= _HOPELESS_SHARE:
                tree = cls._tree(rows, metric)
                if tree._share_read(rows) <= _GREATEST_SHARE:
                    return tree
        stored = packed(rows, copy=rows is X or is_sparse(X))
        screen = Screen.of(rows if is_sparse(X) else stored, metric) if screened else None
        return cls(metric, n, rows=stored, screen=screen)

    @classmethod
    def _tree(cls, rows: Floats, metric: Metric) -> "Index":
        return cls(metric, len(rows), *grow_tree(rows, metric.rest**2))

    def _share_read(self, rows: Floats) -> float:
        assert self.points is not None
        assert self.nodes is not None
        trials = rows[:: max(len(rows) // _TRIAL_QUERIES, 1)]
        found = Nearest(np.full(len(trials), inf), min(_TRIAL_NEIGHBOURS, len(rows)), True)
        return walk(self.points, self.nodes, 2, self.metric.weight, trials, found) / len(trials) / len(rows)

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"metric": vars(self.metric), "screen": self.screen and vars(self.screen)}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Index":
        index = cls(**state)
        index.metric, index.screen = Metric(**state["metric"]), state["screen"] and Screen(**state["screen"])
        return index

    @property
    def width(self) -> int:
        return len(self.metric.scale)

    @property
    def keys(self) -> tuple[float, bool]:
        return self.metric.unit, self.metric.power == 2

    def queries(self, X: Any, names: Sequence[str] | None = None) -> Queries:
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, but the training rows have {self.width}")
        return Queries(self.metric.checked(X, names), np.arange(X.shape[0]))

    def own_queries(self, *, leave_out: bool = True) -> Queries:
        if self.rows is not None:
            return Queries(unpacked(self.rows, self.width), np.arange(self.n_rows), leave_out)
        assert self.points is not None
        return _listed(self.points, self.n_rows, leave_out)

    def _ordered(self, queries: Queries) -> tuple[Queries, Indices | None]:
        """Nearby queries read the same rows, which then stay in cache."""
        if self.points is None or queries.in_order or len(queries) < _FEWEST_ORDERED:
            return queries, None if self.screen is None else self.screen.order(queries.rows)
        rows = as_dense(queries.rows)
        listed = _listed(grow_tree(rows, self.metric.rest**2)[0], len(queries), queries.leave_out)
        limit = None if queries.limit is None else queries.limit[listed.numbers]
        return replace(listed, numbers=queries.numbers[listed.numbers], limit=limit), None

    def _blocks(self, queries: Queries, k: int) -> tuple[int, float]:
        width = self.width
        if self.points is not None:
            size = max(_BLOCK_ENTRIES // k, min(_PRODUCT_ENTRIES // k, 16))
            return size, min(60.0 * (k + 2 ** min(width, 9)), 60 * k + self.n_rows * width / 2)
        size = min(_PRODUCT_QUERIES, max(width, 128), _PRODUCT_ENTRIES // k)
        if is_sparse(queries.rows) != isinstance(self.rows, tuple):
            size = min(size, _PRODUCT_ENTRIES // width)
        return size, self.n_rows * (1 + width / 32)

    def _find(self, queries: Queries, k: int | None, found: Found) -> None:
        metric = self.metric
        if self.rows is not None:
            scan(self.rows, self.screen, metric, queries.rows, k, found)
            return
        assert self.points is not None
        assert self.nodes is not None
        walk(self.points, self.nodes, metric.power, metric.weight, as_dense(queries.rows), found)


def _listed(points: Floats, n: int, leave_out: bool) -> Queries:
    return Queries(points[:-1, :n].T, points[-1, :n].astype(np.intp), leave_out, in_order=True)
