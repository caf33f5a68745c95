"""Say when two values are the same: within a process, and from one process to the next."""

import hashlib
import inspect
import json
import os
from collections.abc import Hashable, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

# These change how a fit runs and not what it finds.
_INCIDENTAL = ("n_jobs", "verbose")
# A setting counts to this many digits, since the last bits of a log grid differ between machines.
_DIGITS = 12


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def value_key(value: Any) -> Hashable:
    """Equal for equal plain data of one type, and otherwise only for the same object.

    1 and 1.0 differ, as they do for `max_features`.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return type(value).__name__, value if value == value else "nan"
    if isinstance(value, list | tuple):
        return tuple, *map(value_key, value)
    if isinstance(value, dict):
        return dict, frozenset((value_key(name), value_key(item)) for name, item in value.items())
    return id(value)


def _name(thing: Any) -> str:
    """With only the top package, since private modules move. A script may also be run as a module."""
    package = str(getattr(thing, "__module__", "")).partition(".")[0].replace("__mp_main__", "__main__")
    return f"{package}.{getattr(thing, '__qualname__', thing.__name__)}"


def describe(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A value as JSON data that is alike in every process, and under later releases of its library.

    Journals hold digests of this, so any change to what it gives needs a new `JOURNAL_FORMAT`.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in within:
        return "..."
    inner = partial(describe, within=(*within, id(value)))
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=json.dumps)
    if isinstance(value, Mapping):
        return {"items": sorted(([inner(name), inner(item)] for name, item in value.items()), key=json.dumps)}
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, CodeType):
        return inner([value.co_code, value.co_consts, value.co_names])
    if inspect.isfunction(value) and "<" in value.__qualname__:
        # The name of a lambda or a local function does not tell it from the next.
        return inner([_name(value), value.__code__, value.__defaults__])
    if isinstance(value, np.ufunc):
        # Only some releases give it a module.
        return value.__name__
    if isinstance(value, type) or inspect.isroutine(value) or inspect.ismodule(value):
        return _name(value)
    if (plain := _as_plain(value)) is not None:
        return inner(plain)
    if type(value).__name__.startswith("_") and not is_estimator(value) and hasattr(value, "__dict__"):
        # A private class, such as that of `make_scorer`'s results, may be renamed along with its attributes.
        return {"holds": sorted(filter(None, map(inner, _held(value))), key=json.dumps)}
    return {_name(type(value)): inner(_contents(value))}


def _as_plain(value: Any) -> Any:
    """What an array, a date or the like stands for, since its attributes and repr do not say it for good."""
    if isinstance(value, np.dtype | Enum):
        return value.name
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tocoo"):
        cells = value.tocsr().sorted_indices()
        return [cells.shape, cells.indptr, cells.indices, cells.data]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else None


def _held(value: Any) -> list[Any]:
    return [item for item in vars(value).values() if not (isinstance(item, Mapping) and not item)]


def _contents(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):
        return value.get_state(legacy=False)["state"]
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state["state"]
    if is_estimator(value):
        return _changed(type(value), value.get_params(deep=False))
    if hasattr(value, "__dict__"):
        return _changed(type(value), vars(value))
    return None if " at 0x" in (text := repr(value)) else text


def _changed(kind: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not at their defaults, so that a class can gain a parameter."""
    defaults: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        # A compiled class may have no signature.
        with suppress(ValueError, TypeError):
            taken = inspect.signature(base).parameters
            defaults |= {name: parameter.default for name, parameter in taken.items()}
    return {
        name: item
        for name, item in settings.items()
        if name not in _INCIDENTAL and value_key(item) != value_key(defaults.get(name))
    }


def _rounded(text: str) -> float:
    return float(f"{float(text):.{_DIGITS}g}")


def digest(value: Any) -> str:
    plain = json.loads(json.dumps(describe(value)), parse_float=_rounded)
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()
