"""Runs each library in a process of its own, under a time limit.

A request is a line of JSON that names an entry, its options, a stored task and a place for the answer.
The process replies with three lines: when the clock starts, the best time, and when the answer is stored.
An error replaces the remaining lines. Only the second line is awaited under the time limit.
"""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).parents[2]
# Loading data and compiling: long enough for any library, short enough to end a hang.
SETUP_SECONDS = 300.0
# BLAS and OpenMP threads spin for a moment after their work, and would slow the next process.
SETTLE_SECONDS = 0.1
# How long an interrupted library may take to return to Python before it is killed.
GRACE_SECONDS = 5.0


class CutOffError(Exception):
    """The contender ran out of time."""


class EntryError(Exception):
    """The contender is not installed, raised an error or crashed."""


class Worker:
    """A process that starts on demand and is kept between races.

    One that overruns is killed, since its threads or children might run on. An `interruptible` one, which
    is costly to start again, is interrupted instead.
    """

    def __init__(self, command: Sequence[str], *, interruptible: bool = False) -> None:
        self.command = command
        self.interruptible = interruptible
        self.process: subprocess.Popen[bytes] | None = None
        self.warmed_up: set[str] = set()

    def run(
        self, entry: str, options: Mapping[str, Any], task: Path, answer: Path, limit: float, runs: int = 1
    ) -> float:
        """The best time of `runs` calls, which share `limit` seconds."""
        if self.process is None:
            self._start()
        request = {"entry": entry, "options": options, "task": str(task), "answer": str(answer), "runs": runs}
        request["interrupt_after"] = limit if self.interruptible else 0
        time.sleep(SETTLE_SECONDS)
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self._reply(SETUP_SECONDS)
        seconds = self._reply(limit + GRACE_SECONDS * self.interruptible)["seconds"]
        self._reply(SETUP_SECONDS)
        return seconds

    def close(self) -> None:
        """End the process and its children."""
        if self.process is not None:
            with self.process:
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process = None
            self.warmed_up.clear()

    def _start(self) -> None:
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                self.command, stdin=pipe, stdout=pipe, bufsize=0, cwd=REPOSITORY, start_new_session=True
            )
        except FileNotFoundError as error:
            raise EntryError(f"{self.command[0]} is not installed") from error

    def _reply(self, limit: float) -> dict[str, Any]:
        if not select.select([self.process.stdout], [], [], limit)[0]:
            self.close()
            raise CutOffError
        line = self.process.stdout.readline()
        if not line:
            self.close()
            raise EntryError("its process ended")
        reply = json.loads(line)
        if "interrupted" in reply:
            raise CutOffError
        if "error" in reply:
            raise EntryError(reply["error"])
        return reply
