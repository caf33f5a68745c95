"""Read class labels of any type, and the weights of their classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from riata._core.arrays import Floats, Indices
from riata._core.lazy import refuse_lazy
from riata.estimators import parameters
from riata.estimators.rows import require_length, require_target


def _is_missing(label: Any) -> bool:
    # NaN differs from itself, and pandas's NA does not say.
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def read_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Indices]:
    """The sorted classes, and each row's place among them."""
    require_target(y)
    refuse_lazy("y", y)
    if np.ma.isMaskedArray(y) and np.ma.is_masked(y):
        raise ValueError("y has masked values; drop those rows")
    labels = np.asarray(y)
    require_length("y", labels, n_rows)
    if labels.ndim > 1:
        labels = column_or_1d(labels, warn=not hasattr(y, "columns"))
    if labels.dtype == object:
        # Hashing finds the few distinct labels far sooner than sorting every row's would.
        items = labels.tolist()
        distinct = list(dict.fromkeys(items))
        if any(map(_is_missing, distinct)) or len({isinstance(label, str) for label in distinct}) > 1:
            raise ValueError(f"y has missing labels, or mixes text with other values: {distinct[:10]}")
        distinct.sort()
        place = {label: code for code, label in enumerate(distinct)}
        codes = np.fromiter(map(place.__getitem__, items), np.intp, len(items))
        classes = np.array(distinct, dtype=object if isinstance(distinct[0], str) else None)
    elif labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < 2 * len(labels):
        # Counting is several times quicker than hashing or sorting.
        numbers = labels.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0
        classes, codes = present.nonzero()[0].astype(labels.dtype), (present.cumsum() - 1).take(numbers)
    else:
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)
    if classes.dtype.kind == "c":
        raise ValueError("Complex data not supported in y")
    if classes.dtype.kind == "f":
        if not np.isfinite(classes).all():
            raise ValueError(
                f"y contains {'NaN' if np.isnan(classes).any() else 'infinity'}; drop those rows"
            )
        if (classes % 1).any():
            example = classes[classes % 1 != 0][0]
            raise ValueError(
                f"Unknown label type: y is continuous (it holds {example:g}), and classes are needed"
            )
    return classes, codes


def class_weights(class_weight: Any, classes: NDArray[Any], codes: Indices, weight: Floats | None) -> Floats:
    """A factor for each class. Balancing keeps the total weight."""
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        # A class may be missing from a subset of the rows; a misspelt one also leaves a class unnamed.
        if unknown and not all(label in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown}, which y lacks; its classes are {labels}")
        return np.array([parameters.number("class_weight", class_weight.get(label, 1)) for label in labels])
    if not (isinstance(class_weight, str) and class_weight == "balanced"):
        raise ValueError(f'class_weight must be None, "balanced" or a dict by class; got {class_weight!r}')
    totals = np.bincount(codes, weight, len(classes))
    return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf))
