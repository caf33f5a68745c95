"""`LinearRegression`: least squares, with standard errors."""

from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.ridge_training import (
    RidgeModel,
    fit_attributes,
    positive_attributes,
    read_ridge_training,
    ridge_problem,
)
from riata.estimators.linear.training import Training
from riata.estimators.summary import figure
from riata.linear.least_squares import least_squares
from riata.linear.ridge import RidgeFit, iterate_if_cheaper

# Sparse X of up to this many columns is decomposed even where iterating is quicker, for its standard errors.
_ALWAYS_DECOMPOSED = 1000


def _unconstrained_attributes(training: Training) -> dict[str, Any]:
    problem, settings = ridge_problem(training, penalised=False), training.settings
    if problem.X.shape[1] > _ALWAYS_DECOMPOSED:
        alphas = np.zeros(training.targets.shape[1])
        if fit := iterate_if_cheaper(problem, alphas, settings.tol, settings.max_iter):
            return fit_attributes(training, problem, fit)
    result, flat = least_squares(problem, training.rows.unit), training.y.ndim == 1
    return {
        **fit_attributes(training, problem, RidgeFit(result.coef)),
        "coef_se_": result.coef_se[0] if flat else result.coef_se,
        "intercept_se_": result.intercept_se.item() if flat else result.intercept_se,
        "residual_std_": result.residual_std.item() if flat else result.residual_std,
        "residual_df_": result.residual_df,
        "rank_": result.rank,
        "_root": result.root,
        "_n_singular": min(problem.X.shape),
    }


@public
@documented
class LinearRegression(RidgeModel):
    """Least squares. Among equally good fits, it takes the coefficients of least norm.

    A column counts as dependent only if the others explain it to within rounding, whatever its units.

    Parameters
    ----------
    standardize : bool, default=False
        Take the least norm of the z-scored columns' coefficients. It matters only for dependent columns.
    tol : float, default=1e-8
        As in `Ridge`. It has no say in the rank.
    max_iter : int, optional
        As in `Ridge`.
    (shared parameters)

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept.
    solver_, n_iter_
        As in `Ridge`. The attributes below exist when `solver_` is "direct": without `positive`, that is
        always so for dense X, and for sparse X of up to 1,000 columns.
    coef_se_, intercept_se_ : shaped like `coef_` and `intercept_`
        The standard errors. They are NaN for what dependent columns leave unidentified.
    residual_std_ : float or ndarray of shape (n_targets,)
        The estimate of the noise's deviation; NaN unless `residual_df_` is positive.
    residual_df_ : float
        The total weight, less the rank and the intercept.
    rank_ : int
        The rank of X, centred if there is an intercept.

    Examples
    --------
    >>> import riata
    >>> model = riata.LinearRegression().fit([[0], [1], [2], [3]], [1, 2, 5, 6])
    >>> model.coef_.round(2), model.coef_se_.round(2)
    (array([1.8]), array([0.28]))
    """

    coef_se_: Floats
    intercept_se_: Any
    residual_std_: Any
    residual_df_: float
    rank_: int
    _root: Floats | None
    _n_singular: int

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        positive: bool = False,
        tol: float = 1e-8,
        max_iter: int | None = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.unseen = unseen
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `ElasticNet.fit`. The standard errors count a row as often as its weight says.

        Returns
        -------
        self
            The fitted model.
        """
        training = read_ridge_training(X, y, sample_weight, offset, vars(self), penalised=False)
        with using_threads(parameters.jobs(self.n_jobs)):
            if self.positive:
                fitted = positive_attributes(training, np.zeros(training.targets.shape[1]))
            else:
                fitted = _unconstrained_attributes(training)
        if training.y.ndim == 2:
            # Unlike its other linear models, scikit-learn's keeps the axis of a single target.
            fitted["coef_"] = np.atleast_2d(fitted["coef_"])
        self._store(**{"_root": None, **fitted})
        return self

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred, weighted X (z-scored under `standardize`), found on demand."""
        root = getattr(self, "_root", None)
        if root is None:
            raise AttributeError("singular_ exists once the model is fitted by the direct solver")
        values = np.linalg.svd(root, compute_uv=False)
        return np.pad(values, (0, self._n_singular - len(values)))

    def _summary_columns(self) -> dict[str, tuple[Any, Any]]:
        errors = {} if self._root is None else {"std error": (self.intercept_se_, self.coef_se_)}
        return super()._summary_columns() | errors

    def _summary_facts(self) -> dict[str, str]:
        facts = super()._summary_facts() | {"penalty": "none"}
        if self._root is not None:
            facts["rank"] = f"{self.rank_:,} of {self.coef_.shape[-1]:,} columns"
            if self.residual_df_ > 0:
                facts["noise std"] = f"{figure(self.residual_std_)} on {figure(self.residual_df_)} df"
        return facts
