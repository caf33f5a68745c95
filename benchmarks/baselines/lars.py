"""The knots of the elastic net's piecewise-linear path, by LARS-EN.

Efron, Hastie, Johnstone and Tibshirani (2004); Zou and Hastie (2005), section 3.4.
Each step solves its linear system afresh. Columns must be in general position: no ties, no duplicates.
"""

import numpy as np

from benchmarks.baselines.elastic_net import Array

# Paths are rarely much longer than their number of columns; this bounds one that cycles on ties.
MAX_STEPS_PER_COLUMN = 20


def lars_en_path(
    X: Array,
    y: Array,
    *,
    l2: float = 0.0,
    max_steps: int | None = None,
    standardize: bool = True,
    corrected: bool = True,
    lasso: bool = True,
) -> tuple[Array, Array, Array]:
    """Penalties (k,), coefficients (k, p) and intercepts (k,) at the knots, from the empty model on.

    Minimises RSS/2n + alpha·‖b‖₁ + l2/2·‖b‖², on z-scores if `standardize`, and reports b in the data's
    units, times 1 + l2 if `corrected`. A step ends when a column enters or leaves.
    With `lasso=False` no column leaves, which is least angle regression.
    """
    n_samples, n_features = X.shape
    means = X.mean(axis=0)
    scales = X.std(axis=0) if standardize else np.ones(n_features)
    Z = (X - means) / scales
    capacity = n_features if l2 > 0 else min(n_features, n_samples - 1)

    coef = np.zeros(n_features)
    correlation = Z.T @ (y - y.mean()) / n_samples
    active = [int(np.abs(correlation).argmax())]
    alpha = abs(correlation[active[0]])
    alphas, knots = [alpha], [coef.copy()]

    for _ in range(MAX_STEPS_PER_COLUMN * n_features if max_steps is None else max_steps):
        # Along `direction`, every active correlation shrinks at the rate at which alpha falls.
        columns = Z[:, active]
        gram = columns.T @ columns / n_samples + l2 * np.eye(len(active))
        direction = np.zeros(n_features)
        direction[active] = np.linalg.solve(gram, np.sign(correlation[active]))
        slope = Z.T @ (columns @ direction[active]) / n_samples + l2 * direction

        # How far alpha can fall before each column enters, or each active one crosses zero.
        with np.errstate(divide="ignore", invalid="ignore"):
            to_upper = np.where(slope < 1, (alpha - correlation) / (1 - slope), np.inf)
            to_lower = np.where(slope > -1, (alpha + correlation) / (1 + slope), np.inf)
            to_zero = np.where(lasso & (coef * direction < 0), -coef / direction, np.inf)
        events = np.minimum(to_upper, to_lower) if len(active) < capacity else np.full(n_features, np.inf)
        events[active] = to_zero[active]
        column = int(events.argmin())
        step = min(events[column], alpha)

        coef += step * direction
        correlation -= step * slope
        alpha -= step
        if alpha > 0 and column in active:
            active.remove(column)
            coef[column] = 0.0
        else:
            active.append(column)
        alphas.append(alpha)
        knots.append(coef.copy())
        if alpha == 0:
            break

    coefs = np.array(knots) / scales * (1 + l2 if corrected else 1)
    return np.array(alphas), coefs, y.mean() - coefs @ means
