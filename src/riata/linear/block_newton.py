"""Proximal Newton on rows that can only be passed over, one pass for each step.

A pass gives the loss, its gradient and its Hessian at a point, and the duality gap of the step that led
there, measured as in `_newton.pyx`. The usual Gram solver then finds the next step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import checkpoint
from riata.linear._newton import Stopping
from riata.linear._path import Outcome, PathSolver
from riata.linear._quadratic import GramQuadratic
from riata.linear._working_set import WorkingSet
from riata.linear.condensed import dense_slabs
from riata.linear.families import Family
from riata.linear.ridge_problem import Mask

# Fewer rows than this in a slab keep BLAS from its full speed.
_SLAB_ROWS = 1024
# A step costs a pass over all rows, so its quadratic model is solved to rounding.
_ROUNDING = 1e-14
_MODEL_ROUNDS = 1000
# The share of its promised decrease that a step must deliver. Refusing one costs a pass, so it is low.
_SUFFICIENT = 1e-2
_SHORTEST_STEP = 1e-30
# After a link has run away for this many steps, its row's curvature is past what the gap can vouch for.
_LONGEST_RUN = 12


@dataclass(frozen=True)
class Expansion:
    """The loss at a point, minus its gradient, and its Hessian.

    `divergence` is the loss's part of the gap if a whole Newton step led here. `move` is the largest change
    of a link on the way, less any that all classes share.
    """

    value: float
    pull: Floats
    hessian: Floats
    divergence: float
    move: float


def summed(parts: Sequence[Expansion | None]) -> Expansion | None:
    """The parts' rows together. None stands for no rows."""
    present = [part for part in parts if part is not None]
    if not present:
        return None
    with np.errstate(all="ignore"):
        return Expansion(
            sum(part.value for part in present),
            np.sum([part.pull for part in present], axis=0),
            np.sum([part.hessian for part in present], axis=0),
            sum(part.divergence for part in present),
            max(part.move for part in present),
        )


def _hessian(rows: Floats, curvature: Floats, weight: Floats) -> Floats:
    if len(curvature) == 1:
        scaled = rows * np.sqrt(curvature[0])[:, None]
        return np.asarray(scaled.T @ scaled)
    # Each row's curvature is weight·(diag(p) − p·pᵀ). Summing the other classes keeps 1 − p from cancelling.
    width, chances = rows.shape[1], curvature / weight
    scaled = np.hstack([rows * factor[:, None] for factor in chances * np.sqrt(weight)])
    hessian = -(scaled.T @ scaled)
    for output, own in enumerate(curvature * ((1 - np.eye(len(chances))) @ chances)):
        span = slice(output * width, (output + 1) * width)
        hessian[span, span] = _hessian(rows, own[None], weight)
    return np.asarray(hessian)


def expand(
    X: Matrix,
    targets: Floats,
    weight: Floats,
    offset: Floats,
    family: Family,
    centre: Floats,
    point: Floats,
    earlier: Floats,
) -> Expansion | None:
    """The share of these rows, all of positive weight, in a pass at `point` after a step from `earlier`.

    Points have a row for each output, over the columns less `centre` and then the intercept.
    """
    assert family.loss is not None
    result = None
    for span, slab in dense_slabs(X, point.size, _SLAB_ROWS):
        rows = np.ones((len(slab), point.shape[1]))
        np.subtract(slab, centre, out=rows[:, :-1])
        total = float(weight[span].sum())
        share = weight[span] / total
        loss = family.loss(np.ascontiguousarray(targets[span].T), share)
        with np.errstate(all="ignore"):
            link, change = point @ rows.T, (point - earlier) @ rows.T
            link += offset[span].T
            _, residual, curvature, _ = loss.probe(link - change, np.zeros_like(link))
            level = (curvature * change).sum(axis=0) / share if family.coupled else 0
            dual = residual - curvature * (change - level)
            value, residual, curvature, conjugate = loss.probe(link, dual)
            part = Expansion(
                total * value,
                total * (residual @ rows).ravel(),
                total * _hessian(rows, curvature, share),
                total * (value + conjugate + float(np.vdot(dual, link))),
                float(np.abs(change - change.mean(axis=0) * family.coupled).max()),
            )
        result = summed([result, part])
    return result


