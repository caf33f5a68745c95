"""Independent answers for ridge, and the designs that the ridge tests share."""

from fractions import Fraction

import numpy as np
from scipy import sparse

from tests.support import data

CONTAINERS = [np.asarray, sparse.csr_array]
SHAPES = {"tall": (30, 8), "square": (16, 16), "wide": (14, 40)}


def ridge(X, y, penalty, weight=None, intercept=True):
    """The coefficients and intercept, by least squares on rows stacked over the penalty's root."""
    weight = np.ones(len(y)) if weight is None else weight
    share, root = intercept * weight / weight.sum(), np.sqrt(weight)
    stacked = np.vstack(
        [root[:, None] * (X - share @ X), np.diag(np.sqrt(np.broadcast_to(penalty, X.shape[1])))]
    )
    coef = np.linalg.lstsq(stacked, np.r_[root * (y - share @ y), np.zeros(X.shape[1])], rcond=1e-13)[0]
    return coef, share @ y - share @ X @ coef


def rational_ridge(X, y, penalty):
    """The coefficients beside an intercept, by elimination in exact arithmetic."""
    exact = np.vectorize(Fraction, otypes=[object])
    both = exact(np.column_stack([X, y]))
    both = both - both.sum(axis=0) / len(y)
    system, p = both[:, :-1].T @ both, X.shape[1]
    system[range(p), range(p)] += exact(np.full(p, penalty, dtype=float))
    for j in range(p):
        row = system[j] / system[j, j]
        system = system - np.outer(system[:, j], row)
        system[j] = row
    return system[:, -1].astype(float)


def left_out_errors(X, y, penalty, weight=None, intercept=True):
    """Each row's error under a refit without it."""
    weight = np.ones(len(y)) if weight is None else weight
    errors = []
    for row, unit in enumerate(np.eye(len(y))):
        coef, level = ridge(X, y, penalty, weight * (1 - unit), intercept)
        errors.append(y[row] - X[row] @ coef - level)
    return np.array(errors)


def awkward(n, p, seed):
    """Half-empty columns with a copy, a constant and a repeated row; weights; and factors, one of them 0."""
    X, y = data.regression(n, p, density=0.6, seed=seed)
    rng = np.random.default_rng(seed)
    X[:, -1], X[:, -2] = X[:, 1], 0.1
    X[:, 0] = data.on_grid(rng.normal(size=n))
    X[-1] = X[0]
    return X, y, rng.uniform(0.2, 3, n), np.r_[0, rng.uniform(0.5, 2, p - 1)]


def penalty_scale(X, weight, standardize):
    variance = np.average((X - np.average(X, axis=0, weights=weight)) ** 2, axis=0, weights=weight)
    return np.where(standardize & (np.ptp(X, axis=0) > 0), variance, 1)


def large_sparse(n, p, per_row=6, seed=0):
    rng = np.random.default_rng(seed)
    places = (np.arange(n).repeat(per_row), rng.integers(p, size=n * per_row))
    X = sparse.csr_array((rng.normal(1, 1, n * per_row), places), shape=(n, p))
    return X, 3 + X @ rng.normal(size=p) + rng.normal(size=n)
