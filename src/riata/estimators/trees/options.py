"""The parameters that trees and their ensembles share: what they mean, and their checks."""

from collections.abc import Mapping
from functools import partial
from math import ceil, log2, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np

from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.trees.sample import Sample
from riata.trees.growth import UNLIMITED, Plan

_SHARED = {
    "criterion": (
        "str",
        'For classes, "gini", "entropy" (or "log_loss") or "error", the weighted share misclassified. For '
        'numbers, "squared_error"; "absolute_error", whose leaves are medians; or "poisson", the deviance of '
        "counts, whose leaves are positive.",
    ),
    "splitter": ('{"best", "random"}', "Try every threshold of a numeric column, or one at random."),
    "max_depth": ("int", "The most splits from the root to a leaf."),
    "min_samples_split": ("int or float", "The fewest rows, or least share of them, in a node that splits."),
    "min_samples_leaf": ("int or float", "The fewest rows, or least share of them, in a leaf."),
    "min_weight_fraction_leaf": ("float", "The least share of the total weight in a leaf."),
    "max_features": (
        'int, float, "sqrt" or "log2"',
        "How many columns, or what share, to draw for each split. More are drawn while all are constant.",
    ),
    "max_features_per_tree": (
        'int, float, "sqrt" or "log2"',
        "How many columns to draw for each tree. `max_features` then draws from, and is a share of, those.",
    ),
    "max_leaf_nodes": ("int", "Grow the best splits first, up to this many leaves."),
    "min_impurity_decrease": ("float", "The least that a split must take off the tree's mean impurity."),
    "ccp_alpha": ("float", "Prune to the subtree that minimises mean impurity + `ccp_alpha` · leaves."),
    "monotonic_cst": (
        "array-like or dict",
        "For each column, 1 if the prediction (or the second of two classes' probability) may only rise "
        "with it, -1 if it may only fall, or 0.",
    ),
    "random_state": ("int or RandomState", "Seeds every draw. One seed gives one result for any `n_jobs`."),
    "n_estimators": ("int", "The number of members."),
    "bootstrap": (
        "bool",
        "Draw each member's rows with replacement, with chances that follow their weights.",
    ),
    "max_samples": (
        "int or float",
        "How many rows, or what share, to draw for each member. A row of whole weight counts that often.",
    ),
    "oob_score": (
        "bool or callable",
        "Predict each row by the members that left it out, and score that: by accuracy or R², or by this "
        "function of (y, predictions).",
    ),
    "oob_importance": (
        "bool",
        "Measure how much shuffling each column raises each member's error on the rows that it left out.",
    ),
    "voting": ('{"soft", "hard"}', "Average the members' probabilities, or count their votes."),
    "warm_start": ("bool", "Keep the last fit's members, and add more up to `n_estimators`."),
    "learning_rate": ("float", "Multiplies each round's vote weight."),
    "unseen": (
        '{"error", "ignore"}',
        "What to do with a table's category that the fit never saw: raise, or treat it as missing.",
    ),
}


tree_documented = partial(documented, family=_SHARED)


def read_part(name: str, value: Any, whole: int) -> int:
    """How many of `whole` columns a count, a share, "sqrt", "log2" or None stands for."""
    if value is None:
        return whole
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(1, int(sqrt(whole) if value == "sqrt" else log2(whole)))
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0:
        return min(int(value), whole)
    if isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1:
        return max(1, int(float(value) * whole))
    raise ValueError(f'{name} must be a count, a share in (0, 1], "sqrt", "log2" or None; got {value!r}')


def _row_count(name: str, value: Any, n_rows: int, least: int) -> int:
    if isinstance(value, Integral):
        return min(parameters.count(name, value, least), UNLIMITED)
    return max(least, ceil(parameters.number(name, value, 0, 1, ends="(]") * n_rows))


def _limit(name: str, value: Any, least: int) -> int:
    return UNLIMITED if value is None else min(parameters.count(name, value, least), UNLIMITED)


def _directions(values: Any, sample: Sample) -> bytes | None:
    if values is None:
        return None
    features = sample.features
    directions = features.by_column("monotonic_cst", values, 0)
    features.require("monotonic_cst", np.isin(directions, (-1, 0, 1)), "is not -1, 0 or 1")
    ordered = ~np.isin(np.arange(len(directions)), sample.categorical)
    features.require(
        "monotonic_cst", ordered | (directions == 0), "must be 0, since categories have no order,"
    )
    if sample.label_sets or sample.width > (2 if sample.n_classes else 1):
        raise ValueError(f"monotonic_cst needs one target or two classes; y has {sample.width}")
    return directions.astype(np.int8).tobytes() if directions.any() else None


def _criterion(value: Any, sample: Sample) -> str:
    if sample.n_classes or sample.label_sets:
        names = ["gini", "entropy", "log_loss"] + ["error"] * (not sample.label_sets)
        return parameters.choice("criterion", value, names).replace("log_loss", "entropy")
    criterion = parameters.choice("criterion", value, ("squared_error", "absolute_error", "poisson"))
    if criterion == "poisson" and not 0 <= sample.y.min() <= sample.y.max() > 0:
        raise ValueError(
            f'criterion="poisson" needs counts, none negative and some positive; y runs from '
            f"{sample.y.min():g} to {sample.y.max():g}"
        )
    return criterion


def read_plan(options: Mapping[str, Any], sample: Sample, n_features: int, *, shuffled: bool = False) -> Plan:
    """The plan for a tree that sees `n_features` of the sample's columns."""
    criterion, n = _criterion(options["criterion"], sample), len(sample.y)
    max_features = read_part("max_features", options["max_features"], n_features)
    random_cuts = parameters.choice("splitter", options["splitter"], ("best", "random")) == "random"
    fraction = parameters.number(
        "min_weight_fraction_leaf", options["min_weight_fraction_leaf"], 0, 0.5, ends="[]"
    )
    return Plan(
        criterion,
        max_features,
        _limit("max_depth", options["max_depth"], 1),
        _limit("max_leaf_nodes", options["max_leaf_nodes"], 2),
        _row_count("min_samples_split", options["min_samples_split"], n, 2),
        _row_count("min_samples_leaf", options["min_samples_leaf"], n, 1),
        fraction,
        parameters.number("min_impurity_decrease", options["min_impurity_decrease"]),
        parameters.number("ccp_alpha", options.get("ccp_alpha", 0)),
        random_cuts,
        shuffled or random_cuts or max_features < n_features,
        _directions(options["monotonic_cst"], sample),
        tuple(map(len, sample.label_sets)),
    )
