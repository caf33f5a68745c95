"""The knots of LARS-EN."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.linear import problem
from riata.linear._lars import LarsSolver
from riata.linear._working_set import GramLimitError
from riata.linear.audit import ROUNDING_GAP, audited
from riata.linear.path import PathFit, harvest
from riata.linear.problem import RowSample, Sample
from riata.linear.solution import Solution, interpolate

_UNLIMITED = 2**62
# The ridge solution fixes the scale of `fraction`, so it is solved to rounding.
_RIDGE_TOL = 1e-16
#: Knots are exact, so a larger gap than this is more than rounding.
WORST_GAP = 1e-6
# The descent stands in for an exact method, so it is held to more than its usual accuracy.
_DESCENT_TOL = 1e-12
# A path is followed to this share of the limit on columns before the descent is asked where it would end.
# Its cost grows as the cube, and a path that goes on starts again.
_TRIAL_SHARE = 1 / 8
# The descent looks for the end of a path at no more than this many penalties, each half the last.
_MOST_HALVINGS = 40
# Up to this many columns, their whole Gram matrix costs no more than a few dozen steps on the rows.
_CHEAP_GRAM = 640


@dataclass(frozen=True)
class Stop:
    """The path ends at the first of these that it meets."""

    alpha: float = 0.0
    fraction: float = 1.0
    steps: int | None = None
    features: int | None = None

    @property
    def most_columns(self) -> int:
        return min(count for count in (self.steps, self.features, _UNLIMITED) if count is not None)

    def goes_far(self, n_columns: int) -> bool:
        """Whether the path is likely to repay the Gram matrix of all columns."""
        return 8 * self.most_columns >= n_columns and (self.alpha == 0 or n_columns <= _CHEAP_GRAM)


@dataclass(frozen=True)
class Knots:
    """`active` lists the columns in the last model, in order of entry.

    If the path was `skipped`, there is only its last model, and the columns are in their own order.
    """

    alphas: Floats
    solution: Solution
    active: Indices
    skipped: bool = False

    def at(self, alphas: Floats) -> Solution:
        """The models at these penalties."""
        own = self.solution
        values, intercept, gap = interpolate(-self.alphas, -alphas, own.values, own.intercept, own.gap)
        none = np.zeros(gap.shape, np.intp)
        return Solution(own.support, values, intercept, gap, none, none, own.deviation)


def _norm(sample: Sample, solution: Solution) -> float:
    return float(np.abs(solution.values[-1, 0]) @ sample.l1_factor[solution.support])


def _final_norm(sample: Sample, fit: int, l2: float, lasso: bool) -> float:
    """The L1 norm at the end of the path. With a ridge penalty, that end is found without the path."""
    if l2 == 0:
        solution = trace(sample, fit, l2, Stop(), lasso=lasso).solution
    else:
        start = sample.start(fit, screened=False, tol=_RIDGE_TOL)
        start.solver.solve_path(np.array([l2]), 0.0)
        solution = harvest(sample, start)[1]
    return _norm(sample, solution)


def _follow(sample: Sample, fit: int, l2: float, most_norm: float, lasso: bool, stop: Stop) -> Knots | None:
    """None if the path outgrows the Gram matrix."""
    start = sample.start(fit, screened=True, kind=LarsSolver)
    assert isinstance(start.solver, LarsSolver)
    steps, features = (_UNLIMITED if limit is None else limit for limit in (stop.steps, stop.features))
    try:
        active = start.solver.trace(
            start.solver.fit_null(1.0), l2, lasso, stop.alpha, most_norm, steps, features
        )
    except GramLimitError:
        return None
    alphas, solution = harvest(sample, start)
    entered = start.solver.coordinates()[active]
    if lasso and not solution.gap[-1, 0] <= ROUNDING_GAP:
        # A column that nearly repeats an active one never enters, but the last model must not lack it.
        last, penalties = np.arange(len(alphas)) == len(alphas) - 1, (alphas, np.full(len(alphas), l2))
        solution = audited(sample, fit, start.outputs, solution, last, penalties, start.solver.null_loss)
        used = solution.support[solution.values[-1, 0] != 0]
        entered = np.append(entered[np.isin(entered, used)], np.setdiff1d(used, entered))
    return Knots(alphas, solution, entered)


def _descend(sample: Sample, fit: int, l2: float, alpha: float) -> Knots:
    """The model at one penalty, with no limit on its columns."""
    assert isinstance(sample, RowSample)
    alone = copy(sample)
    alone.targets, alone.n_fits = sample.targets[:, fit : fit + 1], 1
    alone.settings = replace(sample.settings, tol=_DESCENT_TOL)
    [solution] = PathFit(alone, alpha / (alpha + l2)).solve(np.array([alpha + l2]))
    return Knots(np.array([alpha]), solution, solution.support[solution.values[0, 0] != 0], skipped=True)


def _follow_warily(
    sample: Sample,
    follow: Callable[[Stop], Knots | None],
    descend: Callable[[float], Knots],
    stop: Stop,
    most_norm: float,
) -> Knots | None:
    """For a path that may outgrow the Gram matrix, and would take minutes to get that far."""
    if stop.alpha == 0 and most_norm == inf:
        return None
    trial = replace(stop, features=int(_TRIAL_SHARE * problem.GRAM_LIMIT))
    knots = follow(trial)
    if knots is None or len(knots.active) < trial.most_columns:
        return knots
    halved = knots.alphas[-1] * 0.5 ** np.arange(1, _MOST_HALVINGS)
    for alpha in [stop.alpha] if most_norm == inf else halved[halved > stop.alpha]:
        model = descend(alpha)
        if _norm(sample, model.solution) > most_norm:
            break
        if len(model.active) > problem.GRAM_LIMIT:
            return None
    return follow(stop)


def _most_columns(sample: Sample, l2: float, stop: Stop) -> float:
    size = min(stop.most_columns, sample.X.shape[1])
    if size <= problem.GRAM_LIMIT:
        return size
    rank = inf if l2 else int(np.count_nonzero(sample.weight)) - 1
    return min(size, rank, int(np.count_nonzero(sample.deviation)))


def trace(
    sample: Sample,
    fit: int,
    l2: float,
    stop: Stop,
    *,
    lasso: bool = True,
    corrected: bool = False,
    or_end: bool = False,
) -> Knots:
    """Follow one target's path. Without `lasso`, no column ever leaves: least-angle regression.

    A path that has too many columns is refused, unless its last model will do (`or_end`) and has an `alpha`.
    """
    most_norm = inf if stop.fraction == 1 else stop.fraction * _final_norm(sample, fit, l2, lasso)
    follow = partial(_follow, sample, fit, l2, most_norm, lasso)
    descend: Callable[[float], Knots] = partial(_descend, sample, fit, l2)
    if _most_columns(sample, l2, stop) > problem.GRAM_LIMIT:
        descend = cache(descend)
        knots = _follow_warily(sample, follow, descend, stop, most_norm)
    else:
        knots = follow(stop)
    if knots is None and or_end and lasso and stop.alpha > 0 and stop == Stop(stop.alpha):
        knots = descend(stop.alpha)
    if knots is None:
        raise ValueError(
            f"this path needs more than the {problem.GRAM_LIMIT} columns that LARS can hold; stop it sooner "
            "(max_steps, max_features, alpha or fraction), or use fit_path or ElasticNet, which have no limit"
        )
    if not corrected or not l2:
        return knots
    solution = knots.solution
    null = sample.start(fit, screened=True).base if knots.skipped else solution.intercept[0]
    intercept = null + (1 + l2) * (solution.intercept - null)
    return replace(knots, solution=replace(solution, values=(1 + l2) * solution.values, intercept=intercept))
