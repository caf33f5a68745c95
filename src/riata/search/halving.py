"""The schedule of successive halving. Jamieson and Talwalkar (2016)."""

from dataclasses import dataclass
from math import ceil, floor, inf, log
from typing import Any

import numpy as np

from riata.estimators import parameters

# Unless it is given, the first round's resource is at least this share of the last's. Less is cheaper, but
# ranks the candidates worse.
_LEAST_SHARE = 1 / 27
# Keeps an exact power of the factor from falling short by rounding.
_SLACK = 1e-9


@dataclass(frozen=True)
class Halving:
    """`least` is the user's floor on the first round's resource; without one, `sensible` is."""

    factor: float
    resource: str
    most: int
    least: int | None
    sensible: int = 1

    def schedule(self, n_candidates: float) -> list[tuple[int, int]]:
        """(candidates, resource) for each round. The last has the whole resource and a choice to make."""
        if n_candidates == inf:
            raise ValueError("halving needs the number of candidates; give n_trials")
        least = self.least or min(self.most, max(self.sensible, self.most * _LEAST_SHARE))
        counts = [int(n_candidates)]
        for _ in range(floor(log(self.most / least, self.factor) + _SLACK)):
            survivors = min(ceil(counts[-1] / self.factor - _SLACK), counts[-1] - 1)
            if survivors < 2:
                break
            counts.append(survivors)
        amounts = [round(self.most / self.factor**left) for left in reversed(range(len(counts)))]
        # A factor near 1 can round two rounds to one amount, and the second would learn nothing.
        rounds: dict[int, int] = {}
        for count, amount in zip(counts, amounts, strict=True):
            rounds.setdefault(amount, count)
        return [(count, amount) for amount, count in rounds.items()]


def read_factor(halving: Any) -> float | None:
    if halving is None or isinstance(halving, bool | np.bool_):
        return 2.0 if halving else None
    return parameters.number("halving", halving, 1, ends="()")


def read_halving(
    halving: Any, resource: Any, least: Any, most: Any, names: list[str], sensible: int = 1
) -> Halving | None:
    """`names` are the parameters that are searched."""
    factor = read_factor(halving)
    if factor is None:
        if not (resource is None and least is None and most is None):
            raise ValueError(
                "resource, min_resources and max_resources are for successive halving, which is off; add "
                "halving=2, or drop them"
            )
        return None
    if not isinstance(resource, str):
        raise ValueError(
            f'halving needs resource, the name of a parameter such as "epochs"; got {resource!r}'
        )
    if resource in names:
        raise ValueError(f"resource={resource!r} is in the space too; halving sets it, so take it out")
    if most is None:
        raise ValueError(f"halving needs max_resources, the value of {resource!r} in the last round")
    least = None if least is None else parameters.count("min_resources", least)
    most = parameters.count("max_resources", most)
    if least is not None and least > most:
        raise ValueError(f"min_resources={least} exceeds the last round's {resource} of {most}; lower it")
    return Halving(factor, resource, most, least, sensible)
