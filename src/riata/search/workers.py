"""Whether a search may use worker processes, and when one without `n_jobs` moves its tasks to them."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import process_time, thread_time
from types import FunctionType, SimpleNamespace
from typing import Any

import joblib

from riata._core.memory import has_room
from riata._core.threads import granted_threads, using_threads

#: Seconds that worker processes take to start and to import scikit-learn.
START_SECONDS = 2.0
# They are started for at least this many seconds of work, in tasks of at least this many seconds each.
_WORTHWHILE, _SHORTEST_TASK = 3 * START_SECONDS, 0.01
# Seconds of work to watch first, so that the imports and fresh memory of a first fit do not mislead.
_WATCHED = 0.5
# Fits that spend more than this share of their processor time on other threads use the cores already.
_MOST_THREADED = 0.2
# A worker is allowed this many bytes, and this many copies of the data.
_WORKER_BYTES, _WORKER_COPIES = 500_000_000, 10
# Other code may count on running here: it may log to a list, hold a GPU or read a global.
_SELF_CONTAINED = {
    *("riata", "sklearn", "numpy", "scipy", "pandas", "polars", "pyarrow"),
    *("builtins", "collections", "copyreg", "datetime", "functools", "zoneinfo"),
}
_HOME = os.getpid()


def has_parents_workers() -> bool:
    """A forked child inherits joblib's pool without the thread that serves it, and would wait for ever."""
    return os.getpid() != _HOME and _uses_processes()


def _uses_processes() -> bool:
    backend = joblib.parallel.get_active_backend()[0]
    return isinstance(backend, joblib.parallel.LokyBackend) and not backend.nesting_level


class _SelfContained(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        home = (value if isinstance(value, type | FunctionType) else type(value)).__module__
        if home.partition(".")[0] not in _SELF_CONTAINED:
            raise pickle.PicklingError(home)
        return NotImplemented


class IdleCores:
    """Watches tasks that run in this process, and says when worker processes would pay and be safe.

    `objects` are all that the tasks are made of. joblib's workers do not import the main script.
    """

    def __init__(self, objects: Sequence[Any]) -> None:
        self._objects, self._most = objects, 0
        self._own_seconds = self._all_seconds = 0.0
        self._n_tasks = 0
        self._starter: threading.Thread | None = None

    @contextmanager
    def watching(self, n_tasks: int) -> Iterator[None]:
        own, every = thread_time(), process_time()
        yield
        self._own_seconds += thread_time() - own
        self._all_seconds += process_time() - every
        self._n_tasks += n_tasks

    def workers_for(self, n_tasks: float, seconds_left: float, each: float | None = None) -> int:
        """How many processes should run so many more tasks; 1 means this one.

        `each` is a task's seconds, if they are known better than by watching.
        """
        if self._own_seconds < (1 - _MOST_THREADED) * self._all_seconds:
            return 1
        if each is None:
            each = self._own_seconds / self._n_tasks if self._own_seconds > _WATCHED else 0
        if each < _SHORTEST_TASK or min(each * n_tasks, seconds_left) < _WORTHWHILE:
            return 1
        self._most = self._most or int(min(self._allowed(), max(n_tasks, 1)))
        return self._most

    def have_started(self, count: int, first_task: Callable[[], Any]) -> bool:
        """Start the workers in the background, since on a slow disk that takes longer than many a search."""

        def start() -> None:
            try:
                joblib.Parallel(count, batch_size=1)(joblib.delayed(first_task)() for _ in range(count))
            except Exception:
                self.give_up()

        if self._starter is None:
            self._starter = threading.Thread(target=start, name="riata", daemon=True)
            self._starter.start()
        return not self._starter.is_alive() and self._most > 1

    def give_up(self) -> None:
        self._most = 1

    def _allowed(self) -> int:
        if has_parents_workers() or not _uses_processes():
            return 1
        sizes: list[int] = []
        tally = SimpleNamespace(write=lambda content: sizes.append(memoryview(content).nbytes))
        try:
            _SelfContained(tally, pickle.HIGHEST_PROTOCOL).dump(self._objects)
        except Exception:
            return 1
        with using_threads(None):
            cores = granted_threads()
        size = _WORKER_BYTES + _WORKER_COPIES * sum(sizes)
        return next((count for count in range(cores, 1, -1) if has_room(count * size)), 1)
