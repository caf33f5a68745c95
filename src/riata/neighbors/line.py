"""Local fits along one column, by sliding moments, or by proxies of the rows where those fail."""

from dataclasses import dataclass
from itertools import starmap

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import pieces, thread_map
from riata.neighbors._proxies import Proxies
from riata.neighbors._sliding import Slider, window_radii
from riata.neighbors.averages import KERNELS
from riata.neighbors.window import Window

# One query costs about as much as reading this many numbers.
_QUERY_COST = 200
# A query by proxies costs as much as a direct fit of this many rows, and making them that many for each row.
_PROXY_ROWS, _MAKING_ROWS = 200, 30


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
        for target in range(0 if KERNELS[kernel] == "uniform" else out.shape[1]):
            failed = np.flatnonzero(np.isnan(out[:, target, 0])[order])
            if len(failed) and self._repays_proxies(queries[failed], radii[failed]):
                y, own = self.targets[target], failed if x is None else np.full(len(failed), -1)
                given = self.x, y, self.count, trusts[target % len(trusts)], degree, kernel
                proxies, fits = Proxies(*given, np.median(y)), np.zeros((len(failed), out.shape[2]))
                _fit_by_proxies(proxies, queries[failed], radii[failed], own, leave_out, fits)
                out[order[failed], target] = fits

    def _repays_proxies(self, queries: Floats, radii: Floats) -> bool:
        """Of rising queries, of which equal ones would share a direct fit."""
        first = np.flatnonzero(np.diff(queries, prepend=-np.inf))
        low, high = np.searchsorted(self.x, [(queries - radii)[first], (queries + radii)[first]])
        return bool((high - low).sum() > _PROXY_ROWS * len(queries) + _MAKING_ROWS * len(self.x))


def _fit_by_proxies(
    proxies: Proxies, queries: Floats, radii: Floats, own: Indices, leave_out: bool, out: Floats
) -> None:
    def run(some: slice) -> None:
        proxies.fit(queries[some], radii[some], own[some], leave_out, out[some])

    thread_map(run, starmap(slice, pieces(len(queries), 20 * _QUERY_COST * len(queries))))
