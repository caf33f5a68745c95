"""The polynomial kernel's own features, for rows so far from zero that its values are mostly rounding.

Write (√gamma·x, √coef0) as a length t along the rows' mean, and the rest r. The kernel (t·t′ + r·r′)^degree
is then a sum over k of (t·t′)^(degree − k)·(r·r′)^k. So the features are powers of t times monomials of r.
They differ in size by many orders, but none nearly repeats another, and that suits the linear solver.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import comb, factorial, log, prod, sqrt

import numpy as np

from riata._core.arrays import Floats, Matrix
from riata._core.threads import checkpoint
from riata.svm._smo import OVERFLOW
from riata.svm.axes import solve_narrowed
from riata.svm.examples import Examples
from riata.svm.linear import LinearSolver
from riata.svm.objective import Answer, Objective

# The kernel's values serve until they are this many times the size of the part that has the full degree.
_FAR = 1e9
# Newton's method factors a square of the features, and holds them for every row.
_MOST_FEATURES, _MOST_NUMBERS = 2500, 1e8
_ROUNDS = 200
_NUMBERS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Monomials:
    mean: Floats
    gamma: float
    coef0: float
    degree: int

    @classmethod
    def if_needed(
        cls, X: Matrix, weight: Floats, gamma: float, coef0: float, degree: int
    ) -> "Monomials | None":
        """None also where the features are too many, or where a negative `coef0` leaves none."""
        if coef0 < 0 or not gamma or not 0 < degree < _MOST_FEATURES:
            return None
        count = comb(X.shape[1] - (coef0 == 0) + degree, degree)
        if count > min(_MOST_FEATURES, _MOST_NUMBERS / X.shape[0]):
            return None
        examples = Examples(X, weight, True)
        mean, spread = examples.mean, float(examples.deviation @ examples.deviation)
        ratio = (float(mean @ mean) + coef0 / gamma) / spread if spread else 0
        return cls(mean, gamma, coef0, degree) if ratio > 1 and degree * log(ratio) > log(_FAR) else None

    def of(self, X: Matrix) -> Floats:
        """A row of features for each row. The first is t^degree, less its value at the mean."""
        moved = sqrt(self.gamma) * ((X if isinstance(X, np.ndarray) else X.toarray()) - self.mean)
        axis, degree = sqrt(self.gamma) * self.mean, self.degree
        if self.coef0:
            moved, axis = np.c_[moved, np.zeros(len(moved))], np.r_[axis, sqrt(self.coef0)]
        with np.errstate(all="ignore"):
            length, pivot = np.linalg.norm(axis), int(np.abs(axis).argmax())
            axis = axis / length
            along = moved @ axis
            # Householder's reflection turns the axis onto the pivot's column, and the rest onto the others.
            turn = (along + np.sign(axis[pivot]) * moved[:, pivot]) / (1 + abs(axis[pivot]))
            rest, t = np.delete(moved - np.outer(turn, axis), pivot, axis=1).T.copy(), length + along
            features = [along * sum(t**k * length ** (degree - 1 - k) for k in range(degree))]
            for k in range(1, degree + 1):
                power = t ** (degree - k)
                for columns in combinations_with_replacement(range(len(rest)), k):
                    orders = factorial(k) // prod(map(factorial, Counter(columns).values()))
                    features.append(sqrt(comb(degree, k) * orders) * power * rest[list(columns)].prod(axis=0))
        result = np.array(features).T
        if not np.abs(result).max() < 1e140:
            raise ValueError(OVERFLOW)
        return result

    def scores(self, X: Matrix, coef: Floats) -> Floats:
        """The features' products with each row of `coef`, in bounded memory."""
        parts, height = [], _NUMBERS_AT_ONCE // coef.shape[1]
        for top in range(0, X.shape[0], height):
            checkpoint()
            parts.append(self.of(X[top : top + height]) @ coef.T)
        return np.concatenate(parts)

    def level(self) -> float:
        """What the first feature has had taken off."""
        return float(np.float64(self.gamma * (self.mean @ self.mean) + self.coef0) ** (self.degree / 2))


def solve_monomials(features: Floats, objective: Objective, tol: float, max_iter: int | None) -> Answer:
    """The answer's `w` and intercept go with the features."""

    def solve(scale: Floats) -> Answer:
        examples = Examples(features * scale, objective.weight, True)
        answer = LinearSolver(examples, tol, max_iter or _ROUNDS).solve(objective)
        return replace(answer, intercept=answer.intercept - float(answer.w @ examples.origin))

    return solve_narrowed(solve, features.std(axis=0), objective, tol)
