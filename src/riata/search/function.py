"""`minimize`: search for the least value of any function."""

from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

from riata._core.progress import tick
from riata.estimators import parameters
from riata.search.halving import read_factor
from riata.search.methods import default_trials
from riata.search.running import Runner, read_time_limit
from riata.search.space import as_space
from riata.search.study import Study, outcome
from riata.search.trials import Failure, SearchResult, Trial

Objective = Callable[[dict[str, Any]], Any]


def _call(f: Objective, number: int, params: dict[str, Any]) -> tuple[int, Any]:
    try:
        return number, f(params)
    except Exception as error:
        return number, Failure(error)


class _FunctionRunner(Runner):
    f: Objective

    def evaluate(self, groups: list[list[Trial]]) -> None:
        tasks: Any = (
            (_call, (self.f, trial.number, dict(trial.params)), {}) for (trial,) in self.in_time(groups)
        )
        for number, value in self.results(tasks):
            trial = self.ledger.trials[number]
            if isinstance(value, Failure):
                self.note(trial, value)
            self.ledger.finish(outcome(trial, value))
            tick()

    def common(self) -> list[Any]:
        return [self.f]

    def repeat(self, trial: Trial) -> None:
        self.f(dict(trial.params))


def minimize(
    f: Objective,
    space: Any,
    *,
    method: str = "auto",
    n_trials: int | None = None,
    random_state: Any = None,
    journal: Any = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    batch_size: int = 1,
    halving: float | bool | None = None,
    resource: str | None = None,
    min_resources: int | None = None,
    max_resources: int | None = None,
) -> SearchResult:
    """Search a space for the parameters at which a function is least.

    No point is tried twice. A trial that raises an exception or returns NaN is recorded as failed, and the
    search steers away from it. If all fail, the first error is raised.

    Parameters
    ----------
    f : callable
        Takes a dict of parameters and returns a number.
    space : Space, dict or list of dicts
        The points to choose from.
    method : {"auto", "grid", "random", "refine", "tpe", "gp"}, default="auto"
        "auto" is a grid if the budget covers the space, a Gaussian process for up to 200 trials and 20
        parameters, and otherwise TPE.
    n_trials : int, optional
        The most candidates, those in the journal included. By default a grid is run whole, a search with a
        `time_limit` runs until then, and any other gets 50.
    random_state : int or NumPy generator, optional
        The seed. Without one, a journal keeps the seed of its first call.
    journal : str or path, optional
        An SQLite file that stores each trial. The same call resumes from it, and processes can share it.
    time_limit : float, optional
        Start no trial after this many seconds.
    n_jobs : int, optional
        joblib's workers. It never changes the result. For "tpe" and "gp", raise `batch_size` to use them.
    batch_size : int, default=1
        How many points "tpe" and "gp" propose at once.
    halving : float or bool, optional
        Successive halving's factor; True means 2. Each round keeps the best candidates, one in this many,
        and multiplies their resource by it.
    resource : str, optional
        The name under which `f` gets each round's resource, such as "epochs".
    min_resources : int, optional
        The least resource for the first round; by default, a 27th of the last.
    max_resources : int, optional
        The resource of the last round. Halving needs it.

    Returns
    -------
    SearchResult
        With ``best_params``, ``best_value`` and ``trials``.

    Examples
    --------
    >>> from riata import Space, minimize
    >>> space = {"x": Space.real(-5, 5), "power": [1, 2, 3]}
    >>> result = minimize(lambda p: (p["x"] - 2) ** 2 + abs(p["power"] - 2), space, random_state=0)
    >>> result.best_params["power"], round(result.best_params["x"], 1)
    (2, 2.0)
    """
    began, space = monotonic(), as_space(space)
    if not callable(f):
        raise ValueError(f"f must be a function of a dict of parameters; got {f!r}")
    timed, n_jobs = read_time_limit(time_limit) < inf, parameters.jobs(n_jobs)
    if n_trials is None:
        n_trials = default_trials(space, method, timed and read_factor(halving) is None)
    with Study(
        space,
        method=method,
        n_trials=n_trials,
        random_state=random_state,
        journal=journal,
        batch_size=batch_size,
        halving=halving,
        resource=resource,
        min_resources=min_resources,
        max_resources=max_resources,
    ) as study:
        runner = _FunctionRunner(study._ledger, n_jobs, time_limit, began)
        runner.f = f
        return SearchResult(runner.run(), study.method)
