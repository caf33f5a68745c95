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


def _limits() -> Iterator[int]:
    """The machine's memory, and the limits of this process's control groups, where Linux tells them."""
    with suppress(OSError):
        sizes = dict(line.split()[:2] for line in (_ROOT / "proc/meminfo").read_text().splitlines())
        yield 1024 * (int(sizes["MemTotal:"]) + int(sizes["SwapTotal:"]))
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            file, group = "memory.limit_in_bytes" if controllers else "memory.max", Path(name.lstrip("/"))
            for level in (group, *group.parents) if controllers in ("", "memory") else ():
                with suppress(OSError, ValueError):
                    yield int((_ROOT / "sys/fs/cgroup" / controllers / level / file).read_text())


def require_memory(n_bytes: float, job: str, remedy: str, *facts: object) -> None:
    """Raise unless `n_bytes` could be held at once. `job` is a format string for the `facts`.

    Count only what the job is sure to use, so that nothing that would have fitted is refused.
    """
    if n_bytes < _SMALL:
        return
    with suppress(MemoryError, ValueError, OverflowError):
        if all(n_bytes <= limit for limit in _limits()):
            # Untouched, this costs nothing, and it meets any cap on the address space.
            np.empty(int(n_bytes), np.uint8)
            return
    raise MemoryError(
        f"{job.format(*facts)} would need about {n_bytes / 2**30:,.1f} GiB, more than this process may use; "
        f"{remedy}"
    )
