"""Turn a wide problem into one with about as many columns as rows, and the same fitted values.

A ridge solution lies in the span of the rows, so a group of columns can be replaced by any root of
the rows' Gram matrix over that group. Columns of much larger units than the rest would swamp that
matrix, so they stay as they are. If one group has every column, and its Gram matrix is well conditioned,
the root is that matrix's principal axes, and nothing is left to decompose.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.linear._lapack import invert_triangle, solve_triangle
from riata.linear.ridge_problem import Mask, RidgePenalty, RidgeProblem
from riata.linear.shifted import Span, blocks, less_both_ways
from riata.linear.singular import principal_axes
from riata.linear.triangle import ROUNDING, triangulate

# A column is kept whole if its squared length is this many times that of the n-th longest.
_HEAVY = 1e4
# Past this growth of rounding errors, the fitted values are worth two more products with the whole basis.
_WORST_GROWTH = 1e7


@dataclass(frozen=True)
class RowAxes:
    """Fitted values that are orthonormal under the weights, as the columns of `scores`."""

    eigenvalues: Floats
    scores: Floats
    growth: float


def _row_axes(problem: RidgeProblem, gram: Floats, length: Floats) -> RowAxes | None:
    root, anchor = np.sqrt(problem.weight), problem.anchor
    with np.errstate(over="ignore", invalid="ignore"):
        matrix, size = gram * np.outer(root, root), float((root * length).max() ** 2)
        if problem.centred:
            # This reflection turns the constant direction into the anchor's, which is then dropped.
            normal = root / np.sqrt(problem.total)
            normal[anchor] += 1
            normal /= np.sqrt(normal[anchor])
            image = matrix @ normal
            matrix = less_both_ways(matrix, image - (image @ normal) / 2 * normal, normal)
            matrix[anchor] = matrix[0]
            matrix[:, anchor] = matrix[:, 0]
    if not (found := principal_axes(matrix[problem.centred :, problem.centred :], size)):
        return None
    values, vectors, growth = found
    if problem.centred:
        vectors = np.vstack([np.zeros(len(values)), vectors])
        vectors[0], vectors[anchor] = vectors[anchor], 0
        vectors -= np.outer(normal, normal @ vectors)
    return RowAxes(values, np.divide(vectors, root[:, None], order="C"), growth)


class Group:
    """Columns replaced by `root.T`, or else by their `axes`. `view` is Xᵀ, weighted over those columns alone.

    Their coefficients are coordinates in the orthonormal basis √weight · view[:, pivots] @ inverse.
    """

    def __init__(self, problem: RidgeProblem, columns: Mask, free: bool) -> None:
        self.view, self.free = problem.transposed(columns), free
        view, n = self.view, problem.n_rows
        self._correction: Floats | None = None
        gram, length = view.gram()
        if problem.centred:
            length[problem.anchor] = 0
        self.axes = _row_axes(problem, gram, length) if columns.all() and not free else None
        if self.axes:
            self.pivots = np.arange(n)
            self.inverse = problem.weight[:, None] * self.axes.scores / np.sqrt(self.axes.eigenvalues)
            return

        def measure(combination: Floats) -> tuple[Floats, Floats]:
            return view.measure(combination, crossed=True)[::2]

        triangle = triangulate(gram, length, ROUNDING * length, np.zeros(n, np.intp), n, measure)
        self.pivots, self.root, self.inverse = triangle.pivots, triangle.root, triangle.inverse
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


class Compression:
    """The new columns are the `kept` ones of the problem, and then those of each group."""

    def __init__(self, problem: RidgeProblem) -> None:
        self._problem, (n, self.n_columns) = problem, problem.X.shape
        self.groups: list[Group] = []
        keep = np.ones(self.n_columns, bool)
        for free in () if problem.tall else (True, False):
            members = problem.free == free
            if np.count_nonzero(members) > n:
                size = problem.squares / problem.metric
                sizes = size[members & (size > 0)]
                bulk = np.partition(sizes, -n)[-n] if len(sizes) >= n else 0
                light = members & (size <= _HEAVY * bulk)
                self.groups.append(Group(problem, light, free))
                keep &= ~light
        self.kept = keep.nonzero()[0]
        self.axes = self.groups[0].axes if self.groups else None

    def reduced(self) -> RidgeProblem:
        """The problem over the new columns, where there are no `axes`."""
        problem, kept, groups = self._problem, self.kept, self.groups
        if problem.tall:
            return problem
        X, ranks = problem.X, [group.inverse.shape[1] for group in groups]
        whole = [X[:, kept] if isinstance(X, np.ndarray) else X[:, kept].toarray()] if len(kept) else []
        # A last column of zeros keeps the problem from having none.
        columns = np.hstack([*whole, *(group.root.T for group in groups), np.zeros((X.shape[0], 1))])
        free = np.concatenate(
            [problem.free[kept], np.repeat([group.free for group in groups], ranks), [False]]
        )
        factor = np.concatenate([problem.metric[kept], np.ones(sum(ranks) + 1)])
        penalty = RidgePenalty(problem.centred, False, factor, free > 0)
        return RidgeProblem(columns, problem.given_targets, problem.weight, penalty, tall=True)

    def expand(self, coef: Floats) -> Floats:
        """The original's coefficients, for each column of `coef`."""
        if self._problem.tall:
            return coef
        result, start = np.zeros((self.n_columns, coef.shape[1])), len(self.kept)
        result[self.kept] = coef[:start]
        for group in self.groups:
            stop = start + group.inverse.shape[1]
            result += group.expand(coef[start:stop])
            start = stop
        return result
