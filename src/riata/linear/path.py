"""Grids of penalties, and the elastic-net solutions along them."""

from collections.abc import Sequence

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.progress import Stage
from riata._core.threads import thread_map
from riata.linear._path import Outcome
from riata.linear._unpack import unpack
from riata.linear.audit import audit
from riata.linear.problem import Sample, Start
from riata.linear.solution import ABSENT, Solution, joined

# No ridge penalty zeroes a coefficient, so a ridge grid starts where this much lasso would, as in glmnet.
_RIDGE_AS_L1_RATIO = 1e-3
# A grid is too short for a column if it ends this many times above where the column's own grid would.
_SHUT_OUT = 30
# NumPy compares with a plain integer many times sooner than with an enumeration's member.
_SEPARATED, _UNRESOLVED = int(Outcome.SEPARATED), int(Outcome.UNRESOLVED)


def penalty_grid(level: float, l1_ratio: float, count: int, eps: float) -> Floats:
    """A geometric grid down from the smallest penalty whose l1 part reaches `level`."""
    # With nothing to explain, every penalty gives the same model.
    largest = level / (l1_ratio or _RIDGE_AS_L1_RATIO) if level > 0 else 1.0
    return np.asarray(largest * eps ** (np.arange(count) / max(count - 1, 1)))


def reach_every_column(grids: Floats, l1_ratios: Floats, sample: Sample, eps: float) -> Floats:
    """Lengthen grids, one to a row, whose last penalty would still shut out a column of small units.

    The first penalty is set by the column of largest units, and the lasso's part grows with y's units
    while the ridge's does not. So a grid can end on a plateau, with its best value far beyond.
    """
    p = len(sample.deviation)
    penalised = (sample.deviation > 0) & (sample.l1_factor[:p] > 0)
    if not penalised.any():
        return grids
    deviation, spread = sample.deviation[penalised], sample.targets.std(axis=0)
    spread = spread[spread > 0].min(initial=np.inf)
    # The penalties under which every column's strongest possible pull, or its curvature, has a say.
    lasso = spread * np.min(deviation / sample.l1_factor[:p][penalised])
    ridge = (1 if sample.quadratic else spread**2) * np.min(deviation**2 / sample.l2_factor[:p][penalised])
    with np.errstate(divide="ignore"):
        needed = np.minimum(_SHUT_OUT * eps * lasso / l1_ratios, 1e3 * eps * ridge / (1 - l1_ratios))
    short = np.maximum(np.min(needed / grids[:, -1]), 1e-30)
    if not short < 1:
        return grids
    count = int(np.clip(-np.log10(short / _SHUT_OUT) * grids.shape[1] / 6, 2, grids.shape[1] + 1))
    return np.hstack([grids, grids[:, -1:] * (short / _SHUT_OUT) ** (np.arange(1, count + 1) / count)])


