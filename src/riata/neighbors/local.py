"""Locally weighted regression: Cleveland's loess, computed directly at every query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.neighbors._local import LocalFitter
from riata.neighbors._rows import Rows
from riata.neighbors.averages import KERNELS
from riata.neighbors.copies import extremes, interchangeable, kinds_of
from riata.neighbors.index import Index
from riata.neighbors.line import Line
from riata.neighbors.metric import COSINE
from riata.neighbors.search import Queries
from riata.neighbors.storage import Packed, copied, kernel_rows, unpacked
from riata.neighbors.window import Window

#: The last axis of a fit: its value, its variance for unit noise, its weight on its own row, its slopes.
VALUE, VARIANCE, LEVERAGE, SLOPES = range(4)

# This many deviations beyond the nearest row, a Gaussian weight is lost to rounding: exp(−9²/2) < 3e-18.
_GAUSSIAN_REACH = 9
# Finding equal queries costs little beside fits of this many rows.
_WORTH_MATCHING = 1000
# Residuals of this many median absolute residuals get no weight, as in lowess.
_OUTLIER = 6
# A residual under this share of the greatest is rounding, and no guide to the size of the noise.
_NEGLIGIBLE = 1e-10


def n_terms(width: int, degree: int) -> int:
    return (1, 1 + width, (1 + width) * (2 + width) // 2)[degree]


@dataclass(frozen=True)
class Smoother:
    """`y` has a column for each target, and `trust` a row of robustness weights for each."""

    index: Index
    rows: Packed
    y: Floats
    count: Floats | None
    degree: int
    kernel: str
    line: Line | None
    trust: Floats | None = None

    @classmethod
    def of(
        cls, X: Any, y: Floats, count: Floats | None, index: Index, degree: int, kernel: str
    ) -> "Smoother":
        slides = isinstance(X, np.ndarray) and X.shape[1] == 1 and kernel != "gaussian"
        is_along = index.metric.power != COSINE and index.metric.scale.all()
        line = Line.of(X[:, 0], y, count) if slides and is_along else None
        return cls(index, copied(X)[0], y.copy(), count, degree, kernel, line)

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"index": self.index.stored(), "line": self.line and vars(self.line)}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Smoother":
        parts: dict[str, Any] = {
            "index": Index.restored(state["index"]),
            "line": state["line"] and Line(**state["line"]),
        }
        return cls(**state | parts)

    def fits(
        self,
        X: Any,
        windows: Sequence[Window],
        n_out: int = 1,
        *,
        leave_out: bool = False,
        names: Sequence[str] | None = None,
    ) -> Floats:
        """Shaped (queries, windows, targets, n_out), at X or else at the training rows.

        The windows are of one kind, and share one search.
        """
        index = self.index
        queries = index.own_queries(leave_out=leave_out) if X is None else index.queries(X, names)
        out = np.empty((len(queries), len(windows), self.y.shape[1], n_out))
        own_matters = X is None and (leave_out or n_out > LEVERAGE)
        if self.line is None or not self._slides(X, windows[0], leave_out):
            most = max(window.most_rows(index.n_rows, self.count, leave_out) for window in windows)
            if most >= _WORTH_MATCHING and not own_matters:
                self._fit_once_each(X, queries, windows, out)
            else:
                self._fit_directly(X, queries, windows, out)
            return out
        x, kernel = None if X is None else X[:, 0], KERNELS.index(self.kernel)
        for place, window in enumerate(windows):
            fits, reach = out[:, place], window
            if window.kind == "bandwidth":
                reach = replace(window, size=window.size / index.metric.scale[0])
            self.line.smooth(x, reach, self.degree, kernel, self.trust, leave_out, fits)
            unsafe = np.flatnonzero(np.isnan(fits[queries.numbers, :, VALUE]).any(axis=1))
            # Repeated x is the usual cause.
            if len(unsafe) and own_matters:
                self._fit_own_copies(queries[unsafe], window, out[:, place : place + 1])
            elif len(unsafe):
                self._fit_once_each(X, queries[unsafe], [window], out[:, place : place + 1])
        return out

    def _fit_once_each(self, X: Any, queries: Queries, windows: Sequence[Window], out: Floats) -> None:
        """Equal queries share one fit."""
        numbers, given = queries.numbers, unpacked(self.rows, self.index.width) if X is None else X
        kinds = kinds_of(given[numbers])
        first = np.unique(kinds, return_index=True)[1]
        self._fit_directly(X, queries[np.sort(first)], windows, out)
        out[numbers] = out[numbers[first][kinds]]

    def _fit_own_copies(self, queries: Queries, window: Window, out: Floats) -> None:
        """Among interchangeable training rows, a fit is linear in the y that it leaves out: two give all."""
        numbers, x = queries.numbers, unpacked(self.rows, 1)[:, 0]
        kinds = kinds_of(interchangeable(x, self.count, self.trust, window, queries.leave_out)[numbers])
        ends = [extremes(kinds, y) for y in self.y[numbers].T]
        self._fit_directly(None, queries[np.unique(ends)], [window], out)
        for target, (y, (least, greatest)) in enumerate(zip(self.y[numbers].T, ends, strict=True)):
            low, high = out[numbers[least], 0, target], out[numbers[greatest], 0, target]
            share = (y - y[least]) / np.where(y[greatest] > y[least], y[greatest] - y[least], 1)
            # Weighing both ends, unlike adding to one, keeps a huge y out of the fit that leaves it out.
            out[numbers, 0, target] = (1 - share[:, None]) * low + share[:, None] * high

    def _slides(self, X: Any, window: Window, leave_out: bool) -> bool:
        """Whether the windows move along in step with the queries, and there are enough of those to pay."""
        if X is not None and (not isinstance(X, np.ndarray) or len(X) < 4):
            return False
        if self.count is None or window.kind == "bandwidth":
            return True
        return not leave_out if window.kind == "span" else self.kernel != "uniform"

    def _fit_directly(self, X: Any, queries: Queries, windows: Sequence[Window], out: Floats) -> None:
        index, count, leave_out = self.index, self.count, queries.leave_out
        at_rows = X is None
        X, rows = unpacked(self.rows, index.width) if at_rows else X, Rows(self.rows, index.width)
        sizes = [window.most_rows(index.n_rows, count, leave_out) for window in windows]
        total = float(index.n_rows if count is None else count.sum())
        kernel, by_bandwidth = KERNELS.index(self.kernel), windows[0].kind == "bandwidth"
        # Targets share their equations unless each has robustness weights of its own.
        groups: list[tuple[slice, Floats, Floats | None]] = [(slice(None), self.y, None)]
        if self.trust is not None:
            groups = [(slice(j, j + 1), self.y[:, [j]], trust) for j, trust in enumerate(self.trust)]
        reaches = self._reaches(queries, windows, len(out)) if by_bandwidth else []

        def fit(numbers: Indices, distance: Floats, found: Indices) -> None:
            at, own = kernel_rows(X[numbers]), numbers if at_rows else np.full(len(numbers), -1)
            available = total - leave_out * (
                np.ones(len(own)) if count is None or not at_rows else count[own]
            )
            for targets, y, trust in groups:
                fitter = LocalFitter(
                    rows, y, count, trust, index.metric.scale, self.degree, kernel, found.shape[1]
                )
                fits = np.empty((len(numbers), y.shape[1], out.shape[3]))
                for place, (window, k) in enumerate(zip(windows, sizes, strict=True)):
                    near = (
                        np.where(distance <= reaches[place][numbers, None], found, -1) if reaches else found
                    )
                    bandwidth = window.size if by_bandwidth else 0
                    fitter.fit(at, distance[:, :k], near[:, :k], own, window.mass(available), bandwidth, fits)
                    out[numbers, place, targets] = fits

        if by_bandwidth:
            index.within(queries, np.max(reaches, axis=0), fit)
        else:
            index.nearest(queries, max(sizes), fit)

    def _reaches(self, queries: Queries, windows: Sequence[Window], n_queries: int) -> list[Floats]:
        """How far each window must look, by query number: to its nearest row at the least."""
        nearest = np.zeros(n_queries)
        self.index.nearest(queries, 1, lambda numbers, distance, _: nearest.put(numbers, distance))
        if self.kernel == "gaussian":
            return [np.hypot(nearest, _GAUSSIAN_REACH * window.size) for window in windows]
        return [np.maximum(nearest, window.size) for window in windows]

    def robust(self, window: Window, n_iterations: int) -> "Smoother":
        """Weigh each row down by the bisquare of its residual, and again from the new residuals."""
        smoother, scales = self, np.full(self.y.shape[1], np.inf)
        for _ in range(n_iterations):
            sizes = np.abs(self.y - smoother.fits(None, [window])[:, 0, :, VALUE]).T.copy()
            scales = np.array([self._noise(*given) for given in zip(sizes, self.y.T, scales, strict=True)])
            outlying = np.minimum(sizes / (_OUTLIER * scales[:, None]), 1)
            smoother = replace(self, trust=np.square(1 - np.square(outlying)))
        return smoother

    def _noise(self, size: Floats, y: Floats, before: float) -> float:
        """The median size of the residuals. If most rows fit exactly, that of the rest, but never growing."""
        floor = max(_NEGLIGIBLE * size.max(), 16 * np.spacing(np.abs(y).max()))
        if (median := _median(size, self.count)) > floor:
            return median
        rest = size > floor
        return min(_median(size[rest], None if self.count is None else self.count[rest]), before)

    def statistics(self, window: Window) -> tuple[Floats, Floats, Floats]:
        """For each target: the traces of the smoother L and of (I − L)ᵀ(I − L), and the noise's deviation."""
        fits = self.fits(None, [window], SLOPES)[:, 0]
        count = np.ones(len(fits)) if self.count is None else self.count
        trace, residuals = fits[..., LEVERAGE].sum(axis=0), self.y - fits[..., VALUE]
        left = count.sum() - 2 * trace + count @ fits[..., VARIANCE]
        if self.trust is not None:
            # The variance of an M-estimate: the influence function's mean square over its mean slope's.
            root = np.sqrt(self.trust.T)
            residuals *= self.trust.T / np.average(root * (5 * root - 4), axis=0, weights=count)
        # A fit that goes through every row says nothing of the noise.
        known = left > 1e-9 * count.sum()
        return trace, left, np.where(known, np.sqrt(count @ residuals**2 / np.where(known, left, 1)), np.inf)


def _median(values: Floats, count: Floats | None) -> float:
    if count is None or not len(values):
        return float(np.median(values)) if len(values) else np.inf
    order = np.argsort(values)
    totals = np.cumsum(count[order])
    low, high = np.searchsorted(totals, totals[-1] / 2), np.searchsorted(totals, totals[-1] / 2, "right")
    return float(values[order[low]] + values[order[high]]) / 2
