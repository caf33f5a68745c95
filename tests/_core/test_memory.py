"""The limits that Linux enforces by killing the process are read in advance."""

import pytest

from riata._core import memory

MIB = 2**20


def group(folder, limit, used):
    """A group's files in either version. It also has a cache of files, which is no obstacle."""
    old = folder.startswith("memory")
    names = ("total_rss", "total_shmem", "total_cache") if old else ("anon", "shmem", "file")
    sizes = (used - 5) * MIB, 5 * MIB, 50 * MIB
    return {
        f"{folder}/memory.{'limit_in_bytes' if old else 'max'}": limit * MIB if limit else "max",
        f"{folder}/memory.stat": "\n".join(map("{} {}".format, names, sizes)),
    }


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, 300 * MIB),
        (group(".", 280, 80) | group("job/step", None, 10), 200 * MIB),
        (group("job", 900, 800) | group("job/step", 200, 10), 100 * MIB),
        (group("memory/old", 400, 250), 150 * MIB),
    ],
    ids=["machine", "container", "parent group", "version 1"],
)
def test_a_job_is_refused_just_past_the_least_room_left(files, limit, tmp_path, monkeypatch):
    machine = {"MemTotal": 8000, "MemFree": 10, "MemAvailable": 280, "SwapTotal": 500, "SwapFree": 20}
    files = {f"sys/fs/cgroup/{name}": value for name, value in files.items()} | {
        "proc/meminfo": "".join(f"{name}: {size * 1024} kB\n" for name, size in machine.items()) + "Huge: 0",
        "proc/self/cgroup": "4:memory:/old\n3:cpu:/\n0::/job/step",
    }
    for name, value in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    memory.require_memory(limit, "this", "use less")
    with pytest.raises(MemoryError, match=r"^2,000 things would need about 0\.\d GiB.*; use less$"):
        memory.require_memory(limit + 1, "{:,} things", "use less", 2000)


@pytest.mark.parametrize("size", [2**60, 1e30, float("inf")])
def test_with_no_limit_to_read_the_allocator_decides(size, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    memory.require_memory(100 * MIB, "this", "use less")
    with pytest.raises(MemoryError, match="would need about"):
        memory.require_memory(size, "this", "use less")
