"""One machine for each pair of classes, laid out as LIBSVM lays them out.

In the pair (i, j) with i < j, class i is the positive one. A support vector of class i keeps its
coefficient against j in row j − 1, and one of class j its coefficient against i in row i.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.svm.kernels import Kernel, Points


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(n_classes), 2))


class Pairs:
    """The rows of each pair. Two classes keep the rows' order, and more are listed class by class."""

    def __init__(self, codes: Indices, n_classes: int) -> None:
        self.codes, self.all = codes, class_pairs(n_classes)
        self.members = [(codes == k).nonzero()[0] for k in range(n_classes)] if n_classes > 2 else []

    def rows(self, first: int, second: int) -> Indices | None:
        """None for all."""
        return np.concatenate([self.members[first], self.members[second]]) if self.members else None

    def packed(self, duals: Sequence[Floats]) -> tuple[Indices, Floats]:
        """The support, class by class, and its coefficients."""
        codes, members = self.codes, self.members
        if members:
            coef = np.zeros((len(members) - 1, len(codes)))
            for (first, second), dual in zip(self.all, duals, strict=True):
                cut = len(members[first])
                coef[second - 1][members[first]], coef[first][members[second]] = dual[:cut], -dual[cut:]
        else:
            coef = np.where(codes, -duals[0], duals[0])[None]
        support = np.nonzero(coef.any(axis=0))[0]
        support = support[codes[support].argsort(kind="stable")]
        return support, coef.take(support, axis=1)


def pair_scores(kernel: Kernel, centres: Points, counts: list[int], coef: Floats, points: Points) -> Floats:
    """A column for each pair, without its intercept. Each kernel value is computed once."""
    if len(counts) == 2:
        return kernel.expand(centres, coef, points).T
    first, second = np.triu_indices(len(counts), 1)
    scores, ends = np.zeros((len(first), len(points))), np.cumsum(counts)
    for k, count in enumerate(counts):
        own = slice(ends[k] - count, ends[k])
        scores[(first == k) | (second == k)] += kernel.expand(centres[own], coef[:, own], points)
    return scores.T
