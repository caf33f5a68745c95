"""Solve a polynomial kernel on rows far from zero as a linear problem, on its `Monomials`."""

from dataclasses import replace
from functools import partial
from math import comb, log

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import interruptible
from riata.svm.axes import LITTLE_ROOM, solve_narrowed
from riata.svm.examples import Examples
from riata.svm.linear import LinearSolver
from riata.svm.monomials import Monomials
from riata.svm.objective import Answer, Objective

# The kernel's values serve until they are this many times the size of the part that has the full degree.
_FAR = 1e9
# Up to this many monomials are all written out, which is exact whatever the columns' units.
_FEW_FEATURES = 2500
# More are slow, so they wait until C times the kernel's values is this large, and blurs the scores.
_BLURRING = 1e10
# Features are held for every row, and Newton's method factors a square of the fewer of the two.
_MOST_NUMBERS, _MOST_SIDE = 1e8, 2500
# A row's part outside the span of the centres is rounding below this share of its square.
_NEGLIGIBLE = 1e-13
_ROUNDS = 200


def _basis(units: Floats, degree: int) -> tuple[Floats, Floats]:
    """Rows whose monomials of this degree span those of all, and the Cholesky factor of their kernel."""
    lower, pivots, rank, _ = dpstrf(
        ((units @ units.T) ** degree).T, _NEGLIGIBLE, lower=True, overwrite_a=True
    )
    return units[pivots[:rank] - 1], np.tril(lower[:rank, :rank])


class PolynomialFeatures:
    """The training rows' `values`, whose products are the kernel's. Monomials above `written` get centres."""

    def __init__(self, X: Matrix, monomials: Monomials, written: int) -> None:
        bases = []
        if written < monomials.degree:
            rest = monomials.split(X)[2]
            units = rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-300)
            degrees = range(written + 1, monomials.degree + 1)
            bases = [interruptible(partial(_basis, units, k), len(units) ** 3) for k in degrees]
        self.monomials = replace(monomials, centres=tuple(centres for centres, _ in bases))
        self.values = self.monomials.of(X)
        #: The columns that hold values with centres, and the factor that makes them orthonormal.
        self.factors: list[tuple[slice, Floats]] = []
        end = self.values.shape[1]
        for _, lower in reversed(bases):
            span, end = slice(end - len(lower), end), end - len(lower)
            solve = partial(solve_triangular, lower, self.values[:, span].T, lower=True)
            self.values[:, span] = interruptible(solve, len(lower) ** 3).T
            self.factors.append((span, lower))

    @classmethod
    def if_needed(
        cls, X: Matrix, weight: Floats, gamma: float, coef0: float, degree: int, C: float
    ) -> "PolynomialFeatures | None":
        """None also where the features are too many, or where a negative `coef0` leaves none."""
        (n, p), width = X.shape, X.shape[1] - (coef0 == 0)
        if coef0 < 0 or not gamma or not 0 < degree < _FEW_FEATURES:
            return None
        examples = Examples(X, weight, True)
        mean, spread = examples.mean, float(examples.deviation @ examples.deviation)
        ratio = (float(mean @ mean) + coef0 / gamma) / spread if spread else 0
        if not (ratio > 1 and degree * log(ratio) > log(_FAR)):
            return None
        counts = [comb(width + k - 1, k) for k in range(1, degree + 1)]
        few = sum(counts) < _FEW_FEATURES
        if not few and degree * log(gamma * spread * ratio) + log(max(C, 1e-300)) < log(_BLURRING):
            return None
        written = degree if few else sum(count <= n for count in counts)
        total = 1 + sum(counts[:written]) + (degree - written) * n
        # Sparse rows are filled in, so they must be few, or no wider than their features.
        if p > max(total + 1, LITTLE_ROOM / n) and not isinstance(X, np.ndarray):
            return None
        if n * total > _MOST_NUMBERS or min(n, total) > _MOST_SIDE:
            return None
        return cls(X, Monomials(mean, gamma, coef0, degree), written)

    def solve(self, rows: Indices | None, objective: Objective, tol: float, max_iter: int | None) -> Answer:
        """On these rows, or all. The answer's `w` and intercept go with the `monomials`."""
        values = self.values if rows is None else self.values[rows]

        def solve(scale: Floats) -> Answer:
            examples = Examples(values * scale, objective.weight, True)
            answer = LinearSolver(examples, tol, max_iter or _ROUNDS).solve(objective)
            return replace(answer, intercept=answer.intercept - float(answer.w @ examples.origin))

        answer = solve_narrowed(solve, values.std(axis=0), objective, tol)
        for span, lower in self.factors:
            answer.w[span] = solve_triangular(lower, answer.w[span], lower=True, trans="T")
        return answer
