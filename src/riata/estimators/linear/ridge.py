"""`Ridge`, at one penalty."""

from typing import Any, Self

import numpy as np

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
from riata.linear.ridge import solve_ridge


@public
@documented
class Ridge(RidgeModel):
    """Linear regression with an L2 penalty.

    It minimises, over the coefficients b and the intercept::

        Σ weight_i · residual_i² + alpha · Σ penalty_factor_j · b_j²

    The squares are summed, not averaged, so this is `ElasticNet` at ``l1_ratio=0`` and ``alpha / n``.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The penalty, or one for each target; 0 gives least squares. `RidgeCV` chooses it for you.
    tol : float, default=1e-8
        Large sparse problems are solved by conjugate gradients, which stop when the gradient is under this
        share of its length at zero, with every column scaled to unit curvature. With `positive`, its square
        bounds the descent's duality gap. Other fits are exact.
    max_iter : int, optional
        The most steps of conjugate gradients or rounds of the descent; None means 10,000.
    random_state : int or RandomState, optional
        Has no effect: the solvers use no chance.
    (shared parameters)

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, in the data's units.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept.
    solver_ : {"direct", "conjugate gradients", "descent"}
        The method that gave the answer.
    n_iter_ : ndarray of shape (n_targets,)
        Its steps; 1 for a direct solve.

    Examples
    --------
    >>> import riata
    >>> riata.Ridge(alpha=2).fit([[0], [1], [2]], [0, 3, 6]).coef_
    array([1.5])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        positive: bool = False,
        tol: float = 1e-8,
        max_iter: int | None = None,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `ElasticNet.fit`.

        Returns
        -------
        self
            The fitted model.
        """
        alphas = parameters.numbers("alpha", self.alpha)
        training = read_ridge_training(X, y, sample_weight, offset, vars(self), penalised=bool(alphas.any()))
        n_targets, settings = training.targets.shape[1], training.settings
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                f"alpha has {len(alphas)} values, but y has {n_targets} targets; give one, or one each"
            )
        alphas = np.repeat(alphas, n_targets // len(alphas))
        with using_threads(parameters.jobs(self.n_jobs)):
            if self.positive:
                fitted = positive_attributes(training, alphas)
            else:
                problem = ridge_problem(training)
                fit = solve_ridge(problem, alphas / training.rows.unit, settings.tol, settings.max_iter)
                fitted = fit_attributes(training, problem, fit)
        self._store(**fitted)
        return self
