"""The classes that a weighted fit sees, and the folds in which it can be scored."""

from collections.abc import Iterable, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata._core.folds import Fold
from riata.estimators.labels import class_weights, read_labels


class Classes(NamedTuple):
    """`classes` are the labels of any weight, and `factor` their class weights. The rest go by row.

    `labels[codes]` is y. `places` are among `classes`, and mean nothing where `weight` is zero.
    """

    classes: NDArray[Any]
    factor: Floats
    labels: NDArray[Any]
    codes: Indices
    places: Indices
    weight: Floats | None


def require_two(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise ValueError(f"y has only one class of positive weight, {classes.tolist()[0]!r}; two are needed")


def read_classes(y: Any, n_rows: int, weight: Floats | None, class_weight: Any) -> Classes:
    labels, codes = read_labels(y, n_rows)
    classes, factor, places = labels, np.ones(len(labels)), codes
    if class_weight is not None:
        factor = class_weights(class_weight, labels, codes, weight)
        weight = factor[codes] * (1 if weight is None else weight)
        if not weight.any():
            raise ValueError("class_weight is zero for every class; give some a positive weight")
    if weight is not None:
        present = np.bincount(codes, weight / weight.max()) > 0
        classes, factor, places = labels[present], factor[present], (np.cumsum(present) - 1)[codes]
    require_two(classes)
    return Classes(classes, factor, labels, codes, places, weight)


def stream_classes(listed: Any, earlier: NDArray[Any] | None) -> NDArray[Any]:
    """The classes of a `partial_fit`. The first call lists them, and a later one may repeat that list."""
    try:
        labels = [] if listed is None else list(listed)
        known = read_labels(labels if isinstance(listed, Set) else listed, len(labels))[0] if labels else None
    except (TypeError, ValueError):
        raise ValueError(f"classes must list the labels that y may hold; got {listed!r}") from None
    if earlier is None:
        if known is None or len(known) < 2:
            raise ValueError(f"classes must list two labels or more in the first partial_fit; got {labels}")
        return known
    if known is not None and not np.array_equal(known, earlier):
        raise ValueError(f"classes must be {earlier.tolist()}, as before; got {known.tolist()}")
    return earlier


def places_among(classes: NDArray[Any], labels: NDArray[Any]) -> Indices:
    """The place of each of a batch's distinct labels among the classes of its stream."""
    place = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in place]:
        raise ValueError(
            f"y holds {unknown}, which classes={list(place)} lacks; list every label in the first call"
        )
    return np.array([place[label] for label in labels.tolist()])


def scorable_folds(folds: Iterable[Fold], places: Indices) -> list[Fold]:
    """The folds that can be fitted, less the held-out rows of classes that they never train on."""
    n_classes, usable = places.max() + 1, []
    for fold in folds:
        train = fold.train
        known = np.bincount(places[train], minlength=n_classes) > 0
        test = fold.test[known[places[fold.test]]]
        if known.sum() > 1 and len(test):
            usable.append(fold if len(test) == len(fold.test) else Fold(fold.n_rows, test, train))
    if not usable:
        raise ValueError("cv has no fold that can be scored: the training rows of each lack a second class")
    return usable
