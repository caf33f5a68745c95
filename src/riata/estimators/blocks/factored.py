"""Newton's steps on Dask data whose columns are too alike for a Hessian to tell apart.

A step is a problem of least squares. A pass reduces it to the triangle of a QR factorisation, which keeps the
digits that a Hessian loses. These are the steps of `linear/audit.py`, for rows that can only be passed over.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np
from scipy import linalg

from riata._core.arrays import Floats, Matrix
from riata.linear._newton import Stopping
from riata.linear._path import Outcome
from riata.linear.active_set import minimise
from riata.linear.audit import FAINT_PENALTY, SHARE_OF_TOL, hessian_roots
from riata.linear.block_newton import BlockNewton
from riata.linear.condensed import Condensed, dense_slabs
from riata.linear.families import Family
from riata.linear.ridge_problem import Mask
from riata.linear.triangle import ROUNDING

# A column is nearly dependent if under this share of its length lies outside the earlier columns' span.
# A larger share would give these dearer steps to fits that need none.
_FAINT = 1e-5
# Fewer rows than this in a slab would spend the time on merging.
_SLAB_ROWS = 4096
_MOST_HALVINGS = 20


def has_faint_direction(rows: Condensed, p: int, centred: bool) -> bool:
    """Whether some of the first p columns nearly depend on each other, without being duplicates."""
    root = rows.root[:, :p]
    if not centred:
        root = np.vstack([root, (rows.anchor + rows.offset)[:p]])
    length = np.linalg.norm(root, axis=0)
    if not length.any():
        return False
    unit = root[:, length > 0] / length[length > 0]
    left = np.abs(linalg.qr(unit, overwrite_a=True, mode="raw", check_finite=False)[0][0].diagonal())
    return bool(((left > ROUNDING) & (left < _FAINT)).any())


def stacked(parts: Sequence[Floats | None]) -> Floats | None:
    """The triangle of all the parts' rows. None stands for no rows."""
    present = [part for part in parts if part is not None]
    return np.asarray(np.linalg.qr(np.vstack(present), mode="r")) if present else None


def step_triangle(
    X: Matrix, targets: Floats, weight: Floats, offset: Floats, family: Family, centre: Floats, point: Floats
) -> Floats | None:
    """These rows' part in the least squares of a step, with its target last. Arguments are as in `expand`."""
    assert family.loss is not None
    result = None
    for span, slab in dense_slabs(X, len(point) * point.size, max(_SLAB_ROWS // len(point), 1)):
        rows, total = np.column_stack([slab - centre, np.ones(len(slab))]), float(weight[span].sum())
        loss = family.loss(np.ascontiguousarray(targets[span].T), weight[span] / total)
        link = np.ascontiguousarray(point @ rows.T + offset[span].T)
        _, residual, curvature, _ = loss.probe(link, np.zeros_like(link))
        root, target = hessian_roots(total * residual.T, total * curvature.T, weight[span])
        model = (root[..., None] * rows[:, None, None, :]).reshape(target.size, -1)
        result = stacked([result, np.column_stack([model, target.ravel()])])
    return result


class FactoredNewton(BlockNewton):
    """Each call of `factoring(point)` is one pass. The gap is the gain that one more step promises."""

    def __init__(self, factoring: Callable[[Floats], Floats], length: Floats, *arguments: Any) -> None:
        """`length` is the root mean square of each of one output's centred columns, the intercept's last."""
        self.factoring, self.reach = factoring, FAINT_PENALTY * length
        super().__init__(*arguments)

    def _solve(self, alpha: float, l1_ratio: float, held: Mask | bool, goal: float) -> tuple[float, int, int]:
        l1, l2 = alpha * l1_ratio * self.l1_factor, alpha * (1 - l1_ratio) * self.l2_factor
        reach = np.tile(self.reach, self.shape[0])
        if not (self.is_column & np.logical_not(held) & (l1 < reach) & (l2 < reach**2)).any():
            return super()._solve(alpha, l1_ratio, held, goal)
        lower, upper = np.where(held, self.coef, self.lower), np.where(held, self.coef, self.upper)
        can_separate = bool((self.is_column & (upper - lower == inf) & (l1 + l2 == 0)).any())
        ridge, enough, gap = np.diag(np.sqrt(l2))[l2 > 0], max(SHARE_OF_TOL * goal, self.rounding), inf

        def penalty(point: Floats) -> float:
            return float(l1 @ np.abs(point) + l2 @ np.square(point) / 2)

        for turn in range(self.max_iter):
            triangle, before = self.factoring(self.coef.reshape(self.shape)), self.here.value
            matrix, target = np.vstack([triangle[:, :-1], ridge]), triangle[:, -1]
            found = minimise(matrix, np.append(target, -ridge @ self.coef), self.coef, l1, lower, upper)
            gap, point, before = found.gain, found.coef, before + penalty(self.coef)
            if gap <= enough:
                if not self._pass(point).move > Stopping.runaway_move:
                    return gap, turn, Outcome.SOLVED
                if can_separate:
                    return gap, turn, Outcome.SEPARATED
                # A row of huge values is still running away, and its curvature hides what is left to gain.
                gap = before
            for _ in range(_MOST_HALVINGS):
                there = self._pass(point)
                if there.value + penalty(point) < before:
                    break
                point = (self.coef + point) / 2
            else:
                break
            self.here, self.coef = there, point
        return gap, turn, Outcome.SOLVED
