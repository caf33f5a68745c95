"""Start Newton's method on very tall data from a fit on a sample of the rows.

That fit is off by about (coefficients / sampled rows) of the objective, which one or two steps remove.
"""

from dataclasses import replace

import numpy as np

from riata._core.arrays import Floats
from riata.linear.glm import GlmProblem
from riata.linear.path import PathFit

# The pilot takes one row in this many. It takes about three times the steps that are left after it.
_THINNING = 16
# With fewer sampled rows than this for each coefficient, or in all, it saves less than it costs.
_ROWS_PER_COEFFICIENT, _FEWEST_ROWS = 20, 1000
_TOL = 1e-4


def pilot_start(problem: GlmProblem, alpha: float, l1_ratio: float) -> Floats | None:
    """A warm start for `PathFit`, or None where the null model will serve as well."""
    n, p = problem.X.shape
    count = n // _THINNING
    if count < max(_FEWEST_ROWS, _ROWS_PER_COEFFICIENT * p):
        return None
    rows = _THINNING * np.arange(count) + np.random.default_rng(0).integers(_THINNING, size=count)
    targets = problem.targets[rows]
    if not (targets != targets[0]).any(axis=0).all():
        return None
    pilot = GlmProblem(
        problem.X[rows],
        targets,
        problem.weight[rows],
        replace(problem.settings, tol=max(problem.settings.tol, _TOL)),
        family=problem.family,
        offset=None if problem.offset is None else problem.offset[rows],
        balanced=problem.balanced,
        names=problem.names,
    )
    [solution] = PathFit(pilot.whole, l1_ratio).solve(np.array([alpha]))
    if solution.separated.any():
        return None
    return np.column_stack([solution.coef(0, p), solution.intercept[0]])
