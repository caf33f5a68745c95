"""Read the input of trees and their ensembles, which take missing values and categories as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.compressed import canonical_rows
from riata._core.design import column_label
from riata._core.folds import Fold
from riata._core.lazy import refuse_lazy
from riata.estimators.features import Features, learn_features, read_features
from riata.estimators.labels import read_labels
from riata.estimators.rows import read_target, read_weight
from riata.estimators.trees.labels import (
    LabelSets,
    by_set,
    likeliest_labels,
    likeliest_places,
    read_label_sets,
)
from riata.selection.splits import make_folds

# A node has 29 bits for its feature, and its children's numbers are 32-bit.
_MOST_ROWS, _MOST_COLUMNS = 2**30 - 1, 2**29 - 1


def _refuse_infinity(features: Features) -> None:
    X: Any = features.matrix
    if np.isinf(X if isinstance(X, np.ndarray) else X.data).any():
        column = int((abs(X) == np.inf).nonzero()[1].min())
        raise ValueError(
            f"X contains infinity in {column_label(column, features.names)}; use NaN for a missing value"
        )


def read_rows(model: Any, X: Any) -> Matrix:
    """X for a fitted model's prediction."""
    model._require_fitted()
    features = read_features(model, X)
    _refuse_infinity(features)
    return canonical_rows(features.matrix)


@dataclass(frozen=True)
class Sample:
    """The training rows of positive weight. `kept` gives their places among those given, or is None for all.

    `y` has int32 places in `classes`; or, if that is None, a column for each target, or for each class
    of the `label_sets`.
    """

    features: Features
    columns_learnt: dict[str, Any]
    X: Matrix
    y: NDArray[Any]
    given_weight: Floats | None
    classes: NDArray[Any] | None
    label_sets: LabelSets
    kept: Indices | None = None

    @property
    def weight(self) -> Floats:
        return np.ones(len(self.y)) if self.given_weight is None else self.given_weight

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def width(self) -> int:
        return self.n_classes or self.y.shape[1]

    @property
    def categorical(self) -> list[int]:
        layout = self.features.layout
        return list(layout.levels) if layout is not None and layout.coded else []

    @property
    def learnt(self) -> dict[str, Any]:
        """The fitted attributes that describe X and y."""
        if sets := self.label_sets:
            sizes = np.array([len(classes) for classes in sets])
            return self.columns_learnt | {"classes_": sets, "n_classes_": sizes, "n_outputs_": len(sets)}
        if self.classes is None:
            return self.columns_learnt | {"n_outputs_": self.width}
        return self.columns_learnt | {"classes_": self.classes, "n_classes_": self.n_classes, "n_outputs_": 1}

    def answers(self) -> NDArray[Any]:
        """y as users give it."""
        return self.guesses(self.y) if self.classes is None else self.classes[self.y]

    def guesses(self, outputs: Floats) -> NDArray[Any]:
        """What a model with these outputs predicts."""
        if self.label_sets:
            return likeliest_labels(outputs, self.label_sets)
        return as_given(outputs) if self.classes is None else self.classes[outputs.argmax(axis=1)]

    def subset(self, rows: Indices) -> "Sample":
        """Some rows, with only the classes that they have."""
        y, classes, sets = self.y[rows], self.classes, self.label_sets
        if sets:
            present = y.max(axis=0) > 0
            y, sets = (
                y[:, present],
                [one[kept] for one, kept in zip(sets, by_set(present, sets), strict=True)],
            )
        if classes is not None:
            present = np.bincount(y, minlength=len(classes)) > 0
            y, classes = (np.cumsum(present, dtype=np.int32) - 1)[y], classes[present]
        weight = None if self.given_weight is None else self.given_weight[rows]
        return replace(
            self, X=self.X[rows], y=y, given_weight=weight, classes=classes, label_sets=sets, kept=rows
        )

    def folds(self, cv: Any, X: Any, y: Any, groups: Any, random_state: Any) -> list[Fold]:
        """Folds over these rows. X and y are as the user gave them."""
        stratify, y = self.classes is not None, np.asarray(y)
        y = y.ravel() if y.size == len(y) else y
        y = read_labels(y, len(y))[1] if stratify and y.dtype == object else y
        return make_folds(cv, X, y, groups, self.kept, stratify=stratify, random_state=random_state)

    def losses(self, outputs: Floats, rows: Any = slice(None)) -> Floats:
        """For each of some rows, whether a highest output is the wrong class, or its squared error."""
        if sets := self.label_sets:
            return (
                np.any(likeliest_places(outputs, sets) != likeliest_places(self.y[rows], sets), axis=1) * 1.0
            )
        if self.classes is None:
            return np.asarray(np.square(outputs - self.y[rows]).mean(axis=1))
        return np.asarray(outputs.argmax(axis=1) != self.y[rows], dtype=np.float64)


def as_given(targets: Floats) -> Floats:
    """A column for each target, or a flat array for one."""
    return targets[:, 0] if targets.shape[1] == 1 else targets


def read_sample(
    X: Any,
    y: Any,
    sample_weight: Any,
    options: Mapping[str, Any],
    *,
    classifies: bool,
    coded: bool = True,
    several: bool,
) -> Sample:
    """Without `coded`, a table's categories become indicators, for members that are not trees.

    With `several`, y may have more than one column.
    """
    refuse_lazy("y", y)
    features, learnt = learn_features(X, options, sample_weight=sample_weight, coded=coded)
    n, p = features.matrix.shape
    if n > _MOST_ROWS or p > _MOST_COLUMNS:
        raise ValueError(
            f"X has shape {(n, p)}; trees take {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns"
        )
    _refuse_infinity(features)
    weight, classes = read_weight(sample_weight, n), None
    sets: LabelSets = []
    targets: NDArray[Any]
    if classifies and several and (labels := np.asanyarray(y)).ndim == 2 and labels.shape[1] > 1:
        sets, targets = read_label_sets(labels, n)
    elif classifies:
        classes, codes = read_labels(y, n)
        targets = codes.astype(np.int32)
    else:
        targets = read_target(y, n)
        if not several and targets.ndim > 1:
            targets = column_or_1d(targets, warn=not hasattr(y, "columns"))
        targets = targets.reshape(n, -1)
    sample = Sample(features, learnt, canonical_rows(features.matrix), targets, weight, classes, sets)
    if weight is None:
        return sample
    if not weight.max() < np.finfo(float).max / n:
        raise ValueError(f"sample_weight reaches {weight.max():g}, so its sum may overflow; scale it down")
    return sample if weight.all() else sample.subset(np.flatnonzero(weight))
