"""Local fits along one column, by sliding moments."""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import pieces, thread_map
from riata.neighbors._sliding import Slider, window_radii
from riata.neighbors.window import Window

# One query costs about as much as reading this many numbers.
_QUERY_COST = 200


@dataclass(frozen=True)
class Line:
    """The training rows in rising `x`, numbered by `order`. `targets` has a row for each target."""

    order: Indices
    x: Floats
    targets: Floats
    count: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, count: Floats | None) -> "Line":
        order = np.argsort(x)
        return cls(order, x[order], y[order].T.copy(), np.ones(len(x)) if count is None else count[order])

    def reach(self, window: Window, queries: Floats, leave_out: bool) -> tuple[Floats, float]:
        """The radius at each rising query, and the total count that it should hold."""
        n, radii = len(self.x), np.full(len(queries), window.size, dtype=np.float64)
        if window.kind == "bandwidth":
            return radii, np.inf
        if window.kind == "n_neighbors" or (self.count == 1).all():
            mass: float = window.most_rows(n, None, leave_out) + leave_out
            last = np.arange(int(mass) - 1, n)
        else:
            totals = np.cumsum(self.count)
            mass = float(window.mass(totals[-1]))
            last = np.searchsorted(totals, np.r_[0, totals[:-1]] + mass * (1 - 1e-12))
            last = last[last < n]
        window_radii(self.x, last, queries, radii)
        return radii, mass

    def smooth(
        self,
        x: Floats | None,
        window: Window,
        degree: int,
        kernel: int,
        trust: Floats | None,
        leave_out: bool,
        out: Floats,
    ) -> None:
        """Fill out[query, target] at x, or at the training rows. A value is NaN where this way is unsafe."""
        order = self.order if x is None else np.argsort(x)
        queries = self.x if x is None else x[order]
        radii, mass = self.reach(window, queries, leave_out)
        trusts = np.ones((1, len(self.x))) if trust is None else trust.take(self.order, axis=1)

        def run(task: tuple[int, tuple[int, int]]) -> None:
            target, (start, stop) = task
            slider = Slider(
                self.x, self.targets[target], self.count, trusts[target % len(trusts)], degree, kernel
            )
            fits, own = np.zeros((stop - start, out.shape[2])), start if x is None else -1
            slider.fit(queries[start:stop], radii[start:stop], mass, own, leave_out, fits)
            out[order[start:stop], target] = fits

        cost = _QUERY_COST * len(queries)
        tasks = [(target, span) for target in range(out.shape[1]) for span in pieces(len(queries), cost)]
        thread_map(run, tasks, cost * out.shape[1])
