"""What all models with a `coef_` and an `intercept_` have in common."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from riata._core._affine import affine
from riata._core.arrays import Floats
from riata._core.design import require_finite
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.explained import ExplainedLinear
from riata.estimators.features import read_features
from riata.estimators.rows import read_offset
from riata.estimators.tables.layout import Layout


def add_offset(link: Floats, offset: Any, required: bool, n_outputs: int) -> None:
    """Add the user's offset to a link whose first axis is the rows and whose last the outputs."""
    if required and offset is None:
        raise ValueError("this model was fitted with an offset; pass the offset of these rows too")
    values = read_offset(offset, len(link), n_outputs)
    if values is not None:
        link += values.reshape(len(link), *[1] * (link.ndim - 2), -1)


class LinearModel(ExplainedLinear, Estimator):
    coef_: Floats
    intercept_: Any
    _needs_offset = False
    _held_out_offset: Floats | None = None

    @property
    def column_effects_(self) -> Floats:
        """The size of `coef_` for each of X's own columns, for ``SelectFromModel``'s ``importance_getter``.

        A column of categories gets the widest difference among its coefficients and zero.
        """
        self._require_fitted()
        if self._layout is None:
            return np.abs(self.coef_)
        starts = Layout(**self._layout).starts()[:-1]
        highest = np.maximum.reduceat(np.maximum(self.coef_, 0), starts, axis=-1)
        return np.asarray(highest - np.minimum.reduceat(np.minimum(self.coef_, 0), starts, axis=-1))

    def _hold_out(self, offset: Floats | None) -> None:
        """Ready this model for a scorer, which calls `predict` with encoded rows and without their offset."""
        self._takes_encoded, self._held_out_offset = True, offset

    def _link(self, X: Any, offset: Any = None) -> Floats:
        """X @ coef_.T + intercept_ + offset."""
        state = self.__dict__
        n_jobs = state.get("n_jobs")
        n_jobs = n_jobs if n_jobs is None else parameters.jobs(n_jobs)
        link = None
        if state.get("_layout") is None:
            link = affine(X, state.get("coef_"), state.get("intercept_"), n_jobs)
        if link is None:
            link = self._checked_link(X, n_jobs)
        offset = self._held_out_offset if offset is None else offset
        if offset is not None or self._needs_offset:
            outputs = link.reshape(len(link), -1)
            add_offset(outputs, offset, self._needs_offset, outputs.shape[1])
        return link

    def _checked_link(self, X: Any, n_jobs: int | None) -> Floats:
        """The way for input that the kernel cannot take as it is, which also finds out what is wrong."""
        self._require_fitted()
        features = read_features(self, X)
        coef, intercept = (
            np.require(np.asarray(self.coef_), np.float64, ["C", "A"]),
            np.array(self.intercept_, np.float64),
        )
        level = intercept.item() if intercept.size == 1 else intercept
        link = affine(features.matrix, coef, level, n_jobs)
        if link is None:
            require_finite(features.matrix, features.names)
            link = affine(features.matrix, coef, level, n_jobs, finite=False)
        if link is None:
            raise ValueError(
                f"coef_ of shape {coef.shape} and intercept_ of shape {intercept.shape} do not suit the "
                f"{features.matrix.shape[1]} columns of this {type(self).__name__}; fit it again"
            )
        return link


def regression_attributes(coef: Floats, intercept: Floats, y_dimensions: int) -> dict[str, Any]:
    """`coef_` and `intercept_` from a row for each target, in the shapes that scikit-learn gives them."""
    if y_dimensions == 1:
        return {"coef_": coef[0], "intercept_": float(intercept[0])}
    return {"coef_": coef[0] if len(coef) == 1 else coef, "intercept_": np.array(intercept)}


class LinearRegressor(RegressorMixin, LinearModel):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        offset : array-like of shape (n_samples,), optional
            Added to the linear predictor. A model that was fitted with one needs one.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        """
        return self._link(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The R² of the predictions, with `offset` as in `predict`."""
        return float(r2_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
