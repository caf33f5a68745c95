"""The values that one parameter can take, and their places on an axis of the samplers' cube."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, isclose, log
from numbers import Integral, Real
from typing import Any

import numpy as np

from riata._core.stored import Stored, public
from riata.samplers.diagram import Spans
from riata.samplers.domain import Axis
from riata.search.identity import describe, value_key

#: Levels are numbered in float64, which must tell the middle of each from its ends.
MOST_LEVELS = 2**48
# The share of each tail of a distribution that is never drawn, so that every value is finite.
_TAIL = 1e-12
# A discrete distribution with more values than this is not tabulated. Draws from it seldom repeat.
_LONGEST_TABLE = 100_000


@public
@dataclass(frozen=True, repr=False)
class Range(Stored):
    """The numbers from `low` to `high`, both included. `Space.real` and `Space.integer` make one."""

    low: float
    high: float
    log: bool
    integer: bool

    def __repr__(self) -> str:
        scale = ", log=True" if self.log else ""
        return f"Space.{'integer' if self.integer else 'real'}({self.low!r}, {self.high!r}{scale})"


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def _merged(codes: Iterable[int | None]) -> Spans:
    spans: list[tuple[int, int]] = []
    for code in sorted({code for code in codes if code is not None}):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == code else code, code + 1))
    return spans


class Dimension(Axis):
    #: Whether it has no end of values, although samplers may see only the likely ones.
    endless = False

    def value(self, code: Any) -> Any:
        raise NotImplementedError

    def between(self, low: float, high: float) -> Spans:
        """The codes of the numbers in an interval, ends included."""
        raise NotImplementedError

    def description(self) -> Any:
        """What a journal must find unchanged."""
        raise NotImplementedError

    def matching(self, wanted: Any) -> Spans:
        """The codes of a value that a ban names."""
        return []


class Levels(Dimension):
    values: Sequence[Any]

    def value(self, code: int) -> Any:
        return self.values[code]

    def index(self, value: Any) -> int | None:
        """The code of exactly this value."""
        raise NotImplementedError

    def shared_with(self, other: "Levels") -> Spans:
        """The codes of the values that both have."""
        if all(isinstance(values, range) and values.step == 1 for values in (self.values, other.values)):
            return self.between(other.values[0], other.values[-1])
        fewer = self if self.size <= other.size else other
        return _merged(self.index(value) for value in fewer.values if other.index(value) is not None)


class Choice(Levels):
    """Codes follow the order given. On the axis numbers are sorted, with None (no limit) last."""

    def __init__(self, values: Iterable[Any], *, branches: bool = False) -> None:
        distinct: dict[Any, Any] = {}
        for value in values:
            distinct.setdefault(value_key(value), value)
        self.values, self.size = list(distinct.values()), len(distinct)
        self._index = {key: code for code, key in enumerate(distinct)}
        self.ordered = not branches and all(value is None or _is_number(value) for value in self.values)
        sizes = [np.inf if value is None else value for value in self.values] if self.ordered else []
        self._by_place = np.argsort(sizes, kind="stable") if self.ordered else np.arange(self.size)
        self._middles = (np.argsort(self._by_place) + 0.5) / self.size

    def codes(self, units: Any) -> Any:
        return self._by_place[np.intp(units * self.size)]

    def units(self, codes: Any) -> Any:
        return self._middles[np.intp(codes)]

    def index(self, value: Any) -> int | None:
        return self._index.get(value_key(value))

    def between(self, low: float, high: float) -> Spans:
        numbers = ((code, value) for code, value in enumerate(self.values) if _is_number(value))
        return _merged(code for code, x in numbers if low <= x <= high or isclose(x, low) or isclose(x, high))

    def matching(self, wanted: Any) -> Spans:
        if (code := self.index(wanted)) is not None:
            return [(code, code + 1)]
        if _is_number(wanted):
            # A grid's 0.1 may be 0.09999999999999999.
            return self.between(wanted, wanted)
        text = describe(wanted)
        return _merged(code for code, value in enumerate(self.values) if describe(value) == text)

    def description(self) -> Any:
        return self.values


class Table(Choice):
    """A discrete distribution. Each of its sorted values takes its probability's share of the axis."""

    def __init__(self, values: Any, chances: Any, endless: bool) -> None:
        super().__init__(values.tolist())
        self.endless, self._ends = endless, np.cumsum(chances) / chances.sum()
        self._middles = self._ends - chances / chances.sum() / 2

    def codes(self, units: Any) -> Any:
        return np.searchsorted(self._ends[:-1], units, side="right")

    def description(self) -> Any:
        return [self.values, self._ends.round(9)]


