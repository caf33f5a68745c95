"""Hold BLAS at one thread while any fit runs. The setting is global, so fits share the hold."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Getter = Callable[[], int]
Setter = Callable[[int], object]


def _controls_of(library: Any) -> tuple[Getter, Setter]:
    if library.internal_api != "openblas" or library.threading_layer == "openmp":
        return library.get_num_threads, library.set_num_threads
    # threadpoolctl's own setter heeds only the first thread that calls it, and takes ten times as long.
    getter = next(name for name in library.check_symbols if hasattr(library.dynlib, name))
    return library.dynlib[getter], library.dynlib[getter.replace("_get_", "_set_")]


@cache
def _controls() -> list[tuple[Getter, Setter]]:
    return list(map(_controls_of, ThreadpoolController().select(user_api="blas").lib_controllers))


class SerialBlas:
    """Lists the threads that hold it, so if Ctrl-C cuts a step short, that thread's next fit mends it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: set[int] = set()
        #: Each library's setter, and the limit that the user had given it.
        self.user_limits: list[tuple[Setter, int]] = []

    def acquire(self) -> None:
        with self.lock:
            if not self.holders:
                self.user_limits = [(set_limit, get_limit()) for get_limit, set_limit in _controls()]
            self.holders.add(threading.get_ident())
            if len(self.holders) == 1:
                for set_limit, _ in self.user_limits:
                    set_limit(1)

    def release(self) -> None:
        holder = threading.get_ident()
        with self.lock:
            if len(self.holders) == 1 and holder in self.holders:
                for set_limit, limit in self.user_limits:
                    set_limit(limit)
            self.holders.discard(holder)

    def after_fork(self, held: bool) -> None:
        """Other threads do not exist in the child. `held` says whether the one that forked is in a fit."""
        self.lock = threading.Lock()
        if self.holders:
            self.holders = {threading.get_ident()}
            if not held:
                self.release()
