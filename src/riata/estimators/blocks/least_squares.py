"""Least squares on Dask data: one pass condenses each fold, and the usual solvers take it from there."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from riata.estimators.blocks.aligned import Block, Blocks
from riata.estimators.blocks.folds import block_folds
from riata.estimators.blocks.reading import Columns, block_weight, require_rows
from riata.estimators.blocks.stand_in import StandIn, stand_in_fields
from riata.estimators.rows import read_offset, read_target, read_weight
from riata.linear.condensed import Condensed, condense, merged_groups, stand_in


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
    folds = blocks.reduce(condensed, merged_groups, size=n_folds * (p + int(np.prod(target_shape))) ** 2)
    require_rows(folds)
    read_weight([fold is not None for fold in folds], n_folds)
    rows, weights = zip(*(stand_in(fold) for fold in folds if fold is not None), strict=True)
    X, y = np.vstack([part[:, :p] for part in rows]), np.vstack([part[:, p:] for part in rows])
    y, has_offset = y.reshape(-1, *target_shape), "offset" in blocks.parts | blocks.constants
    fields = stand_in_fields(columns, X, y, np.concatenate(weights), options, "gaussian", has_offset)
    count = sum(fold.count for fold in folds if fold is not None)
    return StandIn(**fields, fold=np.arange(len(rows)).repeat(len(rows[0])), count=count)
