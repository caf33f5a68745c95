"""Solve a ridge problem at one penalty for each target, by the cheapest route that keeps its digits."""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import interruptible, thread_map
from riata.linear.conjugate import ConjugateGradients
from riata.linear.ridge_problem import RidgeProblem
from riata.linear.spectrum import Spectrum
from riata.linear.triangle import solve_if_conditioned

# A direct solve that costs less than this many steps of conjugate gradients is taken at once.
_FEWEST_STEPS = 12
# The calls of one step cost about as much as reading this many entries.
_STEP_OVERHEAD = 10_000
#: Below this a gradient is rounding, and further steps only drift along directions that change no fit.
FINEST_TOL = 1e-14


@dataclass(frozen=True)
class RidgeFit:
    """`coef` is (targets, columns). `steps` and `error` are those of conjugate gradients, if they ran."""

    coef: Floats
    steps: Indices | None = None
    error: float = 0


def _by_columns(problem: RidgeProblem, alpha: float) -> Floats | None:
    gram, length, pulls = problem.products
    # A unit diagonal holds the coefficient of a column of zeros at zero.
    penalty = np.where(length > 0, alpha * problem.metric * ~problem.free, 1)
    matrix = gram.copy()
    matrix.flat[:: len(matrix) + 1] += penalty
    return solve_if_conditioned(matrix, np.sqrt(length * length + penalty), pulls)


def _by_rows(problem: RidgeProblem, alpha: float) -> Floats | None:
    if alpha == 0 or problem.free.any():
        return None
    view, weight = problem.transposed(~problem.free), problem.weight
    matrix, length = view.gram()
    if problem.centred:
        share = weight / problem.total
        along = matrix @ share
        # Centring empties the constant direction. The targets have none of it, so it may be filled again.
        along -= (share @ along + share @ length**2 / len(share)) / 2
        matrix -= along
        matrix -= along[:, None]
        length = np.sqrt(length**2 + share @ length**2)
    with np.errstate(over="ignore"):
        penalty = alpha / weight
    if not np.isfinite(penalty).all():
        return None
    matrix.flat[:: len(matrix) + 1] += penalty
    dual = solve_if_conditioned(matrix, np.sqrt(length * length + penalty), problem.targets)
    if dual is None:
        return None
    if problem.centred:
        dual -= share[:, None] * dual.sum(axis=0)
    return view.weight[:, None] * view.product(dual)


def solve_directly(problem: RidgeProblem, alphas: Floats) -> Floats:
    if (alphas == alphas[0]).all():
        solve = _by_columns if problem.tall else _by_rows
        coef = interruptible(lambda: solve(problem, alphas[0]), min(problem.X.shape) ** 3)
        if coef is not None:
            return np.ascontiguousarray(coef.T)
    return np.asarray(Spectrum(problem).coef(alphas[None])[0])


def _steps_worth_a_direct_solve(problem: RidgeProblem) -> int:
    X, side = problem.X, min(problem.X.shape)
    pairs = min(X.size * (X.size / max(X.shape)), X.size * side / 16)
    # In entries read: the sparse Gram product, then passes over it and its factorisation.
    direct = 5 * pairs + 15 * side**2 + side**3 / 100
    step = 2 * X.size + 3 * (X.shape[0] + int(np.count_nonzero(problem.squares))) + _STEP_OVERHEAD
    return int(direct / step / problem.targets.shape[1])


def iterate_if_cheaper(problem: RidgeProblem, alphas: Floats, tol: float, max_iter: int) -> RidgeFit | None:
    """Try conjugate gradients on sparse X, for no longer than a direct solve would take if there is one."""
    if isinstance(problem.X, np.ndarray):
        return None
    if problem.decomposable:
        worth = _steps_worth_a_direct_solve(problem)
        if worth < _FEWEST_STEPS:
            return None
        max_iter = min(max_iter, worth)
    solver, tol = ConjugateGradients(problem), max(tol, FINEST_TOL)
    fits = thread_map(lambda target: solver.solve(target, alphas[target], tol, max_iter), range(len(alphas)))
    error = max(fit.error for fit in fits)
    if problem.decomposable and error > tol:
        return None
    return RidgeFit(np.array([fit.coef for fit in fits]), np.array([fit.steps for fit in fits]), error)


def solve_ridge(problem: RidgeProblem, alphas: Floats, tol: float, max_iter: int) -> RidgeFit:
    return iterate_if_cheaper(problem, alphas, tol, max_iter) or RidgeFit(solve_directly(problem, alphas))
