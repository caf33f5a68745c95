"""Ridge regression and its exact leave-one-out error, for a grid of penalties, from one SVD."""

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.baselines.elastic_net import Array


def ridge_path(
    X: Array,
    y: Array,
    alphas: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
) -> tuple[Array, Array, Array]:
    """Coefficients (k, p), intercepts (k,) and leave-one-out residuals (k, n) at each of `alphas`.

    Minimises Σ weight_i·(y_i - intercept - x_i·b)² + alpha·‖b‖², which is scikit-learn's scale for ridge.
    A row is left out with all its weight: its residual is then the full fit's over 1 - leverage.
    """
    weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    centring = weight / weight.sum() if fit_intercept else np.zeros_like(weight)
    means, root = centring @ X, np.sqrt(weight)
    left, singular, right = np.linalg.svd(root[:, None] * (X - means), full_matrices=False)

    gain = singular / (singular**2 + np.asarray(alphas, dtype=float)[:, None])
    coef = (gain * (left.T @ (root * (y - centring @ y)))) @ right
    intercept = centring @ y - coef @ means
    leverage = centring + (gain * singular) @ (left**2).T
    return coef, intercept, (y - coef @ X.T - intercept[:, None]) / (1 - leverage)
