"""Checks of constructor parameters. Each message names the parameter, its value and what is allowed."""

from collections.abc import Sequence
from math import inf, nan
from numbers import Integral, Real
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.memory import require_memory

# The least that a path holds for each penalty of its grid.
_PENALTY_BYTES = 64


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return nan


def number(name: str, value: Any, low: float = 0, high: float = inf, *, ends: str = "[)") -> float:
    """A real number in an interval whose `ends` are written as in mathematics."""
    if type(value) is float or (isinstance(value, Real) and not isinstance(value, bool)):
        x = value if type(value) is float else _as_float(value)
        if (low < x or (x == low and ends[0] == "[")) and (x < high or (x == high and ends[1] == "]")):
            return x
    raise ValueError(f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}; got {value!r}")


def share(name: str, value: Any) -> float:
    return number(name, value, 0, 1, ends="[]")


def numbers(name: str, values: Any, low: float = 0, high: float = inf, *, ends: str = "[)") -> Floats:
    """One number or a sequence of them, as a non-empty array."""
    if type(values) is np.ndarray and values.dtype == np.float64 and values.ndim == 1 and values.size:
        for extreme in values.min(), values.max():
            number(name, float(extreme), low, high, ends=ends)
        return values.copy()
    items = np.asarray(values, dtype=object)
    if items.ndim > 1 or not items.size:
        raise ValueError(f"{name} must be a number or a flat, non-empty list of numbers; got {values!r}")
    return np.array([number(name, item, low, high, ends=ends) for item in items.ravel()])


def count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) < 2**63:
        return int(value)
    raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}")


def grid_size(name: str, value: Any) -> int:
    size = count(name, value)
    require_memory(size * _PENALTY_BYTES, "{}={:,}", "try fewer penalties", name, size)
    return size


def flag(name: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False; got {value!r}")


def choice(name: str, value: Any, options: Sequence[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}")


def jobs(value: Any) -> int | None:
    if value is None or (isinstance(value, Integral) and 0 < abs(int(value)) < 2**31):
        return None if value is None else int(value)
    raise ValueError(f"n_jobs must be None or a number of threads, or -1 for every core; got {value!r}")
