"""`Study`: a search that its caller drives."""

from math import isnan, nan
from typing import Any, Self

import numpy as np

from riata._core.stored import public
from riata.estimators import parameters
from riata.search.halving import read_halving
from riata.search.ledger import Ledger
from riata.search.methods import choose_method
from riata.search.space import as_space
from riata.search.trials import Failure, SearchResult, Trial

NAN_TEXT = "the value is NaN"


def outcome(trial: Trial, value: Any) -> tuple[int, float, str | None, None]:
    """What a ledger records for an objective's value or failure."""
    if isinstance(value, Failure):
        return trial.number, nan, value.text, None
    if type(value) is not float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__") or np.size(value) != 1:
            raise ValueError(f"a trial's value must be one number; got {value!r} for {trial.params}")
        value = float(value.item() if isinstance(value, np.ndarray) else value)
    return trial.number, value, NAN_TEXT if isnan(value) else None, None


@public
class Study(SearchResult):
    """A search by ask and tell, for trials that `minimize` cannot call itself.

    It has the attributes of a `SearchResult`. Any number of trials may be out at once, and be told in any
    order. With a journal, use it in a ``with`` block or call `close`.

    Parameters
    ----------
    space : Space, dict or list of dicts
        The points to choose from.
    method : {"auto", "grid", "random", "refine", "tpe", "gp"}, default="auto"
        As in `minimize`.
    n_trials : int, optional
        The most candidates, those in the journal included. None sets no limit.
    random_state : int or NumPy generator, optional
        The seed.
    journal : str or path, optional
        As in `minimize`. Trials that were asked for and never told are handed out again.
    batch_size : int, default=1
        How many points "tpe" and "gp" propose at once.
    halving : float or bool, optional
        As in `minimize`.
    resource : str, optional
        As in `minimize`.
    min_resources, max_resources : int, optional
        As in `minimize`.

    Examples
    --------
    >>> from riata import Study
    >>> study = Study({"depth": range(1, 9)})
    >>> while (trial := study.ask()) is not None:
    ...     study.tell(trial, (trial.params["depth"] - 5) ** 2)
    >>> study.best_params
    {'depth': 5}
    """

    def __init__(
        self,
        space: Any,
        *,
        method: str = "auto",
        n_trials: int | None = None,
        random_state: Any = None,
        journal: Any = None,
        batch_size: int = 1,
        halving: float | bool | None = None,
        resource: str | None = None,
        min_resources: int | None = None,
        max_resources: int | None = None,
    ) -> None:
        space = as_space(space)
        self.method, n_candidates = choose_method(space, method, n_trials, resumable=journal is not None)
        self._ledger = Ledger(
            space,
            self.method,
            n_candidates,
            batch_size=parameters.count("batch_size", batch_size),
            random_state=random_state,
            halving=read_halving(halving, resource, min_resources, max_resources, space.names),
            journal=journal,
        )
        self._closed = False

    @property
    def trials(self) -> list[Trial]:  # type: ignore[override]
        """The finished trials, in the order of proposal."""
        return self._ledger.finished()

    def _require_open(self) -> None:
        if self._closed:
            raise ValueError("this Study is closed; make a new one with the same journal to go on")

    def ask(self) -> Trial | None:
        """The next trial to run, or None if there is none.

        That is when the budget or the space is used up, or when a round of halving awaits values.
        """
        self._require_open()
        groups = self._ledger.take(1)
        if not groups:
            return None
        trial = groups[0][0]
        return Trial(trial.number, dict(trial.params), rung=trial.rung)

    def tell(self, trial: Trial, value: float | Exception) -> None:
        """Record a trial's value. NaN or an exception marks it as failed."""
        self._require_open()
        if not isinstance(trial, Trial) or not 0 <= trial.number < len(self._ledger.trials):
            raise ValueError(f"trial must be one that this study's ask returned; got {trial!r}")
        self._ledger.finish(outcome(trial, Failure(value) if isinstance(value, Exception) else value))

    def close(self) -> None:
        """Let go of the journal, so that others can take over the trials that were not told."""
        self._closed = True
        self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self.close()

    def __reduce__(self) -> Any:
        """A pickle keeps the results. Only a journal keeps a search that can go on."""
        return SearchResult, (self.trials, self.method)
