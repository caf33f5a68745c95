"""The elastic-net solutions along a grid of penalties."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.memory import require_memory
from riata._core.progress import Stage
from riata._core.threads import thread_map
from riata.linear._path import Outcome
from riata.linear._unpack import unpack
from riata.linear.audit import MOST_SEARCHED, ROUNDING_GAP, audited, has_spike, hides_directions
from riata.linear.problem import RowSample, Sample, Start
from riata.linear.ridge_problem import Mask
from riata.linear.smooth.path import SmoothPath, is_smooth
from riata.linear.solution import ABSENT, Solution, joined

# Penalties solved between looks at the memory that the path will need. Fewer would cost short paths time.
_STRETCH = 256
# What the solver keeps for each penalty, beside the coefficients.
_SOLUTION_BYTES = 200
# NumPy compares with a plain integer many times sooner than with an enumeration's member.
_SEPARATED, _UNRESOLVED = int(Outcome.SEPARATED), int(Outcome.UNRESOLVED)
# A working set of up to this many coordinates stays on the Gram form, whose pivots show dependence.
_ALWAYS_ON_GRAM = 128
# Beside a value this many times a column's usual spread, not even the audit can vouch for a fit.
_BLINDING_SPIKE = 1e11
# Audits of up to this many multiplications cost less than finding out whether they are needed.
_CHEAP_AUDIT = 2e6
# The iterations of a fit that the audit will finish: enough for its penalties that hide nothing.
_ROUNDS_BEFORE_AUDIT = 20

#: What a solver keeps: penalties, solutions by slot, gaps, sweeps and outcomes.
Kept = tuple[Floats, Floats, Floats, Indices, Indices]


class PathFit:
    """The separate fits of one sample, each waiting at its null model or at a warm start.

    `warm` has a row of coefficients for each output, with the intercept last.
    """

    def __init__(self, sample: Sample, l1_ratio: float, warm: Floats | None = None) -> None:
        self.sample, self.l1_ratio, self.warm = sample, l1_ratio, warm
        self._smooth = SmoothPath(sample) if l1_ratio == 0 and is_smooth(sample) else None
        # The first fit is kept ready. Later ones are made when needed, so that memory stays that of one.
        self._ready = None if self._smooth else self._begin(0)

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
        if self._smooth:
            return self._smooth.level()
        assert self._ready is not None
        others = thread_map(
            lambda fit: self._begin(fit)[1], range(1, self.sample.n_fits), self.sample.cost(0)
        )
        return max([self._ready[1], *others])

    def solve(self, alphas: Floats, relax: Sequence[float] = (0.0,)) -> list[Solution]:
        """The path along decreasing `alphas`, once for each blend with the unpenalised refit."""
        if self._smooth and not any(relax) and (solution := self._smooth.solve(alphas, self.warm)):
            return [solution] * len(relax)
        ready, self._ready = self._ready, None
        l1, l2 = alphas * self.l1_ratio, alphas * (1 - self.l1_ratio)
        hidden = None if self.sample.quadratic else hides_directions(self.sample, l1, l2)
        if hidden is not None and self.sample.settings.max_iter > _ROUNDS_BEFORE_AUDIT:
            # Newton's steps would creep along such a direction for max_iter² sweeps.
            ready, self.sample = None, copy(self.sample)
            self.sample.settings = replace(self.sample.settings, max_iter=_ROUNDS_BEFORE_AUDIT)

        def run(fit: int) -> list[Solution]:
            start, _ = ready if fit == 0 and ready else self._begin(fit)
            with Stage(len(alphas), lambda: start.solver.n_solved):
                for first in range(0, len(alphas), _STRETCH):
                    self._require_memory(start, len(alphas), len(alphas) - first)
                    start.solver.solve_path(alphas[first : first + _STRETCH], self.l1_ratio)
            return self._blends(fit, start, relax, hidden)

        fits = thread_map(run, range(self.sample.n_fits), self.sample.cost(len(alphas)))
        return [joined(parts, axis=1) for parts in zip(*fits, strict=True)]

    def _require_memory(self, start: Start, n_penalties: int, n_left: int) -> None:
        """No coordinate leaves the solver, so no solution to come is shorter than the present one."""
        if n_penalties > 1:
            count = len(start.solver.coordinates())
            size = n_penalties * (_SOLUTION_BYTES + 8 * count) + n_left * 8 * count
            require_memory(
                size,
                "a path of {:,} penalties and {:,} coefficients",
                "try fewer penalties",
                n_penalties,
                count,
            )

    def _blends(self, fit: int, start: Start, relax: Sequence[float], hidden: Mask | None) -> list[Solution]:
        kept = start.solver.harvest()
        l1, l2 = kept[0] * self.l1_ratio, kept[0] * (1 - self.l1_ratio)
        penalised = self._checked(fit, start, kept, (l1, l2), hidden)
        if not any(relax):
            return [penalised] * len(relax)
        start.solver.refit(kept[1])
        refitted = self._checked(fit, start, start.solver.harvest(), (l1, l2), None, penalised)
        return [penalised.blend(refitted, share) for share in relax]

    def _checked(
        self,
        fit: int,
        start: Start,
        kept: Kept,
        penalties: tuple[Floats, Floats],
        hidden: Mask | None,
        relaxing: Solution | None = None,
    ) -> Solution:
        """The solver's models, finished on the rows where nearly dependent columns may have misled it."""
        sample, (_, by_slot, gap, _, outcomes) = self.sample, kept
        solution = _as_solution(sample, start, *kept[1:])
        relaxed = relaxing is not None
        paid = (0 * penalties[0], 0 * penalties[1]) if relaxed else penalties
        # The classes of one model are always dependent, so its faint pivots say nothing.
        coupled = sample.n_outputs > 1
        suspect = outcomes == (-1 if coupled else _UNRESOLVED)
        unwatched = coupled or (isinstance(sample, RowSample) and by_slot.shape[1] > _ALWAYS_ON_GRAM)
        enough = max(sample.settings.tol, ROUNDING_GAP)
        unfinished = ~(gap <= enough)
        if (sample.quadratic or relaxed) and (unwatched or unfinished.any()):
            hidden = hides_directions(sample, *paid)
        if (suspect & ~unfinished).sum() * sample.X.shape[0] * len(solution.support) ** 2 > _CHEAP_AUDIT:
            confirmed = hides_directions(sample, *paid, solution.support)
            suspect &= unfinished if confirmed is None else unfinished | confirmed
        if hidden is not None:
            suspect |= ((hidden & unwatched) | unfinished) & (outcomes != _SEPARATED)
        if not sample.quadratic and by_slot.shape[1] <= MOST_SEARCHED and has_spike(sample):
            suspect |= outcomes != _SEPARATED
        if relaxing is not None:
            # The solver refits its own support, which an audit of the penalised model may have changed.
            suspect |= _zeros_differ(sample, solution, relaxing)
        if sample.has_rows and suspect.any():
            null_loss = start.solver.null_loss
            solution = audited(sample, fit, start.outputs, solution, suspect, paid, null_loss, relaxing)
            if not sample.quadratic and has_spike(sample, _BLINDING_SPIKE):
                solution.gap[suspect] = 1
        if coupled:
            _centre_classes(sample, start.outputs, solution, penalties[0])
        return solution


