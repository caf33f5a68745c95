"""Keep a search's trials in an SQLite file that outlives a crash, and that processes can share.

Each open journal is a run, and holds a lock on a small file of its own beside the journal. The operating
system frees that lock however the process ends, so others can tell at once that its trials are abandoned.
"""

import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from riata.search.identity import describe
from riata.search.trials import Trial

JOURNAL_FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"riaJ")
# Seconds to wait for another process's transaction, which may include proposing a batch.
_PATIENCE = 600

# `point` is the samplers' codes and `params` the same for people. `run` is NULL while a trial waits.
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {JOURNAL_FORMAT};
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE runs (run INTEGER PRIMARY KEY);
    CREATE TABLE trials (
        number INTEGER PRIMARY KEY, rung INTEGER NOT NULL, point TEXT NOT NULL, params TEXT NOT NULL,
        finished INTEGER NOT NULL, run INTEGER, value REAL, error TEXT, details TEXT,
        revision INTEGER NOT NULL
    );
    CREATE INDEX by_revision ON trials (revision)
"""

_open_here: WeakValueDictionary[int, "Journal"] = WeakValueDictionary()


class Entry(NamedTuple):
    number: int
    rung: int
    point: str
    finished: int
    run: int | None
    value: float | None
    error: str | None
    details: str | None


def _connect(target: Path | str, timeout: float, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(target, timeout, isolation_level=None, check_same_thread=False, uri=uri)


class Journal:
    """`facts` say what the search is for. A new journal also keeps `seed`; an old one gives its own.

    `is_sound` says whether an entry could be a trial of this search.
    """

    def __init__(
        self, path: Any, facts: Mapping[str, str], seed: int, is_sound: Callable[[Entry], bool]
    ) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ValueError(f"journal must be the path of a file; got {path!r}")
        self.name, self.path = os.fspath(path), Path(path).expanduser().resolve()
        if self.path.is_dir() or not self.path.parent.is_dir():
            raise ValueError(f"journal={self.name!r} must be a file in a directory that exists")
        self.run, self.thread, self.revision = secrets.randbits(62), threading.get_ident(), 0
        self._lock: sqlite3.Connection | None = None
        try:
            self._refuse_other_files()
            self._connection = _connect(self.path, _PATIENCE)
            try:
                self._join(facts, seed, is_sound)
            except BaseException:
                self.close()
                raise
        except sqlite3.DatabaseError as error:
            raise ValueError(f"journal={self.name!r} cannot be used ({error}); name another file") from error
        _open_here[self.run] = self

    def _refuse_other_files(self) -> None:
        """Look without locks or recovery, either of which could alter another program's database."""
        if not (self.path.exists() and self.path.stat().st_size):
            return
        with closing(_connect(f"{self.path.as_uri()}?mode=ro&immutable=1", 0, uri=True)) as connection:
            # This lets a journal that another process is writing be read, although it is not yet whole.
            connection.execute("PRAGMA writable_schema = ON")
            with suppress(sqlite3.DatabaseError):
                if connection.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID:
                    return
        raise ValueError(f"journal={self.name!r} exists and is not a riata journal; name another file")

    def _join(self, facts: Mapping[str, str], seed: int, is_sound: Callable[[Entry], bool]) -> None:
        execute = self._connection.execute
        with self.transaction():
            version = execute("PRAGMA user_version").fetchone()[0]
            if version > JOURNAL_FORMAT:
                raise ValueError(
                    f"journal={self.name!r} is in format {version}, and this riata reads up to format "
                    f"{JOURNAL_FORMAT}; upgrade riata"
                )
            if not version:
                for statement in _SCHEMA.split(";"):
                    execute(statement)
                self._connection.executemany(
                    "INSERT INTO facts VALUES (?, ?)", {**facts, "seed": seed}.items()
                )
            found = dict(execute("SELECT name, value FROM facts"))
            kept_seed = str(found.pop("seed", ""))
            if not kept_seed.isdecimal() or execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("it is damaged")
            self.seed = int(kept_seed)
            if found != facts:
                differing = [name for name in {**facts, **found} if facts.get(name) != found.get(name)]
                raise ValueError(
                    f"journal={self.name!r} was made for another search: it differs in "
                    f"{', '.join(differing)}. Name a new file, or repeat the original call"
                )
            for number, entry in enumerate(self._entries(-1)):
                if entry.number != number or not is_sound(entry):
                    raise sqlite3.DatabaseError(f"its trial {number} is damaged")
            execute("INSERT INTO runs VALUES (?)", (self.run,))
            self._lock = _connect(self._lock_file(self.run), 0)
            self._lock.execute("PRAGMA journal_mode = OFF")
            self._lock.execute("BEGIN EXCLUSIVE")

    def _lock_file(self, run: int) -> Path:
        return self.path.with_name(f"{self.path.name}-{run:x}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other process reads or writes trials during the block, and all of it is stored or none."""
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _is_alive(self, run: int) -> bool:
        if not self._lock_file(run).exists():
            return False
        try:
            with closing(_connect(f"{self._lock_file(run).as_uri()}?mode=ro", 0, uri=True)) as probe:
                probe.execute("PRAGMA user_version")
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def _next_revision(self) -> int:
        return int(
            self._connection.execute("SELECT coalesce(max(revision), 0) + 1 FROM trials").fetchone()[0]
        )

    def _entries(self, after: int) -> list[Entry]:
        query = f"SELECT {', '.join(Entry._fields)} FROM trials WHERE revision > ? ORDER BY number"
        return [Entry(*row) for row in self._connection.execute(query, (after,))]

    def news(self) -> list[Entry]:
        """The trials that others have changed since the last call. Those of a dead run go back to waiting."""
        execute = self._connection.execute
        for (run,) in execute("SELECT run FROM runs WHERE run != ?", (self.run,)).fetchall():
            if not self._is_alive(run):
                change = "UPDATE trials SET run = NULL, revision = ? WHERE run = ? AND NOT finished"
                execute(change, (self._next_revision(), run))
                execute("DELETE FROM runs WHERE run = ?", (run,))
                self._lock_file(run).unlink(missing_ok=True)
        entries = self._entries(self.revision)
        self.revision = self._next_revision() - 1
        return entries

    def write(self, trials: Iterable[tuple[Trial, Any, bool, int | None]]) -> None:
        """Store each (trial, point, finished, run). Call `news` first, in the same transaction."""
        rows = [
            (
                *(trial.number, trial.rung, json.dumps(point)),
                json.dumps({name: describe(value) for name, value in trial.params.items()}),
                *(finished, run, trial.value, trial.error and trial.error.encode(errors="replace").decode()),
                *(json.dumps(trial._details), self.revision + 1),
            )
            for trial, point, finished, run in trials
        ]
        self._connection.executemany(
            "INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows
        )
        self.revision += bool(rows)

    def can_wait_for(self, run: int) -> bool:
        """A run that this very thread holds open could never finish while we wait."""
        return run not in _open_here or _open_here[run].thread != threading.get_ident()

    def close(self) -> None:
        """End the run. The next to read the journal takes over what it left unfinished."""
        _open_here.pop(self.run, None)
        self._connection.close()
        if self._lock is not None:
            self._lock.close()
            # On Windows this fails while another run is probing the file, and that run then removes it.
            with suppress(PermissionError):
                self._lock_file(self.run).unlink(missing_ok=True)
