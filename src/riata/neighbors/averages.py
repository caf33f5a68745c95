"""Means and votes of a block's neighbours, for every count of them at once."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata.neighbors._averages import (
    running_means,
    running_votes,
    weigh_by_distance,
    weigh_by_kernel,
)

#: In the order of `_kernels.pxd`.
KERNELS = ("uniform", "tricube", "epanechnikov", "gaussian")
WEIGHTS = ("uniform", "distance", *KERNELS[1:])

Weights: TypeAlias = str | Callable[[Floats], Any]


def _called(function: Callable[[Floats], Any], distance: Floats) -> Floats:
    """Infinite weights share all the weight, as do those of a query whose weights are all zero."""
    weight = np.array(function(distance.copy()), dtype=np.float64, order="C")
    if weight.shape != distance.shape or not (weight >= 0).all():
        raise ValueError(
            f"weights must give a number of at least 0 for each distance; for the shape {distance.shape} it "
            f"gave the shape {weight.shape}, with a least value of {weight.min(initial=np.inf):g}"
        )
    greatest = weight.max(axis=1, keepdims=True)
    return np.divide(weight, greatest, out=np.ones_like(weight), where=weight < greatest)


def _weighings(weights: Weights, distance: Floats, counts: Indices) -> Iterator[tuple[slice, Floats | None]]:
    """Spans of the falling `counts` that can share one set of weights, with those weights."""
    if weights == "uniform":
        yield slice(None), None
    elif weights == "distance":
        weigh_by_distance(distance, weight := np.empty(distance.shape))
        yield slice(None), weight
    else:
        for place, k in enumerate(counts):
            if callable(weights):
                weight = _called(weights, distance[:, :k])
            else:
                weigh_by_kernel(KERNELS.index(weights), distance, weight := np.empty((len(distance), k)))
            yield slice(place, place + 1), weight


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def means(y: Floats, weights: Weights, counts: Indices, distance: Floats, index: Indices) -> Floats:
    """Shaped (queries, counts, targets)."""
    parts = []
    for span, weight in _weighings(weights, distance, counts):
        parts.append(np.empty((len(index), len(counts[span]), y.shape[1])))
        running_means(index, weight, y, counts[span], parts[-1])
    return _joined(parts)


def votes(
    codes: Indices,
    n_classes: int,
    detailed: bool,
    weights: Weights,
    counts: Indices,
    distance: Floats,
    index: Indices,
) -> Any:
    """The winners as (queries, counts), or if `detailed` the shares as (queries, counts, classes)."""
    parts = []
    for span, weight in _weighings(weights, distance, counts):
        winners = np.empty((len(index), len(counts[span])), np.intp)
        shares = np.empty((*winners.shape, n_classes)) if detailed else None
        running_votes(index, weight, codes, n_classes, counts[span], winners, shares)
        parts.append(winners if shares is None else shares)
    return _joined(parts)
