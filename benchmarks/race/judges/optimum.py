"""Solutions near enough to the optimum for a duality gap to certify them.

A gap needs the optimality conditions to hold almost to rounding error, which descent reaches too slowly.
Nothing here has to be trusted: only the gap decides whether a solution is used.
"""

from pathlib import Path

import joblib
import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from benchmarks.baselines.elastic_net import Array, dense_columns
from benchmarks.baselines.families import FAMILIES
from benchmarks.race.judges.objective import Objective

# The largest gap, as a share of the null objective: a hundredth of the error that contenders may have.
CERTIFIED_GAP = 1e-8
MAX_STEPS = 500
# Newton's method stops when no optimality condition is off by more than this share of the L1 penalty.
STATIONARY = 1e-9
# Lets a support with dependent columns be factorised; the step then runs until one of them reaches zero.
DAMPING = 1e-12
ROUNDING = 1e-14

memory = joblib.Memory(Path(__file__).parents[2] / ".cache", verbose=0, compress=True)


def certified_optimum(objective: Objective) -> tuple[Array, Array, Array]:
    """Coefficients, intercepts, and lower bounds within `CERTIFIED_GAP` of their objective."""
    coef, intercept = solve(objective)
    bounds = objective.lower_bounds(coef, intercept)
    gap = np.abs(objective.values(coef, intercept) - bounds).max() / objective.null_value()
    if not gap <= CERTIFIED_GAP:
        raise RuntimeError(f"the reference solution's duality gap is {gap:.1e}, over {CERTIFIED_GAP:g}")
    return coef, intercept, bounds


@memory.cache
def solve(objective: Objective) -> tuple[Array, Array]:
    X, target = objective.X, objective.target
    if objective.family == "multinomial":
        C = 1 / (len(target) * objective.l2.item())
        model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(X, target.argmax(axis=1))
        return model.coef_[None], model.intercept_[None]
    if objective.family == "gaussian" and isinstance(X, np.ndarray) and len(X) > 2 * (X.shape[1] + 1):
        # The rows of R and -R, scaled, have mean zero and the data's covariances, at a fraction of the size.
        joined = np.hstack([X, target])
        means = joined.mean(axis=0)
        R = np.linalg.qr(joined - means, mode="r")
        rows = np.vstack([R, -R]) * np.sqrt(len(R) / len(X))
        coef, _ = newton_path(Objective(rows[:, :-1], rows[:, -1:], "gaussian", objective.l1, objective.l2))
        return coef, means[-1] - coef @ means[:-1]
    return newton_path(objective)


def newton_path(objective: Objective) -> tuple[Array, Array]:
    """Newton's method on the support with its signs held, at each penalty in turn."""
    X, target, family = objective.X, objective.target, FAMILIES[objective.family]
    n_samples, n_features = X.shape
    # The intercept is the last parameter: always in the support, and without a sign or a penalty.
    parameters = np.zeros(n_features + 1)
    penalised = np.arange(n_features + 1) < n_features
    path = []
    for l1, l2 in zip(objective.l1, objective.l2, strict=True):
        for _ in range(MAX_STEPS):
            mean = family.mean((X @ parameters[:-1] + parameters[-1])[:, None])
            residual = (target - mean)[:, 0] / n_samples
            pull = np.append(X.T @ residual - l2 * parameters[:-1], residual.sum())
            signs = np.where(parameters != 0, np.sign(parameters), np.sign(pull)) * penalised
            descent = pull - l1 * signs
            support = np.flatnonzero((parameters != 0) | (descent * signs > 0) | ~penalised)
            if np.abs(descent[support]).max() <= STATIONARY * l1 + ROUNDING:
                break
            support = limited(support, parameters, descent)
            columns = np.column_stack([dense_columns(X, support[:-1]), np.ones(n_samples)])
            scaled = columns * np.sqrt(family.variance(mean) / n_samples)
            hessian = scaled.T @ scaled
            hessian += np.diag(l2 * penalised[support] + DAMPING * hessian.diagonal())
            start = parameters[support]
            step = signed_step(hessian, descent[support], start, signs[support])
            on_support = Objective(columns[:, :-1], target, objective.family, np.array([l1]), np.array([l2]))
            parameters[support] = line_search(on_support, start, step, signs[support])
        path.append(parameters.copy())
    return np.array(path)[:, :-1], np.array(path)[:, -1]


def limited(support: Array, parameters: Array, descent: Array) -> Array:
    """`support` with only its most urgent newcomers, so that it at most doubles and stays solvable."""
    newcomers = support[:-1][parameters[support[:-1]] == 0]
    by_urgency = newcomers[np.argsort(-np.abs(descent[newcomers]))]
    return np.setdiff1d(support, by_urgency[len(support) - len(newcomers) :])


def signed_step(hessian: Array, descent: Array, start: Array, signs: Array) -> Array:
    """The Newton step, with those newcomers held at zero that it would move against their sign."""
    free = np.ones(len(start), dtype=bool)
    while True:
        step = np.zeros(len(start))
        step[free] = linalg.cho_solve(linalg.cho_factor(hessian[np.ix_(free, free)]), descent[free])
        backwards = (start == 0) & (step * signs < 0)
        if not backwards.any():
            return step
        free &= ~backwards


def line_search(objective: Objective, start: Array, step: Array, signs: Array) -> Array:
    """The first of ever shorter steps, with sign changes stopped at zero, that lowers the objective."""
    shrinking = step * signs < 0
    to_zero = np.full(len(start), np.inf)
    to_zero[shrinking] = -start[shrinking] / step[shrinking]
    # Lengths skip to the first zero crossing, where a column leaves exactly, and then go on halving.
    crossing = min(to_zero.min(), 1.0)
    halves = 0.5 ** np.arange(30)
    before = objective.values(start[:-1], start[-1:])[0]
    for length in [*halves[halves > crossing], *(crossing * halves)]:
        trial = np.where(to_zero <= length, 0.0, start + length * step)
        if objective.values(trial[:-1], trial[-1:])[0] <= before * (1 + ROUNDING):
            return trial
    return start
