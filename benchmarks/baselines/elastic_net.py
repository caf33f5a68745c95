"""The Gaussian elastic net by cyclic coordinate descent with an active set.

Friedman, Hastie and Tibshirani (2010), section 2.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
# A NumPy array, or a SciPy sparse matrix that can be indexed by column.
Matrix: TypeAlias = Any

# Only there so that an unreachable tolerance is an error and not a hang.
MAX_SWEEPS = 1_000_000


@dataclass(frozen=True)
class Penalty:
    """Σ l1_j·|b_j| + l2_j/2·b_j², for b between `lower` and `upper`."""

    l1: Array
    l2: Array
    lower: Array
    upper: Array

    def __call__(self, coef: Array) -> float:
        return float(np.sum(self.l1 * np.abs(coef) + self.l2 / 2 * coef**2))


def penalties(
    alphas: ArrayLike,
    n_features: int,
    l1_ratio: float,
    penalty_factor: ArrayLike | None,
    bounds: tuple[ArrayLike, ArrayLike] | None,
) -> Iterator[Penalty]:
    """The penalty at each of `alphas`."""
    factor = np.ones(n_features) if penalty_factor is None else np.asarray(penalty_factor, dtype=float)
    lower, upper = (np.broadcast_to(bound, n_features) for bound in bounds or (-np.inf, np.inf))
    for alpha in np.asarray(alphas, dtype=float):
        yield Penalty(alpha * l1_ratio * factor, alpha * (1 - l1_ratio) * factor, lower, upper)


def shares(sample_weight: ArrayLike | None, n_samples: int) -> Array:
    """Weights that sum to one."""
    weight = np.ones(n_samples) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    return weight / weight.sum()


def dense_columns(X: Matrix, columns: Array) -> Array:
    """A float64 copy of some columns of X, each contiguous."""
    block = X[:, columns]
    return np.asfortranarray(block.toarray() if sparse.issparse(block) else block, dtype=float)


def descend(
    X: Matrix, y: Array, weight: Array, penalty: Penalty, start: Array, fit_intercept: bool, threshold: float
) -> tuple[Array, float]:
    """Minimise Σ weight_i·(y_i - intercept - x_i·b)²/2 + penalty(b), from b = `start`.

    Sweeps the active columns until none moves the fit by more than `threshold` (in the weighted norm),
    then admits the columns that break their optimality condition, until there are none.
    """
    coef = np.clip(start, penalty.lower, penalty.upper)
    active = np.flatnonzero(coef)
    centring = weight / weight.sum() if fit_intercept else np.zeros_like(weight)
    while True:
        columns = dense_columns(X, active)
        means = centring @ columns
        columns -= means
        weighted = columns * weight[:, None]
        curvatures = np.einsum("ij,ij->j", weighted, columns)
        residual = y - centring @ y - columns @ coef[active]

        for _ in range(MAX_SWEEPS):
            largest_move = 0.0
            for j, column, weighted_column, curvature in zip(
                active, columns.T, weighted.T, curvatures, strict=True
            ):
                pull = weighted_column @ residual + curvature * coef[j]
                shrunk = np.sign(pull) * max(abs(pull) - penalty.l1[j], 0.0)
                free = shrunk / (curvature + penalty.l2[j]) if shrunk else 0.0
                updated = min(max(free, penalty.lower[j]), penalty.upper[j])
                if updated != coef[j]:
                    residual -= (updated - coef[j]) * column
                    largest_move = max(largest_move, abs(updated - coef[j]) * curvature**0.5)
                    coef[j] = updated
            if largest_move <= threshold:
                break
        else:
            raise RuntimeError(f"no convergence in {MAX_SWEEPS} sweeps; raise tol")

        pulls = X.T @ (weight * residual)
        rising = (pulls > penalty.l1) & (penalty.upper > 0)
        falling = (pulls < -penalty.l1) & (penalty.lower < 0)
        entering = np.setdiff1d(np.flatnonzero(rising | falling), active)
        if entering.size == 0:
            return coef, float(centring @ y - means @ coef[active])
        active = np.union1d(active, entering)


def elastic_net_path(
    X: Matrix,
    y: Array,
    alphas: ArrayLike,
    *,
    l1_ratio: float = 1.0,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
    fit_intercept: bool = True,
    tol: float = 1e-10,
) -> tuple[Array, Array]:
    """Coefficients (k, p) and intercepts (k,) at each of `alphas`, each fit starting from the last.

    Minimises half the weighted mean squared error plus
    alpha · Σ penalty_factor_j · (l1_ratio·|b_j| + (1 - l1_ratio)/2·b_j²), within `bounds` = (lower, upper).
    `tol` bounds the last sweep's largest change of the fit, as a share of y's deviation.
    """
    n_samples, n_features = X.shape
    weight = shares(sample_weight, n_samples)
    threshold = tol * np.sqrt(weight @ (y - fit_intercept * (weight @ y)) ** 2)
    coef = np.zeros(n_features)
    coefs, intercepts = [], []
    for penalty in penalties(alphas, n_features, l1_ratio, penalty_factor, bounds):
        coef, intercept = descend(X, y, weight, penalty, coef, fit_intercept, threshold)
        coefs.append(coef)
        intercepts.append(intercept)
    return np.array(coefs), np.array(intercepts)
