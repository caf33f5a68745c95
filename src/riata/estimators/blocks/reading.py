"""Learn the columns of a Dask collection, and read its blocks as a fit in memory reads the whole."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Matrix
from riata._core.design import require_finite
from riata._core.lazy import is_lazy
from riata.estimators.blocks.aligned import MOST_NUMBERS, Block, Blocks, is_frame
from riata.estimators.features import Features, learn_features, read_features
from riata.estimators.rows import read_weight, row_numbers
from riata.linear.problem import GRAM_LIMIT


def require_width(n_columns: int, width: int, n_folds: int = 1, counted: str = "columns and targets") -> None:
    """Raise unless a `width` by `width` matrix for each fold fits in a task."""
    if n_folds * width**2 > MOST_NUMBERS:
        folds, advice = (f" in {n_folds:,} folds", " or folds") if n_folds > 1 else ("", "")
        raise ValueError(
            f"X has {n_columns:,} columns, which makes {width:,} {counted}, and a fit on Dask data{folds} "
            f"takes at most {int((MOST_NUMBERS / n_folds) ** 0.5):,}; use fewer columns{advice}, or "
            "data in memory"
        )


def require_rows(found: Any) -> None:
    """Raise if a pass met only empty blocks."""
    if found is None:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")


def block_height(block: Block) -> int:
    return next(int(value.shape[0]) for value in block.values() if not np.isscalar(value))


def block_weight(block: Block) -> Floats:
    """The weight of each row, which in one block may be zero throughout."""
    n_rows, weight = block_height(block), block.get("sample_weight", 1.0)
    weight = row_numbers("sample_weight", np.full(n_rows, weight) if np.isscalar(weight) else weight, n_rows)
    if weight.any():
        read_weight(weight, n_rows)
    return weight


def _witnesses(frame: Any, positions: list[int]) -> Any:
    """A few of the rows, which show every value of these columns."""
    firsts = np.zeros(len(frame), bool)
    for position in positions:
        column = frame.iloc[:, position]
        new = ~column.duplicated().to_numpy() & column.notna().to_numpy()
        if new.sum() > GRAM_LIMIT:
            raise ValueError(
                f"X's column {column.name!r} has over {GRAM_LIMIT:,} distinct values, more than the columns "
                "that a fit on Dask data takes; drop it, group its levels, or give it a numeric dtype"
            )
        firsts |= new
    return frame[firsts]


def _sample_table(X: Any, blocks: Blocks) -> tuple[Any, int]:
    """A small table with X's columns and levels, and X's rows of positive weight if they were counted."""
    from dask.dataframe.dispatch import concat, make_meta, meta_nonempty

    example = meta_nonempty(make_meta(X))
    positions = [place for place, dtype in enumerate(example.dtypes) if dtype.kind not in "biufcmM"]
    if not positions:
        return example, 0

    def survey(block: Block) -> tuple[Any, int]:
        kept = block_weight(block) > 0
        frame = block["X"][kept]
        # A missing value is reported by the next pass, which knows its row.
        return _witnesses(frame[frame.iloc[:, positions].notna().all(axis=1).to_numpy()], positions), len(
            frame
        )

    def merge(parts: list[tuple[Any, int]]) -> tuple[Any, int]:
        frames, counts = zip(*parts, strict=True)
        frames = [frame.reset_index(drop=True) for frame in frames]
        return _witnesses(concat(frames, uniform=True, ignore_order=True), positions), sum(counts)

    found = blocks.reduce(survey, merge, ["X", "sample_weight"])
    require_rows(found)
    return found if len(found[0]) else (example, 0)


@dataclass(frozen=True)
class Columns:
    """What a fit has learnt of X. The matrix of `features` has its columns, and none of its rows."""

    features: Features
    learnt: dict[str, Any]
    # With `_layout` and `n_features_in_`, this makes it a model to `read_features`. As in memory, levels
    # that only rows of weight zero have are passed over.
    unseen = "ignore"

    @classmethod
    def learn(cls, X: Any, blocks: Blocks, options: Mapping[str, Any], penalised: bool) -> "Columns":
        """It takes a pass only if X is a Dask DataFrame with text or categories."""
        n_rows, weight = 0, None
        if not is_lazy(X):
            # The levels depend on the weights, and these are no larger than one of X's columns.
            if "sample_weight" in blocks.parts:
                weight = blocks.reduce(block_weight, np.concatenate, ["sample_weight"])
        elif X.ndim != 2:
            raise ValueError("X must have rows and columns; reshape it with X[:, None] or X.to_frame()")
        elif is_frame(X):
            X, n_rows = _sample_table(X, blocks)
        else:
            X = np.zeros((1, X.shape[1]), np.float64 if X.dtype == object else X.dtype)
        features, learnt = learn_features(X, options, penalised=penalised, sample_weight=weight)
        if n_rows:
            learnt["_layout"] = learnt["_layout"] | {"n_rows": n_rows}
        return cls(replace(features, matrix=np.empty((0, features.matrix.shape[1]))), learnt)

    @property
    def _layout(self) -> Any:
        return self.learnt["_layout"]

    @property
    def n_features_in_(self) -> int:
        return int(self.learnt["n_features_in_"])

    @property
    def width(self) -> int:
        return int(self.features.matrix.shape[1])

    def read(self, block: Block, weight: Floats) -> Matrix:
        """A block's matrix. Rows of weight zero are checked here, since no sum will see them."""
        matrix = read_features(self, block["X"]).matrix
        matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
        if not weight.all():
            require_finite(matrix[np.flatnonzero(weight == 0)], self.features.names)
        return matrix
