"""Make every estimator's row-wise methods take Dask data."""

import inspect
import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from sklearn.utils.metaestimators import available_if

from riata._core.lazy import any_lazy

Method = TypeVar("Method", bound=Callable[..., Any])

# Each row's answer depends on that row alone.
_ROW_WISE = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score_samples",
    "transform",
    "apply",
    "slopes",
    "kneighbors",
)


def by_block(method: Method) -> Method:
    """Let a method of X take Dask data if it goes row by row or is `score`, and otherwise refuse them."""

    @wraps(method)
    def dispatch(self: Any, *arguments: Any, **options: Any) -> Any:
        if "dask" not in sys.modules or not any_lazy(*arguments, *options.values()):
            return method(self, *arguments, **options)
        from riata.estimators.blocks import predicting

        run = predicting.score_by_block if method.__name__ == "score" else predicting.refuse_blocks
        run = predicting.predict_by_block if method.__name__ in _ROW_WISE else run
        return run(self, dispatch, arguments, options)

    vars(dispatch)["_by_block"] = True
    return cast(Method, dispatch)


def _takes_rows(function: Any) -> bool:
    return inspect.isfunction(function) and function.__code__.co_varnames[1:2] == ("X",)


def _look_up(descriptor: Any, model: Any) -> Any:
    return descriptor.__get__(model, type(model))


def take_blocks(cls: type) -> None:
    """Wrap each public method of X that a class has, unless it comes wrapped from a base.

    Fits are left to their readers, since one more frame would misplace their warnings.
    """
    members = {name: found for base in reversed(cls.__mro__) for name, found in vars(base).items()}
    for name, found in members.items():
        if (
            name[0] == "_"
            or "fit" in name.split("_")
            or not (name in (*_ROW_WISE, "score") or _takes_rows(found))
        ):
            continue
        if not hasattr(getattr(cls, name), "_by_block"):
            method = by_block(getattr(cls, name))
            # Anything but a function exists only for some parameters, which looking it up checks.
            setattr(
                cls,
                name,
                method if inspect.isfunction(found) else available_if(partial(_look_up, found))(method),
            )
