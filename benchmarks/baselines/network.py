"""A ReLU network with a softmax output, trained by mini-batch Adam, in plain NumPy. Classes count from 0."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from benchmarks.baselines.elastic_net import Array


def outputs(X: Array, layers: list[Array]) -> list[Array]:
    """X, and then each layer's outputs. A layer's last row holds its biases."""
    values = [X]
    for layer in layers:
        link = values[-1] @ layer[:-1] + layer[-1]
        values.append(softmax(link, axis=1) if layer is layers[-1] else np.maximum(link, 0))
    return values


def gradients(X: Array, y: Array, layers: list[Array], alpha: float) -> list[Array]:
    """Of the mean log loss plus alpha/(2·rows)·Σ w²."""
    *inputs, delta = outputs(X, layers)
    delta[np.arange(len(y)), y] -= 1
    found = []
    for below, layer in zip(reversed(inputs), reversed(layers), strict=True):
        found.append(np.vstack([below.T @ delta + alpha * layer[:-1], delta.sum(axis=0)]) / len(y))
        if layer is not layers[0]:
            delta = (delta @ layer[:-1].T) * (below > 0)
    return found[::-1]


def train(
    X: Array,
    y: Array,
    hidden_layer_sizes: Sequence[int],
    max_iter: int,
    *,
    alpha: float = 1e-4,
    batch_size: int = 200,
    shuffle: bool = True,
) -> list[Array]:
    random, shapes = np.random.RandomState(0), pairwise([X.shape[1], *hidden_layer_sizes, y.max() + 1])
    layers = [np.sqrt(6 / (m + n)) * random.uniform(-1, 1, (m + 1, n)) for m, n in shapes]
    means, squares, step = [0 * layer for layer in layers], [0 * layer for layer in layers], 0
    for _ in range(max_iter):
        order = random.permutation(len(y)) if shuffle else np.arange(len(y))
        for rows in np.split(order, range(batch_size, len(y), batch_size)):
            step += 1
            rate = 0.001 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            slopes = gradients(X[rows], y[rows], layers, alpha)
            for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                layer -= rate * mean / (np.sqrt(square) + 1e-8)
    return layers