class BlockNewton:
    """Serves `PathFit` as a `PathSolver` does. Each call of `passing(point, earlier)` is one pass.

    `penalties` are the L1 and L2 factors and the bounds of one output's coordinates, the intercept last.
    `magnitude` scales the loss's rounding error.
    """

    def __init__(
        self,
        passing: Callable[[Floats, Floats], Expansion],
        intercepts: Floats,
        penalties: tuple[Floats, Floats, Floats, Floats],
        magnitude: float,
        tol: float,
        max_iter: int,
    ) -> None:
        self.passing, self.shape = passing, (len(intercepts), len(penalties[0]))
        self.l1_factor, self.l2_factor, self.lower, self.upper = (
            np.tile(array, len(intercepts)) for array in penalties
        )
        self.rounding, self.tol, self.max_iter = _ROUNDING * magnitude, tol, max_iter
        self.is_column = self.coordinates() % self.shape[1] < self.shape[1] - 1
        self.kept: list[tuple[float, Floats, float, int, int]] = []

        # As in memory, gaps are shares of the loss with the intercepts alone.
        self.null_loss, self.coef = magnitude, np.zeros(len(self.lower))
        self.coef[~self.is_column] = intercepts.clip(self.lower[-1], self.upper[-1])
        self.here = self._pass(self.coef)
        if not np.isfinite(self.here.value):
            raise ValueError("offset is too large for this family's link; it is on the scale of a logarithm")
        self._solve(0.0, 0.0, self.is_column, self.rounding)
        self.null_loss = max(self.here.value, 1e-7 * magnitude)
        self.start(self.coordinates(), self.coef)

    @property
    def loss_now(self) -> float:
        return self.here.value

    @property
    def n_solved(self) -> int:
        return len(self.kept)

    def coordinates(self) -> Indices:
        return np.arange(len(self.lower))

    def _pass(self, point: Floats) -> Expansion:
        checkpoint()
        return self.passing(point.reshape(self.shape), self.coef.reshape(self.shape))

    def start(self, coordinates: Indices, values: Floats) -> None:
        point = self.coef.copy()
        point[coordinates] = values
        point = point.clip(self.lower, self.upper)
        if (point != self.coef).any():
            self.here, self.coef = self._pass(point), point

    def _model(self, held: Mask | bool) -> PathSolver:
        """The Gram solver on the quadratic model here, with the `held` coordinates fixed."""
        here, coef = self.here, self.coef
        bent = here.hessian @ coef
        # The solver takes its rounding and its gap from the size of the model's value at zero.
        size = max(here.value, self.rounding) + float(abs(here.pull @ coef) + abs(bent @ coef) / 2)
        working = WorkingSet(
            GramQuadratic.given(np.require(here.hessian, requirements=["C", "A"]), here.pull + bent)
        )
        lower, upper = np.where(held, coef, self.lower), np.where(held, coef, self.upper)
        factors = self.l1_factor, self.l2_factor
        model = PathSolver(working, size, *factors, lower, upper, _ROUNDING, _MODEL_ROUNDS)
        model.start(self.coordinates(), coef)
        return model

    def _solve(self, alpha: float, l1_ratio: float, held: Mask | bool, goal: float) -> tuple[float, int, int]:
        """Step until the gap is under `goal`. Returns the gap, the steps after the first, and the outcome."""
        l1, l2 = alpha * l1_ratio * self.l1_factor, alpha * (1 - l1_ratio) * self.l2_factor
        unbounded = self.is_column & np.logical_not(held) & (self.upper - self.lower == inf)
        doubted, n_faint = False, 0
        can_separate, runaway, gap = bool((unbounded & (l1 + l2 == 0)).any()), 0, inf

        def penalty(point: Floats) -> float:
            return float(l1 @ np.abs(point) + l2 @ np.square(point) / 2)

        for turn in range(self.max_iter):
            model, target = self._model(held), np.empty_like(self.coef)
            model.solve_path(np.array([alpha], np.float64), l1_ratio)
            _, [target[model.coordinates()]], [model_gap], _, _ = model.harvest()
            model_gap *= model.null_loss
            step, before = target - self.coef, self.here.value + penalty(self.coef)
            promise = float(self.here.pull @ step) + penalty(self.coef) - penalty(target)
            if promise <= self.rounding:
                hidden = doubted or (turn and self.here.move > Stopping.runaway_move and not can_separate)
                return before if hidden else min(gap, max(promise, 0) + model_gap), turn, Outcome.SOLVED
            length = 1.0
            while length > _SHORTEST_STEP:
                point = target if length == 1 else self.coef + length * step
                there = self._pass(point)
                objective = there.value + penalty(point)
                if before - objective >= _SUFFICIENT * length * promise - self.rounding:
                    break
                length *= 0.5 if length > 0.3 and objective < 10 * before else 0.1
            else:
                return before if doubted else min(gap, before), turn, Outcome.SOLVED
            self.here, self.coef = there, point
            # No loss is negative, so the objective is a bound too.
            gap = max(min(objective, there.divergence + model_gap if length == 1 else inf) - self.rounding, 0)
            # The curvature of a row of huge values hides its columns until its link has run far enough.
            moving = there.move > Stopping.runaway_move
            faint = before - objective < Stopping.runaway_gain * self.null_loss
            runaway = runaway + 1 if moving and faint else 0
            n_faint += moving and faint
            doubted = n_faint >= _LONGEST_RUN
            if can_separate and runaway >= Stopping.runaway_steps:
                return gap, turn, Outcome.SEPARATED
            if (
                gap <= (goal if can_separate else min(goal, Stopping.objective_share * objective))
                and not moving
            ):
                break
        return objective if doubted else gap, turn, Outcome.SOLVED

    def fit_null(self, l1_ratio: float) -> float:
        self._solve(0.0, 0.0, self.l1_factor > 0, _ROUNDING * self.null_loss)
        return self._model(False).fit_null(l1_ratio)

    def _keep(self, alpha: float, l1_ratio: float, held: Mask | bool) -> None:
        gap, steps, outcome = self._solve(alpha, l1_ratio, held, self.tol * self.null_loss)
        self.kept.append((alpha, self.coef, gap / self.null_loss, steps, outcome))

    def solve_path(self, alphas: Floats, l1_ratio: float) -> None:
        for alpha in alphas:
            self._keep(alpha, l1_ratio, False)

    def refit(self, solutions: Floats) -> None:
        """Minimise with no penalty on the support of each solution."""
        for index, solution in enumerate(solutions):
            if index and ((solution == 0) == (solutions[index - 1] == 0)).all():
                self.kept.append(self.kept[-1])
                continue
            self.start(self.coordinates(), solution)
            self._keep(0.0, 0.0, (solution == 0) & (self.l1_factor > 0))

    def harvest(self) -> tuple[Floats, ...]:
        kept, self.kept = self.kept, []
        return tuple(np.array(column) for column in zip(*kept, strict=True))
