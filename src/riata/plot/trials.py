"""`search`: how a search went."""

from numbers import Real
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from riata._core.arrays import Floats
from riata.estimators.summary import figure
from riata.plot.canvas import GREY, LITERAL, VERMILION, axes, label_axes, legend, point_style, short

# Positive numbers go on a log scale if the median is this many times nearer the least than the greatest is.
_SKEW = 8


def _read(found: Any) -> tuple[list[dict[str, Any]], Floats, Any, int, str]:
    """Each trial's parameters, value and round of halving; the best one's place; and the value's name."""
    if hasattr(type(found), "best_trial"):
        trials = found.trials
        values, rungs = np.array([[trial.value, trial.rung] for trial in trials]).reshape(-1, 2).T
        return [trial.params for trial in trials], values, rungs, trials.index(found.best_trial), "value"
    if not hasattr(found, "method_"):
        raise ValueError(f"search needs a fitted SearchCV, a Study or minimize's result; got {found!r}")
    table, scoring = found.cv_results_, found._fitted_with["scoring"]
    failed = [error is not None for error in table["error"]]
    values = np.where(failed, np.nan, table[f"mean_test_{found._metric}"])
    name = found._metric if found.multimetric_ or scoring is None else scoring
    rungs = table.get("iter", np.zeros(len(values)))
    return table["params"], values, rungs, found.best_index_, f"cross-validated {short(name)}"


def _is_skewed(values: Floats) -> bool:
    values = values[np.isfinite(values)]
    return bool(
        len(values) and values.min() > 0 and np.ptp(values) > _SKEW * (np.median(values) - values.min()) > 0
    )


def _places(ax: Axes, settings: list[Any]) -> Floats:
    """Where each value of a parameter goes along the axis, which is set up to suit."""
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in settings):
        places = np.array(settings, float)
        ax.set_xscale("log" if _is_skewed(np.unique(places)) else "linear")
        return places
    numbers = {name: number for number, name in enumerate(dict.fromkeys(map(str, settings)))}
    ax.set_xticks(range(len(numbers)), [short(name) for name in numbers], **LITERAL)
    ax.set_xlim(-0.5, len(numbers) - 0.5)
    return np.array([numbers[str(value)] for value in settings], float)


def search(result: Any, param: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each trial's result in the order tried, with the best so far; or against one parameter.

    Failed trials are crosses along the bottom, and each round of halving has a marker of its own.

    Parameters
    ----------
    result : fitted SearchCV, SearchResult or Study
        The search.
    param : str, optional
        The parameter to draw along the horizontal axis. Trials in whose branch it is absent are left out.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import riata
    >>> result = riata.minimize(lambda p: abs(p["x"] - 2), {"x": riata.Space.real(0, 9)}, n_trials=15)
    >>> ax = riata.plot.search(result, "x")
    """
    candidates, values, rungs, best, measure = _read(result)
    shown = np.array([param is None or param in params for params in candidates])
    if not shown.any():
        names = sorted({name for params in candidates for name in params})
        raise ValueError(f"param must be one of {', '.join(map(repr, names))}; got {param!r}")
    ax, x = axes(ax), np.arange(len(values), dtype=float)
    if param is None:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        x[shown] = _places(ax, [params[param] for params in candidates if param in params])
    entries: list[tuple[Artist, str]] = []
    finite, so_far = np.isfinite(values), np.fmin if measure == "value" else np.fmax
    for rung in np.unique(rungs[shown & finite]).astype(int):
        some = shown & finite & (rungs == rung)
        dots = ax.scatter(x[some], values[some], s=14, alpha=0.7, **point_style(rung))
        entries.append((dots, f"round {rung + 1}" if rungs.any() else "trial"))
        if param is None:
            [line] = ax.step(x[some], so_far.accumulate(values[some]), where="post", color=GREY, linewidth=1)
            entries += [(line, "best so far")] * int(rung == rungs[finite].max())
    if (failed := shown & ~finite).any():
        bottom = np.full(failed.sum(), 0.02)
        [crosses] = ax.plot(x[failed], bottom, "x", color=VERMILION, transform=ax.get_xaxis_transform())
        entries.append((crosses, "failed"))
    if shown[best]:
        [ring] = ax.plot(x[best], values[best], "o", color=VERMILION, markersize=11, fillstyle="none")
        entries.append((ring, f"best: {figure(values[best])}"))
    if measure == "value" and _is_skewed(values[shown]):
        ax.set_yscale("log")
    legend(ax, entries)
    label_axes(ax, "trial" if param is None else short(param), measure)
    return ax
