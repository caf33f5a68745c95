"""Read what goes with each row of X: the target, the weight and the offset."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import require_finite
from riata._core.lazy import refuse_lazy

if TYPE_CHECKING:
    from riata.estimators.features import Features

# Sums of squared targets must neither overflow nor underflow.
_TARGET_LIMIT = 1e150


def require_length(name: str, values: NDArray[Any], n_rows: int) -> None:
    if values.ndim == 0 or len(values) != n_rows:
        raise ValueError(f"{name} has shape {values.shape}, but X has {n_rows} rows; give one for each row")


def row_numbers(name: str, values: Any, n_rows: int, *, most_dimensions: int = 1) -> Floats:
    """Finite float64 values with a first axis as long as X."""
    refuse_lazy(name, values)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; drop those rows")
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or times; turn them into numbers, such as days since a start")
    if array.dtype == object and (pandas := nw.dependencies.get_pandas()):
        array = np.where(pandas.isna(array), np.nan, array)
    try:
        array = np.asarray(array, dtype=np.float64, order="C")
        array = array if array.flags.aligned else array.copy()
    except (TypeError, ValueError, OverflowError) as error:
        advice = "; to predict labels, use a classifier" if name == "y" and array.ndim else ""
        raise ValueError(f"{name} must hold numbers ({error}){advice}") from None
    require_length(name, array, n_rows)
    if most_dimensions == 1 and array.shape == (n_rows, 1):
        array = array[:, 0]
    if array.ndim > most_dimensions or not array.size:
        raise ValueError(
            f"{name} has shape {array.shape}; it must have 1 to {most_dimensions} non-empty axes"
        )
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        kind = "NaN" if np.isnan(array[tuple(place)]) else "infinity"
        where = f"row {place[0]}" + (f", column {place[1]}" if array.ndim == 2 else "")
        raise ValueError(f"{name} contains {kind} in {where}; drop those rows")
    return array


def require_target(y: Any) -> None:
    if y is None:
        raise ValueError("this model requires y to be passed, but the target y is None")


def read_target(y: Any, n_rows: int) -> Floats:
    """One numeric target, or a column for each of several."""
    require_target(y)
    y = row_numbers("y", y, n_rows, most_dimensions=2)
    sizes = np.abs(y).max(axis=0).tolist() if y.ndim == 2 else [max(y.max(), -y.min())]
    if any(size > _TARGET_LIMIT or 0 < size < 1 / _TARGET_LIMIT for size in sizes):
        raise ValueError(f"y's size is outside {1 / _TARGET_LIMIT:g} to {_TARGET_LIMIT:g}; change its units")
    return y


def read_weight(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = row_numbers("sample_weight", sample_weight, n_rows)
    if weight.min() < 0:
        row = np.argmin(weight)
        raise ValueError(f"sample_weight must not be negative; row {row} has {weight[row]:g}")
    if not weight.any():
        raise ValueError("sample_weight is zero for every row; give at least one non-zero weight")
    return weight


def read_offset(offset: Any, n_rows: int, n_outputs: int) -> Floats | None:
    """The offset as (rows, 1) or (rows, outputs)."""
    if offset is None:
        return None
    if np.isscalar(offset):
        offset = np.full(n_rows, offset)
    array = row_numbers("offset", offset, n_rows, most_dimensions=2).reshape(n_rows, -1)
    if array.shape[1] not in (1, n_outputs):
        raise ValueError(f"offset has {array.shape[1]} columns, but the model has {n_outputs} outputs")
    return array


@dataclass(frozen=True)
class Rows:
    """The training rows of positive weight. `kept` gives their places among those given, or is None for all.

    `weight` is scaled to a maximum of one, and `unit` is the weight that this stands for.
    """

    X: Matrix
    y: NDArray[Any]
    weight: Floats
    offset: Floats | None
    kept: Indices | None
    unit: float

    @property
    def total_weight(self) -> float:
        return self.unit * float(self.weight.sum())


def weighted_rows(
    features: "Features", y: NDArray[Any], weight: Floats | None, offset: Floats | None
) -> Rows:
    """Drop the rows of weight zero, so that nothing in them can reach the fit."""
    X = features.matrix
    if weight is None:
        return Rows(X, y, np.ones(len(y)), offset, None, 1.0)
    unit = float(weight.max())
    weight = weight / unit
    if weight.all():
        return Rows(X, y, weight, offset, None, unit)
    require_finite(X[np.flatnonzero(weight == 0)], features.names)
    kept = np.flatnonzero(weight)
    # The order in memory decides the order of sums, so it is kept, and with it the last digit.
    X = X.T.take(kept, axis=1).T if isinstance(X, np.ndarray) and not X.flags.c_contiguous else X[kept]
    return Rows(X, y[kept], weight[kept], None if offset is None else offset[kept], kept, unit)
