"""A distance between rows, in the form that the kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import frexp, inf, lgamma, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata._core.design import DesignMatrix, require_finite
from riata.neighbors._copy import normalise
from riata.neighbors.storage import Packed, by_rows, copied, greatest_size, is_sparse, unpacked

#: The power that stands for the cosine distance.
COSINE = 0.0
# Training values are brought within 2 to this power, and its inverse, so that squares stay in range.
_USUAL_EXPONENT = 200
_FARTHEST_QUERY = 1e150


def _column_sizes(X: Any) -> Floats:
    if not is_sparse(X):
        return np.maximum(X.max(axis=0), -X.min(axis=0), dtype=np.float64)
    np.maximum.at(sizes := np.zeros(X.shape[1]), X.indices, np.abs(X.data))
    return sizes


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
        size: float,
        power: float,
        factor: Floats | None,
        standardize: bool,
        count: Floats | None,
        names: Sequence[str] | None,
    ) -> "Metric":
        """`size` is X's `greatest_size`."""
        if not size < inf:
            require_finite(by_rows(X), names)
        scale = np.ones(X.shape[1]) if factor is None else factor
        if factor is None and not standardize and abs(frexp(size)[1]) <= _USUAL_EXPONENT:
            return cls(power, scale, np.zeros(len(scale), np.int32), 1.0, scale, scale, False)
        X = by_rows(X)
        if standardize:
            deviations = _deviations(X, count, names)
            with np.errstate(over="ignore"):
                scale = scale / deviations
        fraction, exponent = np.frexp(scale)
        exponent -= 1
        if shifts := exponent.any():
            with np.errstate(over="ignore"):
                size = greatest_size(np.ldexp(_column_sizes(X), exponent))
        if size == inf or greatest_size(scale) == inf:
            raise ValueError("X overflows once weighted by metric_params['w']; scale those weights down")
        shift = -frexp(size)[1] if abs(frexp(size)[1]) > _USUAL_EXPONENT and power != COSINE else 0
        shift = min(shift, 1000)
        rest = np.ones_like(scale) if power == COSINE else 2 * fraction
        weight = rest * rest if power == 2 else rest
        return cls(power, scale, exponent + shift, 2.0**shift, rest, weight, bool(shifts or shift))

    def apply(self, rows: Packed) -> None:
        """Turn rows, in place, into those that the kernels take."""
        if self.power != COSINE and not self.shifts:
            return
        values, columns = rows[:2] if isinstance(rows, tuple) else (rows, slice(None))
        with np.errstate(over="ignore"):
            if self.power != COSINE:
                np.ldexp(values, self.exponent[columns], out=values)
                return
            if (self.scale != 1).any():
                values *= self.scale[columns]
        starts = rows[2] if isinstance(rows, tuple) else np.arange(0, rows.size + 1, rows.shape[1])
        normalise(values.reshape(-1), starts)

    def applied(self, X: Any) -> Any:
        """X as the kernels take it. This may be X itself."""
        if self.power != COSINE and not self.shifts:
            return X
        self.apply(rows := copied(X)[0])
        return unpacked(rows, X.shape[1])

    def checked(self, X: Any, names: Sequence[str] | None) -> Any:
        """`applied`, for rows that the fit has not seen."""
        if not (size := greatest_size(X)) < inf:
            require_finite(X, names)
        rows = self.applied(X)
        if not (size if rows is X else greatest_size(rows)) <= _FARTHEST_QUERY:
            raise ValueError(f"X holds {size:g}, too far from the training rows to measure; check its units")
        return rows

    def log_unit_volume(self) -> float:
        """The log of the volume, in the data's units, of the ball of radius one."""
        width, inverse = len(self.scale), 0 if self.power == inf else 1 / self.power
        ball = width * (log(2) + lgamma(1 + inverse)) - lgamma(1 + width * inverse)
        return ball - float(np.log(self.scale).sum())
