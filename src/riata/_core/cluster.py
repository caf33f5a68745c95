"""Run folds and ensemble members on Dask's workers, when joblib's backend says so.

The job is a closure over the data. It is pickled once and sent to each worker once, and a task is then
only a number. Compiled objects cannot travel: those that a job needs are remade by their owner's
`__setstate__`.
"""

import io
import pickle
import threading
import weakref
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, Generic, TypeVar
from uuid import uuid4

import joblib

from riata._core.progress import Stage
from riata._core.threads import awaited, thread_map, using_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# More tasks for each of the cluster's threads even out the load, and each costs about a millisecond.
_TASKS_PER_THREAD = 4


def dask_backend() -> Any:
    """joblib's backend if it is Dask's, and this is not already one of its workers."""
    backend = joblib.parallel.get_active_backend()[0]
    if type(backend).__name__ != "DaskDistributedBackend":
        return None
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return backend
    return None


class _LeftBehind:
    """Takes the place of a compiled object, so that using it is an error and not a crash."""


def pickled(job: Any) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            home = type(value).__module__.split(".")
            is_compiled = home[0] == "riata" and home[-1].startswith("_")
            return (_LeftBehind, ()) if is_compiled else super().reducer_override(value)

    stream = io.BytesIO()
    Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(job)
    return stream.getvalue()


class Parcel:
    """A pickled job, which each worker opens once for all its tasks."""

    def __init__(self, content: bytes) -> None:
        self.content, self.lock = content, threading.Lock()
        self.job: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.content,)

    def open(self) -> Any:
        with self.lock:
            if self.job is None:
                self.job = pickle.loads(self.content)
        return self.job


def deliver(client: Any, parcel: Parcel) -> str:
    """Leave a parcel with every worker, present or future, under the name returned.

    Scattered data would not do: Dask drops idle copies between rounds, and then sends them again.
    """
    from distributed import WorkerPlugin

    class Holder(WorkerPlugin):
        def __init__(self, parcel: Parcel) -> None:
            self.parcel = parcel

    name = f"riata-{uuid4().hex}"
    client.register_plugin(Holder(parcel), name=name)
    return name


def withdraw(client: Any, name: str) -> None:
    # Any thread may collect a `Spread`, the client's own included, so this must not wait.
    if client.status == "running":
        client.loop.add_callback(client.scheduler.unregister_worker_plugin, name=name)


def riata_job(name: str, places: range, packed: bytes) -> bytes:
    """The results for some items, and their notes. Dask names the task after this function.

    They and the arguments travel as pickles, since Dask would send their arrays apart, and unaligned.
    """
    import cloudpickle
    from distributed import get_worker

    holder: Any = get_worker().plugins[name]
    # The cluster's own threads already fill the cores.
    with using_threads(1):
        (function, items, notes), arguments = holder.parcel.open(), pickle.loads(packed)
        results = [function(items[place], *arguments) for place in places]
    noted = [
        note.copy() if isinstance(note, list) else {place: note[items[place]] for place in places}
        for note in notes
    ]
    return bytes(cloudpickle.dumps((results, noted)))


class Spread(Generic[Item, Result]):
    """Calling it gives `function(item, *arguments)` for each item, from Dask's workers or from threads.

    A worker changes only its own copy of the closure, so name in `notes` what `function` writes to. A list
    gets the entries of the workers' copies, perhaps more than once. A dict by item, of dicts, gets theirs
    for each item.
    """

    def __init__(
        self,
        function: Callable[..., Result],
        items: Sequence[Item],
        cost: float = inf,
        notes: Sequence[list[Any] | dict[Item, dict[Any, Any]]] = (),
        *,
        local: bool = False,
    ) -> None:
        self.function, self.items, self.cost, self.notes = function, list(items), cost, notes
        self.backend: Any = None if local or not self.items else dask_backend()
        self.name: str | None = None

    def __call__(self, *arguments: Any) -> list[Result]:
        if self.backend is None:
            return thread_map(lambda item: self.function(item, *arguments), self.items, self.cost)
        results = []
        for found, notes in self._on_workers(arguments):
            results += found
            for own, theirs in zip(self.notes, notes, strict=True):
                if isinstance(own, list):
                    own += theirs
                else:
                    for place, entries in theirs.items():
                        own[self.items[place]].update(entries)
        return results

    def _on_workers(self, arguments: tuple[Any, ...]) -> list[Any]:
        client, n_items = self.backend.client, len(self.items)
        # Asking for the threads also waits for a cluster that has yet to start its workers.
        count = min(n_items, _TASKS_PER_THREAD * max(self.backend.effective_n_jobs(-1), 1))
        if self.name is None:
            self.name = deliver(client, Parcel(pickled((self.function, self.items, self.notes))))
            weakref.finalize(self, withdraw, client, self.name)
        options = self.backend.submit_kwargs | {"pure": False}
        spans = [range(n_items * task // count, n_items * (task + 1) // count) for task in range(count)]
        packed = pickled(arguments)
        futures = [client.submit(riata_job, self.name, span, packed, **options) for span in spans]
        try:
            with Stage(count, lambda: sum(future.done() for future in futures)):
                return [pickle.loads(awaited(future)) for future in futures]
        finally:
            client.cancel(futures)
