"""A bounded store of kernel rows over one set of points."""

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import thread_map
from riata.svm._kernels import add_rows
from riata.svm.kernels import Kernel, Points

# A kernel cheaper than this many numbers read is computed again sooner than it is stored and fetched.
_WORTH_STORING = 6
# The same for single values, each of which misses the processor's caches.
_WORTH_GATHERING = 100


class KernelCache:
    """Holds at most `n_bytes` of rows, and drops those that have gone longest without use."""

    def __init__(self, kernel: Kernel, points: Points, n_bytes: float) -> None:
        self.kernel, self.points, n = kernel, points, len(points)
        capacity = int(min(n_bytes / (8 * n), n)) if kernel.cost(points) > _WORTH_STORING else 0
        self.values = np.empty((capacity, n))
        self.slot_of, self.row_in = np.full(n, -1), np.full(capacity, -1)
        self.last_use, self.clock = np.zeros(capacity, np.intp), 0

    @property
    def has_room(self) -> bool:
        """Whether every row computed so far is still here."""
        return len(self.values) == len(self.points) or bool((self.row_in < 0).any())

    def square(self, rows: Indices) -> Floats:
        """The kernel matrix of these rows."""
        slots = self.slot_of[rows]
        known, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        if not len(known) or self.kernel.cost(self.points) < _WORTH_GATHERING:
            chosen = self.points[rows]
            return self.kernel.block(chosen, chosen)
        gram = np.empty((len(rows), len(rows)))
        gram[known] = self.values[np.ix_(slots[known], rows)]
        if len(missing):
            gram[missing] = gram[:, missing].T
            gram[np.ix_(missing, missing)] = self.square(rows[missing])
        return gram

    def expand(self, rows: Indices, coef: Floats) -> Floats:
        """Σ coef·(the kernel's row), over distinct rows."""
        if len(self.values):
            self._store(rows)
        slots = self.slot_of[rows]
        known = slots >= 0
        if known.all():
            out = np.zeros(len(self.points))
        else:
            out = self.kernel.expand(self.points[rows[~known]], coef[~known], self.points)
        add_rows(self.values, slots[known], coef[known], out)
        return out

    def _store(self, rows: Indices) -> None:
        self.clock += 1
        slots = self.slot_of[rows]
        self.last_use[slots[slots >= 0]] = self.clock
        rows = rows[slots < 0][: len(self.values) - np.count_nonzero(slots >= 0)]
        if not len(rows):
            return
        slots = np.argsort(self.last_use, kind="stable")[: len(rows)]
        dropped = self.row_in[slots]
        self.slot_of[dropped[dropped >= 0]] = -1
        self.slot_of[rows], self.row_in[slots], self.last_use[slots] = slots, rows, self.clock
        centres = self.points[rows]

        def fill(span: slice) -> None:
            self.values[slots, span] = self.kernel.block(centres, self.points[span])

        thread_map(fill, self.kernel.spans(centres, self.points))
