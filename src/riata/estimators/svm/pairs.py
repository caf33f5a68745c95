"""One machine for each pair of classes, laid out as LIBSVM lays them out.

In the pair (i, j) with i < j, class i is the positive one. A support vector of class i keeps its
coefficient against j in row j − 1, and one of class j its coefficient against i in row i.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.svm.decomposition import KernelSolver, is_one_working_set
from riata.svm.kernels import Kernel, Points
from riata.svm.objective import Answer, Objective

# A pair with fewer rows computes its kernel matrix faster than it would piece one together.
_SHARING_ROWS = 200
# A small pair whose kernel matrix costs less spends its time in Python, where threads only queue.
_THREADED_WORK = 3e6


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(n_classes), 2))


class PairSolver:
    """Kernel machines for pairs of classes. Small classes' own kernel values serve all of their pairs."""

    def __init__(self, kernel: Kernel, points: Points, codes: Indices, n_bytes: float) -> None:
        self.kernel, self.points, self.n_bytes = kernel, points, n_bytes
        counts = np.bincount(codes)
        self.several = len(counts) > 2
        self.own: list[Floats] = []
        largest = sum(sorted(counts.tolist())[-2:])
        small = is_one_working_set(largest)
        self.suits_threads = not small or largest**2 * kernel.cost(points) > _THREADED_WORK
        if self.several and small and largest >= _SHARING_ROWS and 8 * counts @ counts <= n_bytes:
            members = (points[np.flatnonzero(codes == k)] for k in range(len(counts)))
            self.own = [kernel.block(part, part) for part in members]

    def solve(self, pair: tuple[int, int], rows: Indices, objective: Objective, *settings: Any) -> Answer:
        """`rows` are those of the pair's classes, and `settings` those of `KernelSolver.solve`."""
        if not self.own:
            points = self.points[rows] if self.several else self.points
            return KernelSolver(self.kernel, points, objective, self.n_bytes).solve(*settings)
        order, cut = np.argsort(-objective.sign, kind="stable"), len(self.own[pair[0]])
        points, gram = self.points[rows[order]], np.empty((len(rows), len(rows)))
        across = self.kernel.block(points[:cut], points[cut:])
        gram[:cut, :cut], gram[:cut, cut:] = self.own[pair[0]], across
        gram[cut:, :cut], gram[cut:, cut:] = across.T, self.own[pair[1]]
        by_class = replace(objective, sign=objective.sign[order], weight=objective.weight[order])
        answer = KernelSolver(self.kernel, points, by_class, self.n_bytes, gram).solve(*settings)
        back = np.argsort(order, kind="stable")
        return replace(answer, w=answer.w[back], dual=answer.dual[back])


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
