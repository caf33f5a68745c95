"""Ridge by preconditioned conjugate gradients, for sparse problems too large to decompose cheaply."""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from riata._core._sparse_rows import SparseRows
from riata._core.arrays import Floats
from riata.linear._conjugate import descend
from riata.linear.ridge_problem import RidgeProblem

# Without a penalty, columns within this ratio of the median squared length are not rescaled. Rescaling
# speeds the search, but changes which of several equally good solutions it finds.
_UNSCALED_RATIO = 1e6
# Where the longest column's square is this many times the median's, rescaling repays a test of uniqueness.
_UNEVEN = 30
# The test's gradients, of which the first rejects most problems early, and the condition number it allows.
_TEST_TOLS, _TEST_CONDITION = (1e-5, 1e-10), 300
# In a wide problem, a column is rescaled once its square is this many times a typical row's.
_SPARED = 3
# Along a path, each search starts from the best blend of this many earlier solutions.
_REMEMBERED = 6


@dataclass(frozen=True)
class Iterate:
    """`error` is the gradient's length as a share of that at zero, with every column at unit curvature."""

    coef: Floats
    error: float
    steps: int


class ConjugateGradients:
    """It works on the `_live` columns, which are those that vary."""

    def __init__(self, problem: RidgeProblem) -> None:
        self.problem, view = problem, problem.view
        self._live = live = problem.squares.nonzero()[0]
        X = view.stored if len(live) == len(problem.squares) else view.stored[:, live]
        assert isinstance(X, sparse.csr_array)
        self._mean, self._squares, self._metric = (
            view.right[live],
            problem.squares[live],
            problem.metric[live],
        )
        self._free = problem.free[live]
        self._penalised = self._metric * ~self._free
        weighted = view.weight[:, None] * problem.targets
        self._pulls: Floats = (X.T @ weighted).T - np.outer(weighted.sum(axis=0), self._mean)
        self._rows = SparseRows(X, np.ascontiguousarray(view.weight))

    def _gram_times(self, vector: Floats) -> Floats:
        result, total = self._rows.gram_times(vector, float(self._mean @ vector))
        result -= total * self._mean
        return result

    @cached_property
    def _has_one_solution(self) -> bool:
        """Whether a descent from a random start reaches zero, as it does unless columns are dependent."""
        inverse, count = 1 / self._squares, len(self._squares)
        coef = np.sqrt(inverse) * np.random.default_rng(0).standard_normal(count)
        residual = -self._gram_times(coef)
        for tol in _TEST_TOLS:
            enough, steps = tol * np.sqrt(count), int(-np.log(tol) * np.sqrt(_TEST_CONDITION) / 2)
            descend(self._rows, self._mean, np.zeros(count), inverse, inverse, coef, residual, enough, steps)
            if not np.sqrt(self._squares @ np.square(coef)) < _TEST_CONDITION * enough:
                return False
        return True

    def _preconditioner(self, alpha: float) -> Floats:
        problem, size = self.problem, self._squares / self._metric
        if alpha == 0 or self._free.all():
            size /= np.median(size)
            if not (len(size) < problem.n_rows and size.max() > _UNEVEN and self._has_one_solution):
                size[(size < _UNSCALED_RATIO) & (size > 1 / _UNSCALED_RATIO)] = 1
        elif not problem.tall:
            # Most directions of a wide problem share the curvature alpha, which rescaling would scatter.
            level = _SPARED * np.sort(size)[: -problem.n_rows // 10 - 1].sum() / problem.n_rows
            size = np.where(self._free, size, np.maximum(size, level) + alpha)
        else:
            size = size + alpha * ~self._free
        return 1 / (size * self._metric)

    def solve(
        self, target: int, alpha: float, tol: float, most_steps: int, start: Floats | None = None
    ) -> Iterate:
        """`start` is over the live columns."""
        pull, penalty, result = self._pulls[target], alpha * self._penalised, np.zeros(len(self.problem.mean))
        if not pull.any():
            return Iterate(result, 0, 0)
        balance = 1 / (self._squares + penalty)
        first = np.linalg.norm(np.sqrt(balance) * pull)
        coef = np.zeros(len(pull)) if start is None else start
        residual = pull.copy() if start is None else pull - self._gram_times(coef) - penalty * coef
        inverse, most_steps = self._preconditioner(alpha), min(most_steps, sys.maxsize)
        length, steps = descend(
            self._rows, self._mean, penalty, inverse, balance, coef, residual, float(tol * first), most_steps
        )
        result[self._live] = coef
        return Iterate(result, float(length / first), steps)

    def path(self, target: int, alphas: Floats, tol: float, most_steps: int) -> Iterator[Iterate]:
        """The solution at each penalty in turn. It varies smoothly, so earlier ones nearly span the next."""
        earlier: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED)
        for alpha in alphas:
            start = None
            if earlier and alpha > 0:
                basis, images = (np.array(side) for side in zip(*earlier, strict=True))
                system = basis @ (images + alpha * self._penalised * basis).T
                scale = np.sqrt(system.diagonal())
                right = basis @ self._pulls[target] / scale
                start = (np.linalg.lstsq(system / np.outer(scale, scale), right)[0] / scale) @ basis
            iterate = self.solve(target, alpha, tol, most_steps, start)
            if iterate.steps:
                coef = iterate.coef[self._live]
                earlier.append((coef, self._gram_times(coef)))
            yield iterate
