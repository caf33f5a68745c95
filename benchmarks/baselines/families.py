"""Each family's loss and its derivatives in the linear predictor.

`target` and `eta` have a row for each sample, and one column, or one for each class of a multinomial.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from benchmarks.baselines.elastic_net import Array


@dataclass(frozen=True)
class Family:
    """The loss of each row has gradient mean(eta) - target and diagonal curvature variance(mean(eta))."""

    loss: Callable[[Array, Array], Array]
    mean: Callable[[Array], Array]
    variance: Callable[[Array], Array]


FAMILIES = {
    "gaussian": Family(
        loss=lambda target, eta: np.sum((target - eta) ** 2, axis=1) / 2,
        mean=lambda eta: eta,
        variance=np.ones_like,
    ),
    "binomial": Family(
        loss=lambda target, eta: np.sum(np.logaddexp(0, eta) - target * eta, axis=1),
        mean=expit,
        variance=lambda mean: mean * (1 - mean),
    ),
    "multinomial": Family(
        loss=lambda target, eta: logsumexp(eta, axis=1) - np.sum(target * eta, axis=1),
        mean=lambda eta: softmax(eta, axis=1),
        variance=lambda mean: mean * (1 - mean),
    ),
    "poisson": Family(
        loss=lambda target, eta: np.sum(np.exp(eta) - target * eta, axis=1),
        mean=np.exp,
        variance=lambda mean: mean,
    ),
}


def encode(y: Array, family: str) -> Array:
    """y as a column, or as indicators of the sorted classes for a multinomial."""
    column = np.asarray(y)[:, None]
    return (column == np.unique(y) if family == "multinomial" else column).astype(float)
