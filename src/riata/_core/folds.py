"""A split of the rows, in the form that solvers take."""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Indices

#: Leave-one-out keeps each row's own loss up to this many rows. More are pooled in runs, so that the model
#: stays small.
MOST_ROW_FOLDS = 2048


@dataclass(frozen=True, eq=False)
class Fold:
    """`listed_train` is None when the fold trains on all other rows: leave-one-out would list n².

    With `stands_in`, the rows stand in for those of a Dask collection.
    """

    n_rows: int
    test: Indices
    listed_train: Indices | None = None
    stands_in: bool = False

    @property
    def train(self) -> Indices:
        if self.listed_train is not None:
            return self.listed_train
        return np.delete(np.arange(self.n_rows), self.test)


def is_partition(folds: list[Fold]) -> bool:
    """Whether each row is held out once, and trains every other fold."""
    if any(fold.listed_train is not None for fold in folds):
        return False
    counts = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=folds[0].n_rows)
    return bool((counts == 1).all())
