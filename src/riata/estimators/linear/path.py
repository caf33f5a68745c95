"""`Path`, the models along a sequence of penalties."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata._core.memory import require_memory
from riata._core.products import product
from riata._core.stored import Stored, public
from riata.estimators import parameters
from riata.estimators.blocks.methods import by_block
from riata.estimators.features import FittedColumns, read_features
from riata.estimators.linear.training import Training
from riata.estimators.linear_base import add_offset
from riata.linear.families import FAMILIES
from riata.linear.solution import Solution, interpolate


@public
class Path(FittedColumns, Stored):
    """Linear models along decreasing penalties, as `fit_path` and `lars_en_path` return them.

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
    coef_names_ : ndarray of str
        A name for each coefficient.
    classes_ : ndarray
        For the binomial and multinomial families, the labels.
    """

    _needs_offset = False

    def __init__(
        self,
        alphas: Floats,
        solution: Solution,
        learnt: dict[str, Any],
        *,
        standardized: bool,
        starts_null: bool,
    ) -> None:
        self.alphas, self.family, self.support = alphas, learnt["_family"], solution.support
        self.dual_gap = solution.gap.max(axis=1)
        self._values, self._intercepts, self._starts_null = solution.values, solution.intercept, starts_null
        self._deviation, self._standardized = solution.deviation, standardized
        vars(self).update(learnt)

    @classmethod
    def _of(cls, alphas: Floats, solution: Solution, training: Training, *, starts_null: bool) -> "Path":
        return cls(
            alphas,
            solution,
            training.learnt,
            standardized=training.settings.standardize,
            starts_null=starts_null,
        )

    @property
    def l1_norm(self) -> Floats:
        """The L1 norm at each penalty: of the z-scored columns' coefficients, if those were penalised."""
        deviation = self._deviation[self.support]
        scale = np.where(self._standardized & (deviation > 0), deviation, 1)
        return np.asarray(np.abs(self._values).sum(axis=1) @ scale)

    def _squeezed(self, array: Floats, axis: int) -> Floats:
        return array.squeeze(axis) if self._values.shape[1] == 1 else array

    @property
    def intercept(self) -> Floats:
        return self._squeezed(self._intercepts, 1)

    @cached_property
    def coef(self) -> Floats:
        shape = (*self._intercepts.shape, len(self._deviation))
        require_memory(8 * prod(shape), "coef of shape {}", "use coef_at for one penalty at a time", shape)
        return self._squeezed(self._widened(self._values), 1)

    def _widened(self, values: Floats) -> Floats:
        coef = np.zeros((*values.shape[:-1], len(self._deviation)))
        coef[..., self.support] = values
        return coef

    def _at(self, alpha: Any, fraction: Any) -> list[Floats]:
        """The values and intercepts at some places between those stored."""
        if (alpha is None) == (fraction is None):
            raise ValueError(f"give alpha or fraction, not both; got {alpha!r} and {fraction!r}")
        if fraction is not None:
            norm = np.maximum.accumulate(self.l1_norm)
            least = norm[0] / norm[-1] if norm[-1] else 0
            knob, at = norm, norm[-1] * parameters.numbers("fraction", fraction, least, 1, ends="[]")
        else:
            # Penalties that were printed or recomputed may miss the ends by rounding.
            low = self.alphas[-1]
            high = np.inf if self._starts_null else self.alphas[0] * (1 + 1e-9)
            knob, at = -self.alphas, -parameters.numbers("alpha", alpha, low * (1 - 1e-9), high, ends="[]")
        return interpolate(knob, at, self._values, self._intercepts)

    def coef_at(self, alpha: float | None = None, *, fraction: float | None = None) -> tuple[Floats, Any]:
        """The coefficients and the intercept at one place on the path, given as in `predict`."""
        values, intercepts = self._at(alpha, fraction)
        if len(values) > 1:
            raise ValueError("coef_at takes one alpha or fraction at a time")
        return self._squeezed(self._widened(values[0]), 0), self._squeezed(intercepts[0], 0)[()]

    @by_block
    def predict(self, X: Any, alpha: Any = None, offset: Any = None, *, fraction: Any = None) -> Floats:
        """Predict the mean response: for classes, the probability of each, or of the second of two.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        alpha : float or array-like, optional
            Where on the path; by default, at each of `alphas`. Between two of them the coefficients are
            interpolated linearly, which is exact for LARS. One beyond the path's ends is an error.
        offset : array-like of shape (n_samples,), optional
            Added to the linear predictor. A path that was fitted with one needs one.
        fraction : float or array-like, optional
            Where on the path, instead of `alpha`: the L1 norm as a share of the last model's.

        Returns
        -------
        ndarray of shape (n_samples, n_alphas), or (n_samples,) for a single `alpha`
            The predictions.
        """
        features = read_features(self, X)
        require_finite(features.matrix, features.names)
        place = fraction if alpha is None else alpha
        values, intercepts = (self._values, self._intercepts) if place is None else self._at(alpha, fraction)
        shape = (features.matrix.shape[0], *intercepts.shape)
        require_memory(8 * prod(shape), "predictions of shape {}", "give alpha, or fewer rows", shape)
        flat = values.reshape(intercepts.size, len(self.support))
        link = product(features.matrix, flat.T, self.support).reshape(-1, *intercepts.shape)
        link += intercepts
        add_offset(link, offset, self._needs_offset, link.shape[2])
        response = self._squeezed(FAMILIES[self.family].response(link), 2)
        return response[:, 0] if place is not None and np.ndim(place) == 0 else response

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "coef"}

    def __repr__(self) -> str:
        return (
            f"<{self.family} Path of {len(self.alphas)} penalties from {self.alphas[0]:.4g} to "
            f"{self.alphas[-1]:.4g}, using {len(self.support)} of {len(self._deviation)} columns>"
        )
