"""The limits that Linux enforces by killing the process are read in advance."""

import pytest

from riata._core import memory

MIB = 2**20


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, 300 * MIB),
        ({"memory.max": 200 * MIB, "job/step/memory.max": "max"}, 200 * MIB),
        ({"job/memory.max": 100 * MIB, "job/step/memory.max": 200 * MIB}, 100 * MIB),
        ({"memory/old/memory.limit_in_bytes": 150 * MIB}, 150 * MIB),
    ],
    ids=["machine", "container", "parent group", "version 1"],
)
def test_a_job_is_refused_just_past_the_least_limit(files, limit, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": value for name, value in files.items()} | {
        "proc/meminfo": f"MemTotal: {280 * 1024} kB\nSwapTotal: {20 * 1024} kB\nHugePages_Total: 0",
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
