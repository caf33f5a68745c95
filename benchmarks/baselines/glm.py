"""Penalised binomial, multinomial and Poisson regression by proximal Newton.

Each step replaces the loss by a weighted quadratic, minimises that by coordinate descent, and is halved
until the objective falls. A multinomial steps one class at a time.
Friedman, Hastie and Tibshirani (2010), sections 3 and 4.
"""

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.baselines.elastic_net import Array, Matrix, Penalty, descend, penalties, shares
from benchmarks.baselines.families import FAMILIES, Family, encode

MAX_STEPS = 100_000
# Keeps the working response finite on saturated rows. It changes the steps, not the optimum.
SMALLEST_VARIANCE = 1e-10
# Near the optimum a good step changes the objective by less than its rounding error.
ROUNDING = 1e-13


def proximal_newton(
    X: Matrix,
    target: Array,
    weight: Array,
    offset: Array,
    family: Family,
    penalty: Penalty,
    start: tuple[Array, Array],
    fit_intercept: bool,
    tol: float,
) -> tuple[Array, Array]:
    """Coefficients (classes, p) and intercepts (classes,) at one penalty."""
    coef, intercept = np.clip(start[0], penalty.lower, penalty.upper), start[1].copy()
    eta = X @ coef.T + intercept + offset
    for _ in range(MAX_STEPS):
        largest_move = 0.0
        for k in range(target.shape[1]):
            mean = family.mean(eta)[:, k]
            variance = np.maximum(family.variance(mean), SMALLEST_VARIANCE)
            response = eta[:, k] - offset[:, k] + (target[:, k] - mean) / variance
            goal = descend(X, response, weight * variance, penalty, coef[k], fit_intercept, tol)
            coef_step, intercept_step = goal[0] - coef[k], goal[1] - intercept[k]
            eta_step = np.zeros_like(eta)
            eta_step[:, k] = X @ coef_step + intercept_step
            largest_move = max(largest_move, np.sqrt((weight * variance) @ eta_step[:, k] ** 2))

            before = weight @ family.loss(target, eta) + penalty(coef[k])
            for length in 0.5 ** np.arange(60):
                loss = weight @ family.loss(target, eta + length * eta_step)
                if loss + penalty(coef[k] + length * coef_step) <= before + ROUNDING * (1 + abs(before)):
                    break
            coef[k] += length * coef_step
            intercept[k] += length * intercept_step
            eta += length * eta_step
        if largest_move <= tol:
            return coef, intercept
    raise RuntimeError(f"no convergence in {MAX_STEPS} Newton steps; raise tol")


def glm_path(
    X: Matrix,
    y: Array,
    alphas: ArrayLike,
    *,
    family: str,
    l1_ratio: float = 1.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
    fit_intercept: bool = True,
    tol: float = 1e-9,
) -> tuple[Array, Array]:
    """Coefficients (k, p) and intercepts (k,) that minimise the mean loss plus the elastic-net penalty.

    A binomial y holds 0 and 1. A multinomial y holds labels; its offset is (n, classes), its coefficients
    are (k, classes, p) and its intercepts are (k, classes) and sum to zero.
    `tol` bounds the last Newton step's change of the linear predictor, in the curvature's norm.
    """
    n_samples, n_features = X.shape
    target = encode(y, family)
    weight = shares(sample_weight, n_samples)
    offset = np.zeros_like(target) if offset is None else np.reshape(offset, target.shape)
    fit = np.zeros((target.shape[1], n_features)), np.zeros(target.shape[1])
    fits = []
    for penalty in penalties(alphas, n_features, l1_ratio, penalty_factor, bounds):
        fit = proximal_newton(X, target, weight, offset, FAMILIES[family], penalty, fit, fit_intercept, tol)
        fits.append(fit)
    coef, intercept = map(np.array, zip(*fits, strict=True))
    if family == "multinomial":
        return coef, intercept - intercept.mean(axis=1, keepdims=True)
    return coef[:, 0], intercept[:, 0]
