"""What makes a pickle outlive the private modules: public class names and a format version."""

from typing import Any, TypeVar

import numpy as np

FORMAT_VERSION = 1

Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Give a class its name in `riata`, which is the one that pickles then record."""
    cls.__module__ = "riata"
    return cls


def _aligned(value: Any) -> Any:
    """Arrays that travel outside their pickle, as Dask sends them, may arrive at any address."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if type(value) is dict:
        return {key: _aligned(item) for key, item in value.items()}
    return type(value)(map(_aligned, value)) if type(value) in (list, tuple) else value


class Stored:
    """Stamps pickles with the format version. The state must be arrays, built-in types and public classes."""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"this {type(self).__name__} was stored in format {version}, and this riata reads up to "
                f"format {FORMAT_VERSION}; upgrade riata"
            )
        self.__dict__.update(_aligned(state))
