"""Generalised linear models as problems for proximal Newton."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.folds import Fold
from riata.linear._coupled import CoupledRows
from riata.linear._losses import Loss
from riata.linear._newton import NewtonSolver
from riata.linear._quadratic import RowQuadratic
from riata.linear.families import Family
from riata.linear.problem import Problem, RowSample, Sample, Settings, Start


class GlmSample(RowSample):
    quadratic = False

    def __init__(self, problem: "GlmProblem", fold: Fold | None) -> None:
        super().__init__(problem, fold)
        self.family, self.offset = problem.family, problem.offset
        if self.family.coupled:
            self.n_fits, self.n_outputs = 1, self.targets.shape[1]

    def outputs(self, fit: int) -> Indices:
        """A class that this sample never sees has no finite intercept, so it is left out of the fit."""
        return np.flatnonzero(self.weight @ self.targets) if self.family.coupled else np.array([fit])

    def loss_and_offset(self, outputs: Indices) -> tuple[Loss, Floats]:
        assert self.family.loss is not None
        offset = np.zeros((len(outputs), len(self.weight)))
        if self.offset is not None:
            offset += np.broadcast_to(self.offset, self.targets.shape).T[outputs]
        targets = self.targets.T if len(outputs) == self.targets.shape[1] else self.targets.T[outputs]
        return self.family.loss(np.ascontiguousarray(targets), self.weight), offset

    def linearise(self, fit: int, outputs: Indices, link: Floats) -> tuple[float, Floats, Floats]:
        loss, offset = self.loss_and_offset(outputs if self.family.coupled else np.array([fit]))
        return loss.probe(offset + link, offset)[:3]

    def start(self, fit: int, screened: bool, *_: Any, **__: Any) -> Start:
        mean, outputs = self.weight @ self.targets, self.outputs(fit)
        loss, offset = self.loss_and_offset(outputs)
        width = len(self.centre)
        # The offset's level belongs in the intercept's first guess, however large it is.
        level = offset @ self.weight if self.settings.fit_intercept else np.zeros(len(outputs))
        offset -= level[:, None]

        kind = CoupledRows if self.family.coupled else RowQuadratic
        rows = kind(
            self.design.kernel, self.centre, np.tile(self.weight, len(outputs)), np.zeros(offset.size)
        )
        solver = NewtonSolver(
            loss,
            offset.ravel(),
            self.around(rows, short_lived=not screened),
            1.0,
            *self.penalties(),
            self.settings.tol,
            self.settings.max_iter,
        )
        shifts = width * np.arange(len(outputs))
        solver.start(shifts + width - 1, self.family.link(mean[outputs]))
        solver.calibrate()
        columns = self.first_columns(screened, len(outputs))
        first = (shifts[:, None] + columns[columns < width - 1]).ravel()
        solver.start(first, np.zeros(len(first)))
        return Start(solver, self.centre, -level, outputs if self.family.coupled else np.zeros(1, np.intp))


class GlmProblem(Problem):
    """`targets` is what the family's loss reads. With `balanced`, each sample weighs its classes equally."""

    def __init__(
        self,
        X: Matrix,
        targets: Floats,
        weight: Floats,
        settings: Settings,
        *,
        family: Family,
        offset: Floats | None,
        balanced: bool,
        names: Sequence[str] | None,
    ) -> None:
        super().__init__(X, targets, weight, settings, thorough=False, names=names)
        self.family, self.offset, self.balanced = family, offset, balanced

    @cached_property
    def whole(self) -> Sample:
        return GlmSample(self, None)

    def sample(self, fold: Fold) -> Sample:
        return GlmSample(self, fold)

    def shares(self, fold: Fold | None) -> Floats:
        weight = super().shares(fold)
        if self.balanced:
            members = self.targets if self.family.coupled else np.hstack([1 - self.targets, self.targets])
            weight = weight / np.maximum(members @ (weight @ members), np.finfo(float).tiny)
            weight /= weight.sum()
        return weight
