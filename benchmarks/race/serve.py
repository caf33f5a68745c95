"""The process in which a Python library runs. `worker.py` describes the protocol."""

import importlib
import json
import os
import signal
import sys
import time
import warnings
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn, TextIO

from benchmarks.race import exchange


class OutOfTime(BaseException):
    """Not an `Exception`, so that no library's handler swallows it."""


def interrupt(signal_number: int, frame: FrameType | None) -> NoReturn:
    raise OutOfTime


def serve(request: dict[str, Any], replies: TextIO) -> dict[str, Any]:
    """Time one entry, store its answer and return the final reply."""
    module, function = request["entry"].split(":")
    entry = getattr(importlib.import_module(f"benchmarks.race.entries.{module}"), function)
    fit, read_answer = entry(exchange.read(Path(request["task"])), **request["options"])
    print(json.dumps({"started": True}), file=replies)
    times = []
    try:
        signal.setitimer(signal.ITIMER_REAL, request["interrupt_after"])
        for _ in range(request["runs"]):
            start = time.perf_counter()
            result = fit()
            times.append(time.perf_counter() - start)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    print(json.dumps({"seconds": min(times)}), file=replies)
    exchange.write(Path(request["answer"]), read_answer(result))
    return {"stored": True}


def main() -> None:
    # Whatever a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Loose settings make convergence warnings routine, and the judge measures accuracy anyway.
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, interrupt)
    for line in sys.stdin:
        try:
            reply = serve(json.loads(line), replies)
        except (OutOfTime, Exception) as error:
            # Numba wraps an interruption in a SystemError.
            interrupted = isinstance(error, OutOfTime) or isinstance(error.__cause__, OutOfTime)
            reply = {"interrupted": True} if interrupted else {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main()
