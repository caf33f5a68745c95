"""Standard test functions of real parameters, and two with choices and branches.

The samplers' constants were set on `DEVELOPMENT`, which includes `TARGETS`. `HELD_OUT` had no part in that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riata import Space


@dataclass(frozen=True)
class Problem:
    space: dict[str, Any]
    objective: Callable[[dict[str, Any]], float]


def box(function: Callable[[Any], float], *bounds: tuple[float, float]) -> Problem:
    space = {f"x{number}": Space.real(*ends) for number, ends in enumerate(bounds)}
    return Problem(space, lambda params: float(function(np.array([params[name] for name in space]))))


def branin(x: Any) -> float:
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def hartmann(sharpness: Any, centres: Any) -> Callable[[Any], float]:
    sharpness, centres = np.array(sharpness), np.array(centres) / 10_000
    return lambda x: -np.exp(-(sharpness * (x - centres) ** 2).sum(axis=1)) @ [1, 1.2, 3, 3.2]


hartmann_6 = hartmann(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ],
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
)
hartmann_3 = hartmann(
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
)


def rosenbrock(x: Any) -> float:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def ackley(x: Any) -> float:
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x * x).mean())) - np.exp(np.cos(2 * np.pi * x).mean())


def camel(x: Any) -> float:
    return (4 - 2.1 * x[0] ** 2 + x[0] ** 4 / 3) * x[0] ** 2 + x[0] * x[1] + (4 * x[1] ** 2 - 4) * x[1] ** 2


def levy(x: Any) -> float:
    w = 1 + (x - 1) / 4
    middle = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)).sum()
    return np.sin(np.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def beale(x: Any) -> float:
    return sum((c - x[0] + x[0] * x[1] ** power) ** 2 for power, c in enumerate((1.5, 2.25, 2.625), 1))


def styblinski_tang(x: Any) -> float:
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def rastrigin(x: Any) -> float:
    return (10 + x * x - 10 * np.cos(2 * np.pi * x)).sum()


def griewank(x: Any) -> float:
    return 1 + (x * x).sum() / 4000 - np.cos(x / np.sqrt(np.arange(1, len(x) + 1))).prod()


def mixed(params: dict[str, Any]) -> float:
    """Each choice moves the best rate, and two of the four are nearly as good."""
    level, centre = {"a": (0.6, -1), "b": (0.15, -4), "c": (0, -2.5), "d": (1, -3)}[params["kind"]]
    rate = (np.log10(params["rate"]) - centre) ** 2 / 2
    return (
        level
        + rate
        + np.log(params["width"] / 40) ** 2 / 4
        + 0.2 * (params["flag"] != "on")
        + params["x"] ** 2
    )


def branched(params: dict[str, Any]) -> float:
    """The best branch has the most parameters, and looks the worst at first."""
    shared = (params["x"] - 0.3) ** 2
    if params["kind"] == "plain":
        return 0.5 + shared
    if params["kind"] == "one":
        return 0.25 + shared + 2 * (params["a"] - 0.7) ** 2
    return shared + 3 * (params["b"] - 0.2) ** 2 + (params["depth"] - 7) ** 2 / 20


UNIT = Space.real(0, 1)
TARGETS = {
    "branin": box(branin, (-5, 10), (0, 15)),
    "hartmann-6": box(hartmann_6, *[(0, 1)] * 6),
    "rosenbrock-4": box(rosenbrock, *[(-2, 2)] * 4),
}
DEVELOPMENT = TARGETS | {
    "sphere-10": box(lambda x: ((x - 1) ** 2).sum(), *[(-5, 5)] * 10),
    "ackley-5": box(ackley, *[(-15, 30)] * 5),
    "mixed": Problem(
        {
            "kind": list("abcd"),
            "flag": ["on", "off"],
            "rate": Space.real(1e-6, 1, log=True),
            "width": Space.integer(2, 512, log=True),
            "x": Space.real(-1, 2),
        },
        mixed,
    ),
    "branched": Problem(
        {
            "x": UNIT,
            "kind": {"plain": {}, "one": {"a": UNIT}, "two": {"b": UNIT, "depth": Space.integer(1, 12)}},
        },
        branched,
    ),
}
HELD_OUT = {
    "camel": box(camel, (-3, 3), (-2, 2)),
    "beale": box(beale, *[(-4.5, 4.5)] * 2),
    "hartmann-3": box(hartmann_3, *[(0, 1)] * 3),
    "styblinski-tang-4": box(styblinski_tang, *[(-5, 5)] * 4),
    "rastrigin-4": box(rastrigin, *[(-4, 6)] * 4),
    "levy-6": box(levy, *[(-10, 10)] * 6),
    "griewank-8": box(griewank, *[(-400, 600)] * 8),
}
