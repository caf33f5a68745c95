"""Tell Dask's collections from data in memory, without importing Dask."""

import sys
from typing import Any


def is_lazy(value: Any) -> bool:
    # xarray's types have the method whether or not Dask holds their values.
    return "dask" in sys.modules and hasattr(type(value), "__dask_graph__") and _is_collection(value)


def _is_collection(value: Any) -> bool:
    return bool(sys.modules["dask"].is_dask_collection(value))


def any_lazy(*values: Any) -> bool:
    return "dask" in sys.modules and any(map(is_lazy, values))


def refuse_lazy(name: str, value: Any) -> None:
    """Raise where reading a value would bring a whole Dask collection into memory."""
    if is_lazy(value):
        raise ValueError(
            f"{name} is a Dask collection, and this model or method needs all rows in memory at once. Pass "
            f"{name}.compute(), or a sample, if it fits. The least-squares, logistic and Poisson models "
            "train on Dask data, and every model's predict takes it"
        )
