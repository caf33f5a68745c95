"""Support vector machines as the papers give them. Classes are `sign` = ±1."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmarks.baselines.elastic_net import Array, Matrix


def pegasos(X: Matrix, sign: Array, alpha: float, epochs: int, batch_size: int = 64) -> tuple[Array, float]:
    """Mini-batch Pegasos, averaged over its second half (Shalev-Shwartz et al. 2011, figure 2).

    The steps leave the centred rows' intercept at the value that is best for the last epoch's w.
    """
    random, mean = np.random.default_rng(0), np.asarray(X.mean(axis=0)).ravel()
    w, total, intercept, t = np.zeros_like(mean), np.zeros_like(mean), 0.0, 0
    n_batches = max(len(sign) // batch_size, 1)
    for epoch in range(epochs):
        for rows in np.array_split(random.permutation(len(sign)), n_batches):
            t += 1
            batch = X[rows]
            pull = sign[rows] * (sign[rows] * (batch @ w - mean @ w + intercept) < 1) / len(rows)
            w += ((pull @ batch - pull.sum() * mean) / alpha - w) / t
            w /= max(1, np.sqrt(alpha * (w @ w)))
            total += w * (epoch >= epochs // 2)
        intercept = best_intercept(X @ w - mean @ w, sign)
    w = total / (n_batches * (epochs - epochs // 2))
    return w, best_intercept(X @ w, sign)


def best_intercept(scores: Array, sign: Array) -> float:
    """The hinge loss's slope rises by one at each corner, from minus the number of positive rows."""
    count = np.count_nonzero(sign > 0)
    return float(np.sort(sign - scores)[count - 1 : count + 1].mean())


def rbf(A: Array, B: Array, gamma: float) -> Array:
    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def smo(X: Matrix, sign: Array, C: float, tol: float, gamma: float | None = None) -> tuple[Array, float]:
    """Each row's signed dual variable, and the intercept, by steps on the worst violating pair.

    The kernel is linear, or RBF with a `gamma`.
    """

    def row(i: int) -> Array:
        if gamma is not None:
            return rbf(X[[i]], X, gamma)[0]
        return X @ (X[[i]].toarray()[0] if sparse.issparse(X) else X[i])

    low, high = np.minimum(C * sign, 0), np.maximum(C * sign, 0)
    coef, gradient = np.zeros(len(sign)), sign.astype(float)
    while True:
        i = np.where(coef < high, gradient, -np.inf).argmax()
        j = np.where(coef > low, gradient, np.inf).argmin()
        if gradient[i] - gradient[j] <= tol:
            return coef, float(gradient[i] + gradient[j]) / 2
        change = row(i) - row(j)
        step = (gradient[i] - gradient[j]) / max(change[i] - change[j], 1e-12)
        step = min(step, high[i] - coef[i], coef[j] - low[j])
        coef[i] += step
        coef[j] -= step
        gradient -= step * change
