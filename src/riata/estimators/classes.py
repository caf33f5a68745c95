"""The classes that a weighted fit sees, and the folds in which it can be scored."""

from collections.abc import Iterable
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
    if len(classes) < 2:
        raise ValueError(f"y has only one class of positive weight, {classes.tolist()[0]!r}; two are needed")
    return Classes(classes, factor, labels, codes, places, weight)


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
