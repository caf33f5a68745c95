"""Newton's method for the linear SVM, whose speed does not depend on the columns' units.

Each round takes a proximal step on the dual. In the primal, that rounds off the hinge's corner into a
piecewise quadratic, which Newton steps with exact line searches minimise in finitely many steps. Only
the rows on the rounded part enter the Hessian, and that part narrows from round to round.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.svm._line import line_minimum
from riata.svm.examples import Examples
from riata.svm.hessian import Hessian, largest_system
from riata.svm.objective import Answer, Objective

_MOST_ROUNDS = 60
# Rounds at the sharpest corner. If these leave a gap, it is rounding.
_MOST_SHARP_ROUNDS = 12
_MOST_STEPS = 100
# The most that a line search's first probe moves a score. Less is more precise, and takes more probes.
_LONGEST_STEP = 100.0
# The corner sharpens by this much a round. More takes fewer rounds, of more steps each.
_SHARPENING = 5.0
# The first round's slope times a typical squared row: higher is nearer the answer, and harder to solve.
_FIRST_STIFFNESS = 1e3
# A corner sharper than this many times C would magnify the scores' rounding in the dual variables.
_SHARPEST = 1e5
# BLAS does this many multiplications in the time that a sweep reads one number.
_BLAS_SPEED = 12
# A step's Python costs as much as a sweep over this many numbers.
_STEP_OVERHEAD = 3e5


def newton_cost(examples: Examples, objective: Objective) -> float:
    """The work to risk on sweeps before turning to Newton's method: some of what that would take."""
    n, p = examples.n, examples.p
    size, one_pass = min(n, p), n * examples.rows.row_cost
    if size > largest_system(examples):
        return 200 * one_pass
    step = _STEP_OVERHEAD + one_pass + (n / 8 + size / 6) * size * p / _BLAS_SPEED
    return min((1 if objective.squared else 15) * step, 200 * one_pass)


def _minimise(
    examples: Examples, objective: Objective, slope: Floats, shift: Floats, w: Floats, intercept: float
) -> tuple[Floats, float, Floats, int]:
    """Minimise the primal whose loss has the derivative clip(slope·(slack + shift), 0, upper).

    Returns w, the intercept, those derivatives, which are the next dual variables, and the steps taken.
    """
    sign, upper, free = objective.sign, objective.upper, objective.free_intercept
    slack = 1 + shift - sign * (examples.scores(w) + intercept)
    pull = slope * slack
    dual = np.minimum(np.maximum(pull, 0), upper)
    gradient = w - examples.combine(sign * dual)
    hessian = Hessian(examples, slope)
    for steps in range(1, _MOST_STEPS + 1):  # noqa: B007
        checkpoint()
        curved = (pull > 0) & (pull < upper)
        imbalance = float(sign @ dual) * free
        if curved.any():
            # Centring on the curved rows eliminates the intercept from the system.
            total = float(slope @ curved)
            mean = examples.combine(slope * curved) / total if free else np.zeros(examples.p)
            direction = hessian.solve(curved, mean, -gradient - imbalance * mean)
            rise = imbalance / total - float(mean @ direction)
        else:
            direction, rise = -gradient, imbalance / float(slope.max())
        rate = sign * (examples.scores(direction) + rise)
        decrease = imbalance * rise - float(gradient @ direction)
        if not decrease > 1e-26 * dual.sum():
            break
        linear, quadratic = float(w @ direction), float(direction @ direction)
        # With few curved rows, a wide column makes the direction so long that the best step lies under the
        # search's precision. It is then measured in a shorter unit.
        unit = _LONGEST_STEP / max(float(np.abs(rate).max()), _LONGEST_STEP)
        step = unit * line_minimum(
            slack, unit * rate, slope, upper, unit * linear, unit**2 * quadratic, 1, 1e-12
        )
        w, intercept, slack = w + step * direction, intercept + step * rise, slack - step * rate
        pull, before = slope * slack, dual
        dual = np.minimum(np.maximum(pull, 0), upper)
        gradient = gradient + step * direction - examples.combine(sign * (dual - before))
        if abs(step - 1) < 1e-3 and (curved == ((pull > 0) & (pull < upper))).all():
            break
    return w, intercept, dual, steps


def newton_rounds(
    examples: Examples, objective: Objective, start: Answer
) -> Iterator[tuple[Floats, float, Floats, Floats]]:
    """Ever better (w, intercept, scores, dual), until the caller is content or the rounds run out."""
    weight, C = objective.weight, objective.C
    typical = max(float(examples.square @ weight / weight.sum()), 1e-300)
    w, intercept, dual = start.w, start.intercept, start.dual
    sharpness = min(_FIRST_STIFFNESS / typical, 2 * C)
    if not objective.hard and (dual >= C * weight / 2)[weight > 0].any():
        sharpness = 2 * C
    sharp_rounds = 0
    for _ in range(_MOST_ROUNDS):
        if objective.squared and sharpness >= C:
            sharpness = inf
        slope = weight / (1 / sharpness + (0.5 / C if objective.squared else 0))
        shift = np.divide(dual / sharpness, weight, out=np.zeros_like(dual), where=weight > 0)
        w, intercept, dual, steps = _minimise(examples, objective, slope, shift, w, intercept)
        yield w, intercept, examples.scores(w), dual
        growth = _SHARPENING**2 if steps <= 2 else _SHARPENING
        sharpest = _SHARPEST * min(C, dual.max() or C)
        sharpness = min(sharpness * growth, sharpest)
        sharp_rounds += sharpness == sharpest
        if sharp_rounds > _MOST_SHARP_ROUNDS:
            return
