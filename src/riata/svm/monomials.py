"""The polynomial kernel's own features, for rows so far from zero that its values are mostly rounding.

Write (√gamma·x, √coef0) as a length t along the rows' mean, and the rest r. The kernel (t·t′ + r·r′)^degree
is then a sum over k of (t·t′)^(degree − k)·(r·r′)^k. So the features are powers of t times monomials of r.
They differ in size by many orders, but none nearly repeats another, and that suits the linear solver.

Where the monomials of a degree k outnumber the rows, the values (r·r′)^k with training rows stand for them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, factorial, prod, sqrt

import numpy as np

from riata._core.arrays import Floats, Matrix
from riata._core.threads import checkpoint
from riata.svm._smo import OVERFLOW

_NUMBERS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Monomials:
    mean: Floats
    gamma: float
    coef0: float
    degree: int
    #: The r of the training rows, as unit vectors, that stand for the monomials of each of the last degrees.
    centres: tuple[Floats, ...] = ()

    def split(self, X: Matrix) -> tuple[float, Floats, Floats]:
        """t at the mean, each row's t less that, and its r."""
        moved = sqrt(self.gamma) * ((X if isinstance(X, np.ndarray) else X.toarray()) - self.mean)
        axis = sqrt(self.gamma) * self.mean
        if self.coef0:
            moved, axis = np.c_[moved, np.zeros(len(moved))], np.r_[axis, sqrt(self.coef0)]
        length, pivot = np.linalg.norm(axis), int(np.abs(axis).argmax())
        axis = axis / length
        along = moved @ axis
        # Householder's reflection turns the axis onto the pivot's column, and the rest onto the others.
        turn = (along + np.sign(axis[pivot]) * moved[:, pivot]) / (1 + abs(axis[pivot]))
        return float(length), along, np.delete(moved - np.outer(turn, axis), pivot, axis=1)

    def _features(self, X: Matrix) -> Iterator[Floats]:
        (length, along, rest), degree = self.split(X), self.degree
        t, rest, last_written = length + along, rest.T.copy(), degree - len(self.centres)
        yield along * sum(t**k * length ** (degree - 1 - k) for k in range(degree))
        for k in range(1, degree + 1):
            checkpoint()
            power = sqrt(comb(degree, k)) * t ** (degree - k)
            if k > last_written:
                yield from power * (self.centres[k - last_written - 1] @ rest) ** k
                continue
            for columns in combinations_with_replacement(range(len(rest)), k):
                orders = factorial(k) // prod(map(factorial, Counter(columns).values()))
                yield sqrt(orders) * power * rest[list(columns)].prod(axis=0)

    def of(self, X: Matrix) -> Floats:
        """A row of features for each row. The first is t^degree, less its value at the mean."""
        with np.errstate(all="ignore"):
            result = np.array(list(self._features(X))).T
        if not np.abs(result).max() < 1e140:
            raise ValueError(OVERFLOW)
        return result

    def scores(self, X: Matrix, coef: Floats) -> Floats:
        """The features' products with each row of `coef`, in bounded memory."""
        parts, height = [], max(_NUMBERS_AT_ONCE // max(coef.shape[1], X.shape[1]), 1)
        for top in range(0, X.shape[0], height):
            checkpoint()
            parts.append(self.of(X[top : top + height]) @ coef.T)
        return np.concatenate(parts)

    def level(self) -> float:
        """What the first feature has had taken off."""
        return float(np.float64(self.gamma * (self.mean @ self.mean) + self.coef0) ** (self.degree / 2))
