"""One two-class problem, and the duality gap that certifies an answer to it.

The primal is ½‖w‖² + Σ cost·loss(1 − sign·(w·x + b)), for the hinge loss or its square. Nothing here
sees a row, so the linear and kernel solvers and Pegasos share it.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata.svm._line import line_minimum

#: A gap this small is rounding, whatever `tol` asks.
ROUNDING_GAP = 1e-12
# The slope that stands for the hinge's corner.
_CORNER = 1e200
# With fewer rows than this, an intercept exact to rounding costs less than the call.
_FEW_ROWS = 500


class InseparableError(ValueError):
    """No hard margin exists."""


@dataclass(frozen=True)
class Answer:
    """A model, its dual variables, and its objective's largest possible excess as a share of the optimum."""

    w: Floats
    intercept: float
    dual: Floats
    #: ‖w‖².
    square: float
    objective: float
    gap: float
    n_iter: int = 0

    @property
    def bound(self) -> float:
        """A lower bound on the optimum."""
        return self.objective / (1 + self.gap)


@dataclass(frozen=True)
class Objective:
    """Rows of weight zero take no part. `C` may be infinite, and both losses are then the hard margin."""

    sign: Floats
    weight: Floats
    C: float
    squared: bool = False
    free_intercept: bool = True

    @cached_property
    def hard(self) -> bool:
        return inf == self.C

    @cached_property
    def cost(self) -> Floats:
        return np.where(self.weight > 0, inf, 0.0) if self.hard else self.C * self.weight

    @cached_property
    def upper(self) -> Floats:
        """Each dual variable's bound."""
        return np.where(self.weight > 0, inf, 0.0) if self.squared else self.cost

    @cached_property
    def ridge(self) -> Floats:
        """The dual loses ridge·dual²/2."""
        ridge = np.zeros(len(self.sign))
        return np.divide(0.5, self.cost, out=ridge, where=self.weight > 0) if self.squared else ridge

    @cached_property
    def _slope(self) -> Floats:
        return 2 * self.cost if self.squared else np.full(len(self.sign), _CORNER)

    def losses(self, scores: Floats) -> Floats:
        slack = np.maximum(1 - self.sign * scores, 0)
        return slack * slack if self.squared else slack

    def best_intercept(self, scores: Floats, start: float, precision: float, tilt: float = 0) -> float:
        if not self.free_intercept:
            return 0.0
        slack = 1 - self.sign * scores
        return line_minimum(slack, self.sign, self._slope, self.upper, tilt, 0, start, precision)

    def central_intercept(self, scores: Floats, intercept: float) -> float:
        """The hinge loss may be flat around a best intercept: this is the middle of that stretch."""
        if self.squared or self.hard or not self.free_intercept:
            return intercept
        tilt = 1e-9 * self.cost[self.weight > 0].min() + 1e-15 * self.cost.sum()
        corners = (self.sign - scores)[self.weight > 0]
        # A flat stretch lies between two corners, and the classes' costs balance along it.
        for probe in intercept + np.array([-1e-9, 1e-9]) * (1 + abs(intercept)):
            if abs((self.sign * self.cost) @ (self.sign * (scores + probe) < 1)) < tilt:
                below, above = corners[corners <= probe], corners[corners >= probe]
                if len(below) and len(above):
                    return float(below.max() + above.min()) / 2
        return intercept

    def best_stretch(self, scores: Floats, square: float, precision: float) -> float:
        """The best multiple of a model, whose `scores` include its intercept."""
        ones = np.ones(len(scores))
        return line_minimum(ones, self.sign * scores, self._slope, self.upper, 0, square, 1, precision)

    def primal(
        self, scores: Floats, square: float, dual: Floats, start: float, tol: float
    ) -> tuple[float, float, float]:
        """The objective of w, whose squared length is `square`, at its best intercept.

        Returns it, a stretch of w and that intercept. The stretch is 1 unless no dual variable is near its
        bound: then the classes are separated, and the last slack, which a large C magnifies, is taken out.
        """
        value, intercept = inf, start
        if not self.hard:
            intercept = self.best_intercept(scores, start, 1e-16 if len(scores) < _FEW_ROWS else 1e-4 * tol)
            value = square / 2 + float(self.cost @ self.losses(scores + intercept))
        if self.hard or (2 * dual <= self.cost).all():
            used = self.weight > 0
            lowest = scores[used & (self.sign > 0)].min(initial=inf)
            highest = scores[used & (self.sign < 0)].max(initial=-inf)
            half = (lowest - highest) / 2 if self.free_intercept else min(lowest, -highest)
            if half > (0 if self.hard else 0.5) and square / half / half / 2 < value:
                middle = (lowest + highest) / 2 if self.free_intercept else 0
                return square / half / half / 2, 1 / half, -middle / half
        return value, 1.0, intercept

    def balanced(self, dual: Floats) -> Floats:
        """A nearby dual point with Σ dual·sign = 0. Moving rows that are inside their bounds costs least."""
        excess = float(self.sign @ dual) if self.free_intercept else 0
        if not excess:
            return dual
        freedom = np.minimum(dual, self.upper - dual)
        if (total := freedom.sum()) >= abs(excess):
            return dual - self.sign * freedom * (excess / total)
        heavy = self.sign * excess > 0
        return np.where(heavy, dual * (dual[~heavy].sum() / dual[heavy].sum()), dual)

    def bound(self, dual: Floats, square: float) -> float:
        """A lower bound on the optimum, from the best feasible multiple of a balanced dual point."""
        total = float(dual.sum())
        curvature = square + float(self.ridge @ (dual * dual)) if self.squared else square
        if curvature > total or (curvature > 0 and (self.squared or self.hard)):
            return total * (total / curvature) / 2
        return total - curvature / 2


def relative_gap(value: float, bound: float) -> float:
    return max(value - bound, 0) / bound if bound > 0 else inf
