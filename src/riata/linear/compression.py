"""Turn a wide problem into one with about as many columns as rows, and the same fitted values.

A ridge solution lies in the span of the rows, so a group of columns can be replaced by any root of
the rows' Gram matrix over that group. Columns of much larger units than the rest would swamp that
matrix, so they stay as they are.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import checkpoint
from riata.linear._lapack import invert_triangle, solve_triangle
from riata.linear.ridge_problem import Mask, RidgePenalty, RidgeProblem
from riata.linear.shifted import Span, blocks
from riata.linear.triangle import ROUNDING, triangulate

# A column is kept whole if its squared length is this many times that of the n-th longest.
_HEAVY = 1e4
# Past this growth of rounding errors, the fitted values are worth two more products with the whole basis.
_WORST_GROWTH = 1e7


class Group:
    """Columns replaced by `root.T`. `view` is Xᵀ, weighted over those columns alone.

    Their coefficients are coordinates in the orthonormal basis √weight · view[:, pivots] @ inverse.
    """

    def __init__(self, problem: RidgeProblem, columns: Mask, free: bool) -> None:
        self.view, self.free = problem.transposed(columns), free
        view, n = self.view, problem.n_rows
        gram, length = view.gram()
        if problem.centred:
            length[problem.anchor] = 0

        def measure(combination: Floats) -> tuple[Floats, Floats]:
            return view.pull(combination, crossed=True)[::2]

        triangle = triangulate(gram, length, ROUNDING * length, np.zeros(n, np.intp), n, measure)
        self.pivots, self.root, self.inverse = triangle.pivots, triangle.root, triangle.inverse
        self._correction: Floats | None = None
        if triangle.growth > _WORST_GROWTH:
            # Rounding has bent the basis. Its rows come out the same each time, so it can be straightened.
            self._upper, self._spans = self.root[:, self.pivots], blocks(0, len(view.weight), n, n)
            products = (rows.T @ rows for rows in map(self._bent_basis, self._spans))
            upper = np.asarray(np.linalg.cholesky(reduce(np.add, products), upper=True), np.float64)
            self._correction = invert_triangle(upper)
            self.root, self.inverse = upper @ self.root, self.inverse @ self._correction

    def _bent_basis(self, span: Span) -> Floats:
        checkpoint()
        view, block = self.view, self.view.rows(*span)[:, self.pivots]
        block = (block if isinstance(block, np.ndarray) else block.toarray()) - view.left[slice(*span), None]
        block *= np.sqrt(view.weight[slice(*span), None])
        return solve_triangle(self._upper, block.T, transposed=True).T

    def expand(self, coef: Floats) -> Floats:
        weight = self.view.weight[:, None]
        if self._correction is not None:
            coef = self._correction @ coef
            return np.sqrt(weight) * np.vstack([self._bent_basis(span) @ coef for span in self._spans])
        dual = np.zeros((self.view.stored.shape[1], coef.shape[1]))
        dual[self.pivots] = self.inverse @ coef
        return weight * self.view.product(dual)


@dataclass(frozen=True)
class Compression:
    """The columns of `problem` are the `kept` ones of the original, and then those of each group."""

    problem: RidgeProblem
    kept: Indices
    groups: list[Group]
    n_columns: int

    def expand(self, coef: Floats) -> Floats:
        """The original's coefficients, for each column of `coef`."""
        result, start = np.zeros((self.n_columns, coef.shape[1])), len(self.kept)
        result[self.kept] = coef[:start]
        for group in self.groups:
            stop = start + len(group.pivots)
            result += group.expand(coef[start:stop])
            start = stop
        return result


def compress(problem: RidgeProblem) -> Compression:
    X, (n, p) = problem.X, problem.X.shape
    if problem.tall:
        return Compression(problem, np.arange(p), [], p)
    size, keep, groups = problem.squares / problem.metric, np.ones(p, bool), []
    for free in (True, False):
        members = problem.free == free
        if members.sum() > n:
            sizes = size[members & (size > 0)]
            bulk = np.partition(sizes, -n)[-n] if len(sizes) >= n else 0
            light = members & (size <= _HEAVY * bulk)
            groups.append(Group(problem, light, free))
            keep &= ~light
    kept = np.flatnonzero(keep)
    whole = X[:, kept] if isinstance(X, np.ndarray) else X[:, kept].toarray()
    ranks = [len(group.pivots) for group in groups]
    # A last column of zeros keeps the problem from having none.
    columns = np.hstack([whole, *(group.root.T for group in groups), np.zeros((n, 1))])
    penalty = RidgePenalty(
        problem.centred,
        False,
        np.concatenate([problem.metric[kept], np.ones(sum(ranks) + 1)]),
        np.concatenate([problem.free[kept], np.repeat([group.free for group in groups], ranks), [False]]) > 0,
    )
    return Compression(
        RidgeProblem(columns, problem.given_targets, problem.weight, penalty, tall=True), kept, groups, p
    )
