"""A `Training` whose few rows stand in for those of a Dask collection."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riata._core.arrays import Floats, Indices
from riata._core.folds import Fold
from riata.estimators.blocks.reading import Columns
from riata.estimators.linear.training import Training, read_settings, read_training


@dataclass(frozen=True)
class StandIn(Training):
    """`fold` has the fold of each row, those of weight zero included. `count` is of the real rows."""

    fold: Indices
    count: int
    stands_in = True

    @property
    def n_rows(self) -> int:
        return self.count

    def folds(self, cv: Any, X: Any, groups: Any, random_state: Any) -> list[Fold]:
        """The folds into which the real rows were dealt."""
        masks = (self.fold == number for number in np.unique(self.fold))
        splits = [(np.flatnonzero(~held), np.flatnonzero(held)) for held in masks]
        return [replace(fold, stands_in=True) for fold in super().folds(splits, None, None, None)]


def require_weight_sum(total: float) -> None:
    if not np.isfinite(total):
        raise ValueError("sample_weight is so large that its sum overflows; scale it down")


def stand_in_fields(
    columns: Columns, X: Floats, y: Any, weight: Floats, options: Mapping[str, Any], family: str, offset: bool
) -> dict[str, Any]:
    """The fields of the `Training` for these rows, whose columns are those of the real X."""
    require_weight_sum(weight.sum())
    plain = {**options, "penalty_factor": None, "bounds": None, "groups": None}
    training = read_training(X, y, weight, None, plain, family)
    return vars(training) | {
        "features": replace(columns.features, matrix=X),
        "learnt": training.learnt | columns.learnt | {"_needs_offset": offset},
        "settings": read_settings(columns.features, options),
    }
