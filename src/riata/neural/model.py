"""A network as plain arrays: its layout, its first weights, and its weights in the data's units."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats, Indices
from riata.neural._forward import row_step

#: The kernels number these, and the kinds of prediction, in this order.
ACTIVATIONS = ("identity", "relu", "tanh", "logistic")
OUTPUTS = ("identity", "exp", "logistic", "softmax")
SQUARED, POISSON, BERNOULLI, SOFTMAX = range(4)
MEANS, CLASSES, LINKS = range(3)

_CACHE_LINE = 64
# First weights are drawn this many at a time, so that the float64 draws stay in the cache.
_DRAWS = 1 << 15


class Model(TypedDict):
    """The network reads (x − centre)·factor, and a link is centre + scale·output.

    Each scaling holds those two rows, and `centred` lists the inputs whose centre is not 0.
    """

    widths: tuple[int, ...]
    activation: int
    output: int
    weights: NDArray[Any]
    input_scaling: Floats
    centred: Indices
    output_scaling: Floats


def aligned(size: int, dtype: Any, values: NDArray[Any] | None = None) -> NDArray[Any]:
    """Zeros, or a copy of `values`, starting on a cache line."""
    item = np.dtype(dtype).itemsize
    room = (np.zeros if values is None else np.empty)(size + _CACHE_LINE // item, dtype)
    start = -room.__array_interface__["data"][0] % _CACHE_LINE // item
    array = room[start : start + size]
    if values is not None:
        array[:] = values
    return array


def copied(model: Model, dtype: Any) -> Model:
    """A model whose weights may be changed."""
    copy = model.copy()
    copy["weights"] = aligned(len(model["weights"]), dtype, model["weights"])
    return copy


def layers(widths: Sequence[int], weights: NDArray[Any]) -> list[NDArray[Any]]:
    """A view of each layer without its padding: a row for each input, and then the biases."""
    views, start = [], 0
    for n_in, n_out in pairwise(widths):
        end = start + (n_in + 1) * row_step(n_out)
        views.append(weights[start:end].reshape(n_in + 1, -1)[:, :n_out])
        start = end
    return views


def first_bound(layer: NDArray[Any], activation: int) -> float:
    """The largest of a layer's first weights, by Glorot and Bengio (2010)."""
    return float(((2 if ACTIVATIONS[activation] == "logistic" else 6) / (sum(layer.shape) - 1)) ** 0.5)


def first_weights(
    widths: Sequence[int], activation: int, random: np.random.RandomState, dtype: Any
) -> NDArray[Any]:
    """Uniform weights: for the same seed, those that scikit-learn starts from."""
    weights = aligned(sum((n_in + 1) * row_step(n_out) for n_in, n_out in pairwise(widths)), dtype)
    for layer in layers(widths, weights):
        bound = first_bound(layer, activation)
        height = 1 + _DRAWS // layer.shape[1]
        for top in range(0, len(layer), height):
            rows = layer[top : top + height]
            rows[:] = random.uniform(-bound, bound, rows.shape)
    return weights


def in_data_units(model: Model) -> tuple[list[Floats], list[Floats]]:
    """The weights and biases of the same network on unscaled X and y."""
    blocks = [layer.astype(np.float64) for layer in layers(model["widths"], model["weights"])]
    centre, factor = model["input_scaling"]
    blocks[0][:-1] *= factor[:, None]
    blocks[0][-1] -= centre @ blocks[0][:-1]
    centre, scale = model["output_scaling"]
    blocks[-1] *= scale
    blocks[-1][-1] += centre
    return [block[:-1] for block in blocks], [block[-1] for block in blocks]


def from_data_units(model: Model, coefs: Sequence[Floats], intercepts: Sequence[Floats]) -> Model:
    """The model with other weights: the inverse of `in_data_units`."""
    blocks = [np.vstack(pair) for pair in zip(coefs, intercepts, strict=True)]
    centre, scale = model["output_scaling"]
    blocks[-1][-1] -= centre
    blocks[-1] /= scale
    centre, factor = model["input_scaling"]
    blocks[0][-1] += centre @ blocks[0][:-1]
    blocks[0][:-1] /= factor[:, None]
    model = copied(model, model["weights"].dtype)
    for layer, block in zip(layers(model["widths"], model["weights"]), blocks, strict=True):
        layer[:] = block
    return model
