"""The races. Each module here has a list `RACES`, and `races_on(data)` for a user's own data."""

import importlib
import pkgutil
from types import ModuleType

from benchmarks.inputs import Data
from benchmarks.race.model import Race


def modules() -> list[ModuleType]:
    return [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]


def standard_races() -> list[Race]:
    """The races that the docs report."""
    return [race for module in modules() for race in module.RACES]


def races_on(data: Data) -> list[Race]:
    """The races that suit `data`."""
    return [race for module in modules() for race in module.races_on(data)]
