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


def pack_duals(codes: Indices, n_classes: int, duals: Sequence[Floats]) -> tuple[Indices, Floats]:
    """The support, class by class, and its coefficients. A pair's dual covers the rows of its classes."""
    coef = np.zeros((n_classes - 1, len(codes)))
    for (first, second), dual in zip(class_pairs(n_classes), duals, strict=True):
        rows = np.flatnonzero((codes == first) | (codes == second))
        positive = codes[rows] == first
        coef[second - 1, rows[positive]], coef[first, rows[~positive]] = dual[positive], -dual[~positive]
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(codes[support], kind="stable")]
    return support, np.ascontiguousarray(coef[:, support])


def pair_scores(kernel: Kernel, centres: Points, counts: Indices, coef: Floats, points: Points) -> Floats:
    """A row for each pair, without its intercept. Each kernel value is computed once."""
    n_classes = len(counts)
    if n_classes == 2:
        return kernel.expand(centres, coef, points)
    first, second = np.transpose(class_pairs(n_classes))
    scores, ends = np.zeros((len(first), len(points))), np.cumsum(counts)
    for k in range(n_classes):
        own = slice(ends[k] - counts[k], ends[k])
        scores[(first == k) | (second == k)] += kernel.expand(centres[own], coef[:, own], points)
    return scores


def tally(scores: Floats, n_classes: int, with_confidence: bool) -> Floats:
    """Each class's votes, from `pair_scores`. Confidence adds less than a third, so it only breaks ties."""
    first, second = np.transpose(class_pairs(n_classes))
    side = np.equal.outer(range(n_classes), first) * 1.0 - np.equal.outer(range(n_classes), second)
    votes = side @ (scores > 0) + np.arange(n_classes)[:, None]
    if with_confidence:
        confidence = side @ scores
        votes += confidence / (3 * (np.abs(confidence) + 1))
    return np.asarray(votes.T)
