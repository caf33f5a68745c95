"""Grids of penalties, and the elastic-net solutions along them."""

from collections.abc import Sequence

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.threads import thread_map
from riata.linear.problem import Sample, Start
from riata.linear.solution import ABSENT, Solution, joined

# No ridge penalty zeroes a coefficient, so a ridge grid starts where this much lasso would, as in glmnet.
_RIDGE_AS_L1_RATIO = 1e-3


def penalty_grid(level: float, l1_ratio: float, count: int, eps: float) -> Floats:
    """A geometric grid down from the smallest penalty whose l1 part reaches `level`."""
    # With nothing to explain, every penalty gives the same model.
    largest = level / (l1_ratio or _RIDGE_AS_L1_RATIO) if level > 0 else 1.0
    return np.asarray(largest * eps ** (np.arange(count) / max(count - 1, 1)))


class PathFit:
    """The separate fits of one sample, each waiting at its null model or at a warm start."""

    def __init__(self, sample: Sample, l1_ratio: float, warm: Floats | None = None) -> None:
        self.sample, self.l1_ratio, self.warm = sample, l1_ratio, warm
        # The first fit is kept ready. Later ones are made when needed, so that memory stays that of one.
        self._ready: tuple[Start, float] | None = self._begin(0)

    def _begin(self, fit: int) -> tuple[Start, float]:
        start = self.sample.start(fit, screened=self.l1_ratio > 0)
        if self.warm is None:
            return start, start.solver.fit_null(self.l1_ratio)
        outputs = self.warm.reshape(self.sample.n_fits, len(start.base), -1)[fit]
        output, column = np.nonzero(outputs)
        start.solver.start(output * len(start.centre) + column, outputs[output, column])
        return start, 0.0

    def level(self) -> float:
        """The smallest l1 penalty that zeroes every penalised coefficient."""
        assert self._ready is not None
        return max(
            [self._ready[1], *thread_map(lambda fit: self._begin(fit)[1], range(1, self.sample.n_fits))]
        )

    def solve(self, alphas: Floats, relax: Sequence[float] = (0.0,)) -> list[Solution]:
        """The path along decreasing `alphas`, once for each blend with the unpenalised refit."""
        ready, self._ready = self._ready, None

        def run(fit: int) -> list[Solution]:
            start, _ = ready if fit == 0 and ready else self._begin(fit)
            start.solver.solve_path(alphas, self.l1_ratio)
            return _blends(self.sample, start, relax)

        fits = thread_map(run, range(self.sample.n_fits))
        return [joined(parts, axis=1) for parts in zip(*fits, strict=True)]


def _blends(sample: Sample, start: Start, relax: Sequence[float]) -> list[Solution]:
    kept = start.solver.harvest()
    penalised = _as_solution(sample, start, *kept)
    if not any(relax):
        return [penalised] * len(relax)
    start.solver.refit(kept[1])
    _, refitted = harvest(sample, start)
    return [penalised.blend(refitted, share) for share in relax]


def harvest(sample: Sample, start: Start) -> tuple[Floats, Solution]:
    """The penalties and solutions that the solver has kept."""
    kept = start.solver.harvest()
    return kept[0], _as_solution(sample, start, *kept)


def _as_solution(
    sample: Sample,
    start: Start,
    alphas: Floats,
    by_slot: Floats,
    gap: Floats,
    sweeps: Indices,
    separated: Indices,
) -> Solution:
    """Turn slots into columns, and the centred intercept into the data's."""
    output, column = np.divmod(start.solver.coordinates(), len(start.centre))
    output = start.outputs[output]
    is_intercept = column == len(sample.deviation)
    used = np.flatnonzero(by_slot.any(axis=0) & ~is_intercept)
    support, place = np.unique(column[used], return_inverse=True)
    values = np.zeros((len(by_slot), sample.n_outputs, len(support)))
    values[:, output[used], place] = by_slot[:, used]
    intercept = -(values @ start.centre[support])
    intercept[:, output[is_intercept]] += by_slot[:, is_intercept]
    intercept[:, start.outputs] += start.base
    if sample.n_outputs > 1:
        # Adding one number to every class changes nothing, so what no penalty pins is made to sum to zero.
        unbounded = (sample.upper[support] == np.inf) & (sample.lower[support] == -np.inf)
        loose = unbounded & (alphas[:, None] * sample.l1_factor[support] == 0)
        values -= (loose * values[:, start.outputs].mean(axis=1))[:, None, :]
        centred = intercept[:, start.outputs] - intercept[:, start.outputs].mean(axis=1, keepdims=True)
        intercept[:] = ABSENT
        intercept[:, start.outputs] = centred
    return Solution(
        support, values, intercept, gap[:, None], sweeps[:, None], separated[:, None], sample.deviation
    )
