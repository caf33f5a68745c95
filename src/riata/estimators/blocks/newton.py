"""Logistic and Poisson fits on Dask data.

The `Training` has one row for each cell: the rows of one class in one fold. So the code that weighs classes
and picks folds in memory does so here too, and a pass spreads each cell's weight over its real rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import require_finite
from riata._core.folds import Fold
from riata.estimators.blocks.aligned import Block, Blocks
from riata.estimators.blocks.factored import FactoredNewton, has_faint_direction, stacked, step_triangle
from riata.estimators.blocks.folds import block_folds
from riata.estimators.blocks.reading import Columns, block_weight, require_rows, require_width
from riata.estimators.blocks.stand_in import StandIn, stand_in_fields
from riata.estimators.labels import read_labels
from riata.estimators.rows import read_offset, read_target
from riata.linear._path import PathSolver
from riata.linear.block_newton import BlockNewton, Expansion, expand, summed
from riata.linear.condensed import Condensed, condense, dense_slabs, merged, stand_in
from riata.linear.families import FAMILIES, Family
from riata.linear.glm import GlmProblem
from riata.linear.problem import Problem, RowSample, Sample, Start
from riata.linear.solution import Solution

# Held-out rows are scored at least this many at a time.
_SCORED_ROWS = 64


def _require_coefficients(p: int, n_classes: int) -> None:
    outputs = n_classes if n_classes > 2 else 1
    require_width(
        p, outputs * (p + 1), counted="coefficients" + f" for {n_classes:,} classes" * (outputs > 1)
    )


def _class_cells(blocks: Blocks, p: int, n_folds: int) -> tuple[NDArray[Any], Floats]:
    """The classes, and the weight of each in each fold."""

    def tally(block: Block) -> tuple[NDArray[Any], Floats]:
        weight = block_weight(block)
        classes, codes = read_labels(block["y"], len(weight))
        _require_coefficients(p, len(classes))
        cells = block_folds(block).astype(np.intp) * len(classes) + codes
        totals = np.bincount(cells, weight, n_folds * len(classes))
        return classes, np.asarray(totals, np.float64).reshape(n_folds, -1)

    def merge(parts: list[tuple[NDArray[Any], Floats]]) -> tuple[NDArray[Any], Floats]:
        labels, weights = (np.concatenate(side, axis=-1) for side in zip(*parts, strict=True))
        classes, codes = read_labels(labels, len(labels))
        _require_coefficients(p, len(classes))
        return classes, np.array([np.bincount(codes, row, len(classes)) for row in weights])

    found = blocks.reduce(tally, merge, ["y", "sample_weight", "fold"])
    require_rows(found)
    return cast(tuple[NDArray[Any], Floats], found)


def _count_cells(blocks: Blocks, n_folds: int) -> tuple[Floats, Floats]:
    """Each fold's mean of each target, and its weight."""

    def tally(block: Block) -> Floats:
        weight = block_weight(block)
        y = read_target(block["y"], len(weight)).reshape(len(weight), -1)
        if (least := y[weight > 0].min(initial=0)) < 0:
            raise ValueError(f'y holds {least:g}, and family="poisson" needs counts of 0 or more')
        return np.array([np.bincount(block_folds(block), weight * row, n_folds) for row in (1, *y.T)])

    sums = blocks.reduce(tally, partial(np.sum, axis=0), ["y", "sample_weight", "fold"])
    require_rows(sums)
    return (sums[1:] / np.where(sums[0] > 0, sums[0], 1)).T, sums[0]


class _Rows(NamedTuple):
    X: Matrix
    targets: Floats
    weight: Floats
    offset: Floats


@dataclass(frozen=True)
class _Reader:
    """Reads the rows that count in a pass. `factor` multiplies the weights in each cell, by fold and class.

    `indicators` has what the loss reads for each of the `classes`. Both are None for counts.
    """

    columns: Columns
    classes: NDArray[Any] | None
    indicators: Floats | None
    factor: Floats

    def __call__(self, block: Block) -> _Rows | None:
        weight = block_weight(block)
        n_rows, codes = len(weight), np.zeros(len(weight), np.intp)
        if self.classes is None or self.indicators is None:
            targets = read_target(block["y"], n_rows).reshape(n_rows, -1)
        else:
            labels, codes = read_labels(block["y"], n_rows)
            codes = self.classes.searchsorted(labels)[codes]
            targets = self.indicators[codes]
        offset = read_offset(block.get("offset"), n_rows, targets.shape[1])
        offset = np.broadcast_to(0.0 if offset is None else offset, targets.shape)
        weight = weight * self.factor[block_folds(block), codes]
        X, kept = self.columns.read(block, np.ones(1)), np.flatnonzero(weight)
        if len(kept) == n_rows:
            return _Rows(X, targets, weight, offset)
        require_finite(X, self.columns.features.names)
        return _Rows(X[kept], targets[kept], weight[kept], offset[kept]) if len(kept) else None


def _condensed(read: _Reader, block: Block) -> Condensed | None:
    if (rows := read(block)) is None:
        return None
    extra, group = np.hstack([rows.targets, rows.offset]), np.zeros(len(rows.weight), np.uint8)
    return condense(rows.X, extra, rows.weight, group, 1, read.columns.features.names)[0]


def _on_rows(
    work: Callable[..., Any], read: _Reader, outputs: Indices, level: Floats, more: Any, block: Block
) -> Any:
    if (rows := read(block)) is None:
        return None
    return work(rows.X, rows.targets[:, outputs], rows.weight, rows.offset[:, outputs] - level, *more)


