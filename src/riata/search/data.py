"""The rows that `SearchCV` is given: their folds and their fingerprint."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target

from riata._core.arrays import Indices
from riata.estimators.matrices import checked_rows
from riata.estimators.rows import read_weight
from riata.search.identity import describe, digest
from riata.selection.splits import make_folds

Split: TypeAlias = tuple[Indices, Indices]

# Dense data is hashed this many numbers at a time, which bounds the copy.
_BLOCK = 1 << 20


def count_rows(values: Any) -> int | None:
    """None for a value that has no rows."""
    if hasattr(values, "shape"):
        return values.shape[0] if len(values.shape) else None
    return len(values) if isinstance(values, list | tuple) or hasattr(values, "__array__") else None


def _indexable(values: Any) -> Any:
    if sparse.issparse(values):
        return checked_rows(values)
    is_array_like = hasattr(values, "__array__") and not hasattr(values, "shape")
    return np.asarray(values) if is_array_like or isinstance(values, range) else values


@dataclass(frozen=True)
class Data:
    """`params` are for `fit`. `strata` numbers the classes, and is all zero if there are none."""

    X: Any
    y: Any
    params: dict[str, Any]
    splits: list[Split]
    strata: Indices

    @property
    def n_rows(self) -> int:
        return len(self.strata)

    def thinned(self, n_rows: int) -> list[Split]:
        """The folds with that share of their training rows. A larger share holds a smaller one.

        Each class keeps its proportion, and at least a row.
        """
        if n_rows >= self.n_rows:
            return self.splits
        shuffled, splits = np.random.default_rng(0).permutation(self.n_rows), []
        for train, test in self.splits:
            strata = self.strata[train]
            order, counts = np.lexsort((shuffled[train], strata)), np.bincount(strata)
            place = np.empty(len(train))
            place[order] = np.arange(len(train)) - np.repeat(counts.cumsum() - counts, counts)
            kept = place < np.maximum(np.round(counts * (n_rows / self.n_rows)), 1)[strata]
            splits.append((train[kept], test))
        return splits

    def fingerprints(self) -> dict[str, str]:
        by_row = {
            name: fingerprint(value) if count_rows(value) == self.n_rows else value
            for name, value in self.params.items()
        }
        folds = hashlib.sha256()
        for split in self.splits:
            for rows in split:
                folds.update(np.append(rows, -1).astype("<i8").tobytes())
        return {
            "data": digest([fingerprint(self.X), None if self.y is None else fingerprint(self.y), by_row]),
            "folds (seed any splitter that shuffles)": folds.hexdigest(),
        }


def _strata(y: Any) -> Indices:
    # It casts NaN to a whole number on its way to refusing it.
    with np.errstate(invalid="ignore"):
        kind = type_of_target(y, input_name="y")
    if kind in ("binary", "multiclass"):
        return np.unique(np.asarray(y).ravel(), return_inverse=True)[1]
    return np.zeros(count_rows(y) or 0, np.intp)


def read_data(
    X: Any, y: Any, sample_weight: Any, params: Mapping[str, Any], cv: Any, classifies: bool
) -> Data:
    params = {name: _indexable(value) for name, value in params.items()}
    X, y, groups = indexable(*map(_indexable, (X, y, params.pop("groups", None))))
    n_rows = count_rows(X)
    if n_rows is None:
        n_rows = len(X)
    weight = read_weight(sample_weight, n_rows)
    if weight is not None:
        params["sample_weight"] = weight
    strata = _strata(y) if classifies and y is not None else np.zeros(n_rows, np.intp)
    if cv is None or isinstance(cv, Integral | str):
        kept = np.arange(n_rows) if weight is None else np.flatnonzero(weight)
        folds = make_folds(cv, X, strata, groups, kept, stratify=bool(strata.any()))
        return Data(X, y, params, [(kept[fold.train], kept[fold.test]) for fold in folds], strata)
    # A splitter's rows keep their order, on which some models' fits depend.
    number = np.arange(n_rows)
    try:
        splits = [(number[train], number[test]) for train, test in check_cv(cv).split(X, y, groups)]
    except IndexError as error:
        raise ValueError(f"cv must give (train, test) pairs of row numbers under {n_rows}: {error}") from None
    if not splits:
        raise ValueError("cv gave no folds; a generator of splits can be used only once")
    return Data(X, y, params, splits, strata)


def _blocks(values: Any) -> Iterator[NDArray[Any]]:
    """Dense data as (columns, rows) blocks. A column of categories holds text, whatever its labels are."""
    if hasattr(values, "iloc"):
        frame = values.to_frame() if values.ndim == 1 else values
        for _, column in frame.items():
            if column.dtype.kind in "biuf":
                yield column.to_numpy(float, na_value=np.nan)[None]
            else:
                cells = column.astype(str) if column.dtype.name == "category" else column
                yield np.where(column.isna(), np.array(None), cells.to_numpy(object))[None]
    elif nw.dependencies.is_into_dataframe(values):
        yield from (
            column.to_numpy()[None] for column in nw.from_native(values, eager_only=True).iter_columns()
        )
    else:
        array = np.asarray(values, object if isinstance(values, list | tuple) else None)
        columns = array.reshape(len(array), -1).T
        step = 1 if array.dtype == object else max(1, _BLOCK // max(len(array), 1))
        yield from (columns[start : start + step] for start in range(0, len(columns), step))


def fingerprint(values: Any) -> str:
    """A digest of the cells by column, alike for any order, dtype, sparse format or kind of table."""
    places, numbers, others = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()

    def add(where: Any, cells: Any) -> None:
        places.update(where.astype("<i8").tobytes())
        numbers.update(np.where(np.isnan(cells), np.nan, cells).astype("<f8").tobytes())

    if hasattr(values, "tocsr"):
        matrix = sparse.csc_array(values.reshape(values.shape[0], -1), dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        n_rows, n_columns = matrix.shape
        add(np.repeat(np.arange(n_columns) * n_rows, np.diff(matrix.indptr)) + matrix.indices, matrix.data)
        n_cells = n_rows * n_columns
    else:
        n_cells = 0
        for block in _blocks(values):
            if block.dtype.kind in "biuf" or all(isinstance(cell, Real | None) for cell in block.flat):
                cells = block.astype(float, order="C").ravel()
                where = np.flatnonzero(cells)
                add(where + n_cells, cells[where])
            else:
                for number, column in enumerate(block.tolist()):
                    others.update(json.dumps([n_cells + number * len(column), describe(column)]).encode())
            n_cells += block.size
    return digest([count_rows(values), n_cells, *(part.hexdigest() for part in (places, numbers, others))])
