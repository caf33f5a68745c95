"""Read the columns of a table, whichever library holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from riata.estimators.tables.values import date_error, plain, type_error

# Up to this many rows, a Python loop numbers a column's values sooner than a query can start.
_FEW_ROWS = 3000
_NUMBERS_AS_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class Categories:
    """A column as places among its distinct `values`, with -1 for a missing one.

    `declared` says that its type is categorical. `ranks` then orders the values, if the type does.
    """

    codes: NDArray[np.integer[Any]]
    values: list[Any]
    declared: bool = False
    ranks: list[int] | None = None


class Table(Protocol):
    """Columns go by position. `labels` are their names, as built-in values."""

    library: str
    labels: list[Any]
    n_rows: int

    def whole(self, positions: Sequence[int]) -> NDArray[Any] | None:
        """These columns as a matrix, if the library can give one for at most one copy."""

    def holds_numbers(self, position: int) -> bool: ...

    def is_sparse(self, position: int) -> bool: ...

    def numbers(self, position: int) -> NDArray[Any]:
        """A column that holds numbers, with NaN for the missing ones."""

    def entries(self, position: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows and values that a sparse column stores."""

    def categories(self, position: int) -> Categories: ...


class PandasTable:
    """Narwhals cannot see into pandas' object and sparse columns, and numbers text six times slower."""

    library = "pandas"

    def __init__(self, frame: Any) -> None:
        self.frame, self.n_rows = frame, len(frame)
        self.labels = [label if type(label) is str else plain(label) for label in frame.columns.tolist()]
        self.dtypes = frame.dtypes.tolist()

    @cached_property
    def columns(self) -> list[Any]:
        return [column for _, column in self.frame.items()]

    def whole(self, positions: Sequence[int]) -> NDArray[Any] | None:
        if positions != range(len(self.labels)):
            return None
        dtypes = set(self.dtypes)
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        return np.asarray(self.frame.to_numpy(np.float32 if dtypes == {np.dtype("f4")} else np.float64))

    def holds_numbers(self, position: int) -> bool:
        dtype = self.dtypes[position]
        if dtype.kind != "O" or dtype.type is str or dtype.name == "category":
            return dtype.kind in "biuf"
        return (
            nw.dependencies.get_pandas().api.types.infer_dtype(self.columns[position]) in _NUMBERS_AS_OBJECTS
        )

    def is_sparse(self, position: int) -> bool:
        dtype = self.dtypes[position]
        return hasattr(dtype, "fill_value") and dtype.kind in "biuf" and (dtype.fill_value == 0) is True

    def numbers(self, position: int) -> NDArray[Any]:
        column, dtype = self.columns[position], self.dtypes[position]
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return np.asarray(column.to_numpy())
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))

    def entries(self, position: int) -> tuple[NDArray[Any], NDArray[Any]]:
        array = self.columns[position].array
        return array.sp_index.to_int_index().indices, array.sp_values

    def categories(self, position: int) -> Categories:
        array, dtype = self.columns[position].array, self.dtypes[position]
        if dtype.kind in "mM":
            raise date_error(self.labels[position])
        if dtype.name == "category":
            used, codes = _renumbered(array.codes)
            return Categories(codes, array.categories.take(used).tolist(), True, used.tolist())
        try:
            codes, distinct = array.factorize()
        except (TypeError, NotImplementedError):
            raise type_error(self.labels[position], "lists or other containers") from None
        return Categories(codes, distinct.tolist())


