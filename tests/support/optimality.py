"""The elastic net's objective, optimality conditions and dual in plain NumPy, apart from any solver."""

import numpy as np


class Objective:
    """Takes a dense X and the options of `fit_path`. Values are shares of the null model's half-deviance."""

    def __init__(
        self,
        X,
        y,
        *,
        l1_ratio=1.0,
        sample_weight=None,
        offset=None,
        fit_intercept=True,
        standardize=False,
        penalty_factor=1.0,
        bounds=(-np.inf, np.inf),
        positive=False,
    ):
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        weight, kept = weight / weight.sum(), weight > 0
        table, weight = np.column_stack([X, y if offset is None else y - offset])[kept], weight[kept]
        # Measuring from one of the rows makes a constant column exactly zero.
        anchor = table[np.argmax(weight)]
        shift = weight @ (table - anchor)
        centred = table - anchor - shift
        deviation = np.sqrt(weight @ centred**2)[:-1]
        self.mean = (anchor + shift) * fit_intercept
        table = np.sqrt(weight)[:, None] * (centred if fit_intercept else table)
        self.X, self.y = table[:, :-1], table[:, -1]
        self.null_loss = self.y @ self.y / 2 or 1.0
        scale = np.where(standardize & (deviation > 0), deviation, 1)
        self.l1, self.l2 = l1_ratio * scale * penalty_factor, (1 - l1_ratio) * scale**2 * penalty_factor
        self.lower = np.full(len(scale), np.maximum(bounds[0], 0 if positive else -np.inf))
        self.upper = np.full(len(scale), bounds[1])

    def _penalty(self, alpha, coef):
        return alpha * (self.l1 @ np.abs(coef) + self.l2 @ coef**2 / 2)

    def value(self, alpha, coef):
        residual = self.y - self.X @ coef
        return (residual @ residual / 2 + self._penalty(alpha, coef)) / self.null_loss

    def intercept(self, coef):
        return self.mean[-1] - self.mean[:-1] @ coef

    def pull(self, coef):
        """The loss's gradient, negated."""
        return self.X.T @ (self.y - self.X @ coef)

    def violation(self, alpha, coef):
        """The steepest descent that any coefficient has left, scaled to unit curvature and null deviance."""
        if (coef < self.lower).any() or (coef > self.upper).any():
            return np.inf
        smooth = self.pull(coef) - alpha * self.l2 * coef
        up = np.where(coef < self.upper, smooth - alpha * self.l1 * np.where(coef >= 0, 1, -1), 0)
        down = np.where(coef > self.lower, -smooth - alpha * self.l1 * np.where(coef <= 0, 1, -1), 0)
        length = np.sqrt(np.sum(self.X**2, axis=0) + alpha * self.l2)
        slope = np.maximum(np.maximum(up, down), 0) / np.where(length > 0, length, 1)
        return slope.max() / np.sqrt(2 * self.null_loss)

    def dual_value(self, alpha, coef):
        """A lower bound on the optimum, from the residual at `coef`, for problems without bounds."""
        assert np.isinf([self.lower, self.upper]).all()
        free = self.l1 + self.l2 == 0
        point = self.y - self.X @ coef
        point = point - self.X[:, free] @ np.linalg.lstsq(self.X[:, free], point)[0]
        pull, l1, l2 = np.abs(self.X.T @ point)[~free], alpha * self.l1[~free], alpha * self.l2[~free]
        values = []
        if l1.all():
            scaled = point / (pull / l1).max(initial=1)
            values.append(scaled @ (self.y - scaled / 2))
        if l2.all():
            values.append(point @ (self.y - point / 2) - np.sum(np.maximum(pull - l1, 0) ** 2 / l2) / 2)
        return max(values) / self.null_loss
