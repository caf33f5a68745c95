"""Settle how many trials to run, and by which method."""

from math import inf
from typing import Any

from riata.estimators import parameters
from riata.samplers.blind import GridSampler, RandomSampler
from riata.samplers.gp import GPSampler
from riata.samplers.refine import RefineSampler
from riata.samplers.tpe import TPESampler
from riata.search.space import Space

SAMPLERS: dict[str, type[RandomSampler]] = {
    "grid": GridSampler,
    "random": RandomSampler,
    "refine": RefineSampler,
    "tpe": TPESampler,
    "gp": GPSampler,
}

_DEFAULT_TRIALS = 50
#: Without `n_trials`, "auto" tries all of a space that needs at most this many fits in each fold.
SMALL_GRID = 100
# A larger grid runs only if `n_trials` covers it, and none runs whose record would not fit in memory.
_LARGE_GRID, _LARGEST_GRID = 100_000, 10_000_000
# The Gaussian process needs the fewest trials, but past these sizes its own cost shows and its lead shrinks.
_MOST_GP_TRIALS, _MOST_GP_AXES = 200, 20


def _check_grid(space: Space, n_trials: int | None, resumable: bool) -> None:
    if space.size == inf:
        raise ValueError(
            'method="grid" needs a finite space, and this one has an infinite size; list the values, as '
            'Space.grid does, or use method="refine"'
        )
    ways_out = 'use fewer values or another method, such as "auto"'
    covered = n_trials is not None and n_trials >= space.size
    if space.size > (_LARGEST_GRID if covered else _LARGE_GRID):
        raise ValueError(f"the grid has {space.size:,} points, too many to finish; {ways_out}")
    if not (covered or n_trials is None or resumable):
        raise ValueError(
            f"the grid has {space.size:,} points, too many to finish in n_trials={n_trials}; "
            f"drop n_trials, or {ways_out}"
        )


def choose_method(space: Space, method: Any, n_trials: Any, *, resumable: bool) -> tuple[str, float]:
    """The method and the most trials that it can run, which is infinite if nothing limits them.

    A `resumable` grid may be run in instalments.
    """
    method = parameters.choice("method", method, ["auto", *SAMPLERS])
    n_trials = None if n_trials is None else parameters.count("n_trials", n_trials)
    if method == "grid":
        _check_grid(space, n_trials, resumable)
    elif method == "auto" and space.size <= (n_trials or SMALL_GRID):
        method = "grid"
    elif method == "auto":
        small = (n_trials or 0) <= _MOST_GP_TRIALS and len(space._named) <= _MOST_GP_AXES
        method = "gp" if small else "tpe"
    return method, min(n_trials or inf, space._domain.size)


def default_trials(space: Space, method: Any, timed: bool) -> int | None:
    """`n_trials` where it is not given: a whole grid, as many as there is time for, or a set number."""
    whole = method == "grid" or (method == "auto" and space.size <= SMALL_GRID)
    return None if whole or timed else _DEFAULT_TRIALS
