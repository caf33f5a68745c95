"""Ridge by preconditioned conjugate gradients, for sparse problems too large to decompose cheaply."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from riata._core._sparse_rows import SparseRows
from riata._core.arrays import Floats
from riata._core.threads import checkpoint
from riata.linear.ridge_problem import RidgeProblem

# Without a penalty, columns within this ratio of the median squared length are not rescaled. Rescaling
# speeds the search, but changes which of several equally good solutions it finds.
_UNSCALED_RATIO = 1e6
# Along a path, each search starts from the best blend of this many earlier solutions.
_REMEMBERED = 6


@dataclass(frozen=True)
class Iterate:
    """`error` is the gradient's length as a share of that at zero, with every column at unit curvature."""

    coef: Floats
    error: float
    steps: int


class ConjugateGradients:
    def __init__(self, problem: RidgeProblem) -> None:
        self.problem, view = problem, problem.view
        weighted = view.weight[:, None] * problem.targets
        pulls = view.stored.T @ weighted - np.outer(view.right, weighted.sum(axis=0))
        self.pulls: Floats = pulls * (problem.squares > 0)[:, None]
        self.penalised = np.where(problem.free, 0, problem.metric)
        assert isinstance(view.stored, sparse.csr_array)
        self._rows = SparseRows(view.stored, np.ascontiguousarray(view.weight))

    def _gram_times(self, vector: Floats) -> Floats:
        mean = self.problem.view.right
        result, total = self._rows.gram_times(vector, float(mean @ vector))
        result -= total * mean
        return result

    def _preconditioner(self, alpha: float) -> Floats:
        problem = self.problem
        size, live = problem.squares / problem.metric, problem.squares > 0
        if alpha == 0 or problem.free.all():
            ratio = size / np.median(size[live])
            size = np.where((ratio < _UNSCALED_RATIO) & (ratio > 1 / _UNSCALED_RATIO), 1, ratio)
        elif not problem.tall:
            # Most directions of a wide problem share the curvature alpha, which rescaling would scatter.
            level = np.sort(size)[: -problem.n_rows // 10 - 1].sum() / problem.n_rows
            size = np.where(problem.free, size, np.maximum(size, level) + alpha)
        else:
            size = size + alpha * ~problem.free
        return np.divide(1, size * problem.metric, out=np.zeros_like(size), where=live)

    def solve(
        self, target: int, alpha: float, tol: float, most_steps: int, start: Floats | None = None
    ) -> Iterate:
        pull, penalty = self.pulls[:, target], alpha * self.penalised
        if not pull.any():
            return Iterate(np.zeros_like(pull), 0, 0)
        curvature = self.problem.squares + penalty
        balance = np.divide(1, np.sqrt(curvature), out=np.zeros_like(pull), where=self.problem.squares > 0)
        inverse, first = self._preconditioner(alpha), np.linalg.norm(balance * pull)
        coef = np.zeros_like(pull) if start is None else start.copy()
        residual = pull.copy() if start is None else pull - self._gram_times(coef) - penalty * coef
        direction, previous = np.zeros_like(pull), np.inf
        for steps in range(most_steps + 1):
            error = float(np.linalg.norm(balance * residual) / first)
            if error <= tol or steps == most_steps:
                break
            checkpoint()
            scaled = inverse * residual
            current = float(scaled @ residual)
            direction *= current / previous
            direction += scaled
            image = self._gram_times(direction)
            image += penalty * direction
            bend = direction @ image
            if not bend > 0:
                break
            coef += current / bend * direction
            residual -= current / bend * image
            previous = current
        return Iterate(coef, error, steps)

    def path(self, target: int, alphas: Floats, tol: float, most_steps: int) -> Iterator[Iterate]:
        """The solution at each penalty in turn. It varies smoothly, so earlier ones nearly span the next."""
        earlier: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED)
        for alpha in alphas:
            start = None
            if earlier and alpha > 0:
                basis, images = (np.array(side) for side in zip(*earlier, strict=True))
                system = basis @ (images + alpha * self.penalised * basis).T
                scale = np.sqrt(system.diagonal())
                right = basis @ self.pulls[:, target] / scale
                start = (np.linalg.lstsq(system / np.outer(scale, scale), right)[0] / scale) @ basis
            iterate = self.solve(target, alpha, tol, most_steps, start)
            if iterate.steps:
                earlier.append((iterate.coef, self._gram_times(iterate.coef)))
            yield iterate
