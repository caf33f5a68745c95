"""Search by distances that come from outside: the user's own matrix, or a function of two blocks of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata._core.threads import checkpoint
from riata.neighbors._pool import Found
from riata.neighbors.search import Consumer, Queries, Search
from riata.neighbors.storage import Packed, is_sparse, unpacked, values_of

# The distances held at once: more save calls of the function, and fewer save memory.
_BLOCK_ENTRIES = 2**20


def require_distances(X: Any, names: Sequence[str] | None) -> None:
    require_finite(X, names)
    if (least := values_of(X).min(initial=0)) < 0:
        raise ValueError(
            f'Negative values in data: X holds {least:g}, and metric="precomputed" needs distances'
        )


def _spelt_out(distances: Any) -> Floats:
    """A pair that a sparse matrix does not list is no neighbour."""
    if not is_sparse(distances):
        return np.ascontiguousarray(distances)
    full, entries = np.full(distances.shape, np.inf), distances.tocoo()
    full[entries.row, entries.col] = entries.data
    return full


@dataclass
class GivenSearch(Search):
    """`function` takes queries and training rows. Without one, rows hold their distances to those.

    `given` is what the function was made from, and is stored in its place.
    """

    rows: Packed
    n_rows: int
    width: int
    given: dict[str, Any]
    function: Callable[[Any, Any], Any] | None

    def stored(self) -> dict[str, Any]:
        return {
            "given": self.given,
            "search": {"rows": self.rows, "n_rows": self.n_rows, "width": self.width},
        }

    def _checked(self, X: Any, names: Sequence[str] | None) -> Any:
        (require_distances if self.function is None else require_finite)(X, names)
        return X

    def own_queries(self, *, leave_out: bool = True) -> Queries:
        return Queries(unpacked(self.rows, self.width), np.arange(self.n_rows), leave_out)

    def nearest(self, queries: Queries, k: int, consume: Consumer, as_set: bool = False) -> None:
        def require_enough(numbers: Any, distances: Floats, rows: Any) -> None:
            if queries.limit is None and (short := rows[:, -1] < 0).any():
                raise ValueError(
                    f"n_neighbors={k}, but query {numbers[short][0]} has a finite, listed distance to "
                    f"only {np.count_nonzero(rows[short][0] >= 0)} rows; lower it, or give more distances"
                )
            consume(numbers, distances, rows)

        super().nearest(queries, k, require_enough)

    def _blocks(self, queries: Queries, k: int) -> tuple[int, float]:
        """The user's function need not be safe on threads, so it counts as free."""
        return max(_BLOCK_ENTRIES // self.n_rows, 1), self.n_rows if self.function is None else 0

    def _find(self, queries: Queries, k: int | None, found: Found) -> None:
        checkpoint()
        if self.function is None:
            found.offer_all(_spelt_out(queries.rows))
            return
        distances = np.ascontiguousarray(
            self.function(queries.rows, unpacked(self.rows, self.width)), np.float64
        )
        if not (least := distances.min()) >= 0:
            raise ValueError(f"metric must give distances of 0 or more; it gave {least:g}")
        found.offer_all(distances)
