"""`ElasticNet` and `Lasso`, at one penalty."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import d2_tweedie_score

from riata._core.arrays import Floats
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.training import Training, read_training
from riata.estimators.linear_base import LinearRegressor, regression_attributes
from riata.linear.direct import small_solution
from riata.linear.families import FAMILIES
from riata.linear.glm import GlmProblem
from riata.linear.path import PathFit
from riata.linear.pilot import pilot_start
from riata.linear.solution import Solution


def descent_attributes(training: Training, solution: Solution, index: int) -> dict[str, Any]:
    """The fitted attributes of the model at one place on a path."""
    coef = solution.coef(index, training.rows.X.shape[1])
    gap, rounds = solution.gap[index], solution.sweeps[index] + 1
    return {
        **training.learnt,
        **regression_attributes(coef, solution.intercept[index], training.y.ndim),
        "_separated": bool(solution.separated[index].any()),
        "_deviation": solution.deviation,
        "dual_gap_": gap.item() if len(gap) == 1 else gap.copy(),
        "n_iter_": rounds.item() if len(rounds) == 1 else rounds.tolist(),
    }


def solve_once(model: Any, training: Training, alpha: float, l1_ratio: float) -> Solution:
    """Solve at one penalty, with the model's `relax`, `warm_start` and `n_jobs`."""
    relax = parameters.share("relax", model.relax)
    warm = None
    if parameters.flag("warm_start", model.warm_start) and hasattr(model, "coef_"):
        coef, shape = np.atleast_2d(model.coef_), (training.targets.shape[1], training.rows.X.shape[1])
        if coef.shape == shape and np.isfinite(coef).all():
            warm = np.column_stack([coef, np.broadcast_to(getattr(model, "intercept_", 0.0), len(coef))])
        # A table's columns may rightly have other indicators now, as when its penalty has reached zero.
        elif training.features.layout is None or model.n_features_in_ != training.features.n_given:
            raise ValueError(
                f"warm_start needs a finite coef_ of shape {shape}; the last fit left {coef.shape}"
            )
    n_jobs, problem = parameters.jobs(model.n_jobs), training.problem(thorough=alpha * l1_ratio == 0)
    if not (model.warm_start or relax) and (solution := small_solution(problem, alpha, l1_ratio)):
        return solution
    with using_threads(n_jobs):
        sample = problem.whole
        if warm is None and isinstance(problem, GlmProblem):
            warm = pilot_start(problem, alpha, l1_ratio)
        return PathFit(sample, l1_ratio, warm).solve(np.array([alpha]), [relax])[0]


class DescentRegressor(LinearRegressor):
    _family = "gaussian"

    def _family_name(self) -> str:
        return parameters.choice("family", self.family, ["gaussian", "poisson"])

    def predict(self, X: Any, offset: Any = None) -> Floats:
        link = self._link(X, offset)
        return link if self._family == "gaussian" else FAMILIES[self._family].response(link)

    predict.__doc__ = LinearRegressor.predict.__doc__

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of the deviance around y's mean that the predictions explain: R², or D² for Poisson."""
        if self._family == "gaussian":
            return super().score(X, y, sample_weight, offset)
        predicted = self.predict(X, offset)
        pairs = zip(
            np.reshape(y, (len(predicted), -1)).T, predicted.reshape(len(predicted), -1).T, strict=True
        )
        return float(
            np.mean([d2_tweedie_score(*pair, sample_weight=sample_weight, power=1) for pair in pairs])
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags


@public
@documented
class ElasticNet(DescentRegressor):
    """Linear regression with a mix of the lasso's and ridge's penalties.

    It minimises, over the coefficients b and the intercept::

        mean squared error / 2 + alpha · Σ penalty_factor_j · (l1_ratio · |b_j| + (1 − l1_ratio)/2 · b_j²)

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty; 0 gives least squares. `ElasticNetCV` chooses it for you.
    l1_ratio : float, default=0.5
        The lasso's share of the penalty: 1 is the lasso and 0 is ridge.
    (shared parameters)

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, in the data's units. Zeros are exact.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept.
    dual_gap_ : float or ndarray of shape (n_targets,)
        A bound on the objective's distance from its optimum, as a share of the null model's half-deviance.
    n_iter_ : int or list of int
        The rounds taken at this penalty.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> riata.ElasticNet(alpha=20, l1_ratio=0.9, standardize=True).fit(X, y).coef_.round(1)
    array([ 0. ,  0. ,  1.6,  0.2,  0. ,  0. , -0.1,  1.5, 12. ,  0.1])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        family: str = "gaussian",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        relax: float = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.family = family
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.positive = positive
        self.relax = relax
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The target. Several targets are fitted separately.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.
        offset : array-like of shape (n_samples,), optional
            A known term of the linear predictor.

        Returns
        -------
        self
            The fitted model.
        """
        alpha, l1_ratio = parameters.number("alpha", self.alpha), parameters.share("l1_ratio", self.l1_ratio)
        training = read_training(
            X, y, sample_weight, offset, vars(self), self._family_name(), penalised=alpha > 0
        )
        solution = solve_once(self, training, alpha, l1_ratio)
        training.warn_if_unfinished(solution.worst_gap, solution.separated.any())
        self._store(**descent_attributes(training, solution, 0))
        return self

    @property
    def sparse_coef_(self) -> sparse.csr_matrix:
        """`coef_` as a sparse matrix, with a row for each target."""
        return sparse.csr_matrix(np.atleast_2d(self.coef_))


@public
@documented
class Lasso(ElasticNet):
    """Linear regression with an L1 penalty, which sets some coefficients to exactly zero.

    It minimises ``mean squared error / 2 + alpha · Σ penalty_factor_j · |b_j|``, and has the attributes of
    `ElasticNet`.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty; 0 gives least squares. `LassoCV` chooses it for you.
    (shared parameters)

    Examples
    --------
    >>> import riata
    >>> riata.Lasso(alpha=0.1).fit([[0, 1], [1, 0], [2, 1]], [0, 1, 2]).coef_.round(2)
    array([0.85, 0.  ])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        family: str = "gaussian",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        relax: float = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            family=family,
            fit_intercept=fit_intercept,
            standardize=standardize,
            penalty_factor=penalty_factor,
            bounds=bounds,
            positive=positive,
            relax=relax,
            tol=tol,
            max_iter=max_iter,
            warm_start=warm_start,
            unseen=unseen,
            n_jobs=n_jobs,
            random_state=random_state,
            l1_ratio=1.0,
        )
