"""Ridge paths on the training rows of each fold, and the grid that they share."""

from collections.abc import Iterator, Sequence

import numpy as np

from riata._core.arrays import Floats, Matrix
from riata._core.folds import Fold, is_partition
from riata._core.moments import group_moments
from riata.linear.conjugate import ConjugateGradients
from riata.linear.ridge_problem import FEW_TARGETS, RidgeProblem
from riata.linear.solution import Solution
from riata.linear.spectrum import Spectrum

# The grid reaches this far past the spectrum, where the fit is within 0.1% of its limits.
_MARGIN = 1e3
# The most coefficients of a path that are held at once.
_HELD = 1 << 22
# A held-out loss needs fewer digits than the final coefficients do.
FOLD_TOL = 1e-5


def ridge_grid(problem: RidgeProblem, spectrum: Spectrum | None, count: int) -> Floats:
    """Decreasing penalties that span the eigenvalues; without those, the columns' squared lengths."""
    if spectrum is None:
        sizes = (problem.squares / problem.metric)[~problem.free & (problem.squares > 0)]
        crowding = max(len(sizes) / problem.n_rows, 1)
        values = np.array([sizes.max(), crowding * np.median(sizes)]) if len(sizes) else sizes
    else:
        values = spectrum.eigenvalues
    top, bottom = (values.max(), values.min()) if len(values) else (1.0, 1.0)
    if count == 1:
        return np.array([np.sqrt(top) * np.sqrt(bottom)])
    high, low = np.log(_MARGIN * top), np.log(bottom / _MARGIN)
    return np.exp(high + (low - high) / (count - 1) * np.arange(count))


class FoldPaths:
    """`errors` gathers what conjugate gradients leave, where the problem cannot be decomposed."""

    def __init__(self, whole: RidgeProblem, folds: Sequence[Fold], max_iter: int) -> None:
        self.whole, self.folds, self.max_iter = whole, list(folds), max_iter
        self.errors: list[float] = []
        self._moments = None
        X, (n, p) = whole.X, whole.X.shape
        few = whole.targets.shape[1] <= FEW_TARGETS and len(folds) * max(p, 8) <= n
        if isinstance(X, np.ndarray) and few and is_partition(self.folds):
            self._moments = group_moments(X, whole.given_targets, whole.weight, [fold.test for fold in folds])

    def _problem(self, fold: Fold) -> RidgeProblem:
        whole = self.whole
        if self._moments is None:
            rows = fold.train
            X: Matrix = whole.X[rows]
            return RidgeProblem(X, whole.given_targets[rows], whole.weight[rows], whole.penalty)
        weight = whole.weight.copy()
        weight[fold.test] = 0
        moments = self._moments.merged(np.array([other is not fold for other in self.folds]))
        return RidgeProblem(whole.X, whole.given_targets, weight, whole.penalty, moments=moments)

    def _coefs(self, problem: RidgeProblem, alphas: Floats) -> Iterator[Floats]:
        n_targets = problem.targets.shape[1]
        if self.whole.decomposable:
            spectrum, count = Spectrum(problem), max(_HELD // (n_targets * len(problem.mean)), 1)
            for start in range(0, len(alphas), count):
                yield spectrum.coef(alphas[start : start + count, None])
            return
        solver = ConjugateGradients(problem)
        paths = [solver.path(target, alphas, FOLD_TOL, self.max_iter) for target in range(n_targets)]
        for iterates in zip(*paths, strict=True):
            self.errors += [iterate.error for iterate in iterates]
            yield np.array([[iterate.coef for iterate in iterates]])

    def path(self, fold: Fold, alphas: Floats) -> Iterator[Solution]:
        """The fold's models along decreasing penalties, a stretch at a time."""
        problem = self._problem(fold)
        for coef in self._coefs(problem, alphas):
            yield Solution.dense(coef, problem.intercept(coef), problem.deviation)
