"""Rescue a kernel problem on which pairwise steps crawl, by making it a linear one.

They crawl when the kernel matrix is nearly singular and C is large, as with a polynomial kernel on
unscaled columns, or when no hard margin exists. Just then the matrix has a thin factor, K = L·Lᵀ, and
Newton's method on the rows of L is quick.
"""

from math import inf

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.svm.examples import Examples
from riata.svm.kernels import Kernel, Points
from riata.svm.linear import LinearSolver
from riata.svm.objective import Answer, InseparableError, Objective, relative_gap

# A sound problem takes a few steps for each row. The first rescue comes after this many, and each
# later one after four times as many as the last.
_STEPS_PER_ROW = 30
# A step costs about as much as this many of the factor's multiplications.
_STEP_COST = 4000
# What is left of the diagonal below this share of itself is rounding.
_NEGLIGIBLE = 1e-14
# If these many support vectors can't be separated, then nor can all the rows.
_WITNESSES = 500
# Once ‖w‖²/2 times a typical k(x, x) exceeds this, the scores' rounding is some 0.1% of a hard margin.
_NARROWEST = 2e12
_REFINEMENTS = 5


def thin_factor(kernel: Kernel, points: Points, most_columns: int) -> Floats | None:
    """L by Cholesky's method with pivoting; None if it needs more columns, or K is not semidefinite."""
    left = kernel.diagonal(points)
    floor, columns = (
        _NEGLIGIBLE * np.abs(left),
        np.zeros((max(min(most_columns, len(points)), 1), len(points))),
    )
    for rank in range(len(columns) + 1):
        checkpoint()
        pivot = int((left - floor).argmax())
        if left.min() < -1e6 * floor.max():
            break
        if left[pivot] <= floor[pivot]:
            return np.ascontiguousarray(columns[: max(rank, 1)].T)
        if rank < len(columns):
            column = (
                kernel.block(points[pivot : pivot + 1], points)[0] - columns[:rank, pivot] @ columns[:rank]
            )
            columns[rank] = column / np.sqrt(left[pivot])
            left -= columns[rank] ** 2
            left[pivot] = 0
    return None


def _refined(
    kernel: Kernel, points: Points, objective: Objective, factor: Floats, dual: Floats, scores: Floats
) -> Floats:
    """Move the free dual variables so that the kernel gives these scores on their rows, up to a constant.

    Newton's method finds w far more precisely than the dual, but only the dual can be stored.
    """
    free, support = np.flatnonzero((dual > 0) & (dual < objective.cost * (1 - 1e-9))), np.flatnonzero(dual)
    if len(free) < 2:
        return dual
    vectors, sizes, _ = np.linalg.svd(factor[free] - factor[free].mean(axis=0), full_matrices=False)
    rank = np.count_nonzero(sizes > 1e-8 * sizes[0])
    vectors, sizes = vectors[:, :rank], sizes[:rank]
    best, least = dual, inf
    for _ in range(_REFINEMENTS):
        error = scores[free] - kernel.expand(points[support], (objective.sign * dual)[support], points[free])
        if not np.ptp(error) < least:
            break
        best, least, dual = dual, np.ptp(error), dual.copy()
        dual[free] += objective.sign[free] * (vectors @ ((error - error.mean()) @ vectors / sizes**2))
        dual = objective.balanced(np.clip(dual, 0, objective.cost))
    return best


class FactoredRescue:
    def __init__(
        self, kernel: Kernel, points: Points, objective: Objective, n_bytes: float, tol: float
    ) -> None:
        self.kernel, self.points, self.objective, self.n_bytes = kernel, points, objective, n_bytes
        self.tol = tol
        self.next_step = _STEPS_PER_ROW * (_WITNESSES if objective.hard else max(len(points), _WITNESSES))

    def _solve(self, points: Points, objective: Objective, most_columns: int) -> Floats | None:
        """The dual point."""
        factor = thin_factor(self.kernel, points, most_columns)
        if factor is None:
            return None
        ceiling = _NARROWEST / (float(np.median(self.kernel.diagonal(points))) or 1)
        solver = LinearSolver(Examples(factor, objective.weight, True), self.tol / 100, 100, ceiling)
        dual = solver.solve(objective).dual
        return _refined(self.kernel, points, objective, factor, dual, solver.scores)

    def attempt(self, so_far: Answer) -> Answer | None:
        """A better answer, for about the work spent so far, if there is one. Raises if no margin exists."""
        objective, points, n = self.objective, self.points, len(self.points)
        self.next_step = 4 * so_far.n_iter
        if objective.hard and n > _WITNESSES:
            rows = np.argsort(-so_far.dual, kind="stable")[:_WITNESSES]
            if np.ptp(objective.sign[rows]):
                witnesses = Objective(objective.sign[rows], objective.weight[rows], objective.C)
                self._solve(points[rows], witnesses, _WITNESSES)
        affordable = min(np.sqrt(_STEP_COST * so_far.n_iter / n), max(self.n_bytes / (16 * n), 64))
        dual = self._solve(points, objective, int(affordable))
        if dual is None:
            return None
        # The factor is exact only to rounding, so the kernel itself has the last word.
        coef, support = objective.sign * dual, np.flatnonzero(dual)
        scores = self.kernel.expand(points[support], coef[support], points)
        square = float(coef @ scores)
        value, stretch, intercept = objective.primal(scores, square, dual, 0, self.tol)
        gap = relative_gap(value, objective.bound(dual, square))
        if objective.hard and gap == inf:
            # The factor's rows are separated by no more than its own rounding.
            raise InseparableError
        if not gap < so_far.gap:
            return None
        return Answer(
            stretch * coef, intercept, stretch * dual, stretch**2 * square, value, gap, so_far.n_iter
        )
