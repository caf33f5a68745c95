"""What every neighbour search does with its queries: it takes them a block at a time, on threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata._core.memory import require_memory
from riata._core.threads import thread_map
from riata.neighbors._pool import Found, Nearest, Within, drop_own
from riata.neighbors.storage import by_rows

# Queries are put in order this many at a time.
_MOST_ORDERED = 2**19
# This many queries are never worth cutting into blocks.
_FEW_QUERIES = 64
# Nor are more, if they cost less than reading this many numbers.
_WORTH_SHARING = 1.5e6
# A search that holds only a block asks for this many rows within a radius, and then for more if need be.
_FIRST_GUESS, _GROWTH = 32, 6
# Where more pairs than this might be within a radius, a few queries first tell whether they fit in memory.
_RISKY_PAIRS, _PROBES = 1e8, 16


@dataclass(slots=True)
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

    def limited(self, limit: float | Floats) -> "Queries":
        """`limit` is one number, or goes by query number."""
        each = limit[self.numbers] if isinstance(limit, np.ndarray) else np.full(len(self), limit)
        return Queries(self.rows, self.numbers, self.leave_out, self.in_order, each)


#: Takes some queries' numbers, and their neighbours' distances and rows, nearest first. Places past a
#: limit hold infinity and -1. It runs on worker threads.
Consumer = Callable[[Indices, Floats, Indices], None]
#: From a block's distances and rows to some arrays, each with a row for each query.
Answer = Callable[[Floats, Indices], Sequence[NDArray[Any]]]
#: Distances, rows and starts, as compressed rows.
Ragged = tuple[Floats, Indices, Indices]


class Search:
    n_rows: int
    width: int
    #: How many times too large the kernels' distances are, and whether they compare their squares.
    unit, squared = 1.0, False

    def stored(self) -> dict[str, Any]:
        raise NotImplementedError

    def _checked(self, X: Any, names: Sequence[str] | None) -> Any:
        """New rows as the kernels take them."""
        raise NotImplementedError

    def queries(self, X: Any, names: Sequence[str] | None = None) -> Queries:
        n_queries, width = X.shape
        if width != self.width:
            raise ValueError(f"X has {width} columns, but the training rows have {self.width}")
        return Queries(self._checked(by_rows(X), names), np.arange(n_queries))

    def own_queries(self, *, leave_out: bool = True) -> Queries:
        """The training rows."""
        raise NotImplementedError

    def _find(self, queries: Queries, k: int | None, found: Found) -> None:
        """`k` is None for a search by radius."""
        raise NotImplementedError

    def _blocks(self, queries: Queries, k: int) -> tuple[int, float]:
        """The queries in a block, and the cost of one query."""
        raise NotImplementedError

    def _ordered(self, queries: Queries) -> tuple[Queries, Indices | None]:
        """The same queries, and an order to take them in: either may put like ones together."""
        return queries, None

    def _in_blocks(self, queries: Queries, k: int, run: Callable[[Queries], None]) -> None:
        size, cost = self._blocks(queries, k)
        if len(queries) <= min(size, _FEW_QUERIES):
            run(queries)
            return
        for start in range(0, len(queries), _MOST_ORDERED):
            some = queries if len(queries) <= _MOST_ORDERED else queries[start : start + _MOST_ORDERED]
            _share_out(*self._ordered(some), size, cost, run)

    def nearest(self, queries: Queries, k: int, consume: Consumer, as_set: bool = False) -> None:
        """Hand over each query's k nearest rows, in blocks. `as_set` voids their order and distances."""
        unit, as_set = self.unit, as_set and queries.limit is None and not queries.leave_out

        def run(some: Queries) -> None:
            limit = None if some.limit is None else some.limit * unit
            found = Nearest(len(some.numbers), limit, k + some.leave_out, self.squared, as_set)
            self._find(some, k + some.leave_out, found)
            distances, rows = found.distances, found.rows
            if some.leave_out:
                drop_own(distances, rows, some.numbers)
                distances, rows = distances[:, :k], rows[:, :k]
            if unit != 1:
                distances /= unit
            consume(some.numbers, distances, rows)

        self._in_blocks(queries, k, run)

    def within(self, queries: Queries, limit: float | Floats, consume: Consumer) -> None:
        """Hand over all rows within each query's limit, in blocks of a bounded size."""
        queries, most, k = queries.limited(limit), self.n_rows - queries.leave_out, _FIRST_GUESS
        crowded = np.zeros(queries.numbers.max(initial=0) + 1, bool)

        def take_complete(numbers: Indices, distance: Floats, index: Indices) -> None:
            crowded[numbers] = full = (index[:, -1] >= 0) & (index.shape[1] < most)
            if not full.all():
                consume(numbers[~full], distance[~full], index[~full])

        while len(queries) and most:
            self.nearest(queries, min(k, most), take_complete)
            queries, k = queries[np.flatnonzero(crowded[queries.numbers])], k * _GROWTH

    def gathered(
        self, queries: Queries, k: int, answer: Answer, as_set: bool = False
    ) -> Sequence[NDArray[Any]]:
        """The arrays that `answer` makes of each block's k nearest rows, joined by query number."""
        results: list[Sequence[NDArray[Any]]] = []

        def keep(numbers: Indices, distances: Floats, rows: Indices) -> None:
            parts = answer(distances, rows)
            if numbers is queries.numbers and not (queries.in_order or queries.leave_out):
                results.append(parts)
                return
            # Threads may race to add their arrays, but all of them then use the first.
            if not results:
                results.append([np.empty((len(queries), *part.shape[1:]), part.dtype) for part in parts])
            for result, part in zip(results[0], parts, strict=True):
                result[numbers] = part

        self.nearest(queries, k, keep, as_set)
        return results[0]

    def all_nearest(self, queries: Queries, k: int) -> Sequence[NDArray[Any]]:
        """The distances and rows, by query number."""
        _require_room(len(queries) * k, "n_neighbors")
        return self.gathered(queries, k, lambda *found: found)

    def all_within(self, queries: Queries, radius: float | Floats) -> list[tuple[Indices, Ragged]]:
        """Blocks of query numbers, each with all the rows within those queries' radius."""
        unit, queries, blocks = self.unit, queries.limited(radius), []

        def gather(some: Queries) -> None:
            assert some.limit is not None
            own = np.ascontiguousarray(some.numbers) if some.leave_out else np.full(len(some), -1)
            found = Within(some.limit * unit, own, self.n_rows, self.squared)
            self._find(some, None, found)
            distances, rows, starts = found.collected()
            blocks.append((some.numbers, (distances if unit == 1 else distances / unit, rows, starts)))

        if len(queries) * self.n_rows > _RISKY_PAIRS and len(queries) > _PROBES**2:
            probes = queries[np.arange(_PROBES) * (len(queries) // _PROBES)]
            self._in_blocks(replace(probes, in_order=True), _FIRST_GUESS, gather)
            _require_room(
                len(queries) * np.median(np.concatenate([np.diff(part[2]) for _, part in blocks])), "radius"
            )
            blocks.clear()
        self._in_blocks(queries, _FIRST_GUESS, gather)
        return blocks


def _share_out(
    queries: Queries, order: Indices | None, size: int, cost: float, run: Callable[[Queries], None]
) -> None:
    # An even number of equal blocks shares out well, where there is work for two threads.
    n = len(queries)
    n_blocks = 1 if n <= size and n * cost < _WORTH_SHARING else min(2 * -(-n // (2 * max(size, 1))), n)

    def run_block(block: int) -> None:
        span = slice(n * block // n_blocks, n * (block + 1) // n_blocks)
        run(queries if n_blocks == 1 and order is None else queries[span if order is None else order[span]])

    thread_map(run_block, range(n_blocks), cost * n)


def _require_room(n_pairs: float, setting: str) -> None:
    remedy = f"use a smaller {setting}, or fewer queries at a time"
    require_memory(16 * n_pairs, "the {:,.0f} neighbours that {} takes in", remedy, n_pairs, setting)


def compressed(blocks: list[tuple[Indices, Ragged]]) -> Ragged:
    """The blocks of `all_within` as one matrix, by query number."""
    counts = np.zeros(sum(len(numbers) for numbers, _ in blocks), np.intp)
    for numbers, (_, _, own_starts) in blocks:
        counts[numbers] = np.diff(own_starts)
    starts = np.concatenate([[0], np.cumsum(counts)])
    distances, rows = np.empty(starts[-1]), np.empty(starts[-1], np.intp)
    for numbers, (distance, found, own_starts) in blocks:
        places = np.arange(len(found)) + (starts[numbers] - own_starts[:-1]).repeat(counts[numbers])
        distances[places], rows[places] = distance, found
    return distances, rows, starts
