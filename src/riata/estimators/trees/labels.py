"""Several labels for each row. A tree sees them as targets: an indicator for each class of each set."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata.estimators.labels import class_weights, read_labels

#: The sorted classes of each of y's columns.
LabelSets: TypeAlias = list[NDArray[Any]]


def read_label_sets(y: NDArray[Any], n_rows: int) -> tuple[LabelSets, Floats]:
    read = [read_labels(column, n_rows) for column in y.T]
    sets = [classes for classes, _ in read]
    indicators = np.zeros((n_rows, sum(map(len, sets))), order="F")
    for part, (_, codes) in zip(by_set(indicators, sets), read, strict=True):
        part[np.arange(n_rows), codes] = 1
    return sets, indicators


def by_set(outputs: NDArray[Any], sets: LabelSets) -> list[NDArray[Any]]:
    """Views of each set's columns."""
    return [outputs[..., start:end] for start, end in pairwise(accumulate(map(len, sets), initial=0))]


def likeliest_places(outputs: Floats, sets: LabelSets) -> Indices:
    return np.column_stack([part.argmax(axis=1) for part in by_set(outputs, sets)])


def likeliest_labels(outputs: Floats, sets: LabelSets) -> NDArray[Any]:
    labels = [classes[part.argmax(axis=1)] for classes, part in zip(sets, by_set(outputs, sets), strict=True)]
    return np.array(labels).T


def label_weights(class_weight: Any, sets: LabelSets, indicators: Floats, weight: Floats) -> Floats:
    """For each row, the product of its classes' weights."""
    each = [class_weight] * len(sets) if isinstance(class_weight, str) else class_weight
    if not (isinstance(each, Sequence) and len(each) == len(sets)):
        raise ValueError(
            f'class_weight must be "balanced" or a list of a dict for each of y\'s {len(sets)} columns; '
            f"got {class_weight!r}"
        )
    factor = np.ones(len(weight))
    for one, classes, codes in zip(each, sets, likeliest_places(indicators, sets).T, strict=True):
        factor *= class_weights(one, classes, codes, weight)[codes]
    return factor