def harvest(sample: Sample, start: Start) -> tuple[Floats, Solution]:
    """The penalties and solutions that the solver has kept."""
    kept = start.solver.harvest()
    return kept[0], _as_solution(sample, start, *kept[1:])


def _zeros_differ(sample: Sample, one: Solution, other: Solution) -> Mask:
    support = np.union1d(one.support, other.support)
    differ = (one.over(support) == 0) != (other.over(support) == 0)
    return np.asarray((differ & (sample.l1_factor[support] > 0)).any(axis=(1, 2)))


def _centre_classes(sample: Sample, outputs: Indices, solution: Solution, l1: Floats) -> None:
    """Adding one number to every class changes no loss, so a sum that no L1 penalty pins is zero at best."""
    support, values, intercept = solution.support, solution.values, solution.intercept
    unbounded = (sample.upper[support] == np.inf) & (sample.lower[support] == -np.inf)
    loose = unbounded & (l1[:, None] * sample.l1_factor[support] == 0)
    values -= (loose * values[:, outputs].mean(axis=1))[:, None, :]
    centred = intercept[:, outputs] - intercept[:, outputs].mean(axis=1, keepdims=True)
    intercept[:] = ABSENT
    intercept[:, outputs] = centred


def _as_solution(
    sample: Sample,
    start: Start,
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
    separated = (outcomes == _SEPARATED).astype(np.intp)
    return Solution(
        support, values, intercept, gap[:, None], sweeps[:, None], separated[:, None], sample.deviation
    )
