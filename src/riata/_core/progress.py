"""Show one progress bar for work that runs long, where a person is watching.

No thread runs it. The thread that began the work redraws it whenever it passes a `tick`.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from math import inf
from time import monotonic
from typing import Any

# Seconds before the bar appears. Shorter work would only make it flash.
_DELAY = 2.0
#: Seconds between redraws.
INTERVAL = 0.1
# A stage is shown once it has lasted this many seconds, so that brief ones don't make the bar flicker.
_SETTLED = 0.3

_IMPORTING_PROCESS = os.getpid()
_stage: ContextVar["Stage | None"] = ContextVar("stage", default=None)
_meter: ContextVar["Meter | None"] = ContextVar("meter", default=None)


class Stage:
    """A block of `total` steps, of which `done()` are finished. Any thread may call `done`.

    A stage inside another counts as part of one of the outer one's steps.
    """

    __slots__ = ("began", "done", "inner", "outer", "token", "total")

    def __init__(self, total: int, done: Callable[[], float]) -> None:
        self.total, self.done = total, done
        self.inner: list[Stage] = []

    def __enter__(self) -> "Stage":
        self.began, self.outer, self.token = monotonic(), _stage.get(), _stage.set(self)
        if self.outer is not None:
            self.outer.inner.append(self)
        return self

    def __exit__(self, *error: Any) -> None:
        _stage.reset(self.token)
        if self.outer is not None:
            self.outer.inner.remove(self)

    def join(self) -> None:
        """Count the later stages of this worker thread as parts of this one."""
        _stage.set(self)

    def share(self) -> float:
        steps = self.done() + sum(stage.share() for stage in self.inner.copy())
        return min(steps / max(self.total, 1), 1.0)


def _watched_stream() -> Any:
    """Where to draw, or None if no one is watching or wants it."""
    in_worker = (
        threading.current_thread() is not threading.main_thread()
        or multiprocessing.parent_process() is not None
        or os.getpid() != _IMPORTING_PROCESS
    )
    if in_worker or os.environ.get("RIATA_PROGRESS", "").lower() in ("off", "0", "false", "no"):
        return None
    # Notebooks paint standard error red, and leave the paint behind.
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout
    with suppress(AttributeError, ValueError):  # a stand-in for a stream, or a closed one
        if sys.stderr.isatty():
            return sys.stderr
    return None


@cache
def _bar_class() -> Any:
    from tqdm import tqdm

    # tqdm's own monitor thread and process lock would outlive the fit and trouble a later fork.
    return type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})


class Meter:
    """Times a whole piece of work, and draws the share done of its present stage."""

    bar: Any = None
    shown: Stage | None = None
    n_shown = 0

    def __enter__(self) -> None:
        self.root = Stage(1, int).__enter__()
        # Ctrl-C here must not leave later work a meter that is half made.
        self.due = self.root.began + _DELAY
        self.token = _meter.set(self)

    def __exit__(self, *error: Any) -> None:
        _meter.reset(self.token)
        self.root.__exit__()
        if self.bar is not None:
            self.bar.close()

    def draw(self, now: float) -> None:
        self.due = now + INTERVAL
        if self.bar is None:
            stream = _watched_stream()
            if stream is None:
                self.due = inf
                return
            self.bar = _bar_class()(total=1, file=stream, leave=False, dynamic_ncols=True, bar_format="riata")
        bar, elapsed = self.bar, self.bar.format_interval(now - self.root.began)
        stage = next((stage for stage in self.root.inner if now - stage.began >= _SETTLED), None)
        if stage is not None:
            if stage is not self.shown:
                self.shown, self.n_shown, bar.n = stage, self.n_shown + 1, 0
            bar.n = max(bar.n, stage.share())
            title = "riata" if self.n_shown == 1 else f"riata, stage {self.n_shown}"
            bar.bar_format = f"{title}: {{percentage:3.0f}}%|{{bar}}| {elapsed}"
        else:
            bar.bar_format = f"riata: working, {elapsed}"
        bar.refresh()


def tick() -> None:
    """Redraw the bar, if this thread has one and it is time."""
    meter = _meter.get()
    if meter is not None and (now := monotonic()) >= meter.due:
        meter.draw(now)
