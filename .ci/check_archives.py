"""Check what an sdist and its wheel hold: `python check_archives.py SDIST WHEEL`."""

import sys
import tarfile
import zipfile
from pathlib import Path

LARGEST_WHEEL = 10_000_000


def faults(sdist: Path, wheel: Path) -> list[str]:
    with tarfile.open(sdist) as archive:
        paths = [member.name.partition("/src/")[2] for member in archive if member.isfile()]
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    sources = {path for path in paths if path.startswith("riata/")}
    shipped = {
        name for name in names if name.startswith("riata/") and not name.endswith(("/", ".so", ".pyc"))
    }

    # All but the kernels' own source is needed: by the interpreter, a type checker or a `cimport`.
    found = [f"the wheel lacks {name}" for name in sorted(sources - shipped) if not name.endswith(".pyx")]
    found += [f"the sdist lacks {name}; commit it" for name in sorted(shipped - sources)]
    if "manylinux" not in wheel.name:
        found.append(f"{wheel.name} has no manylinux tag")
    if wheel.stat().st_size >= LARGEST_WHEEL:
        found.append(f"{wheel.name} is not under {LARGEST_WHEEL:,} bytes")
    return found


if __name__ == "__main__":
    archives = [Path(name) for name in sys.argv[1:]]
    for path in archives:
        print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB")
    sys.exit("\n".join(faults(*archives)) or None)
