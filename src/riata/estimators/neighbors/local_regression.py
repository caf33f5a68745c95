"""`LocalRegression`: a polynomial fitted afresh around each query."""

from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.stored import public
from riata.estimators import parameters
from riata.estimators.features import read_features
from riata.estimators.neighbors.base import (
    Measured,
    MultiTargetRegressor,
    converted,
    documented_search,
    read_count,
)
from riata.estimators.neighbors.local_training import LocalTraining, only_one
from riata.estimators.summary import figure
from riata.neighbors.local import SLOPES, VALUE, VARIANCE, Smoother
from riata.neighbors.storage import by_rows
from riata.neighbors.window import Window

_USUAL_SPAN = 0.75


class LocalModel(MultiTargetRegressor, Measured):
    _smoother: Smoother
    _window: dict[str, Any]
    _target_shape: tuple[int, ...]
    # These cost a fit at every training row, so they are left until someone asks.
    _statistics: list[Floats]
    _knobs = ("n_neighbors", "span", "bandwidth")

    def __getstate__(self) -> dict[str, Any]:
        return converted(super().__getstate__(), "_smoother", Smoother.stored)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.__dict__ = converted(self.__dict__, "_smoother", Smoother.restored)

    def _fits(self, X: Any, n_out: int) -> Floats:
        self._require_fitted()
        features, smoother = read_features(self, X), self._smoother
        n_out += smoother.index.width if n_out == SLOPES else 0
        with self._threads():
            fits = smoother.fits(
                by_rows(features.matrix), [Window(**self._window)], n_out, names=features.names
            )
        return fits.reshape(len(fits), *self._target_shape, n_out)

    def _statistic(self, place: int) -> Any:
        self._require_fitted()
        if not self._statistics:
            with self._threads():
                self._statistics[:] = self._smoother.statistics(Window(**self._window))
        values = self._statistics[place]
        return values.copy() if self._target_shape else float(values[0])

    @property
    def df_(self) -> Any:
        """The effective degrees of freedom: the trace of the matrix L that maps y to its fitted values."""
        return self._statistic(0)

    @property
    def residual_df_(self) -> Any:
        """The residual degrees of freedom: the trace of (I − L)ᵀ(I − L)."""
        return self._statistic(1)

    @property
    def residual_std_(self) -> Any:
        """The estimated deviation of the noise. It is infinite if the fit goes through every row."""
        return self._statistic(2)

    @property
    def robustness_weights_(self) -> Floats:
        """For each training row of positive weight, from 0 for an outlier up to 1."""
        self._require_fitted()
        trust, y = self._smoother.trust, self._smoother.y
        return np.array(np.ones_like(y) if trust is None else trust.T).reshape(len(y), *self._target_shape)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The value of the local fit at each row.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return standard errors too.

        Returns
        -------
        predictions : ndarray of shape (n_queries,) or (n_queries, n_targets)
            The fitted values.
        errors : ndarray of the same shape
            Their standard errors, for noise of constant variance. They leave out the fit's bias. Only with
            `return_std`.
        """
        if not parameters.flag("return_std", return_std):
            return self._fits(X, 1)[..., VALUE]
        fits = self._fits(X, SLOPES)
        return fits[..., VALUE].copy(), self.residual_std_ * np.sqrt(fits[..., VARIANCE])

    def slopes(self, X: Any) -> Floats:
        """The gradient of the local polynomial at each row, in the data's units.

        Parameters
        ----------
        X
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_queries, n_features) or (n_queries, n_targets, n_features)
            A slope is 0 at degree 0, and wherever the neighbours do not determine it.
        """
        return self._fits(X, SLOPES)[..., SLOPES:].copy()

    def _loss_name(self) -> str:
        return "mean squared error"

    def _summary_facts(self) -> dict[str, str]:
        given, facts = self._fitted_with, super()._summary_facts()
        if self._window["kind"] not in facts:
            facts = {"span": f"{_USUAL_SPAN}, the default"} | facts
        facts["local fit"] = f"degree {given['degree']}, {given['kernel']} kernel"
        if iterations := given["robust_iterations"]:
            n_outliers = np.count_nonzero(self.robustness_weights_ == 0)
            facts["robustness"] = (
                f"{iterations} iteration{'s' * (iterations > 1)}; {n_outliers:,} given no weight"
            )
        facts["effective df"] = figure(self.df_)
        facts["residual error"] = f"{figure(self.residual_std_)} on {figure(self.residual_df_)} df"
        return facts


@public
@documented_search
class LocalRegression(LocalModel):
    """Locally weighted regression (loess) in any dimension, computed exactly at every query.

    At a query q it minimises Σ wᵢ·K(‖xᵢ − q‖/h)·(yᵢ − f(xᵢ))² over polynomials f, and predicts f(q).
    The radius h is the bandwidth, or the distance to the farthest neighbour. Terms that the neighbours do
    not determine are left out, and if no row has any weight the nearest ones share it.

    Parameters
    ----------
    n_neighbors : int, optional
        The number of rows in a neighbourhood.
    span : float, optional
        The share of the total weight in a neighbourhood. It is 0.75 if none of the three is given.
    bandwidth : float, optional
        The radius of a neighbourhood, or the deviation of a Gaussian kernel.
    degree : {0, 1, 2}, default=1
        A local mean, plane or quadratic.
    kernel : {"tricube", "epanechnikov", "gaussian", "uniform"}, default="tricube"
        K(u) is (1 − u³)³, 1 − u², exp(−(2.5u)²/2) or 1, up to u = 1. With a `bandwidth`, the Gaussian is
        exp(−u²/2) and has no end.
    robust_iterations : int, default=0
        How often to weigh rows down by the bisquare of their residuals and fit again, as lowess does.
    (shared parameters)

    Attributes
    ----------
    n_samples_fit_, effective_metric_, effective_metric_params_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> import numpy as np
    >>> import riata
    >>> x = np.arange(20.0)[:, None]
    >>> model = riata.LocalRegression(n_neighbors=6).fit(x, 3 + 2 * x[:, 0])
    >>> model.predict([[0], [25]]).round(9), model.slopes([[0]]).round(9)
    (array([ 3., 53.]), array([[2.]]))
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        span: float | None = None,
        bandwidth: float | None = None,
        degree: int = 1,
        kernel: str = "tricube",
        robust_iterations: int = 0,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        standardize: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.span = span
        self.bandwidth = bandwidth
        self.degree = degree
        self.kernel = kernel
        self.robust_iterations = robust_iterations
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.standardize = standardize
        self.unseen = unseen
        self.n_jobs = n_jobs

    def _read_window(self, n_rows: int) -> Window:
        kind = only_one({name: getattr(self, name) for name in self._knobs})
        if kind == "n_neighbors":
            if isinstance(self.n_neighbors, float) and 0 < self.n_neighbors < 1:
                raise ValueError(
                    f"n_neighbors is a count; got {self.n_neighbors}; did you mean span={self.n_neighbors}?"
                )
            return Window(kind, read_count(self.n_neighbors, n_rows))
        if kind == "bandwidth":
            return Window(kind, parameters.number(kind, self.bandwidth, ends="()"))
        return Window("span", parameters.number(kind, self.span, 0, 1, ends="(]") if kind else _USUAL_SPAN)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Index the rows, and run any robustness iterations.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The training rows. The model keeps a copy.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their targets.
        sample_weight : array-like of shape (n_samples,), optional
            Whole numbers count as repeated rows. Other weights are scaled to a mean of one.

        Returns
        -------
        self
            The fitted model.
        """
        training = LocalTraining.read(X, y, sample_weight, vars(self))
        window = self._read_window(len(training.targets))
        with self._threads():
            self._store(**training.attributes(training.smoother(), window))
        return self
