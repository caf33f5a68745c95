"""Send a search's tasks to a Dask cluster, and its data to each worker once."""

import io
import pickle
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from riata._core.cluster import Parcel, dask_backend, deliver, pickled, withdraw
from riata._core.threads import using_threads

_sent_from_here: weakref.WeakValueDictionary[str, Parcel] = weakref.WeakValueDictionary()


class Shipment:
    """Objects that go to each of Dask's workers once. A task that holds one carries only its number."""

    def __init__(self, client: Any, objects: Sequence[Any]) -> None:
        self._objects = list(objects)
        self._numbers = {id(item): number for number, item in enumerate(self._objects)}
        self._parcel = Parcel(pickled(self._objects))
        self._name = deliver(client, self._parcel)
        _sent_from_here[self._name] = self._parcel
        self.withdraw = weakref.finalize(self, withdraw, client, self._name)

    def packed(self, task: Any) -> tuple[Callable[..., bytes], tuple[str, bytes], dict[str, Any]]:
        """A task that does the same, and returns a pickle of the result."""
        import cloudpickle

        numbers = self._numbers

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                return numbers.get(id(value))

        stream = io.BytesIO()
        Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(task)
        return riata_trial, (self._name, stream.getvalue()), {}


def dask_client() -> Any:
    """None unless joblib's backend is Dask's."""
    return getattr(dask_backend(), "client", None)


def riata_trial(name: str, task: bytes) -> bytes:
    """Dask names the task after this function. It would send a result's arrays apart, and unaligned."""
    import cloudpickle
    from distributed import get_worker

    # joblib runs tasks in the client's process once a cluster has shrunk to one thread.
    holder: Any = None if name in _sent_from_here else get_worker().plugins[name]
    objects = (_sent_from_here[name] if holder is None else holder.parcel).open()

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return objects[number]

    function, arguments, options = Unpickler(io.BytesIO(task)).load()
    # The cluster's own threads already fill the cores.
    with using_threads(1):
        return bytes(cloudpickle.dumps(function(*arguments, **options)))
