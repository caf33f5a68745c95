"""Least squares on Dask data: one pass condenses each fold, and the usual solvers take it from there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata.estimators.blocks.aligned import Block, Blocks
from riata.estimators.blocks.folds import block_folds
from riata.estimators.blocks.reading import Columns, block_weight, require_rows
from riata.estimators.blocks.stand_in import StandIn, require_weight_sum, stand_in_fields
from riata.estimators.rows import read_offset, read_target, read_weight
from riata.linear.condensed import Condensed, condense, merged, merged_groups, stand_in
from riata.linear.problem import Problem, Sample


class _FoldedProblem:
    """Serves as a `Problem`."""

    def __init__(self, whole: Problem, by_fold: Problem) -> None:
        self.whole, self.by_fold = whole.whole, by_fold

    def sample(self, fold: Fold) -> Sample:
        return self.by_fold.sample(fold)


@dataclass(frozen=True)
class _Folded(StandIn):
    """Rows for the final fit, and in `by_fold` others for the folds, which are moved to lie around zero.

    Far from zero, rounding each fold's mean would blur the small differences between them. The move changes
    the folds' intercepts and nothing else, so their losses are those of the real rows.
    """

    by_fold: StandIn

    @property
    def folded(self) -> StandIn:
        return self.by_fold

    def folds(self, cv: Any, X: Any, groups: Any, random_state: Any) -> list[Fold]:
        return self.by_fold.folds(cv, X, groups, random_state)

    def problem(self, *, thorough: bool, folds: Sequence[Fold] = ()) -> Problem:
        by_fold = self.by_fold.problem(thorough=thorough, folds=folds)
        return cast(Problem, _FoldedProblem(super().problem(thorough=thorough), by_fold))


def least_squares_training(
    blocks: Blocks, columns: Columns, target_shape: tuple[int, ...], n_folds: int, options: Mapping[str, Any]
) -> StandIn:
    """`target_shape` is that of one row's y."""

    def condensed(block: Block) -> list[Condensed | None]:
        weight = block_weight(block)
        X, n_rows = columns.read(block, weight), len(weight)
        targets = read_target(block["y"], n_rows).reshape(n_rows, -1)
        offset = read_offset(block.get("offset"), n_rows, targets.shape[1])
        if offset is not None:
            targets = read_target(targets - offset, n_rows)
        return condense(X, targets, weight, block_folds(block), n_folds, columns.features.names)

    p = columns.width
    width = p + int(np.prod(target_shape))
    blocks.require_workers_hold(width, n_folds)
    folds = blocks.reduce(condensed, merged_groups, size=n_folds * width**2)
    require_rows(folds)
    read_weight([fold is not None for fold in folds], n_folds)
    folds, has_offset = [fold for fold in folds if fold], "offset" in blocks.parts | blocks.constants
    require_weight_sum(sum(fold.weight for fold in folds))
    whole = cast(Condensed, merged(folds))

    def fields(parts: list[Condensed], origin: Floats | float = 0.0) -> dict[str, Any]:
        height = 2 * width + 1
        X, y = np.empty((len(parts), height, p)), np.empty((len(parts), height, width - p))
        weight = np.empty((len(parts), height))
        for number, part in enumerate(parts):
            rows, weight[number] = stand_in(replace(part, anchor=part.anchor - origin))
            X[number], y[number] = rows[:, :p], rows[:, p:]
        flat = X.reshape(-1, p), y.reshape(-1, *target_shape), weight.ravel()
        found = stand_in_fields(columns, *flat, options, "gaussian", has_offset)
        return found | {"fold": np.arange(len(parts)).repeat(height), "count": whole.count}

    if "cv" not in options:
        return StandIn(**fields([whole]))
    origin = whole.anchor if options["fit_intercept"] else 0.0
    return _Folded(**fields([whole]), by_fold=StandIn(**fields(folds, origin)))
