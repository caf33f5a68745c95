"""Pegasos's epochs: averaging, resting rows, and a stop that a duality gap certifies.

How often a row has violated the margin, as a share of the epochs, is a feasible dual variable. So the
steps bring their own lower bound on the optimum, which a judge then tightens.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from riata._core.arrays import Floats, Indices
from riata.svm._steps import Steps, intercept_bias
from riata.svm.objective import Answer, Objective, relative_gap
from riata.svm.spaces import KernelSpace, LinearSpace

# The average restarts whenever the time has grown by this factor, and covers the last two stretches:
# the last 30% to 50% of the steps.
_RESTART = 1.41
# Checks read every row, so the epochs between them grow by this factor.
_CHECK_GROWTH = 1.4
# A row rests while its margin exceeds 1 by this many deviations of the steps' noise.
_RESTING_DISTANCE = 1.25
_MOST_EPOCHS = 200
# With no limit given, the exact solver takes over once the gap is not on course to close by this epoch, or
# at once if a step would then still move its row's score by a whole margin. It costs some ten epochs.
_PATIENCE = 20
# Earlier gaps say little of the course.
_EARLIEST_HANDOVER = 4
# The judge retires once a turn raises its bound by less than this share of `tol`.
_SETTLED = 0.02
# Of the intercept and the length that a check settles on.
_PRECISION = 1e-4


@dataclass(frozen=True)
class Settings:
    alpha: float
    batch_size: int
    max_iter: int | None
    tol: float | None
    average: bool
    project: bool
    shrinking: bool
    fit_intercept: bool


@dataclass
class Progress:
    """What one machine needs to go on. A model is (w, intercept) in one array."""

    model: Floats
    #: The weighted sums of the models in the last stretch of time and in the present one, and their weights.
    sums: Floats
    spans: Floats
    time: float = 0.0

    @classmethod
    def starting_at(cls, model: Floats, time: float = 0.0) -> "Progress":
        return cls(model, np.array([0 * model, time / 2 * model]), np.array([0, time / 2]), time)

    def record(self, model: Floats, time: float) -> None:
        if self.spans[1] >= (1 - 1 / _RESTART) * self.time:
            self.sums[0], self.spans[0] = self.sums[1], self.spans[1]
            self.sums[1] = self.spans[1] = 0
        self.sums[1] += (time - self.time) * model
        self.spans[1] += time - self.time
        self.model, self.time = model, time

    def result(self, average: bool) -> Floats:
        return (self.sums[0] + self.sums[1]) / self.spans.sum() if average else self.model

    def scale_columns(self, scale: Floats) -> None:
        """Keep the same functions when every row is multiplied by `scale`."""
        self.model[:-1] /= scale
        self.sums[:, :-1] /= scale

    def move_origin(self, change: Floats) -> None:
        """Keep the same functions when `change` is taken off every row."""
        self.model[-1] += self.model[:-1] @ change
        self.sums[:, -1] += self.sums[:, :-1] @ change


class Pegasos:
    """One two-class machine. `weight` has a mean of 1 over all the rows that it will see."""

    def __init__(
        self,
        space: LinearSpace | KernelSpace,
        sign: Floats,
        weight: Floats,
        settings: Settings,
        seed: int,
        progress: Progress | None = None,
    ) -> None:
        self.space, self.settings, self.n = space, settings, len(sign)
        self.objective = Objective(sign, weight, 1 / (settings.alpha * self.n), False, settings.fit_intercept)
        self.facts = np.column_stack([sign, weight, space.row_squares])
        typical = float(space.row_squares @ weight / weight.sum())
        bias = intercept_bias(typical, settings.alpha) * settings.fit_intercept
        self.steps = Steps(settings.alpha, bias, settings.batch_size, settings.project, seed)
        self.progress = progress or Progress.starting_at(np.zeros(space.size + 1))
        self.steps.time, self.steps.intercept = self.progress.time, self.progress.model[-1]
        self.steps.square = space.square(self.progress.model[:-1])
        #: The mean objective after each epoch.
        self.history: list[float] = []
        self.handed_over, self.next_check = False, 2
        self.is_hopeless = typical > _PATIENCE * settings.alpha * self.n

    def epoch(self, awake: Indices) -> tuple[Indices, Floats]:
        """Step on these rows in a new order. Returns it, with the scores seen and the shares taken."""
        steps, order, out = self.steps, awake.copy(), np.empty((2, len(awake)))
        steps.shuffle(order)
        batch, w = self.settings.batch_size, self.progress.model[:-1]
        length = -(-self.space.stretch(len(order)) // batch) * batch
        for top in range(0, len(order), length):
            span = slice(top, top + length)
            w = self.space.advance(steps, w, order[span], self.facts, self.n / len(order), out[:, span])
            self.progress.record(np.append(w, steps.intercept), steps.time)
        return order, out

    def _note(self, square: float, rows: Indices | slice, scores: Floats) -> None:
        slack = np.maximum(1 - self.objective.sign[rows] * scores, 0)
        self.history.append(
            self.settings.alpha * square / 2 + float(self.objective.weight[rows] @ slack) / self.n
        )

    def stream(self, scale: Floats) -> None:
        """One epoch over rows that are only a part of the problem, with its columns times `scale`."""
        self.epoch(np.arange(self.n))
        model = self.progress.result(self.settings.average)
        self._note(
            self.space.square(model[:-1] * scale), slice(None), self.space.scores(model[:-1]) + model[-1]
        )

    def _calibrated(self, model: Floats, scores: Floats, square: float, dual: Floats) -> Answer:
        """The model at its best intercept and length, which the steps get least right."""
        value, stretch, intercept = self.objective.calibrate(scores, square, model[-1], _PRECISION)
        return Answer(stretch * model[:-1], intercept, dual, stretch**2 * square, value, nan)

    def _awake(self, scores: Floats, order: Indices, seen: Floats) -> Indices:
        length = np.sqrt(self.space.row_squares + self.space.row_squares.mean() + 1e-300)
        noise = np.sqrt(np.mean(np.square((seen - scores[order]) / length[order])))
        awake = np.flatnonzero(self.objective.sign * scores <= 1 + _RESTING_DISTANCE * noise * length)
        return awake if len(awake) else order

    def _checks(self, limit: int) -> Iterator[tuple[Answer, Indices, int]]:
        """Run epochs. At each check, yields the answer, the rows awake, and the steps since the last."""
        settings, space = self.settings, self.space
        awake, violations, visits = np.arange(self.n), np.zeros(self.n), 0
        for epoch in range(1, limit + 1):
            order, (seen, taken) = self.epoch(awake)
            violations[order] += taken
            visits += len(order)
            model = self.progress.result(settings.average)
            w, checks = model[:-1], epoch in (self.next_check, limit)
            square, scores = space.square(w), space.scores(w, None if checks else awake)
            self._note(square, slice(None) if checks else awake, scores + model[-1])
            if checks:
                self.next_check = max(epoch + 1, int(epoch * _CHECK_GROWTH))
                if settings.shrinking:
                    awake = self._awake(scores + model[-1], order, seen)
                if settings.tol is not None or epoch == limit:
                    dual = self.objective.cost * (violations / epoch)
                    yield self._calibrated(model, scores, square, dual), awake, visits
                    visits = 0

    def _blended(self, exact: Answer, own: Answer, tol: float) -> Answer:
        """The model nearest the steps' own, on the line from the exact one, that convexity keeps in `tol`.

        A class that lies between others often has w = 0 at its optimum. Only the steps' w then tells its
        rows from those of other such classes.
        """
        if not exact.gap < tol:
            return exact
        room, excess = (1 + tol) * exact.bound - exact.objective, own.objective - exact.objective
        share = room / max(excess, room)
        model = (1 - share) * np.append(exact.w, exact.intercept) + share * np.append(own.w, own.intercept)
        w = model[:-1]
        blend = self._calibrated(model, self.space.scores(w), self.space.square(w), exact.dual)
        blend.gap = relative_gap(blend.objective, exact.bound)
        return blend if blend.gap <= tol else exact

    def solve(self) -> Answer:
        """With no `tol`, nothing bounds the optimum, and the answer's gap is NaN."""
        tol, limit = self.settings.tol, self.settings.max_iter or _MOST_EPOCHS
        judge, bound, rising = None, -inf, True
        if self.is_hopeless and tol is not None and self.settings.max_iter is None:
            answer, self.handed_over = self.space.solve(self.objective, tol), True
            self.history.append(self.settings.alpha * answer.objective)
            return replace(answer, n_iter=1)
        for answer, awake, visits in self._checks(limit):
            if tol is None:
                break
            judge = judge or self.space.judge(self.objective, answer)
            if rising and relative_gap(answer.objective, bound) > tol:
                before, bound = bound, max(bound, judge.bound(awake, visits, tol))
                rising = not 0 < bound - before < _SETTLED * tol * bound
            answer, epochs = replace(answer, gap=relative_gap(answer.objective, bound)), len(self.history)
            if answer.gap <= tol:
                break
            # The gap falls about as fast as the epochs grow.
            if epochs * answer.gap < self.next_check * tol:
                self.next_check = min(int(epochs * answer.gap / tol) + 1, self.next_check)
            hopeless = epochs >= _EARLIEST_HANDOVER and answer.gap * epochs > tol * _PATIENCE
            if hopeless and self.settings.max_iter is None:
                answer, self.handed_over = self._blended(judge.finish(answer, tol / 2), answer, tol), True
                break
        self.history[-1] = self.settings.alpha * answer.objective
        return replace(answer, n_iter=len(self.history))