class PathFit:
    """The separate fits of one sample, each waiting at its null model or at a warm start.

    `warm` has a row of coefficients for each output, with the intercept last.
    """

    def __init__(self, sample: Sample, l1_ratio: float, warm: Floats | None = None) -> None:
        self.sample, self.l1_ratio, self.warm = sample, l1_ratio, warm
        # The first fit is kept ready. Later ones are made when needed, so that memory stays that of one.
        self._ready: tuple[Start, float] | None = self._begin(0)

    def _begin(self, fit: int) -> tuple[Start, float]:
        start = self.sample.start(fit, screened=self.l1_ratio > 0)
        if self.warm is None:
            return start, start.solver.fit_null(self.l1_ratio)
        outputs = self.warm.reshape(self.sample.n_fits, len(start.base), -1)[fit].copy()
        outputs[:, -1] += outputs[:, :-1] @ start.centre[: outputs.shape[1] - 1] - start.base
        # The Gram form has no coordinate for the intercept.
        output, column = np.nonzero(outputs[:, : len(start.centre)])
        start.solver.start(output * len(start.centre) + column, outputs[output, column])
        if start.solver.loss_now <= start.solver.null_loss:
            return start, 0.0
        # A start that fits worse than none comes from other data, and may be too far off to recover from.
        start = self.sample.start(fit, screened=self.l1_ratio > 0)
        return start, start.solver.fit_null(self.l1_ratio)

    def level(self) -> float:
        """The smallest l1 penalty that zeroes every penalised coefficient."""
        assert self._ready is not None
        others = thread_map(
            lambda fit: self._begin(fit)[1], range(1, self.sample.n_fits), self.sample.cost(0)
        )
        return max([self._ready[1], *others])

    def solve(self, alphas: Floats, relax: Sequence[float] = (0.0,)) -> list[Solution]:
        """The path along decreasing `alphas`, once for each blend with the unpenalised refit."""
        ready, self._ready = self._ready, None

        def run(fit: int) -> list[Solution]:
            start, _ = ready if fit == 0 and ready else self._begin(fit)
            with Stage(len(alphas), lambda: start.solver.n_solved):
                start.solver.solve_path(alphas, self.l1_ratio)
            return self._blends(fit, start, relax)

        fits = thread_map(run, range(self.sample.n_fits), self.sample.cost(len(alphas)))
        return [joined(parts, axis=1) for parts in zip(*fits, strict=True)]

    def _blends(self, fit: int, start: Start, relax: Sequence[float]) -> list[Solution]:
        def audited(kept: tuple[Floats, Floats, Floats, Indices, Indices], relaxed: bool) -> Solution:
            solution = _as_solution(self.sample, start, penalties * self.l1_ratio, *kept[1:])
            # The classes of one model are always dependent, since adding to all of them changes nothing.
            for index in (kept[4] == _UNRESOLVED).nonzero()[0] if self.sample.n_outputs == 1 else ():
                alpha = penalties[index] * (not relaxed)
                penalty = alpha * self.l1_ratio, alpha * (1 - self.l1_ratio)
                audit(self.sample, fit, solution, int(index), *penalty, start.solver.null_loss)
            return solution

        kept = start.solver.harvest()
        penalties = kept[0]
        penalised = audited(kept, relaxed=False)
        if not any(relax):
            return [penalised] * len(relax)
        start.solver.refit(kept[1])
        refitted = audited(start.solver.harvest(), relaxed=True)
        return [penalised.blend(refitted, share) for share in relax]


def harvest(sample: Sample, start: Start) -> tuple[Floats, Solution]:
    """The penalties and solutions that the solver has kept."""
    kept = start.solver.harvest()
    return kept[0], _as_solution(sample, start, *kept)


def _as_solution(
    sample: Sample,
    start: Start,
    l1: Floats,
    by_slot: Floats,
    gap: Floats,
    sweeps: Indices,
    outcomes: Indices,
) -> Solution:
    support, values, intercept = unpack(
        start.solver.coordinates(),
        by_slot,
        start.outputs,
        start.centre,
        start.base,
        len(sample.deviation),
        sample.n_outputs,
    )
    if sample.n_outputs > 1:
        # Adding one number to every class changes no loss, so a sum that no L1 penalty pins is zero at best.
        unbounded = (sample.upper[support] == np.inf) & (sample.lower[support] == -np.inf)
        loose = unbounded & (l1[:, None] * sample.l1_factor[support] == 0)
        values -= (loose * values[:, start.outputs].mean(axis=1))[:, None, :]
        centred = intercept[:, start.outputs] - intercept[:, start.outputs].mean(axis=1, keepdims=True)
        intercept[:] = ABSENT
        intercept[:, start.outputs] = centred
    separated = (outcomes == _SEPARATED).astype(np.intp)
    return Solution(
        support, values, intercept, gap[:, None], sweeps[:, None], separated[:, None], sample.deviation
    )
