"""`Path`, the models along a sequence of penalties."""

from functools import cached_property
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata._core.products import product
from riata._core.stored import Stored, public
from riata.estimators import parameters
from riata.estimators.base import add_offset
from riata.estimators.features import read_features
from riata.linear.families import FAMILIES
from riata.linear.solution import Solution


@public
class Path(Stored):
    """Linear models along decreasing penalties, as `fit_path` returns them.

    With several targets or classes, `coef`, `intercept` and predictions have an axis for them after the
    penalties' axis.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
        The penalties, largest first.
    coef : ndarray of shape (n_alphas, n_features)
        The coefficients, in the data's units. Only the columns in `support` are stored; this array is
        made on first use.
    intercept : ndarray of shape (n_alphas,)
        The intercepts.
    dual_gap : ndarray of shape (n_alphas,)
        A bound on each objective's distance from its optimum, as a share of the null model's
        half-deviance. With several targets it is the worst of theirs.
    support : ndarray of int
        The columns whose coefficient is non-zero at some penalty.
    family : str
        The loss.
    """

    n_features_in_: int
    _needs_offset = False

    def __init__(
        self, alphas: Floats, solution: Solution, family: str, learnt: dict[str, Any], *, starts_null: bool
    ) -> None:
        self.alphas, self.family, self.support = alphas, family, solution.support
        self.dual_gap = solution.gap.max(axis=1)
        self._values, self._intercepts, self._starts_null = solution.values, solution.intercept, starts_null
        self._deviation = solution.deviation
        vars(self).update(learnt)

    def _squeezed(self, array: Floats, axis: int) -> Floats:
        return array.squeeze(axis) if self._values.shape[1] == 1 else array

    @property
    def intercept(self) -> Floats:
        return self._squeezed(self._intercepts, 1)

    @cached_property
    def coef(self) -> Floats:
        return self._squeezed(self._widened(self._values), 1)

    def _widened(self, values: Floats) -> Floats:
        coef = np.zeros((*values.shape[:-1], len(self._deviation)))
        coef[..., self.support] = values
        return coef

    def _between(self, place: Floats) -> tuple[Floats, Floats]:
        """The values and intercepts at fractional places along the path."""
        before = place.astype(np.intp)
        after, share = np.minimum(before + 1, len(self.alphas) - 1), (place - before)[:, None]
        values = (1 - share[..., None]) * self._values[before] + share[..., None] * self._values[after]
        return values, (1 - share) * self._intercepts[before] + share * self._intercepts[after]

    def _at(self, alpha: Any) -> tuple[Floats, Floats]:
        # Penalties that were printed or recomputed may miss the ends by rounding.
        low, high = self.alphas[-1] * (1 - 1e-9), np.inf if self._starts_null else self.alphas[0] * (1 + 1e-9)
        alphas = parameters.numbers("alpha", alpha, low, high, ends="[]")
        return self._between(np.interp(-alphas, -self.alphas, np.arange(len(self.alphas))))

    def coef_at(self, alpha: float) -> tuple[Floats, Any]:
        """The coefficients and intercept at a penalty, on the line between its two neighbours in `alphas`."""
        values, intercepts = self._at(alpha)
        return self._squeezed(self._widened(values[0]), 0), self._squeezed(intercepts[0], 0)[()]

    def predict(self, X: Any, alpha: Any = None, offset: Any = None) -> Floats:
        """Predict the mean response: for a classifier's path, probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        alpha : float or array-like, optional
            Where on the path; by default, at each of `alphas`. Between two of them the coefficients are
            interpolated linearly. A penalty that the path does not cover is an error.
        offset : array-like of shape (n_samples,), optional
            Added to the linear predictor. A path that was fitted with one needs one.

        Returns
        -------
        ndarray of shape (n_samples, n_alphas), or (n_samples,) for a single `alpha`
            The predictions.
        """
        features = read_features(self, X)
        require_finite(features.matrix, features.names)
        values, intercepts = (self._values, self._intercepts) if alpha is None else self._at(alpha)
        flat = values.reshape(intercepts.size, len(self.support))
        link = product(features.matrix, flat.T, self.support).reshape(-1, *intercepts.shape)
        link += intercepts
        add_offset(link, offset, self._needs_offset, link.shape[2])
        response = self._squeezed(FAMILIES[self.family].response(link), 2)
        return response[:, 0] if alpha is not None and np.ndim(alpha) == 0 else response

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "coef"}

    def __repr__(self) -> str:
        return (
            f"<{self.family} Path of {len(self.alphas)} penalties from {self.alphas[0]:.4g} to "
            f"{self.alphas[-1]:.4g}, using {len(self.support)} of {len(self._deviation)} columns>"
        )
