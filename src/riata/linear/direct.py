"""Both ways between the solver that works from pointers and the one that Python directs."""

import numpy as np

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata.linear._direct import solve_small
from riata.linear.audit import ROUNDING_GAP
from riata.linear.lars import Stop, trace
from riata.linear.path import PathFit
from riata.linear.problem import Problem, Sample, Settings
from riata.linear.solution import Solution

# Beyond these, directing the solver from Python costs little of the whole, and brings threads.
_SMALL_COLUMNS, _SMALL_CELLS = 64, 200_000


def small_solution(problem: Problem, alpha: float, l1_ratio: float) -> Solution | None:
    """The solution of small, dense least squares. None leaves the problem, and any error, to `PathFit`."""
    if type(problem) is not Problem or not problem.on_moments:
        return None
    (n, p), n_targets = problem.X.shape, problem.targets.shape[1]
    if p > _SMALL_COLUMNS or n * p * n_targets > _SMALL_CELLS:
        return None
    X, coef, deviation, found = np.asarray(problem.X, np.float64), np.empty((n_targets, p)), np.empty(p), []
    for y, row in zip(np.ascontiguousarray(problem.targets.T), coef, strict=True):
        fit = solve_small(X, y, problem.weight, problem.settings, alpha, l1_ratio, row, deviation)
        if fit is None or not fit[1] <= max(problem.settings.tol, ROUNDING_GAP):
            return None
        found.append(fit)
    intercept, gap, sweeps = (np.array([values]) for values in zip(*found, strict=True))
    support = np.flatnonzero(coef.any(axis=0))
    return Solution(support, coef.take(support, 1)[None], intercept, gap, sweeps, 0 * sweeps, deviation)


def plain_sample(
    X: Floats,
    y: Floats,
    weight: Floats | None,
    fit_intercept: bool,
    standardize: bool,
    tol: float,
    max_iter: int,
    thorough: bool,
) -> Sample:
    """The sample of a problem with no options by column. Raises ValueError if X's values are unusable."""
    weight = np.ones(len(y)) if weight is None else weight / weight.max()
    if not weight.all():
        require_finite(X)
        X, y, weight = X[weight > 0], y[weight > 0], weight[weight > 0]
    endless = np.full(X.shape[1], np.inf)
    settings = Settings(fit_intercept, standardize, np.ones(X.shape[1]), -endless, endless, tol, max_iter)
    return Problem(X, y[:, None], weight, settings, thorough=thorough).whole


def plain_solution(sample: Sample, alpha: float, l1_ratio: float) -> tuple[Floats, Solution]:
    alphas = np.array([alpha])
    return alphas, PathFit(sample, l1_ratio).solve(alphas)[0]


def plain_knots(sample: Sample, alpha: float, l2: float, max_steps: int) -> tuple[Floats, Solution]:
    knots = trace(sample, 0, l2, Stop(alpha, steps=max_steps))
    return knots.alphas, knots.solution
