"""Run a ledger's trials until none is left or time is up."""

import pickle
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from math import inf
from time import monotonic, sleep
from typing import Any

import joblib

from riata._core.progress import Meter, Stage, tick
from riata.estimators import parameters
from riata.search.ledger import Ledger
from riata.search.shipment import Shipment, dask_client
from riata.search.study import NAN_TEXT
from riata.search.trials import Failure, Trial, best_of
from riata.search.workers import has_parents_workers

# Points that need no earlier values are proposed this many at a time: enough to keep workers busy and to
# keep a knob's values together, and few enough that a time limit is not spent on proposing.
_MOST_AHEAD = 5000
# With a journal, this many groups for each worker are claimed at once. More would idle the workers less at
# the end of each wave, and leave less for other processes.
_CLAIMED_PER_WORKER = 4
# Seconds between looks at a journal whose remaining trials others are running.
_POLL = 0.05


class Runner:
    """A subclass evaluates groups of trials, and reports each to the ledger as soon as it is known."""

    #: Trials with equal keys are evaluated together.
    key: Callable[[Trial], Hashable] | None = None
    parallel: Any = joblib.Parallel
    delayed: Any = staticmethod(joblib.delayed)

    def __init__(self, ledger: Ledger, n_jobs: Any, time_limit: Any, began: float) -> None:
        self.ledger, self.n_jobs = ledger, parameters.jobs(n_jobs)
        if has_parents_workers():
            self.n_jobs = 1
        self.n_workers = joblib.effective_n_jobs(self.n_jobs)
        self.time_limit = read_time_limit(time_limit)
        self._began = began
        self.client = dask_client() if self.n_workers > 1 else None
        self._shipment: Shipment | None = None
        self._first_error: tuple[float, Exception | None] = (inf, None)

    def evaluate(self, groups: list[list[Trial]]) -> None:
        raise NotImplementedError

    def repeat(self, trial: Trial) -> None:
        """Run a trial in this process, without catching its exception."""
        raise NotImplementedError

    def common(self) -> list[Any]:
        """What many tasks hold, and a cluster should get once."""
        raise NotImplementedError

    @property
    def seconds_left(self) -> float:
        return self.time_limit - (monotonic() - self._began)

    def is_late(self) -> bool:
        """However short the limit, one trial finishes."""
        return self.seconds_left <= 0 and self.ledger.n_finished > 0

    def in_time(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            if self.is_late():
                return
            yield item

    def results(self, tasks: Iterable[Any], n_jobs: int | None = None, **options: Any) -> Iterator[Any]:
        """The result of each (function, args, kwargs), as they finish. `n_jobs` overrides the search's."""
        if (n_jobs or self.n_workers) == 1:
            # A call of joblib costs more than a trial of a cheap objective.
            return (function(*args, **kwargs) for function, args, kwargs in tasks)
        if self.client is not None:
            self._shipment = self._shipment or Shipment(self.client, self.common())
            tasks = map(self._shipment.packed, tasks)
        # In a batch of tasks, a finished trial would wait for the others, and be lost in a crash.
        batch_size = "auto" if self.ledger.journal is None and self.time_limit == inf else 1
        options |= {"return_as": "generator_unordered", "batch_size": batch_size}
        pool = self.parallel(n_jobs or self.n_jobs, **options)
        return self._collected(pool(self.delayed(call)(*args, **kwargs) for call, args, kwargs in tasks))

    def _collected(self, results: Any) -> Iterator[Any]:
        try:
            for result in results:
                yield result if self.client is None else pickle.loads(result)
        finally:
            # joblib warns of unused results, which are no news after Ctrl-C or an error.
            with warnings.catch_warnings(action="ignore"):
                results.close()

    def note(self, trial: Trial, failure: Failure) -> None:
        """Keep the earliest exception alone, since each holds on to its frames."""
        if trial.number < self._first_error[0]:
            self._first_error = trial.number, failure.error

    def _share_done(self) -> float:
        by_time = (monotonic() - self._began) / self.time_limit
        return max(by_time, self.ledger.n_finished / self.ledger.n_planned)

    def _most_claimed(self) -> int | None:
        if self.ledger.journal is None:
            return None
        return 1 if self.n_workers == 1 else _CLAIMED_PER_WORKER * self.n_workers

    def run(self) -> list[Trial]:
        """The finished trials. If all failed, the first error is raised."""
        ledger = self.ledger
        with Meter(), Stage(1, self._share_done):
            while not self.is_late():
                # Under a time limit alone, look no further ahead than the search has come.
                ahead = _MOST_AHEAD if ledger.n_planned < inf else min(_MOST_AHEAD, len(ledger.trials) + 16)
                if groups := ledger.take(self._most_claimed(), ahead, self.key):
                    self.evaluate(groups)
                elif ledger.awaits_others():
                    sleep(_POLL)
                else:
                    break
                tick()
        trials = ledger.finished()
        if best_of(trials) is None:
            self.raise_first_error(trials)
        return trials

    def raise_first_error(self, trials: list[Trial]) -> None:
        if not trials:
            raise ValueError("the journal's trials are all held by an open Study; tell or close it")
        first = next((trial for trial in trials if trial.error != NAN_TEXT), None)
        if first is None:
            raise ValueError(f"all {len(trials):,} trials gave NaN, the first at {trials[0].params}")
        try:
            number, error = self._first_error
            if number == first.number and error is not None:
                raise error
            # Only the text came back from another process.
            self.repeat(first)
            raise RuntimeError(first.error)
        except Exception as error:
            error.add_note(f"All {len(trials):,} trials failed. This is the first error, at {first.params}.")
            raise


def read_time_limit(time_limit: Any) -> float:
    return inf if time_limit is None else parameters.number("time_limit", time_limit, ends="(]")
