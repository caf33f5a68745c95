"""`BayesianRidge`: ridge as a posterior, with its two variances chosen by evidence."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import column_or_1d

from riata._core.arrays import Floats
from riata._core.lazy import is_lazy
from riata._core.memory import require_memory
from riata._core.stored import public
from riata._core.threads import interruptible, using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.features import read_features
from riata.estimators.linear.ridge_training import (
    RidgeModel,
    model_attributes,
    read_ridge_training,
    ridge_problem,
)
from riata.estimators.summary import figure
from riata.linear.evidence import Evidence, Hyperpriors
from riata.linear.posterior import Posterior
from riata.linear.problem import GRAM_LIMIT
from riata.linear.ridge_problem import RidgeProblem
from riata.linear.spectrum import Spectrum


def _require_posterior(problem: RidgeProblem) -> None:
    if not problem.decomposable:
        raise ValueError(
            f"BayesianRidge needs sparse X to have at most {GRAM_LIMIT} rows or columns, and it has shape "
            f"{problem.X.shape}; use RidgeCV"
        )
    if problem.free.sum() > problem.n_rows:
        raise ValueError(
            f"penalty_factor is 0 for {problem.free.sum()} columns, more than the {problem.n_rows} rows can "
            "determine; penalise more of them"
        )


@public
@documented
class BayesianRidge(RidgeModel):
    """Linear regression with Gaussian noise and a Gaussian prior, whose variances maximise the evidence.

    The model is::

        y ~ Normal(intercept + X·b, 1 / alpha_),    b_j ~ Normal(0, 1 / (lambda_ · penalty_factor_j))

    The intercept and the unpenalised columns have flat priors and are integrated out of the evidence, as in
    a mixed model's restricted likelihood. The posterior mean is `Ridge` at ``lambda_ / alpha_``.

    Parameters
    ----------
    alpha_1 : float, default=0.0
        The shape of a Gamma prior on the noise's precision. With a shape and rate of zero it is flat in the
        logarithm, which keeps the fit the same in any units.
    alpha_2 : float, default=0.0
        Its rate.
    lambda_1 : float, default=0.0
        The shape of a Gamma prior on the coefficients' precision.
    lambda_2 : float, default=0.0
        Its rate.
    alpha_init : float, optional
        With this or `lambda_init`, the search climbs to the peak of the evidence that lies uphill of them,
        instead of taking the highest. It is 1 / Var(y) if only the other is given.
    lambda_init : float, optional
        It is 1 if only the other is given.
    compute_score : bool, default=False
        Keep `scores_`.
    tol : float, default=1e-10
        The relative accuracy of ``lambda_ / alpha_``.
    max_iter : int, default=300
        The most steps taken to reach it.
    (shared parameters)

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The posterior mean, in the data's units.
    intercept_, intercept_std_ : float
        The intercept's posterior mean and deviation.
    alpha_, lambda_ : float
        The precisions of the noise and of the prior.
    df_ : float
        The effective degrees of freedom, as in `RidgeCV`.
    log_evidence_ : float
        The logarithm of the evidence, times the hyperpriors.
    scores_ : ndarray of shape (n_iter_ + 1,)
        The same along the search, ending at the optimum; empty without `compute_score`.
    n_iter_ : int
        The steps of the search.
    X_offset_, X_scale_ : ndarray of shape (n_features,)
        The columns' means (zeros without an intercept), and ones: `sigma_` is in the data's units.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> model = riata.BayesianRidge(standardize=True).fit(X, y)
    >>> model.coef_interval(0.95)[2].round(1)
    array([4.2, 6.9])
    >>> mean, std = model.predict(X[:1], return_std=True)
    >>> mean.round(), std.round()
    (array([203.]), array([55.]))
    """

    X_offset_: Floats
    alpha_: float
    lambda_: float
    df_: float
    log_evidence_: float
    _posterior: dict[str, Any]
    _identified: Any
    _level_variance: float

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        alpha_1: float = 0.0,
        alpha_2: float = 0.0,
        lambda_1: float = 0.0,
        lambda_2: float = 0.0,
        alpha_init: float | None = None,
        lambda_init: float | None = None,
        compute_score: bool = False,
        tol: float = 1e-10,
        max_iter: int = 300,
        unseen: str = "error",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.alpha_init = alpha_init
        self.lambda_init = lambda_init
        self.compute_score = compute_score
        self.tol = tol
        self.max_iter = max_iter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _start(self, problem: RidgeProblem) -> float | None:
        """The penalty that the initial precisions stand for."""
        if self.alpha_init is None and self.lambda_init is None:
            return None
        noise, prior = (
            1 if value is None else parameters.number(name, value, ends="()")
            for name, value in (("alpha_init", self.alpha_init), ("lambda_init", self.lambda_init))
        )
        variance = float(problem.weight @ np.square(problem.targets[:, 0])) / problem.total
        return prior * (variance or 1) if self.alpha_init is None else prior / noise

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `ElasticNet.fit`, with one target. A row is evidence as often as its weight says.

        Returns
        -------
        self
            The fitted model.
        """
        names = ("alpha_1", "alpha_2", "lambda_1", "lambda_2")
        hyperpriors = Hyperpriors(*(parameters.number(name, getattr(self, name)) for name in names))
        compute_score = parameters.flag("compute_score", self.compute_score)
        if is_lazy(y) and y.ndim > 1:
            raise ValueError(
                "y has columns; BayesianRidge takes one target, as a flat Dask array or a Series"
            )
        y = column_or_1d(y, warn=True) if len(getattr(y, "shape", ())) > 1 or isinstance(y, list) else y
        training = read_ridge_training(X, y, sample_weight, offset, vars(self))
        unit, settings = training.rows.unit, training.settings
        if training.y.ndim > 1:
            raise ValueError(
                f"y has shape {training.y.shape}; BayesianRidge takes one target, as a flat array"
            )
        with using_threads(parameters.jobs(self.n_jobs)):
            problem = ridge_problem(training)
            _require_posterior(problem)
            spectrum = Spectrum(problem)
            best = Evidence(spectrum, unit, hyperpriors).maximise(
                self._start(problem), settings.tol, settings.max_iter
            )
            penalty, variance = np.array([best.penalty / unit]), best.noise_variance / unit
            coef = spectrum.coef(penalty[None])[0]
            posterior = interruptible(
                lambda: Posterior.of(spectrum, penalty.item(), variance), min(problem.X.shape) ** 3
            )
        if not best.converged:
            message = (
                f"The search for the best evidence stopped short of tol; raise max_iter={self.max_iter}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        precision = 1 / best.noise_variance if best.noise_variance else np.inf
        self._store(
            **model_attributes(training, coef, problem.intercept(coef), problem.deviation),
            alpha_=precision,
            lambda_=precision * best.penalty,
            df_=spectrum.degrees_of_freedom(penalty).item(),
            log_evidence_=float(best.scores[-1]),
            scores_=best.scores if compute_score else np.empty(0),
            n_iter_=len(best.scores) - 1,
            X_offset_=problem.mean,
            X_scale_=np.ones_like(problem.mean),
            _posterior=vars(posterior),
            _identified=spectrum.identified,
            _level_variance=problem.centred * variance / problem.total,
        )
        if self.verbose:
            print(f"BayesianRidge: alpha_={precision:g}, lambda_={precision * best.penalty:g}")
        return self

    def _fitted_posterior(self) -> Posterior:
        self._require_fitted()
        return Posterior(**self._posterior)

    @property
    def sigma_(self) -> Floats:
        """The coefficients' posterior covariance, of shape (n_features, n_features), formed on demand."""
        posterior = self._fitted_posterior()
        p = len(posterior.weight)
        require_memory(8 * p * p, "sigma_ for {:,} columns", "use coef_std_ or predict's return_std", p)
        return posterior.covariance()

    @property
    def coef_std_(self) -> Floats:
        """The coefficients' posterior deviations; NaN for unpenalised columns that depend on each other."""
        variances = self._fitted_posterior().variances()
        return np.where(self._identified, np.sqrt(variances), np.nan)

    @property
    def intercept_std_(self) -> float:
        """The intercept's posterior deviation; NaN if it is tied to a coefficient that has none."""
        posterior, mean = self._fitted_posterior(), self.X_offset_
        variance = posterior.variance_at(np.zeros((1, len(mean))), mean).item() + self._level_variance
        return np.nan if mean[~self._identified].any() else float(np.sqrt(variance))

    def coef_interval(self, level: float = 0.95) -> Floats:
        """Central posterior intervals for the coefficients, with the two variances taken as known.

        Parameters
        ----------
        level : float, default=0.95
            The probability that each interval holds.

        Returns
        -------
        ndarray of shape (n_features, 2)
            The lower and upper ends.
        """
        reach = ndtri((1 + parameters.number("level", level, 0, 1, ends="()")) / 2) * self.coef_std_
        return np.column_stack([self.coef_ - reach, self.coef_ + reach])

    def predict(self, X: Any, return_std: bool = False, offset: Any = None) -> Any:  # type: ignore[override]
        """Predict the target of each row.

        Parameters
        ----------
        X, offset
            As in `ElasticNet.predict`.
        return_std : bool, default=False
            Also return the deviation of a new observation: the noise, and the doubt about the coefficients
            and the intercept.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
            The predictions.
        std : ndarray of shape (n_samples,)
            Their deviations, under `return_std`.
        """
        mean = self._link(X, offset)
        if not parameters.flag("return_std", return_std):
            return mean
        variance = self._fitted_posterior().variance_at(read_features(self, X).matrix, self.X_offset_)
        return mean, np.sqrt(variance + self._level_variance + 1 / self.alpha_)

    def _summary_columns(self) -> dict[str, tuple[Any, Any]]:
        return super()._summary_columns() | {"posterior std": (self.intercept_std_, self.coef_std_)}

    def _summary_facts(self) -> dict[str, str]:
        return {
            "noise std": f"{figure(self.alpha_**-0.5)}, chosen by evidence",
            "prior std": f"{figure(self.lambda_**-0.5)}, chosen by evidence",
            "log evidence": figure(self.log_evidence_),
            **super()._summary_facts(),
            "effective df": figure(self.df_),
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags
