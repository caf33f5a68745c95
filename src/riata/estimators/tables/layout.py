"""Which coefficients each of a table's columns has, and options that go by their names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from riata._core.arrays import Floats, Indices
from riata.estimators.tables.values import listed, plain


@dataclass(frozen=True)
class Layout:
    """What a fit learns of a table. Its fields are built-in values, so that a model can store them.

    `levels` numbers the levels of each categorical column, by the column's position. Level 0 of the
    columns in `referenced` has no indicator. With `coded`, such a column stays one column, of codes.
    `names` has a name for each column of the matrix.
    """

    labels: list[Any]
    names: list[str]
    levels: dict[int, dict[Any, int]] = field(default_factory=dict)
    referenced: set[int] = field(default_factory=set)
    coded: bool = False
    library: str = "pandas"
    unseen: str = "error"
    n_rows: int = 0

    def widths(self) -> Indices:
        widths = np.ones(len(self.labels), np.intp)
        if not self.coded:
            for position, levels in self.levels.items():
                widths[position] = len(levels) - (position in self.referenced)
        return widths

    def starts(self) -> list[int]:
        """Where each column begins in the matrix, and where the last one ends."""
        return [0, *np.cumsum(self.widths()).tolist()]

    def identifiers(self) -> list[Any]:
        """The columns in which no two training rows shared a level."""
        return [
            self.labels[position] for position, levels in self.levels.items() if len(levels) == self.n_rows
        ]

    def reference_names(self) -> list[str]:
        return [
            indicator_name(self.labels[position], next(iter(self.levels[position])))
            for position in sorted(self.referenced)
        ]


def indicator_name(label: Any, level: Any) -> str:
    return f"{label}[{level}]"


def array_names(n_columns: int) -> list[str]:
    return [f"x{column}" for column in range(n_columns)]


def by_name(values: Any) -> dict[Any, Any] | None:
    """An option as a dictionary, if it goes by name. A Series does, unless its index just counts."""
    if nw.dependencies.is_pandas_series(values):
        counts = values.index.tolist() == list(range(len(values)))
        values = None if counts else values.to_dict()
    return {plain(key): value for key, value in values.items()} if isinstance(values, Mapping) else None


def _unknown_name(option: str, key: Any, names: list[Any]) -> ValueError:
    folded = {str(name).casefold(): name for name in reversed(names)}
    nearest = get_close_matches(str(key).casefold(), folded, 1, 0.5)
    advice = f"did you mean {folded[nearest[0]]!r}?" if nearest else f"choose from {listed(names, 12)}"
    return ValueError(f"{option} names {key!r}, which is not a column of X; {advice}")


def _array_place(option: str, key: Any, n_columns: int) -> int:
    number = int(key[1:]) if isinstance(key, str) and key[:1] == "x" and key[1:].isdecimal() else key
    if isinstance(number, Integral) and not isinstance(number, bool) and 0 <= int(number) < n_columns:
        return int(number)
    raise ValueError(
        f"{option} names {key!r}, but X is an array, whose columns go by the numbers 0 to {n_columns - 1}; "
        "use those, or pass a DataFrame"
    )


def _places(option: str, keys: list[Any], layout: Layout) -> list[tuple[Any, slice]]:
    """The matrix's columns that each key stands for. Indicators come last, so that they override."""
    starts, positions = layout.starts(), {label: position for position, label in enumerate(layout.labels)}
    places = [(key, slice(*starts[positions[key] : positions[key] + 2])) for key in keys if key in positions]
    others = [key for key in keys if key not in positions]
    if others:
        spans = dict.fromkeys(layout.reference_names(), slice(0))
        spans |= {name: slice(place, place + 1) for place, name in enumerate(layout.names)}
        for key in others:
            if key not in spans:
                raise _unknown_name(option, key, list(dict.fromkeys([*layout.labels, *layout.names])))
            places.append((key, spans[key]))
    return places


def spread_option(option: str, values: Any, default: float, layout: Layout | None, width: int) -> Floats:
    """A value for each of the matrix's `width` columns, from one, one for each of X's, or some by name."""
    if values is None:
        return np.full(width, default, dtype=np.float64)
    named = by_name(values)
    if named is not None:
        result = np.full(width, default, dtype=np.float64)
        if layout is None:
            places: list[tuple[Any, Any]] = [(key, _array_place(option, key, width)) for key in named]
        else:
            places = _places(option, list(named), layout)
        for key, place in places:
            try:
                result[place] = default if named[key] is None else float(named[key])
            except (TypeError, ValueError):
                raise ValueError(f"{option} for {key!r} must be a number; got {named[key]!r}") from None
        return result
    n_columns = width if layout is None else len(layout.labels)
    try:
        given = np.asarray(values)
        if given.dtype == object:
            given = np.where(np.equal(given, np.array(None)), default, given)
        result = np.array(np.broadcast_to(given.astype(np.float64), n_columns))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"{option} must be one number, one for each of X's {n_columns} columns, or a dict by column"
        ) from None
    return result if layout is None else np.repeat(result, layout.widths())


def bound_sides(bounds: Any, n_columns: int) -> tuple[Any, Any]:
    """`bounds` as two options that go by column: the lower limits and the upper."""
    named = None if bounds is None else by_name(bounds)
    if named is not None:
        pairs = {key: _pair(f"bounds for {key!r}", pair) for key, pair in named.items()}
        return {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}
    lower, upper = _pair("bounds", bounds)
    if n_columns == 2 and isinstance(lower, tuple):
        raise ValueError(
            "bounds is (lower, upper), not a pair for each column; give each side as a list, "
            "such as ([0, 0], [1, None])"
        )
    return lower, upper


def _pair(name: str, pair: Any) -> tuple[Any, Any]:
    try:
        lower, upper = (None, None) if pair is None else pair
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a pair (lower, upper); got {pair!r}") from None
    return lower, upper
