"""What a race is made of, and what comes out of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Literal, Protocol

from benchmarks.inputs import Data

RIATA = "riata"
BASELINE = "baseline"


class Judge(Protocol):
    """Sets a task and measures the answers to it."""

    task: SimpleNamespace
    # A tiny task of the same kind, on which a library loads and compiles before it is timed.
    miniature: SimpleNamespace
    # For cross-validation, the judges of each fold's training rows.
    folds: Sequence["Judge"]

    def error(self, answer: SimpleNamespace) -> float:
        """The answer's error as a multiple of what is allowed: 1 or less is accurate enough."""
        ...


@dataclass(frozen=True)
class Contender:
    """One way to call a library. The table shows the best of those that share a label."""

    library: str
    label: str
    # "file:function" in entries/.
    entry: str
    options: Mapping[str, Any] = field(default_factory=dict)
    # Where the search for the entry's loosest accurate `tol` starts; None for an entry that takes none.
    first_tol: float | None = None
    # For cross-validation, the entry that fits one fold's path with the same solver and options.
    fold_entry: str | None = None


@dataclass(frozen=True)
class Race:
    """A task, those who attempt it, and the speed-up over the fastest peer that riata aims for."""

    name: str
    # Makes the data, or is the name of the command-line option that gives its file.
    data: Callable[[], Data] | str
    judge: Callable[..., Judge]
    contenders: Callable[[SimpleNamespace], Sequence[Contender]]
    goal: float | None = None
    # The label of the peer to run first. A good guess shortens the run, since the others are cut off sooner.
    favourite: str | None = None


@dataclass(frozen=True)
class Outcome:
    """How a contender did. `seconds` is a lower bound if it was cut off."""

    contender: Contender
    status: Literal["accurate", "cut off", "inaccurate", "failed"]
    seconds: float = float("inf")
