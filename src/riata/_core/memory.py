"""Refuse a job that cannot fit in memory before it starts.

Linux grants memory that it does not have, and kills the process once too much of it is used. So a job
that allocates in pieces, or fills untouched zeros, never meets a `MemoryError` of its own.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

# Smaller jobs are let through unasked: the check would cost small fits a share of their time.
_SMALL = 1 << 26
_ROOT = Path("/")
# For each version of control groups: the file that holds a limit, and the uses that cannot be dropped.
_GROUP_NAMES = {
    "": ("memory.max", "anon", "shmem"),
    "memory": ("memory.limit_in_bytes", "total_rss", "total_shmem"),
}


def _counts(file: Path) -> dict[str, int]:
    return {name: int(count) for name, count, *_ in map(str.split, file.read_text().splitlines())}


def _rooms() -> Iterator[int]:
    """The bytes left on the machine and in each of this process's control groups, where Linux tells them.

    Cached files count as room, since Linux drops them before it kills anything.
    """
    with suppress(OSError):
        machine = _counts(_ROOT / "proc/meminfo")
        yield 1024 * (machine["MemAvailable:"] + machine["SwapFree:"])
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers in _GROUP_NAMES:
                (limit, *uses), group = _GROUP_NAMES[controllers], Path(name.lstrip("/"))
                for level in group, *group.parents:
                    folder = _ROOT / "sys/fs/cgroup" / controllers / level
                    with suppress(OSError, ValueError):
                        most, used = int((folder / limit).read_text()), _counts(folder / "memory.stat")
                        yield most - sum(used.get(use, 0) for use in uses)


def has_room(n_bytes: float) -> bool:
    """Whether so many bytes could be held, beside all that is in use now."""
    with suppress(MemoryError, ValueError, OverflowError):
        if all(n_bytes <= room for room in _rooms()):
            # Untouched, this costs nothing, and it meets any cap on the address space.
            np.empty(int(n_bytes), np.uint8)
            return True
    return False


def require_memory(n_bytes: float, job: str, remedy: str, *facts: object) -> None:
    """Raise unless `n_bytes` more could be held at once. `job` is a format string for the `facts`.

    Count only what the job is sure to use and does not hold yet, so that nothing that would have fitted is
    refused.
    """
    if n_bytes >= _SMALL and not has_room(n_bytes):
        raise MemoryError(
            f"{job.format(*facts)} would need about {n_bytes / 2**30:,.1f} GiB, more than this process has "
            f"left; {remedy}"
        )
