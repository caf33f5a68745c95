"""The penalised objective along a path, and a lower bound on it from duality."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from benchmarks.baselines.elastic_net import Array, Matrix
from benchmarks.baselines.families import FAMILIES


@dataclass(frozen=True)
class Objective:
    """mean loss + l1·‖b‖₁ + l2/2·‖b‖² with a free intercept, at k pairs (l1, l2).

    `target` is (n, classes), with one class unless the family is multinomial. Coefficients and intercepts
    may have any shape that flattens to (k, classes, p) and (k, classes).
    """

    X: Matrix
    target: Array
    family: str
    l1: Array
    l2: Array

    def predictors(self, coef: Array, intercept: Array) -> Array:
        """Linear predictors (k, n, classes)."""
        eta = coef.reshape(intercept.size, self.X.shape[1]) @ self.X.T + intercept.reshape(-1, 1)
        return eta.reshape(-1, self.target.shape[1], len(self.target)).transpose(0, 2, 1)

    def row_losses(self, coef: Array, intercept: Array) -> Array:
        """Losses (k, n)."""
        loss = FAMILIES[self.family].loss
        return np.array([loss(self.target, eta) for eta in self.predictors(coef, intercept)])

    def values(self, coef: Array, intercept: Array) -> Array:
        """The objective (k,)."""
        flat = coef.reshape(len(self.l1), -1)
        penalty = self.l1 * np.abs(flat).sum(axis=1) + self.l2 / 2 * (flat**2).sum(axis=1)
        return self.row_losses(coef, intercept).mean(axis=1) + penalty

    def null_value(self) -> float:
        """The objective of the model that has only an intercept."""
        return self._dual_loss(self.target - self.target.mean(axis=0))

    def lower_bounds(self, coef: Array, intercept: Array) -> Array:
        """Dual values (k,). They bound the optimum whatever `coef` is, and reach it if `coef` is optimal."""
        residuals = np.array([self._balanced_residual(eta) for eta in self.predictors(coef, intercept)])
        pulls = residuals.transpose(0, 2, 1).reshape(-1, len(self.target)) @ self.X / len(self.target)
        bounds = []
        for residual, pull, l1, l2 in zip(
            residuals, np.abs(pulls).reshape(len(self.l1), -1), self.l1, self.l2, strict=True
        ):
            if l2 > 0:
                bounds.append(self._dual_loss(residual) - np.sum(np.maximum(pull - l1, 0) ** 2) / (2 * l2))
            else:
                bounds.append(self._dual_loss(residual * l1 / max(l1, pull.max())))
        return np.array(bounds)

    def _balanced_residual(self, eta: Array) -> Array:
        """The residual, moved by one linearised intercept step so that it sums to zero, as the dual needs."""
        family = FAMILIES[self.family]
        mean = family.mean(eta)
        residual = self.target - mean
        if self.family != "multinomial":
            variance = family.variance(mean)
            return residual - variance * residual.sum() / variance.sum()
        step = np.linalg.lstsq(np.diag(mean.sum(axis=0)) - mean.T @ mean, residual.sum(axis=0))[0]
        return residual - mean * (step - (mean @ step)[:, None])

    def _dual_loss(self, residual: Array) -> float:
        """Minus the mean of the loss's conjugate at -residual; -inf outside its domain."""
        if self.family == "gaussian":
            return float(np.mean(residual * self.target - residual**2 / 2))
        probability = self.target - residual
        entropy = entr(probability) + (entr(1 - probability) if self.family == "binomial" else 0)
        return float(entropy.sum(axis=1).mean())
