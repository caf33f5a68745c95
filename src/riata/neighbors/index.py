"""The one neighbour search. It hands its results over a block at a time, so that memory stays bounded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import thread_map
from riata.neighbors._pool import drop_own
from riata.neighbors._walk import walk
from riata.neighbors.metric import COSINE, Metric
from riata.neighbors.screen import Screen, scan
from riata.neighbors.storage import Packed, as_dense, is_sparse, packed, unpacked
from riata.neighbors.tree import grow_tree

# Up to the first width a tree always wins, and past the second it is not tried. In between, it is kept if
# a few trial queries read no more than this share of its points: the data may lie near a thin surface.
_SURE_WIDTH, _GREATEST_WIDTH, _GREATEST_SHARE = 7, 40, 0.15
_TRIAL_QUERIES, _TRIAL_NEIGHBOURS = 24, 10
# The neighbours in one block: enough to hide Python's overhead, and few enough to stay in cache.
_BLOCK_ENTRIES = 2**15
# A matrix product needs many queries to run at full speed, so its blocks may be larger.
_PRODUCT_QUERIES, _PRODUCT_ENTRIES = 512, 2**21
# Queries are put in tree order this many at a time. A few are not worth it.
_MOST_ORDERED, _FEWEST_ORDERED = 2**19, 2000
# A search by radius asks for this many rows, and then for more where those were all within it.
_FIRST_GUESS, _GROWTH = 32, 6


@dataclass(frozen=True)
class Queries:
    """Rows as the kernels take them, and their `numbers`.

    With `leave_out`, those are training rows' numbers and no query is its own neighbour. `limit` is the
    greatest distance that each wants.
    """

    rows: Any
    numbers: Indices
    leave_out: bool = False
    in_order: bool = False
    limit: Floats | None = None

    def __getitem__(self, some: slice | Indices) -> "Queries":
        limit = None if self.limit is None else self.limit[some]
        return Queries(self.rows[some], self.numbers[some], self.leave_out, self.in_order, limit)

    def __len__(self) -> int:
        return len(self.numbers)


#: Takes some queries' numbers, and their neighbours' distances and rows, nearest first. Places past a
#: limit hold infinity and -1. It runs on worker threads.
Consumer = Callable[[Indices, Floats, Indices], None]


@dataclass(frozen=True)
class Index:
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
            tree = cls(metric, n, *grow_tree(rows, metric.rest**2))
            if width <= _SURE_WIDTH or not screened or tree._share_read(rows) <= _GREATEST_SHARE:
                return tree
        stored = packed(rows, copy=rows is X or is_sparse(X))
        screen = Screen.of(unpacked(stored, width), metric) if screened else None
        return cls(metric, n, rows=stored, screen=screen)

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"metric": vars(self.metric), "screen": self.screen and vars(self.screen)}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Index":
        parts: dict[str, Any] = {
            "metric": Metric(**state["metric"]),
            "screen": state["screen"] and Screen(**state["screen"]),
        }
        return cls(**state | parts)

    @property
    def width(self) -> int:
        return len(self.metric.scale)

    def queries(self, X: Any, names: Sequence[str] | None = None) -> Queries:
        return Queries(self.metric.checked(X, names), np.arange(X.shape[0]))

    def own_queries(self, *, leave_out: bool = True) -> Queries:
        """The training rows."""
        if self.rows is not None:
            return Queries(unpacked(self.rows, self.width), np.arange(self.n_rows), leave_out)
        assert self.points is not None
        return _listed(self.points, self.n_rows, leave_out)

    def nearest(self, queries: Queries, k: int, consume: Consumer) -> None:
        """Hand over each query's k nearest rows, in blocks."""
        for start in range(0, len(queries), _MOST_ORDERED):
            some = queries if len(queries) <= _MOST_ORDERED else queries[start : start + _MOST_ORDERED]
            self._in_blocks(self._ordered(some), k, consume)

    def within(self, queries: Queries, limit: float | Floats, consume: Consumer) -> None:
        """Hand over all rows within each query's limit. `limit` is one number, or goes by query number."""
        queries = replace(
            queries,
            limit=limit[queries.numbers] if isinstance(limit, np.ndarray) else np.full(len(queries), limit),
        )
        most, k = self.n_rows - queries.leave_out, _FIRST_GUESS
        crowded = np.zeros(queries.numbers.max(initial=0) + 1, bool)

        def take_complete(numbers: Indices, distance: Floats, index: Indices) -> None:
            crowded[numbers] = full = (index[:, -1] >= 0) & (index.shape[1] < most)
            if not full.all():
                consume(numbers[~full], distance[~full], index[~full])

        while len(queries) and most:
            self.nearest(queries, min(k, most), take_complete)
            queries, k = queries[np.flatnonzero(crowded[queries.numbers])], k * _GROWTH

    def _ordered(self, queries: Queries) -> Queries:
        """Nearby queries read the same leaves, which then stay in cache."""
        if self.points is None or queries.in_order or len(queries) < _FEWEST_ORDERED:
            return queries
        rows = as_dense(queries.rows)
        listed = _listed(grow_tree(rows, self.metric.rest**2)[0], len(queries), queries.leave_out)
        limit = None if queries.limit is None else queries.limit[listed.numbers]
        return replace(listed, numbers=queries.numbers[listed.numbers], limit=limit)

    def _in_blocks(self, queries: Queries, k: int, consume: Consumer) -> None:
        if self.points is not None:
            size, cost = (
                max(_BLOCK_ENTRIES // k, min(_PRODUCT_ENTRIES // k, 16)),
                60.0 * (k + 2 ** min(self.width, 9)),
            )
        else:
            size = min(_PRODUCT_QUERIES, max(self.width, 64), _PRODUCT_ENTRIES // k)
            if is_sparse(queries.rows) != isinstance(self.rows, tuple):
                size = min(size, _PRODUCT_ENTRIES // self.width)
            cost = self.n_rows * (1 + self.width / 32)
        # An even number of equal blocks shares out well.
        n_blocks = min(2 * -(-len(queries) // (2 * max(size, 1))), len(queries))
        n_blocks = 1 if len(queries) <= min(size, 64) else n_blocks
        X = None if self.rows is None else unpacked(self.rows, self.width)
        order = None if self.screen is None else self.screen.order(queries.rows)

        def run(block: int) -> None:
            span = slice(len(queries) * block // n_blocks, len(queries) * (block + 1) // n_blocks)
            some = queries[span if order is None else order[span]]
            consume(some.numbers, *self._search(X, some, k))

        thread_map(run, range(n_blocks), cost * len(queries))

    def _search(self, X: Any, queries: Queries, k: int) -> tuple[Floats, Indices]:
        metric, shape = self.metric, (len(queries), k + queries.leave_out)
        distance, index = np.empty(shape), np.empty(shape, np.intp)
        limit = np.full(len(queries), inf) if queries.limit is None else queries.limit * metric.unit
        if self.points is None or self.nodes is None:
            scan(X, self.screen, metric, queries.rows, limit, distance, index)
        else:
            rows = as_dense(queries.rows)
            walk(self.points, self.nodes, metric.power, metric.weight, rows, limit, distance, index)
        if queries.limit is not None:
            beyond = distance > limit[:, None]
            distance[beyond], index[beyond] = inf, -1
        if queries.leave_out:
            drop_own(distance, index, queries.numbers)
        if metric.unit != 1:
            distance /= metric.unit
        return distance[:, :k], index[:, :k]

    def _share_read(self, rows: Floats) -> float:
        assert self.points is not None
        assert self.nodes is not None
        trials = rows[:: max(len(rows) // _TRIAL_QUERIES, 1)]
        shape, limit = (len(trials), min(_TRIAL_NEIGHBOURS, len(rows))), np.full(len(trials), inf)
        found = np.empty(shape), np.empty(shape, np.intp)
        n_read = walk(self.points, self.nodes, 2, self.metric.weight, trials, limit, *found)
        return n_read / len(trials) / len(rows)


def _listed(points: Floats, n: int, leave_out: bool) -> Queries:
    return Queries(points[:-1, :n].T, points[-1, :n].astype(np.intp), leave_out, in_order=True)


def all_nearest(index: Index, queries: Queries, k: int) -> tuple[Floats, Indices]:
    """The distances and rows, by query number."""
    distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)

    def keep(numbers: Indices, distance: Floats, found: Indices) -> None:
        distances[numbers], rows[numbers] = distance, found

    index.nearest(queries, k, keep)
    return distances, rows


def all_within(index: Index, queries: Queries, radius: float | Floats) -> tuple[Floats, Indices, Indices]:
    """The distances, rows and starts, as compressed rows by query number."""
    counts, blocks = np.zeros(len(queries), np.intp), []

    def keep(numbers: Indices, distance: Floats, found: Indices) -> None:
        filled = found >= 0
        counts[numbers] = filled.sum(axis=1)
        blocks.append((numbers, distance[filled], found[filled]))

    index.within(queries, radius, keep)
    starts = np.concatenate([[0], np.cumsum(counts)])
    distances, rows = np.empty(starts[-1]), np.empty(starts[-1], np.intp)
    for numbers, distance, found in blocks:
        sizes = counts[numbers]
        places = np.arange(len(found)) + (starts[numbers] - (np.cumsum(sizes) - sizes)).repeat(sizes)
        distances[places], rows[places] = distance, found
    return distances, rows, starts
