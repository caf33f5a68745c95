"""`Space`: the parameters to search, their branches and their forbidden combinations."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from itertools import combinations, product
from math import inf
from typing import Any

import numpy as np

from riata._core.stored import Stored, public
from riata.estimators import parameters
from riata.samplers.diagram import Ban, Condition, Point, Spans
from riata.samplers.domain import Domain
from riata.search.dimensions import (
    MOST_LEVELS,
    Choice,
    Dimension,
    Levels,
    Range,
    is_distribution,
    read_dimension,
)


def nearest(name: Any, names: Iterable[str]) -> str:
    """The end of a message about a misspelt name. A name that lacks only its step's prefix comes first."""
    names, wanted = sorted(names), str(name).lower()
    lowered = {known.lower(): known for known in names}
    close = [known for known in names if known.lower().split("__")[-1] == wanted]
    close += [lowered[known] for known in get_close_matches(wanted, lowered, 1, 0)]
    return f"; did you mean {close[0]!r}?" if close else ""


def _bounds(low: Any, high: Any, log: Any) -> tuple[float, float]:
    least = 0 if parameters.flag("log", log) else -inf
    first = parameters.number("low", low, least, ends="()")
    return first, parameters.number("high", high, first, ends="()")


@public
class Space(Stored):
    """The combinations of parameters that a search may try.

    Parameters
    ----------
    parameters : dict or list of dicts
        For each name, one of:

        - a list, tuple or array of choices, which may be any objects, estimators included;
        - a ``range``, `Space.integer`, `Space.real` or a ``scipy.stats`` distribution;
        - a dict from each choice to the parameters that exist only under it.

        A list of dicts is their union, as in scikit-learn.
    forbid : list of dicts, optional
        Combinations to leave out. Each maps names to a value, a list of values or a range, and bans the
        points that match it in every name.

    Examples
    --------
    >>> from riata import Space
    >>> kernels = {"linear": {}, "rbf": {"gamma": [0.001, 0.01, 0.1, 1]}, "poly": {"degree": [2, 3, 4]}}
    >>> Space({"C": [0.1, 1, 10, 100], "kernel": kernels}).size
    32
    >>> Space({"C": [0.1, 1, 10, 100], "kernel": kernels}, forbid=[{"C": 100, "kernel": "poly"}]).size
    29
    """

    def __init__(self, parameters: Any, forbid: Any = None) -> None:
        self.parameters, self.forbid = parameters, forbid
        self._build()

    def _build(self) -> None:
        # A list of dicts becomes a branch without a name.
        self._names: list[str | None] = []
        self._dimensions: list[Dimension] = []
        self._conditions: list[Condition] = []
        self._bans: list[Ban] = []
        self._read(self.parameters, None)
        self._named = [
            (axis, name, self._dimensions[axis].value)
            for axis, name in enumerate(self._names)
            if name is not None
        ]
        if not self._named:
            raise ValueError("the space is empty; give it at least one parameter")
        forbid = [self.forbid] if isinstance(self.forbid, Mapping) else self.forbid or []
        if not isinstance(forbid, list | tuple) or not all(
            isinstance(ban, Mapping) and ban for ban in forbid
        ):
            raise ValueError(f"forbid must be a list of dicts from names to values; got {self.forbid!r}")
        for ban in forbid:
            self._read_ban(ban)
        self._domain = Domain(self._dimensions, self._conditions, self._bans)
        if not self._domain.size:
            raise ValueError("the space is empty, since forbid bans every point; drop a ban")

    def _add(self, name: str | None, dimension: Dimension, condition: Condition) -> int:
        self._names.append(name)
        self._dimensions.append(dimension)
        self._conditions.append(condition)
        axis = len(self._names) - 1
        if name is not None and any(self._coexist(other, axis) for other in self._axes_of(name)[:-1]):
            raise ValueError(f"{name!r} appears twice in one branch of the space; give it once")
        return axis

    def _read(self, given: Any, condition: Condition) -> None:
        if isinstance(given, list | tuple) and all(isinstance(item, Mapping) for item in given):
            if len(given) > 1:
                axis = self._add(None, Choice(range(len(given)), branches=True), condition)
                for level, item in enumerate(given):
                    self._read(item, (axis, level))
                self._ban_overlaps(axis)
                return
            given = given[0] if given else {}
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            hint = "" if condition is None else ". To use a dict as a value, put it in a list"
            raise ValueError(
                f"a space or a branch must be a dict by name, or a list of them; got {given!r}{hint}"
            )
        # In sorted order a grid's rows are those of scikit-learn's.
        for name in sorted(given):
            values = given[name]
            if not isinstance(values, Mapping):
                self._add(name, read_dimension(name, values), condition)
                continue
            if not values:
                raise ValueError(f"space[{name!r}] is empty; give it at least one branch")
            axis = self._add(name, Choice(values, branches=True), condition)
            for level, branch in enumerate(values.values()):
                self._read(branch, (axis, level))

    def _axes_of(self, name: str) -> list[int]:
        return [axis for axis, known in enumerate(self._names) if known == name]

    def _path(self, axis: int) -> dict[int, int]:
        """The level of each branch above an axis."""
        condition = self._conditions[axis]
        return {} if condition is None else self._path(condition[0]) | {condition[0]: condition[1]}

    def _coexist(self, *axes: int) -> bool:
        """Whether the axes can all be active in one point."""
        steps = {step for axis in axes for step in self._path(axis).items()}
        return len(steps) == len(dict(steps))

    def _shapes(self, condition: Condition) -> list[dict[int, int | None]]:
        """Each set of axes under a condition that are active together, with the level of each branch."""
        parts = []
        for axis in (axis for axis, own in enumerate(self._conditions) if own == condition):
            branches = any(own and own[0] == axis for own in self._conditions)
            levels = range(self._dimensions[axis].size) if branches else [None]
            parts.append(
                [
                    {axis: level} | below
                    for level in levels
                    for below in ([{}] if level is None else self._shapes((axis, level)))
                ]
            )
        return [{axis: level for part in some for axis, level in part.items()} for some in product(*parts)]

    def _ban_overlaps(self, union: int) -> None:
        """Keep a point that is in several dicts of a list in the first alone."""
        alike: dict[frozenset[str], list[tuple[dict[str, tuple[int, Levels]], dict[int, Spans]]]] = {}
        for level in range(self._dimensions[union].size):
            for shape in self._shapes((union, level)):
                named: dict[str, Any] = {}
                for axis, fixed in shape.items():
                    if (name := self._names[axis]) is not None:
                        whole = self._dimensions[axis]
                        named[name] = axis, whole if fixed is None else Choice([whole.value(fixed)])
                if all(isinstance(part, Levels) for _, part in named.values()):
                    path: dict[int, Spans] = {
                        axis: [(fixed, fixed + 1)] for axis, fixed in shape.items() if fixed is not None
                    }
                    alike.setdefault(frozenset(named), []).append(
                        (named, path | {union: [(level, level + 1)]})
                    )
        for shapes in alike.values():
            for (earlier, _), (later, path) in combinations(shapes, 2):
                shared = {axis: part.shared_with(earlier[name][1]) for name, (axis, part) in later.items()}
                if all(shared.values()):
                    self._bans.append(shared | path)

    def _spans(self, axis: int, wanted: Any) -> Spans:
        dimension = self._dimensions[axis]
        if isinstance(wanted, Range):
            return dimension.between(wanted.low, wanted.high)
        if is_distribution(wanted):
            return dimension.between(*map(float, wanted.support()))
        if isinstance(wanted, range) and wanted and wanted.step == 1:
            return dimension.between(wanted[0], wanted[-1])
        return dimension.matching(wanted)

    def _read_ban(self, ban: Mapping[str, Any]) -> None:
        places = []
        for name, wanted in ban.items():
            found: dict[int, list[Any]] = {axis: [] for axis in self._axes_of(name)}
            if not found:
                raise ValueError(
                    f"forbid names {name!r}, which is not in the space{nearest(name, self.names)}"
                )
            several = isinstance(wanted, list | tuple | set | range | np.ndarray) and len(wanted) > 0
            whole = not several or any(self._spans(axis, wanted) for axis in found)
            for value in [wanted] if whole else wanted:
                matches = {axis: self._spans(axis, value) for axis in found}
                if not any(matches.values()):
                    raise ValueError(
                        f"forbid has {name}={value!r}, which matches nothing in the space; name one of the "
                        "choices, or an interval with Space.real"
                    )
                for axis, spans in matches.items():
                    found[axis] += spans
            places.append([(axis, spans) for axis, spans in found.items() if spans])
        self._bans += [ban for ban in map(dict, product(*places)) if self._coexist(*ban)]

    @property
    def size(self) -> int | float:
        """The number of points, counted without listing them; infinity if a real range is among them."""
        endless = any(dimension.endless and dimension.size for dimension in self._dimensions)
        return inf if endless else self._domain.size

    @property
    def names(self) -> list[str]:
        """Every parameter's name, in any branch."""
        return list(dict.fromkeys(name for _, name, _ in self._named))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The parameters of each point of a finite space, in a grid's order."""
        if self.size == inf:
            raise ValueError("the space has no end of points to list; use lists or Space.grid")
        return (self._params(self._domain.diagram.at(rank)) for rank in range(self._domain.size))

    def _params(self, point: Point) -> dict[str, Any]:
        return {name: value(point[axis]) for axis, name, value in self._named if point[axis] is not None}

    def _description(self) -> Any:
        bans = [sorted((axis, sorted(spans)) for axis, spans in ban.items()) for ban in self._bans]
        return [
            self._names,
            [part.description() for part in self._dimensions],
            self._conditions,
            sorted(bans),
        ]

    def __repr__(self) -> str:
        return f"Space({self.parameters!r}{f', forbid={self.forbid!r}' if self.forbid else ''})"

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: state[name] for name in ("parameters", "forbid", "_format_version")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._build()

    @staticmethod
    def real(low: float, high: float, *, log: bool = False) -> Range:
        """The real numbers from `low` to `high`, drawn evenly or, with `log`, evenly in their logarithm."""
        return Range(*_bounds(low, high, log), bool(log), False)

    @staticmethod
    def integer(low: int, high: int, *, log: bool = False) -> Range:
        """The whole numbers from `low` to `high`, both included, on an even or a `log` scale."""
        least = 1 if parameters.flag("log", log) else -MOST_LEVELS // 2
        first = parameters.count("low", low, least)
        last = parameters.count("high", high, first)
        if last - first > MOST_LEVELS:
            raise ValueError(f"high={high!r} is more than 2**48 above low; use Space.real")
        return Range(first, last, bool(log), True)

    @staticmethod
    def grid(low: float, high: float, count: int, *, log: bool = False, integer: bool = False) -> list[Any]:
        """`count` numbers from `low` to `high` in equal steps or, with `log`, equal ratios.

        With `integer` they are rounded, and repeats are dropped.
        """
        values = (np.geomspace if log else np.linspace)(
            *_bounds(low, high, log), parameters.count("count", count)
        )
        if parameters.flag("integer", integer):
            return list(dict.fromkeys(round(value) for value in values.tolist()))
        return list(values.tolist())


def as_space(space: Any) -> Space:
    return space if isinstance(space, Space) else Space(space)
