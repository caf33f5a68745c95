"""What a search has tried, and the best of it."""

from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any

from riata._core.stored import Stored, public
from riata.estimators.summary import printable


@public
@dataclass(eq=False)
class Trial(Stored):
    """One evaluation of one point.

    Attributes
    ----------
    number : int
        Its place in the order of proposal, from 0.
    params : dict
        The parameters that are active at the point. Under halving, the resource is among them.
    value : float
        The objective; NaN if the trial failed or has not finished.
    error : str or None
        Why it failed.
    rung : int
        Its round of successive halving, from 0.
    """

    number: int
    params: dict[str, Any]
    value: float = nan
    error: str | None = None
    rung: int = 0
    #: Further results as JSON data, such as the score in each fold.
    _details: Any = field(default=None, repr=False)


def best_of(trials: list[Trial]) -> Trial | None:
    """The least value in the highest rung that has one; the earliest, if several tie."""
    valued = (trial for trial in trials if not isnan(trial.value))
    return min(valued, key=lambda trial: (-trial.rung, trial.value), default=None)


@public
class SearchResult(Stored):
    """What `minimize` returns.

    Attributes
    ----------
    trials : list of Trial
        The finished trials in the order of proposal, those read from a journal included.
    method : str
        The method that ran, which is never "auto".
    """

    def __init__(self, trials: list[Trial], method: str) -> None:
        self.trials, self.method = trials, method

    @property
    def best_trial(self) -> Trial:
        """The trial of least value. Under halving, only the last round competes."""
        best = best_of(self.trials)
        if best is None:
            raise ValueError("no trial has a value yet; tell one first")
        return best

    @property
    def best_params(self) -> dict[str, Any]:
        """The parameters of `best_trial`."""
        return dict(self.best_trial.params)

    @property
    def best_value(self) -> float:
        """The value of `best_trial`."""
        return self.best_trial.value

    def __repr__(self) -> str:
        best = best_of(self.trials)
        found = "" if best is None else f", best_value={best.value:.6g}, best_params={best.params!r}"
        return f"<{type(self).__name__} of {len(self.trials):,} trials by {printable(self.method)}{found}>"


class Failure:
    """An exception that a trial raised. Only its text leaves a worker process, as it may not unpickle."""

    error: Exception | None = None

    def __init__(self, error: Exception) -> None:
        self.error, self.text = error, f"{type(error).__name__}: {error}"

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}