class Integers(Levels):
    """A rising range. On a log scale its step is 1, and each value k takes the share from k − ½ to k + ½."""

    values: range

    def __init__(self, values: range, logarithmic: bool = False) -> None:
        self.values, self.size, self._log = values, len(values), logarithmic
        if logarithmic:
            self._span = np.log1p(self.size / (values.start - 0.5))

    def codes(self, units: Any) -> Any:
        if not self._log:
            return super().codes(units)
        return np.minimum(np.floor((self.values.start - 0.5) * np.expm1(units * self._span)), self.size - 1)

    def units(self, codes: Any) -> Any:
        if not self._log:
            return super().units(codes)
        return np.log1p((codes + 0.5) / (self.values.start - 0.5)) / self._span

    def index(self, value: Any) -> int | None:
        whole = isinstance(value, Integral) and not isinstance(value, bool)
        return self.values.index(int(value)) if whole and int(value) in self.values else None

    def between(self, low: float, high: float) -> Spans:
        first, end = bisect_left(self.values, low), bisect_right(self.values, high)
        return [(first, end)] if first < end else []

    def matching(self, wanted: Any) -> Spans:
        return self.between(wanted, wanted) if _is_number(wanted) else []

    def description(self) -> Any:
        return ["integers", self.values.start, self.size, self.values.step, self._log]


class Reals(Dimension):
    endless = True

    def __init__(self, low: float, high: float, logarithmic: bool) -> None:
        self._low, self._high, self._log = low, high, logarithmic
        self._start, self._stop = (log(low), log(high)) if logarithmic else (low, high)

    def value(self, code: float) -> float:
        x = self._start * (1 - code) + self._stop * code
        x = exp(x) if self._log else x
        return self._low if x < self._low else self._high if x > self._high else x

    def _place(self, x: float) -> float:
        x = min(max(x, self._low), self._high)
        return ((log(x) if self._log else x) - self._start) / (self._stop - self._start)

    def between(self, low: float, high: float) -> Spans:
        first, end = self._place(low), self._place(high)
        return [(first, end)] if first < end else []

    def description(self) -> Any:
        return ["reals", self._low, self._high, self._log]


class Quantiles(Reals):
    """Any other distribution, laid on the axis by its distribution function."""

    def __init__(self, distribution: Any, whole: bool = False) -> None:
        self._distribution, self._whole = distribution, whole

    def value(self, code: float) -> Any:
        quantile = getattr(self._distribution, "ppf", None) or self._distribution.icdf
        x = float(quantile(min(max(code, _TAIL), 1 - _TAIL)))
        return int(x) if self._whole else x

    def _place(self, x: float) -> float:
        return float(self._distribution.cdf(x))

    def description(self) -> Any:
        return ["quantiles", *(f"{self.value(code):.8g}" for code in (0.01, 0.1, 0.3, 0.55, 0.7, 0.9, 0.99))]


def is_distribution(value: Any) -> bool:
    return hasattr(value, "cdf") and hasattr(value, "support") and not isinstance(value, type)


def _from_distribution(name: str, distribution: Any) -> Dimension:
    try:
        low, high = map(float, distribution.support())
    except TypeError:
        low = high = np.nan
    if not low <= high:
        raise ValueError(f"space[{name!r}] is a distribution with missing or invalid parameters")
    family = getattr(distribution, "dist", distribution)
    kind = getattr(family, "name", None)
    # The usual ones are worked out here, since a call of `ppf` costs as much as a whole trial of TPE.
    if kind == "randint":
        return read_dimension(name, range(int(low), int(high) + 1))
    if kind == "uniform" or (kind in ("loguniform", "reciprocal") and _is_unshifted(distribution, low, high)):
        return Reals(low, high, kind != "uniform")
    if hasattr(family, "xk"):
        likely = family.pk > 0
        shift = low - family.xk[0]
        return Table(family.xk[likely] + (int(shift) if shift % 1 == 0 else shift), family.pk[likely], False)
    if not (hasattr(distribution, "pmf") and distribution.pmf(distribution.median()) > 0):
        return Quantiles(distribution)
    quantiles, endless = Quantiles(distribution, whole=True), high - low == np.inf
    first, last = (quantiles.value(0), quantiles.value(1)) if endless else (int(low), int(high))
    if last - first >= _LONGEST_TABLE:
        return quantiles
    values = np.arange(first, last + 1)
    chances = distribution.pmf(values)
    return Table(values[chances > 0], chances[chances > 0], endless)


def _is_unshifted(distribution: Any, low: float, high: float) -> bool:
    return low > 0 and isclose(distribution.median(), low**0.5 * high**0.5)


def read_dimension(name: str, values: Any) -> Dimension:
    if is_distribution(values):
        return _from_distribution(name, values)
    if isinstance(values, Range):
        if values.integer:
            return Integers(range(int(values.low), int(values.high) + 1), values.log)
        return Reals(values.low, values.high, values.log)
    if isinstance(values, range) and values and values.step > 0:
        if (values.stop - values.start) // values.step > MOST_LEVELS:
            raise ValueError(f"space[{name!r}] has more than 2**48 values; use Space.real")
        return Integers(values)
    if hasattr(values, "__array__") and np.ndim(values):
        array = np.asarray(values)
        values = array.tolist() if array.ndim == 1 else list(array)
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise ValueError(
            f"space[{name!r}] must be a list of choices, a range, a scipy.stats distribution or a dict of "
            f"branches; got {values!r}. Put a single value in a list"
        )
    if not values:
        raise ValueError(f"space[{name!r}] is empty; give it at least one value")
    return Choice(values)