def _summed_losses(read: _Reader, family: Family, solution: Solution, block: Block) -> Floats:
    losses = np.zeros(len(solution.values))
    if (rows := read(block)) is not None:
        for span, slab in dense_slabs(rows.X, solution.intercept.size, _SCORED_ROWS):
            link, weight = solution.link(slab) + rows.offset[span, None, :], rows.weight[span]
            losses += weight.sum() * family.held_out_loss(link, rows.targets[span], weight)
    return losses


class _BlockSample(RowSample):
    """A first pass gives the columns' means and deviations, and checks their values."""

    quadratic = has_rows = False

    def __init__(self, training: "NewtonTraining", shares: Floats) -> None:
        self.blocks, self.read, self.family = training.blocks, training.reader(shares), training.family
        p, n_targets = training.columns.width, training.targets.shape[1]
        self.blocks.require_workers_hold((p + 1) * (n_targets if self.family.coupled else 1))
        found = self.blocks.reduce(partial(_condensed, self.read), merged, size=(p + 2 * n_targets) ** 2)
        self.needs_factoring = has_faint_direction(found, p, training.settings.fit_intercept)
        rows, weight = stand_in(found)
        X, targets = np.ascontiguousarray(rows[:, :p]), rows[:, p : p + n_targets]
        super().__init__(Problem(X, targets, weight, training.settings, thorough=False), None)
        self.target_mean, self.offset_mean = shares @ training.targets, rows[0, p + n_targets :]
        if self.family.coupled:
            self.n_fits, self.n_outputs = 1, n_targets

    def start(self, fit: int, screened: bool, *_: Any, **__: Any) -> Start:
        family, settings = self.family, self.settings
        outputs = np.flatnonzero(self.target_mean) if family.coupled else np.array([fit])
        mean, level = self.target_mean[outputs], self.offset_mean[outputs] * settings.fit_intercept

        def passing(point: Floats, earlier: Floats) -> Expansion:
            arguments = family, self.centre[:-1], point, earlier
            function = partial(_on_rows, expand, self.read, outputs, level, arguments)
            return cast(Expansion, self.blocks.reduce(function, summed, size=point.size**2))

        def factoring(point: Floats) -> Floats:
            arguments = family, self.centre[:-1], point
            function = partial(_on_rows, step_triangle, self.read, outputs, level, arguments)
            return cast(Floats, self.blocks.reduce(function, stacked, size=point.size**2))

        kind = partial(FactoredNewton, factoring, self.length) if self.needs_factoring else BlockNewton
        magnitude = 1.0 if family.classifies else float(mean[0] * (1 + abs(np.log(mean[0]))))
        solver = kind(
            passing, family.link(mean), self.penalties(), magnitude, settings.tol, settings.max_iter
        )
        placed = outputs if family.coupled else np.zeros(1, np.intp)
        return Start(cast(PathSolver, solver), self.centre, -level, placed)


class _BlockProblem:
    """Serves as a `Problem`. The problem of the cells says what share each has in a sample."""

    def __init__(self, training: "NewtonTraining", cells: Problem) -> None:
        self.training, self.cells = training, cells

    @cached_property
    def whole(self) -> Sample:
        return _BlockSample(self.training, self.cells.shares(None))

    def sample(self, fold: Fold) -> Sample:
        return _BlockSample(self.training, self.cells.shares(fold))


@dataclass(frozen=True)
class NewtonTraining(StandIn):
    """`totals` has the user's own weight in each cell, by fold and by each of the `classes` that y has."""

    blocks: Blocks
    columns: Columns
    classes: NDArray[Any] | None
    totals: Floats

    def reader(self, shares: Floats) -> _Reader:
        """A reader that gives the kept cells these shares of the weight."""
        kept = np.arange(self.totals.size) if self.rows.kept is None else self.rows.kept
        factor, indicators = np.zeros(self.totals.shape), None
        factor.flat[kept] = shares / self.totals.flat[kept]
        if self.classes is not None:
            indicators = np.zeros((len(self.classes), self.targets.shape[1]))
            indicators[kept % len(self.classes)] = self.targets
        return _Reader(self.columns, self.classes, indicators, factor)

    def problem(self, *, thorough: bool, folds: Sequence[Fold] = ()) -> Problem:
        cells = super().problem(thorough=thorough)
        assert isinstance(cells, GlmProblem)
        return cast(Problem, _BlockProblem(self, cells))

    def held_out_losses(self, weights: Floats, solution: Solution, fold: Fold) -> Floats:
        """The family's own loss on a fold's held-out rows, at each penalty, in one pass."""
        shares = np.zeros(len(weights))
        shares[fold.test] = weights[fold.test] / weights[fold.test].sum()
        function = partial(_summed_losses, self.reader(shares), self.family, solution)
        return np.asarray(self.blocks.reduce(function, partial(np.sum, axis=0)))


def newton_training(
    blocks: Blocks,
    columns: Columns,
    target_shape: tuple[int, ...],
    n_folds: int,
    options: Mapping[str, Any],
    family_name: str,
) -> NewtonTraining:
    classes = None
    if family_name == "logistic" or FAMILIES[family_name].classifies:
        classes, totals = _class_cells(blocks, columns.width, n_folds)
        y = np.tile(classes, n_folds)
    else:
        means, weights = _count_cells(blocks, n_folds)
        y, totals = means.reshape(n_folds, *target_shape), weights[:, None]
    X, has_offset = np.zeros((totals.size, columns.width)), "offset" in blocks.parts | blocks.constants
    return NewtonTraining(
        **stand_in_fields(columns, X, y, totals.ravel(), options, family_name, has_offset),
        fold=np.arange(n_folds).repeat(totals.shape[1]),
        count=blocks.spans()[-1][1],
        blocks=blocks,
        columns=columns,
        classes=classes,
        totals=totals,
    )
