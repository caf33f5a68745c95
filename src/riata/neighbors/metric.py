"""A distance between rows, in the form that the kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import frexp, inf, lgamma, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata._core.design import DesignMatrix, require_finite
from riata.neighbors.storage import for_each_value, greatest_size, is_sparse, values_of, with_values

#: The power that stands for the cosine distance.
COSINE = 0.0
# Training values are brought within 2 to this power, and its inverse, so that squares stay in range.
_USUAL_EXPONENT = 200
_FARTHEST_QUERY = 1e150


def _finite_size(X: Any, names: Sequence[str] | None) -> float:
    size = greatest_size(X)
    if not size < inf:
        require_finite(X, names)
    return size


def _unit_rows(X: Any) -> Any:
    """Dividing by the greatest entry first keeps squares in range, and gives parallel rows the same bits."""
    if not is_sparse(X):
        largest = np.abs(X).max(axis=1, keepdims=True)
        X = np.divide(X, np.where(largest > 0, largest, 1), order="C")
        X /= np.sqrt(np.maximum(np.einsum("ij,ij->i", X, X), 1))[:, None]
        return X
    row, largest = np.arange(X.shape[0]).repeat(np.diff(X.indptr)), np.zeros(X.shape[0])
    np.maximum.at(largest, row, np.abs(X.data))
    values = X.data / np.where(largest > 0, largest, 1)[row]
    return with_values(X, values / np.sqrt(np.maximum(np.bincount(row, values**2), 1))[row])


def _deviations(X: Any, count: Floats | None, names: Sequence[str] | None) -> Floats:
    """Each column's weighted population deviation, or 1 for a constant column."""
    share = np.full(X.shape[0], 1 / X.shape[0]) if count is None else count / count.sum()
    variance = DesignMatrix(X, centred=True, names=names).view(share).variance
    return np.sqrt(np.where(variance > 0, variance, 1))


@dataclass
class Metric:
    """The `power` norm of the differences between rows, each times its column's `scale`.

    Multiplying the rows by the scale would round them, and break ties and offsets. So they are multiplied
    only by 2^`exponent`, which is exact, and the kernels apply the rest to the differences. Their
    distances are then `unit` times too large.
    """

    power: float
    scale: Floats
    exponent: NDArray[np.int32]
    unit: float
    #: What each column's differences must still be multiplied by, and the same as the kernels take it.
    rest: Floats
    weight: Floats
    #: Whether any exponent is not zero.
    shifts: bool

    @classmethod
    def learnt(
        cls,
        X: Any,
        power: float,
        factor: Floats | None,
        standardize: bool,
        count: Floats | None,
        names: Sequence[str] | None,
    ) -> "Metric":
        size, scale = _finite_size(X, names), np.ones(X.shape[1]) if factor is None else factor
        if standardize:
            deviations = _deviations(X, count, names)
            with np.errstate(over="ignore"):
                scale = scale / deviations
        fraction, exponent = np.frexp(scale)
        exponent -= 1
        if shifts := (standardize or factor is not None) and exponent.any():
            with np.errstate(over="ignore"):
                size = greatest_size(np.ldexp(values_of(X), for_each_value(X, exponent)))
        if size == inf or greatest_size(scale) == inf:
            raise ValueError("X overflows once weighted by metric_params['w']; scale those weights down")
        shift = -frexp(size)[1] if abs(frexp(size)[1]) > _USUAL_EXPONENT and power != COSINE else 0
        shift = min(shift, 1000)
        rest = np.ones_like(scale) if power == COSINE else 2 * fraction
        weight = rest * rest if power == 2 else rest
        return cls(power, scale, exponent + shift, 2.0**shift, rest, weight, bool(shifts or shift))

    def applied(self, X: Any) -> Any:
        """X as the kernels take it. This may be X itself."""
        if self.power == COSINE:
            return _unit_rows(with_values(X, values_of(X) * for_each_value(X, self.scale)))
        if not self.shifts:
            return X
        with np.errstate(over="ignore"):
            return with_values(X, np.ldexp(values_of(X), for_each_value(X, self.exponent)))

    def checked(self, X: Any, names: Sequence[str] | None) -> Any:
        """`applied`, for rows that the fit has not seen."""
        size, rows = _finite_size(X, names), self.applied(X)
        if (size if rows is X else greatest_size(rows)) > _FARTHEST_QUERY:
            raise ValueError(f"X holds {size:g}, too far from the training rows to measure; check its units")
        return rows

    def log_unit_volume(self) -> float:
        """The log of the volume, in the data's units, of the ball of radius one."""
        width, inverse = len(self.scale), 0 if self.power == inf else 1 / self.power
        ball = width * (log(2) + lgamma(1 + inverse)) - lgamma(1 + width * inverse)
        return ball - float(np.log(self.scale).sum())
