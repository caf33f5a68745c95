"""Make arrays fit for the C functions, and put their statuses into words.

Shapes are checked before a call. The C functions check the values, so those are searched only after one has
failed, to name the fault.
"""

from concurrent.futures import CancelledError
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats
from riata._core.lazy import refuse_lazy
from riata.kernels._bindings import BAD_SIZE, BAD_VALUE, NO_MEMORY

_FLOAT = np.dtype(np.float64)


def floats(name: str, values: Any, *, by_row: bool = True) -> Floats:
    """Aligned, contiguous float64, which is the given array if that will do."""
    if type(values) is np.ndarray and values.dtype is _FLOAT:
        flags = values.flags
        if flags.aligned and (flags.c_contiguous or (flags.f_contiguous and not by_row)):
            return values
    refuse_lazy(name, values)
    if sparse.issparse(values):
        raise ValueError(f"{name} is sparse, and riata.kernels takes dense arrays; the estimators take both")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; drop or fill them")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        return np.require(array, _FLOAT, ["A", "F" if array.flags.f_contiguous and not by_row else "C"])
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers ({error})") from None


def matrix(name: str, values: Any, *, by_row: bool = True) -> Floats:
    array = floats(name, values, by_row=by_row)
    if array.ndim != 2 or not array.size:
        raise ValueError(f"{name} has shape {array.shape}; it must have two axes, neither of them empty")
    return array


def vector(name: str, values: Any, length: int) -> Floats:
    array = floats(name, values)
    if array.shape != (length,):
        raise ValueError(f"{name} has shape {array.shape}; it must have shape ({length},)")
    return array


def require(name: str, values: Floats, valid: Any, rule: str) -> None:
    if not valid.all():
        place = np.unravel_index(np.argmin(valid), valid.shape)
        index = f"[{', '.join(map(str, place))}]" if place else ""
        raise ValueError(f"{name}{index} is {values[place]:g}; it must be {rule}")


def require_weights(name: str, weight: Floats | None) -> None:
    if weight is not None:
        require(name, weight, (weight >= 0) & (weight < np.inf), "finite and not negative")
        if not weight.any():
            raise ValueError(f"{name} is zero for every row; give at least one non-zero weight")


def fail(status: int, otherwise: str, sample_weight: Floats | None = None, **finite: Floats) -> NoReturn:
    """Raise for a status. `otherwise` says what is wrong if the weights are sound and the arrays finite."""
    if status == NO_MEMORY:
        raise MemoryError("the kernel could not allocate its scratch memory")
    if status not in (BAD_SIZE, BAD_VALUE):
        # On the main thread, the signal handler's own exception arrives before this line.
        raise CancelledError
    for name, values in finite.items():
        require(name, values, np.isfinite(values), "finite")
    require_weights("sample_weight", sample_weight)
    raise ValueError(otherwise)
