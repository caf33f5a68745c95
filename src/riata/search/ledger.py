"""The state of a search: which trials exist, which wait, which run and which have finished."""

import json
import secrets
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from math import isnan, nan
from numbers import Integral
from typing import Any

import numpy as np

from riata.samplers.diagram import Point
from riata.samplers.history import History
from riata.search.halving import Halving
from riata.search.identity import digest
from riata.search.journal import Entry, Journal
from riata.search.methods import SAMPLERS
from riata.search.space import Space
from riata.search.trials import Trial

_UNSHARED = nullcontext()


def read_seed(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7))
    if random_state is None or (isinstance(random_state, Integral) and int(random_state) >= 0):
        return None if random_state is None else int(random_state)
    raise ValueError(
        f"random_state must be None, a whole number of at least 0 or a NumPy generator; got {random_state!r}"
    )


class Ledger:
    """The first `n_candidates` trials come from the sampler, and any later ones are promotions by halving.

    With a journal, every change is one transaction that starts by reading what others have written.
    """

    _ahead_of_journal = False

    def __init__(
        self,
        space: Space,
        method: str,
        n_candidates: float,
        *,
        batch_size: int,
        random_state: Any,
        halving: Halving | None,
        journal: Any = None,
        facts: Mapping[str, str] | None = None,
    ) -> None:
        self.space, self.method, self.n_candidates, self.batch_size = space, method, n_candidates, batch_size
        self.resource = halving.resource if halving else None
        self.schedule = halving.schedule(n_candidates) if halving else []
        self.n_planned = sum(count for count, _ in self.schedule) or n_candidates
        seed = read_seed(random_state)
        self.seed, self.journal = secrets.randbits(62) if seed is None else seed, None
        if journal is not None:
            own = {"space": digest(space._description()), "halving": digest([self.resource, self.schedule])}
            self.journal = Journal(journal, {**own, **(facts or {})}, self.seed, self._is_sound)
            self.seed = self.journal.seed if seed is None else seed
        self._forget()
        with self._shared():
            # Nothing is lost by trying these again, and whatever broke them all may have been mended.
            if self.n_finished >= n_candidates and all(isnan(trial.value) for trial in self.trials):
                self._retry()

    def _forget(self) -> None:
        self.trials: list[Trial] = []
        self._points: list[Point] = []
        self._waiting: dict[int, Trial] = {}
        #: The run of each trial under way; 0 without a journal.
        self.running: dict[int, int] = {}
        self._keys: dict[int, Hashable] = {}
        self._changed: set[int] = set()
        self._history = History(self.space._domain)
        self._sampler = SAMPLERS[self.method](self._history, self.seed, self.n_candidates)

    def _is_sound(self, entry: Entry) -> bool:
        try:
            json.loads(entry.details or "null")
            codes = zip(json.loads(entry.point), self.space._domain.axes, strict=True)
            return (
                all(code is None or 0 <= code <= (axis.size - 1 if axis.size else 1) for code, axis in codes)
                and entry.rung in range(len(self.schedule) or 1)
                and isinstance(entry.value, float | None)
            )
        except (ValueError, TypeError):
            return False

    def _retry(self) -> None:
        for trial in self.finished():
            trial.error = trial._details = None
            self._waiting[trial.number] = trial
            self._history.pending.add(trial.number)
            self._changed.add(trial.number)
        self._waiting = dict(sorted(self._waiting.items()))

    def _shared(self) -> AbstractContextManager[None]:
        return _UNSHARED if self.journal is None else self._in_journal(self.journal)

    @contextmanager
    def _in_journal(self, journal: Journal) -> Iterator[None]:
        if self._ahead_of_journal:
            self._forget()
            journal.revision, self._ahead_of_journal = 0, False
        try:
            with journal.transaction():
                entries = journal.news()
                for entry in entries:
                    self._read(entry)
                if entries:
                    self._waiting = dict(sorted(self._waiting.items()))
                self._changed.clear()
                yield
                journal.write(
                    (
                        self.trials[number],
                        self._points[number],
                        self.is_finished(number),
                        self.running.get(number),
                    )
                    for number in self._changed
                )
        except BaseException:
            # The journal was rolled back and this object was not, so the next call reads it all again.
            self._ahead_of_journal = True
            raise

    def _read(self, entry: Entry) -> None:
        if entry.number == len(self.trials):
            self._add(tuple(json.loads(entry.point)), entry.rung)
        trial = self.trials[entry.number]
        self._waiting.pop(entry.number, None)
        self.running.pop(entry.number, None)
        if entry.finished:
            value = nan if entry.value is None else entry.value
            self._record(trial, value, entry.error, json.loads(entry.details or "null"))
        elif entry.run is None:
            self._waiting[entry.number] = trial
        else:
            self.running[entry.number] = entry.run

    def _add(self, point: Point, rung: int) -> None:
        trial = Trial(len(self.trials), self.space._params(point), rung=rung)
        if self.resource:
            trial.params[self.resource] = self.schedule[rung][1]
        if not rung:
            self._history.add(point)
        self.trials.append(trial)
        self._points.append(point)
        self._waiting[trial.number] = trial
        self._changed.add(trial.number)

    def _record(self, trial: Trial, value: float, error: str | None, details: Any) -> None:
        trial.value, trial.error, trial._details = value, error, details
        if not trial.rung:
            self._history.finish(trial.number, value)

    def _propose(self, most_ahead: int) -> None:
        left = self.n_candidates - len(self.trials)
        if left > 0:
            # Batches end at the same trials whatever `most_ahead` is, so it never changes a result.
            ahead = self._sampler.ahead()
            for _ in range(int(min(left, min(ahead, most_ahead) if ahead > 0 else self.batch_size))):
                self._add(self._sampler.suggest(), 0)
        elif not self.running and (rung := self.trials[-1].rung + 1) < len(self.schedule):
            rivals = [trial for trial in self.trials if trial.rung == rung - 1 and not isnan(trial.value)]
            for trial in sorted(rivals, key=lambda trial: trial.value)[: self.schedule[rung][0]]:
                self._add(self._points[trial.number], rung)

    def take(
        self, most: int | None, most_ahead: int = 1, key: Callable[[Trial], Hashable] | None = None
    ) -> list[list[Trial]]:
        """Start up to `most` groups of trials with equal `key`, proposing more if none waits.

        Points that need no earlier values are proposed up to `most_ahead` at a time.
        """
        with self._shared():
            if not self._waiting:
                self._propose(most_ahead)
            if key is None:
                groups = [[trial] for trial in islice(self._waiting.values(), most)]
            else:
                groups = list(islice(self._grouped(key), most))
            run, taken = 0 if self.journal is None else self.journal.run, []
            for group in groups:
                # A journal may hold the plans of a call with a larger `n_trials`.
                if group := [trial for trial in group if trial.number < self.n_planned]:
                    taken.append(group)
                for trial in group:
                    del self._waiting[trial.number]
                    self.running[trial.number] = run
                    self._changed.add(trial.number)
        return taken

    def _grouped(self, key: Callable[[Trial], Hashable]) -> Iterator[list[Trial]]:
        groups: dict[Hashable, list[Trial]] = {}
        for number, trial in self._waiting.items():
            if number not in self._keys:
                self._keys[number] = key(trial)
            groups.setdefault(self._keys[number], []).append(trial)
        return iter(groups.values())

    def finish(self, *outcomes: tuple[int, float, str | None, Any]) -> None:
        """Record each (number, value, error, details), all at once."""
        with self._shared():
            for number, value, error, details in outcomes:
                if self.running.pop(number, None) is None and self._waiting.pop(number, None) is None:
                    raise ValueError(f"trial {number} has its value already; tell each trial once")
                self._record(self.trials[number], value, error, details)
                self._changed.add(number)

    def is_finished(self, number: int) -> bool:
        return number not in self._waiting and number not in self.running

    @property
    def n_finished(self) -> int:
        return len(self.trials) - len(self._waiting) - len(self.running)

    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if self.is_finished(trial.number)]

    def point(self, trial: Trial) -> Point:
        return self._points[trial.number]

    def awaits_others(self) -> bool:
        """Whether another process has trials under way that belong in this search's result."""
        journal = self.journal
        return journal is not None and any(
            number < self.n_planned and journal.can_wait_for(run) for number, run in self.running.items()
        )

    def close(self) -> None:
        if self.journal is not None:
            self.journal.close()
