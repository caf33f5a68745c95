"""Minimise loss + Σ ridge/2·b² by Newton steps, each solved roughly by conjugate gradients.

The Hessian's products may be in single precision, since they only steer. The link, the gradient and so the
duality gap are exact. Nocedal and Wright, Numerical Optimization, section 7.1.
"""

from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.linear._losses import Loss
from riata.linear._newton import Stopping
from riata.linear.smooth.columns import Columns
from riata.linear.smooth.guide import Guide

# A step's equations are solved until their progress falls to this share, or less as the optimum nears.
_FORCING = 0.05
_MOST_TURNS, _MOST_STEPS = 300, 100
# The descent takes over after this many turns in which the gap has not fallen tenfold. A step itself counts
# as the second number of turns.
_PATIENCE, _TURNS_PER_STEP = 1500, 30
# Newton's steps fall short while the classes move apart, so they are stretched by this factor while it pays.
_STRETCH, _MOST_TRIALS = 1.5, 40


class Curvature:
    """The loss's Hessian in each row: `weight` itself for one output, or else diag(a) − a·aᵀ/Σa."""

    def __init__(self, weight: Floats) -> None:
        self.weight = self.variance = weight
        self.chance = None
        if len(weight) > 1:
            total = weight.sum(axis=0)
            self.chance = weight / np.where(total > 0, total, 1)
            # 1 − chance is rounding in a confident row, which must still leave each output some curvature.
            self.variance = weight * np.maximum(1 - self.chance, 1e-16)

    def times(self, change: Floats) -> Floats:
        if self.chance is not None:
            change = change - np.einsum("ki,ki->i", self.chance, change)
        return self.weight * change

    def level(self, residual: Floats) -> Floats:
        """The Newton step of the intercepts alone."""
        if self.chance is None:
            return np.asarray(residual.sum(axis=1) / self.weight.sum())
        hessian = -self.weight @ self.chance.T
        np.fill_diagonal(hessian, 0)
        np.fill_diagonal(hessian, -hessian.sum(axis=1))
        return np.asarray(np.linalg.lstsq(hessian, residual.sum(axis=1))[0])


class SmoothNewton:
    """`rough` stands in for `columns` in the Hessian. It starts at the null model, whose `coef` is given."""

    def __init__(self, loss: Loss, columns: Columns, rough: Columns, guide: Guide, coef: Floats, n_rows: int):
        self.loss, self.columns, self.rough, self.guide, self.coef = loss, columns, rough, guide, coef
        self.link = coef[:, -1:].repeat(n_rows, axis=1)
        self.value = self.null_loss = float(loss.values(self.link[None])[0])

    def _objective(self, value: float, coef: Floats) -> float:
        return value + float(np.vdot(self.ridge * coef, coef)) / 2

    def consider(self, coef: Floats, ridge: Floats) -> None:
        """Move to these coefficients if they are better."""
        self.ridge, link = ridge, self.columns.link(coef)
        value = float(self.loss.values(link[None])[0])
        if self._objective(value, coef) < self._objective(self.value, self.coef):
            self.coef, self.link, self.value = coef, link, value

    def solve(self, ridge: Floats, tol: float, max_iter: int) -> tuple[float, int]:
        """The relative gap, or infinity if it is not under `tol`; and the steps taken."""
        self.ridge, self.slack = ridge, np.divide(0.5, ridge, out=np.zeros_like(ridge), where=ridge > 0)
        mark, self.idle = inf, 0
        for count in range(min(max_iter, _MOST_STEPS) + 1):
            _, residual, weight, _ = self.loss.probe(self.link, self.link * 0)
            curvature, objective = Curvature(weight), self._objective(self.value, self.coef)
            goal = min(tol * self.null_loss, Stopping.objective_share * objective)
            # The residual as it would be after the intercepts' own step sums to zero, as a dual point must.
            level = curvature.level(residual) * self.columns.gain[-1]
            dual = residual - curvature.times(level[:, None])
            slope = self.columns.pull(dual)
            slope -= ridge * self.coef
            if (gap := self._gap_left(slope)) <= goal:
                gap += self.value + self.loss.probe(self.link, dual)[3] + float(np.vdot(dual, self.link))
                if gap <= goal:
                    return max(gap, 0) / self.null_loss, count
            if gap < mark / 10:
                mark, self.idle = gap, 0
            self.idle += _TURNS_PER_STEP
            if self.idle > _PATIENCE:
                break
            step = self._find_step(slope, curvature, goal, objective)
            step[:, -1] += level
            if not self._take_step(step, goal):
                break
        return inf, 0

    def _gap_left(self, slope: Floats) -> float:
        return float(np.einsum("kj,kj->j", slope, slope) @ self.slack)

    def _find_step(self, remainder: Floats, curvature: Curvature, goal: float, objective: float) -> Floats:
        self.guide.prepare(curvature.variance, self.ridge)
        step, direction, last, enough = np.zeros_like(remainder), np.zeros_like(remainder), inf, 0.0
        for turn in range(_MOST_TURNS):
            checkpoint()
            if not self._gap_left(remainder) > 0.3 * goal or (turn and self.guide.is_spent):
                break
            guided = self.guide(remainder)
            self.idle += 1
            if len(guided) > 1:
                # Adding one number to every class changes no loss, so the penalty keeps their sum at zero.
                guided -= guided.mean(axis=0)
            progress = float(np.vdot(guided, remainder))
            enough = enough or _FORCING * progress * min(1, 2 * abs(progress / objective) ** 0.25)
            if not progress > enough:
                break
            direction *= progress / last
            direction += guided
            # Single precision has little range, so its products are of vectors near unit size.
            size, mass, last = np.sqrt(np.vdot(direction, direction)), self.guide.mass.max(), progress
            product = self.rough.pull(curvature.times(self.rough.link(direction / size)) / mass)
            product *= size * mass
            product += self.ridge * direction
            length = progress / np.vdot(direction, product)
            step += length * direction
            remainder -= length * product
        return step

    def _take_step(self, step: Floats, goal: float) -> bool:
        """Go about as far as lowers the objective most; false if no length does."""
        change, pressed = self.columns.link(step), self.ridge * step
        rise, bend = float(np.vdot(pressed, self.coef)), float(np.vdot(pressed, step))

        def gain(length: float) -> tuple[float, float, float]:
            value = float(self.loss.values((self.link + length * change)[None])[0])
            return self.value - value - length * (rise + length * bend / 2), length, value

        # Near a tight goal the gain is lost in the loss's rounding, and the whole step is right.
        best, rounding = gain(1), 1e-15 * self.null_loss
        for _ in range(_MOST_TRIALS):
            if not best[0] > -rounding:
                best = gain(best[1] / 2)
            elif best[1] >= 1 and best[0] > 100 * goal and (trial := gain(_STRETCH * best[1]))[0] > best[0]:
                best = trial
            else:
                _, length, self.value = best
                self.coef, self.link = self.coef + length * step, self.link + length * change
                return True
        return False
