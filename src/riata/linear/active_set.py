"""A small lasso solved without squaring its columns, so that it resolves whatever float64 can.

It minimises ½‖target − A·(b − start)‖² + Σ lasso·|b| within bounds. With the signs fixed that is least
squares, solved by singular values; a step ends where a coefficient meets zero or a bound.
Osborne, Presnell and Turlach (2000), section 3.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint

# Under this share of the largest, a singular value or a pull is rounding.
_ROUNDING = 1e-14
# The multiplications that all turns may take together: about a minute's.
_MOST_WORK = 2e10


class Minimum(NamedTuple):
    coef: Floats
    gain: float
    #: False if the turns ran out, so that there may be more to gain.
    reached: bool


class _Move(NamedTuple):
    """Going t of the way, up to `reach`, takes t·image off the target and gains t·rise − t²·bend/2."""

    step: Floats
    image: Floats
    rise: float
    bend: float
    reach: float


def _move(matrix: Floats, target: Floats, slope: Floats) -> _Move:
    """Newton's step, unless the penalty falls along a direction that changes no fit."""
    if not len(slope):
        return _Move(slope, np.zeros_like(target), 0, 0, 1)
    left, singular, right = np.linalg.svd(matrix, full_matrices=len(slope) > len(target))
    rank = int(np.count_nonzero(singular > _ROUNDING * singular[0]))
    left, singular, right, flat = left[:, :rank], singular[:rank], right[:rank], right[rank:]
    held, fall = right @ slope / singular, flat @ slope
    if np.linalg.norm(fall) > 100 * _ROUNDING * np.linalg.norm(held):
        step = -fall @ flat
        return _Move(step, matrix @ step, float(fall @ fall), 0, inf)
    pull = target @ left - held
    # The image comes from the factors: along a faint direction, matrix @ step would be mostly rounding.
    return _Move(pull / singular @ right, left @ pull, float(pull @ pull), float(pull @ pull), 1)


def minimise(
    matrix: Floats, target: Floats, start: Floats, lasso: Floats, lower: Floats, upper: Floats
) -> Minimum:
    length = np.linalg.norm(matrix, axis=0)
    movable = (length > 0) & (lower < upper)
    length[length == 0] = 1
    matrix, price = matrix / length, lasso / length
    coef, sign, gain = start.copy(), np.sign(start), 0.0
    free = movable & (lower < coef) & (coef < upper) & ((coef != 0) | (lasso == 0))
    # A coefficient that is caught as soon as it is freed waits until the others have gained something.
    waiting = np.zeros_like(free)
    for _ in range(min(10 * len(coef) + 20, max(int(_MOST_WORK / len(coef) ** 3), 3))):
        checkpoint()
        at = np.flatnonzero(free)
        move = _move(matrix[:, at], target, price[at] * sign[at])
        step, side = move.step / length[at], sign[at] * (lasso[at] > 0)
        edge = np.where(step > 0, upper[at], lower[at])
        edge[(side * step < 0) & (side * np.sign(edge) < 0)] = 0
        room = np.divide(edge - coef[at], step, out=np.full(len(at), inf), where=step != 0)
        share = min(room.min(initial=inf), move.reach)
        caught = room <= share
        coef[at] = np.where(caught, edge, coef[at] + share * step)
        target = target - share * move.image
        gained = share * (move.rise - share * move.bend / 2)
        gain += gained
        waiting &= gained <= _ROUNDING * (target @ target)
        if caught.any():
            free[at[caught]], waiting[at[caught]] = False, share == 0
            continue
        pull = target @ matrix
        up = np.where(coef < upper, pull - np.where(coef >= 0, price, -price), 0)
        down = np.where(coef > lower, -pull - np.where(coef <= 0, price, -price), 0)
        entering = movable & ~free & ~waiting & (np.maximum(up, down) > _ROUNDING * np.linalg.norm(target))
        if not entering.any():
            return Minimum(coef, gain, True)
        sign[entering] = np.sign(np.where(coef == 0, up - down, coef))[entering]
        free |= entering
    return Minimum(coef, gain, False)
