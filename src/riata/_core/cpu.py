"""Pick one instruction level, and load every kernel's build for it."""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec, spec_from_file_location

import numpy as np

# NumPy names x86 features one by one before version 2.4, and by group from then on.
_FEATURES = {"avx2": [{"X86_V3"}, {"AVX2", "FMA3"}], "avx512": [{"X86_V4"}, {"AVX512_SKX"}]}


def _find_build(package: str, name: str, level: str) -> ModuleSpec | None:
    return find_spec(f"{package}.{package.rpartition('.')[2]}{name}_{level}")


def available_levels() -> list[str]:
    """The levels that were compiled and that this machine can run, slowest first."""
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    found = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    runnable = [level for level, needs in _FEATURES.items() if any(n <= found for n in needs)]
    return ["baseline"] + [level for level in runnable if _find_build("riata._core", "_workspace", level)]


def _chosen_level() -> str:
    levels = available_levels()
    level = os.environ.get("RIATA_CPU") or levels[-1]
    if level not in levels:
        raise ImportError(f"RIATA_CPU={level!r} is not available on this machine; use one of {levels}")
    return level


LEVEL = _chosen_level()


def load_kernels(package: str, *names: str) -> None:
    """Load each kernel's build for `LEVEL` under its plain name; list a kernel after those it uses.

    With the plain name taken, `import` and `cimport` both reach the chosen level, so that one kernel
    can call another without falling back to baseline code.
    """
    for name in names:
        build = _find_build(package, name, LEVEL)
        spec = build and spec_from_file_location(f"{package}.{name}", build.origin)
        if spec is None or spec.loader is None:
            raise ImportError(f"{package}.{name} was not compiled for {LEVEL}; install riata with pip")
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(sys.modules[package], name, module)
