"""Describe the parameters that many models share in one place."""

import inspect
from collections.abc import Mapping
from textwrap import fill, indent
from typing import Any, TypeVar

Documented = TypeVar("Documented")

_MARK = "(shared parameters)"
_WIDTH = 100

_SHARED = {
    "fit_intercept": ("bool", "Whether to fit an intercept, which is never penalised."),
    "standardize": (
        "bool",
        "Penalise the coefficients of z-scored columns (weighted, population deviation). "
        "Coefficients are reported in the data's units either way.",
    ),
    "penalty_factor": (
        "array-like of shape (n_features,), or dict by column name",
        "Multiplies each column's penalty; 0 leaves the column unpenalised. It is used as given.",
    ),
    "bounds": (
        "(lower, upper), or dict of such pairs by column name",
        "Limits on the coefficients, in the data's units. Each side is None, one number, or one for "
        "each column.",
    ),
    "positive": ("bool", "Keep every coefficient at or above zero."),
    "relax": (
        "float",
        "Blend the fit with an unpenalised refit on its non-zero columns: 0 is the penalised fit "
        "and 1 the refit. The CV models take a list and choose from it.",
    ),
    "tol": ("float", "Stop when the duality gap is under this share of the null model's half-deviance."),
    "max_iter": ("int", "The most rounds, of a sweep and a Newton step, at any one penalty."),
    "warm_start": ("bool", "Start from the last fit's coefficients."),
    "unseen": (
        '{"error", "ignore"}',
        "What to do with a table's category that the fit never saw: raise, or treat it as none of the "
        "known ones.",
    ),
    "n_jobs": (
        "int",
        "Threads to use; None takes the cores that joblib and threadpoolctl allow. It never changes "
        "the result.",
    ),
    "random_state": (
        "int or RandomState",
        "Seeds the shuffle of an integer `cv`. The solvers use no chance.",
    ),
    "verbose": ("bool or int", "Print a line about the finished fit."),
    "cv": (
        'int, "loo", splitter or list of (train, test)',
        "The folds; None means 5. A count shuffles with a fixed seed, and keeps `groups` whole.",
    ),
    "scoring": (
        "str or callable",
        "A scikit-learn scorer. None scores the model's own loss, and is fastest.",
    ),
    "rule": (
        '{"min", "1se"}',
        "Take the least mean loss, or the simplest model within one standard error of it.",
    ),
    "class_weight": (
        'dict or "balanced"',
        "Multiplies the weight of each class's rows. Balancing gives every class the same total.",
    ),
    "intercept_scaling": ("float", "Has no effect, since the intercept is never penalised."),
    "l2": ("float", "The ridge penalty: Zou and Hastie's λ₂. With 0, this is the lasso."),
    "corrected": (
        "bool",
        "Multiply the coefficients by 1 + `l2`, which undoes the ridge penalty's extra shrinkage. "
        "Without it they are the naive elastic net's, which minimise the objective.",
    ),
    "fit_path": ("bool", "Whether to keep `path_` and `coef_path_`."),
    "jitter": ("float", "Add uniform noise up to this size to y, seeded by `random_state`. Ties need none."),
    "family": (
        '{"gaussian", "poisson"}',
        "The loss. With Poisson, y holds counts, the model is linear in the log of their mean, and "
        "`offset` is the log of the exposure.",
    ),
    "eps": ("float", "The smallest penalty of an automatic grid, as a share of the largest."),
    "alphas": (
        "int or array-like",
        "The penalties, or how many to space geometrically down from the smallest one that zeroes every "
        "penalised coefficient.",
    ),
}


def documented(item: Documented, family: Mapping[str, tuple[str, str]] | None = None) -> Documented:
    """Replace the mark in a docstring with the shared description of each parameter that it leaves out.

    `family` adds or overrides (type, meaning) by name; `partial(documented, family=...)` is its decorator.
    """
    target: Any = item
    text, known = inspect.cleandoc(target.__doc__ or ""), {**_SHARED, **(family or {})}
    own = text.partition(_MARK)[0]
    entries = [
        f"{name} : {known[name][0]}, default={parameter.default!r}\n"
        + indent(fill(known[name][1], _WIDTH, break_on_hyphens=False), "    ")
        for name, parameter in inspect.signature(target).parameters.items()
        if _MARK in text and f"\n{name} :" not in own
    ]
    target.__doc__ = text.replace(_MARK, "\n".join(entries))
    return item
