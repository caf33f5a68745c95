"""Count memory to the byte, native blocks included, where the C library is glibc."""

import ctypes
import gc
import platform
import sys
from contextlib import contextmanager

import numpy as np
import pytest


class _MallocInfo(ctypes.Structure):
    _fields_ = [(f"field{place}", ctypes.c_size_t) for place in range(10)]


_LIBRARY = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
counts_memory = pytest.mark.skipif(
    not hasattr(_LIBRARY, "mallinfo2") or hasattr(_LIBRARY, "__asan_init"),
    reason="needs the allocator of glibc 2.33",
)


def bytes_in_use():
    """What malloc has handed out, and 16 bytes, the least, for each of Python's own small blocks."""
    gc.collect()
    # The cache of attribute look-ups keeps thousands of names alive.
    sys._clear_type_cache()
    _LIBRARY.mallinfo2.restype = _MallocInfo
    info = _LIBRARY.mallinfo2()
    mapped, in_heaps = info.field4, info.field7
    return mapped + in_heaps + 16 * sys.getallocatedblocks()


@contextmanager
def _old_objects_set_aside():
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def leaks(work):
    """The count is the whole process's, so other growth can pass for a leak once. A real one never stops."""
    return all(_keeps_memory(work) for _ in range(4))


def _keeps_memory(work, counts=(16, 16, 16, 32, 64, 128, 256)):
    """Whether every round of calls keeps memory. Caches fill up, and longer rounds drown their noise.

    malloc keeps seven blocks of each size at hand, so a much shorter round could miss a leak.
    """
    with _old_objects_set_aside():
        work()
        levels = np.zeros(len(counts) + 1, np.int64)
        levels[0] = bytes_in_use()
        for turn, count in enumerate(counts):
            for _ in range(count):
                work()
            levels[turn + 1] = bytes_in_use()
            if abs(levels[turn + 1] - levels[turn]) < 8 * count:
                return False
        # A table that is rebuilt now and then makes the level swing, so the long rounds are judged together.
        return levels[-1] - levels[2] > 8 * sum(counts[2:])
