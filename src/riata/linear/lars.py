"""The knots of LARS-EN."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.linear import problem
from riata.linear._lars import LarsSolver
from riata.linear._working_set import GramLimitError
from riata.linear.audit import audited
from riata.linear.path import harvest
from riata.linear.problem import Sample
from riata.linear.solution import Solution, interpolate

_UNLIMITED = 2**62
# The ridge solution fixes the scale of `fraction`, so it is solved to rounding.
_RIDGE_TOL = 1e-16
# Knots are exact, so a larger gap than this is more than rounding.
_WORST_GAP = 1e-6


@dataclass(frozen=True)
class Stop:
    """The path ends at the first of these that it meets."""

    alpha: float = 0.0
    fraction: float = 1.0
    steps: int | None = None
    features: int | None = None

    def goes_far(self, n_columns: int) -> bool:
        """Whether the path is likely to use most of the columns."""
        counts = [count for count in (self.steps, self.features) if count is not None]
        return self.alpha == 0 and 4 * min(counts, default=n_columns) >= n_columns


@dataclass(frozen=True)
class Knots:
    """`active` lists the columns in the last model, in order of entry."""

    alphas: Floats
    solution: Solution
    active: Indices

    def at(self, alphas: Floats) -> Solution:
        """The models at these penalties."""
        values, intercept = interpolate(-self.alphas, -alphas, self.solution.values, self.solution.intercept)
        [gap] = interpolate(-self.alphas, -alphas, self.solution.gap)
        none = np.zeros(gap.shape, np.intp)
        return replace(
            self.solution, values=values, intercept=intercept, gap=gap, sweeps=none, separated=none
        )


def _final_norm(sample: Sample, fit: int, l2: float, lasso: bool) -> float:
    """The L1 norm at the end of the path. With a ridge penalty, that end is found without the path."""
    if l2 == 0:
        solution = trace(sample, fit, l2, Stop(), lasso=lasso).solution
    else:
        start = sample.start(fit, screened=False, tol=_RIDGE_TOL)
        start.solver.solve_path(np.array([l2]), 0.0)
        solution = harvest(sample, start)[1]
    return float(np.abs(solution.values[-1, 0]) @ sample.l1_factor[solution.support])


def _final_size(sample: Sample, l2: float, stop: Stop) -> float:
    """The columns of the last model on a path that is followed to its end, or else 0."""
    if sample.X.shape[1] <= problem.GRAM_LIMIT:
        return 0
    limit = min(count for count in (stop.steps, stop.features, _UNLIMITED) if count is not None)
    # With no ridge penalty, `fraction` is measured by following the whole path.
    if stop.fraction < 1:
        limit = 0 if l2 else _UNLIMITED
    elif stop.alpha > 0:
        limit = 0
    rank = inf if l2 else int(np.count_nonzero(sample.weight)) - 1
    return min(limit, rank, int(np.count_nonzero(sample.deviation)))


def trace(
    sample: Sample, fit: int, l2: float, stop: Stop, *, lasso: bool = True, corrected: bool = False
) -> Knots:
    """Follow one target's path. Without `lasso`, no column ever leaves: least-angle regression."""
    too_many = ValueError(
        f"this path needs more than the {problem.GRAM_LIMIT} columns that LARS can hold; stop it sooner "
        "(max_steps, max_features, alpha or fraction), or use fit_path or ElasticNet, which have no limit"
    )
    if _final_size(sample, l2, stop) > problem.GRAM_LIMIT:
        raise too_many
    most_norm = inf if stop.fraction == 1 else stop.fraction * _final_norm(sample, fit, l2, lasso)
    start = sample.start(fit, screened=True, kind=LarsSolver)
    assert isinstance(start.solver, LarsSolver)
    steps, features = (_UNLIMITED if limit is None else limit for limit in (stop.steps, stop.features))
    try:
        active = start.solver.trace(
            start.solver.fit_null(1.0), l2, lasso, stop.alpha, most_norm, steps, features
        )
    except GramLimitError:
        raise too_many from None
    alphas, solution = harvest(sample, start)
    entered = start.solver.coordinates()[active]
    if lasso and not solution.gap[-1, 0] <= _WORST_GAP:
        # A column that nearly repeats an active one never enters, but the last model must not lack it.
        last, penalties = np.arange(len(alphas)) == len(alphas) - 1, (alphas, np.full(len(alphas), l2))
        solution = audited(sample, fit, start.outputs, solution, last, penalties, start.solver.null_loss)
        used = solution.support[solution.values[-1, 0] != 0]
        entered = np.append(entered[np.isin(entered, used)], np.setdiff1d(used, entered))
    if corrected:
        null = solution.intercept[0]
        solution = replace(
            solution,
            values=(1 + l2) * solution.values,
            intercept=null + (1 + l2) * (solution.intercept - null),
        )
    return Knots(alphas, solution, entered)
