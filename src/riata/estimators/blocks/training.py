"""Read the arguments of a linear model's fit, when any of them is a Dask collection."""

from collections.abc import Mapping
from math import prod
from typing import Any, cast

import numpy as np

from riata._core.lazy import is_lazy
from riata.estimators.blocks.aligned import Blocks, is_frame, on_blocks, require_blocks
from riata.estimators.blocks.folds import add_folds, fold_count
from riata.estimators.blocks.least_squares import least_squares_training
from riata.estimators.blocks.newton import newton_training
from riata.estimators.blocks.reading import Columns, require_width
from riata.estimators.linear.training import Training, read_settings
from riata.estimators.rows import require_target
from riata.linear.families import FAMILIES


def _row_shape(name: str, value: Any) -> tuple[int, ...]:
    require_blocks(name, value)
    if is_lazy(value) and is_frame(value):
        return (len(value.columns),) if value.ndim == 2 else ()
    return tuple(value.shape if hasattr(value, "shape") else np.shape(value))[1:]


def _require_moments_suffice(options: Mapping[str, Any], family_name: str, has_offset: bool) -> None:
    """Refuse the options that need each row, and not just sums over them."""
    scorers = [FAMILIES["binomial" if family_name == "logistic" else family_name].scorer]
    if family_name == "gaussian":
        scorers += ["neg_root_mean_squared_error", *([] if has_offset else ["r2", "explained_variance"])]
    scoring = options.get("scoring")
    if scoring is not None and not (isinstance(scoring, str) and scoring in scorers):
        raise ValueError(
            f"scoring={scoring!r} needs each fold's rows in memory, and Dask data was given; use None or "
            f"one of {scorers}"
        )
    for name in ("jitter", "alpha_per_target", "store_cv_results"):
        if options.get(name):
            raise ValueError(
                f"{name}={options[name]!r} needs all rows in memory, and Dask data was given; leave it out"
            )


def read_block_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    options: Mapping[str, Any],
    family_name: str,
    penalised: bool,
) -> Training:
    """As `read_training`. A model that cross-validates has `cv` and `groups` among its `options`."""
    require_target(y)
    _require_moments_suffice(options, family_name, offset is not None)
    target_shape, n_folds = _row_shape("y", y), fold_count(options) or 1
    classifies = family_name == "logistic" or FAMILIES[family_name].classifies

    def require_room(p: int, n_folds: int) -> None:
        if family_name == "gaussian":
            require_width(p, p + prod(target_shape), n_folds)
        else:
            require_width(p, p + 1, counted="coefficients")

    def job(blocks: Blocks) -> Training:
        # Whatever can be refused is refused before the passes that it would waste.
        columns = Columns.learn(X, blocks, options, penalised)
        read_settings(columns.features, options)
        require_room(columns.width, n_folds)
        dealt = add_folds(blocks, options, classifies)
        require_room(columns.width, dealt)
        if family_name == "gaussian":
            return least_squares_training(blocks, columns, target_shape, dealt, options)
        return newton_training(blocks, columns, target_shape, dealt, options, family_name)

    require_room(prod(_row_shape("X", X)), n_folds)
    arguments = {"X": X, "y": y, "sample_weight": sample_weight, "offset": offset}
    arguments["groups"] = options.get("groups")
    # Folds go by row number, and Newton's passes come too late to find that blocks do not pair up.
    return cast(Training, on_blocks(arguments, job, counted="cv" in options or family_name != "gaussian"))
