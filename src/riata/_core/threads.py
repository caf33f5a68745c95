"""Run kernels on threads, within the user's limits, and stop them on Ctrl-C.

Callers cut their work into pieces by its shape alone, and BLAS runs on one thread inside each piece.
So the number of threads never changes a result.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from math import inf
from typing import TypeVar

import joblib

from riata._core.progress import INTERVAL, Meter, Stage, tick
from riata._core.serial_blas import SerialBlas

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting threads costs about as much as reading this many numbers from memory.
_SMALLEST_PIECE = 750_000
# More pieces would use more cores, but each piece of a sum needs its own accumulator.
_MOST_PIECES = 16
# The slowest factorisation of a matrix whose side cubed is this takes about half a second.
_LONGEST_CALL = 1e8

_granted: ContextVar[int | None] = ContextVar("granted", default=None)
_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)
_usable_cores = cache(joblib.cpu_count)
_serial_blas = SerialBlas()


def _after_fork() -> None:
    _usable_cores.cache_clear()
    _serial_blas.after_fork(held=_granted.get() is not None)


if os.name == "posix":
    os.register_at_fork(after_in_child=_after_fork)


def _thread_count(n_jobs: int | None) -> int:
    asked = n_jobs or joblib.parallel.get_active_backend()[1] or -1
    count: int = asked if asked > 0 else max(1, _usable_cores() + 1 + asked)
    for _, limit in _serial_blas.user_limits if n_jobs is None else ():
        count = limit if limit < count else count
    return count


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Grant `thread_map` its threads for the block, and show progress if it runs long.

    A block inside another keeps the outer grant and bar.
    """
    if _granted.get() is not None:
        yield
        return
    try:
        _serial_blas.acquire()
        _granted.set(_thread_count(n_jobs))
        with Meter():
            yield
    finally:
        _granted.set(None)
        _serial_blas.release()


def granted_threads() -> int:
    return _granted.get() or 1


def checkpoint() -> None:
    """Raise in a worker whose job has been abandoned, and redraw the bar. Kernels call this often."""
    cancelled = _cancelled.get()
    if cancelled is not None and cancelled.is_set():
        raise CancelledError
    tick()


def awaited(future: Future[Result]) -> Result:
    """The future's result, with the bar kept moving and Ctrl-C heard meanwhile."""
    while True:
        checkpoint()
        with suppress(TimeoutError):
            future.exception(INTERVAL)
        if future.done():
            return future.result()


def interruptible(work: Callable[[], Result], cost: float) -> Result:
    """Do work that has long calls of BLAS or LAPACK, which Ctrl-C cannot enter, on a thread of its own.

    Ctrl-C then ends the wait at once, and the thread stops at its next `checkpoint`. Until then it must
    change nothing that outlives the work. `cost` is the cube of the side of the largest matrix factored.
    """
    if cost < _LONGEST_CALL:
        return work()
    future, cancelled, count, stage = Future[Result](), threading.Event(), granted_threads(), Stage(1, int)

    def run() -> None:
        _enrol(count, cancelled, stage)
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # Not a daemon: BLAS frees its buffers at exit, which would crash a call that is still running.
    thread = threading.Thread(target=run, name="riata", daemon=False)
    try:
        with stage:
            thread.start()
            result = awaited(future)
    finally:
        cancelled.set()
    thread.join()
    return result


def _enrol(n_threads: int, cancelled: threading.Event, stage: Stage) -> None:
    _granted.set(n_threads)
    _cancelled.set(cancelled)
    stage.join()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], cost: float = inf) -> list[Result]:
    """`function` of each item, in order: serially inside a worker, or when the whole `cost` is small."""
    items = list(items)
    if len(items) <= 1 or cost < 2 * _SMALLEST_PIECE:
        return [function(item) for item in items]
    count, finished = min(granted_threads(), len(items)), list[None]()
    stage = Stage(len(items), finished.__len__)

    def run(item: Item) -> Result:
        result = function(item)
        finished.append(None)
        tick()
        return result

    with stage:
        return [run(item) for item in items] if count == 1 else _on_threads(run, items, count, stage)


def _on_threads(
    function: Callable[[Item], Result], items: list[Item], count: int, stage: Stage
) -> list[Result]:
    cancelled = threading.Event()

    # A pool for each call leaves no thread behind for a forked child to wait on.
    pool = ThreadPoolExecutor(count, "riata", _enrol, (1, cancelled, stage))
    futures = [Future[Result]() for _ in items]
    jobs = iter(list(zip(items, futures, strict=True)))

    def work() -> None:
        for item, future in jobs:
            try:
                checkpoint()
                future.set_result(function(item))
            except BaseException as error:
                future.set_exception(error)
                return

    try:
        # Ctrl-C inside `submit` can leave the pool's lock held, so it is called once for each thread only.
        for _ in range(count):
            pool.submit(work)
        return [awaited(future) for future in futures]
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def pieces(length: int, cost: float, most: int = _MOST_PIECES) -> list[tuple[int, int]]:
    """Cut `range(length)` into spans worth a thread each; `cost` counts the numbers read in all."""
    count = max(1, min(int(cost // _SMALLEST_PIECE), most, length))
    count = 1 << (count.bit_length() - 1)  # a power of two shares out evenly on most machines
    return list(pairwise(length * piece // count for piece in range(count + 1)))