class NarwhalsTable:
    def __init__(self, frame: Any) -> None:
        self.library, self.labels, self.n_rows = frame.implementation.value, list(frame.columns), len(frame)
        self.frame = frame

    @cached_property
    def columns(self) -> list[Any]:
        return list(self.frame.iter_columns())

    @cached_property
    def dtypes(self) -> list[Any]:
        return [column.dtype for column in self.columns]

    def whole(self, positions: Sequence[int]) -> NDArray[Any] | None:
        if self.library != "polars" or positions != range(len(self.labels)):
            return None
        polars, native = nw.dependencies.get_polars(), self.frame.to_native()
        return native.to_numpy() if set(native.dtypes) in ({polars.Float64}, {polars.Float32}) else None

    def holds_numbers(self, position: int) -> bool:
        dtype = self.dtypes[position]
        return bool(dtype.is_numeric() or dtype == nw.Boolean)

    def is_sparse(self, position: int) -> bool:
        return False

    def numbers(self, position: int) -> NDArray[Any]:
        column, dtype = self.columns[position], self.dtypes[position]
        # Arrow refuses a cast that rounds, but its integers with nulls convert to floats by themselves.
        direct = dtype.is_float() or (self.library == "pyarrow" and dtype.is_integer())
        return np.asarray((column if direct else column.cast(nw.Float64)).to_numpy())

    def entries(self, position: int) -> tuple[NDArray[Any], NDArray[Any]]:
        values = self.numbers(position)
        return np.flatnonzero(values), values[values != 0]

    def categories(self, position: int) -> Categories:
        column, dtype = self.columns[position], self.dtypes[position]
        if dtype.is_temporal():
            raise date_error(self.labels[position])
        if dtype.is_nested():
            raise type_error(self.labels[position], "lists or other containers")
        declared = dtype in (nw.Categorical, nw.Enum)
        if self.n_rows > _FEW_ROWS and self.library == "pyarrow" and (declared or dtype == nw.String):
            encoded = column.to_native().dictionary_encode().combine_chunks()
            used, codes = _renumbered(encoded.indices.cast("int32").fill_null(-1).to_numpy())
            dictionary = encoded.dictionary.to_pylist()
            codes, values = _without_missing(codes, [dictionary[code] for code in used.tolist()])
        elif self.n_rows > _FEW_ROWS and (declared or dtype == nw.String):
            values = column.unique().drop_nulls().to_list()
            numbered = column.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
            codes = numbered.fill_null(-1).to_numpy()
        else:
            places: dict[Any, int] = {}
            try:
                listed = [places.setdefault(value, len(places)) for value in column.to_list()]
            except TypeError:
                raise type_error(self.labels[position], "lists or other containers") from None
            codes, values = _without_missing(np.array(listed, np.intp), list(places))
        return Categories(codes, values, declared, self._ranks(position, values))

    def _ranks(self, position: int, values: list[Any]) -> list[int] | None:
        column, dtype = self.columns[position], self.dtypes[position]
        if dtype == nw.Enum:
            order = dtype.categories
        elif self.library == "pyarrow" and nw.is_ordered_categorical(column):
            order = column.to_native().combine_chunks().dictionary.to_pylist()
        else:
            return None
        rank = {value: place for place, value in enumerate(order)}
        return [rank[value] for value in values]


def _renumbered(codes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The codes in use, and each row's place among those. A categorical type may declare many more."""
    in_use = np.zeros(int(codes.max(initial=-1)) + 2, bool)
    in_use[codes] = True
    used = np.flatnonzero(in_use[:-1])
    if len(used) == len(in_use) - 1:
        return used, codes
    return used, np.append(np.cumsum(in_use[:-1]) - 1, -1)[codes]


def _without_missing(codes: NDArray[Any], values: list[Any]) -> tuple[NDArray[Any], list[Any]]:
    present = np.array([value is not None and value == value for value in values], bool)
    if present.all():
        return codes, values
    places = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)
    return places[codes], [value for value, kept in zip(values, present, strict=True) if kept]


def as_table(X: Any) -> Table | None:
    """X as a table, or None if it is something else."""
    if nw.dependencies.is_pandas_dataframe(X):
        return PandasTable(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError(f"X is a lazy {type(X).__name__}; collect it into a DataFrame first")
    return NarwhalsTable(frame) if isinstance(frame, nw.DataFrame) else None
