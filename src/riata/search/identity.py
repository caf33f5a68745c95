"""Say when two values are the same: within a process, and from one process to the next."""

import hashlib
import inspect
import json
from collections.abc import Hashable, Mapping
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

# These change how a fit runs and not what it finds.
_INCIDENTAL = ("n_jobs", "verbose")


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
    """A value as JSON data that holds no address, hash or pickle, and so is alike in every process."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in within:
        return "..."
    inner = partial(describe, within=(*within, id(value)))
    if isinstance(value, np.ndarray):
        return inner(value.tolist())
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
    if isinstance(value, type | np.ufunc) or inspect.isroutine(value) or inspect.ismodule(value):
        return _name(value)
    return {_name(type(value)): inner(_contents(value))}


def _contents(value: Any) -> Any:
    if is_estimator(value):
        return {name: item for name, item in value.get_params(deep=False).items() if name not in _INCIDENTAL}
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(value, "__dict__"):
        return vars(value)
    return None if " at 0x" in (text := repr(value)) else text


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(describe(value)).encode()).hexdigest()
