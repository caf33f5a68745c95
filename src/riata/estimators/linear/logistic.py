"""`LogisticRegression`, at one penalty."""

from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from riata._core.arrays import Floats
from riata._core.stored import public
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.elastic_net import solve_once
from riata.estimators.linear.training import Training, read_training
from riata.estimators.linear_base import LinearModel
from riata.linear.chances import chances, log_chances
from riata.linear.solution import Solution

_NAMED_RATIOS = {"l1": 1.0, "l2": 0.0}


def named_l1_ratio(penalty: Any, l1_ratio: Any) -> Any:
    """The `l1_ratio` that a `penalty` stands for, in the code of those who name theirs."""
    if penalty is not None:
        parameters.choice("penalty", penalty, ["elasticnet", *_NAMED_RATIOS])
    return _NAMED_RATIOS.get(penalty, l1_ratio)


def classifier_attributes(training: Training, solution: Solution, index: int) -> dict[str, Any]:
    return {
        **training.learnt,
        "coef_": solution.coef(index, training.rows.X.shape[1]),
        "intercept_": solution.intercept[index].copy(),
        "dual_gap_": solution.gap[index].item(),
        "n_iter_": solution.sweeps[index] + 1,
        "_separated": bool(solution.separated[index].any()),
        "_deviation": solution.deviation,
    }


class LogisticModel(ClassifierMixin, LinearModel):
    classes_: NDArray[Any]

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log-odds of the second class or, with more than two, a score for each class.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        offset : array-like of shape (n_samples,) or (n_samples, n_classes), optional
            Added to the result. A model that was fitted with one needs one, in every method.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The linear predictor.
        """
        link = self._link(X, offset)
        return link[:, 0] if link.shape[1] == 1 else link

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """The likeliest class of each row."""
        link = self.decision_function(X, offset)
        return np.asarray(self.classes_.take(link > 0 if link.ndim == 1 else link.argmax(axis=1)))

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Each row's probability of each class, in the order of `classes_`."""
        return chances(self.decision_function(X, offset))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """The logarithms of `predict_proba`, which stay finite where the probabilities round to zero."""
        return log_chances(self.decision_function(X, offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of rows whose class is predicted correctly."""
        return float(accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight))

    @property
    def sparse_coef_(self) -> sparse.csr_matrix:
        """`coef_` as a sparse matrix."""
        return sparse.csr_matrix(self.coef_)


@public
@documented
class LogisticRegression(LogisticModel):
    """Logistic regression, multinomial for more than two classes, with an L1, L2 or mixed penalty.

    It minimises, over the coefficients b and the intercepts::

        C · Σ weight · log-loss + Σ penalty_factor_j · (l1_ratio · |b_j| + (1 − l1_ratio)/2 · b_j²)

    There is no solver to choose, and the columns need no scaling for it to converge.

    Parameters
    ----------
    penalty : {"elasticnet", "l1", "l2", None}, default="elasticnet"
        A name for ``l1_ratio=1`` ("l1"), ``l1_ratio=0`` ("l2") or ``C=inf`` (None), which it overrides.
    C : float, default=1.0
        The weight of the loss against the penalty; ``inf`` for no penalty. `LogisticRegressionCV`
        chooses it for you.
    l1_ratio : float, default=0.0
        The lasso's share of the penalty.
    (shared parameters)

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels that have any weight, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients, in the data's units: with two classes, of the second one's log-odds.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts. Those of several classes sum to zero.
    dual_gap_ : float
        A bound on the objective's distance from its optimum, as a share of the null model's log-loss.
    n_iter_ : ndarray of shape (1,)
        The Newton steps taken at this penalty.

    Warns
    -----
    ConvergenceWarning
        If unpenalised columns separate the classes. No best fit exists then, and the model returned is a
        finite one that separates them.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = riata.LogisticRegression(C=0.1, l1_ratio=1, standardize=True).fit(X, y)
    >>> int((model.coef_ != 0).sum()), round(model.score(X, y), 2)
    (8, 0.97)
    """

    def __init__(
        self,
        penalty: str | None = "elasticnet",
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        relax: float = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
        intercept_scaling: float = 1,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.positive = positive
        self.relax = relax
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.intercept_scaling = intercept_scaling
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            The labels: numbers, text or booleans.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.
        offset : array-like of shape (n_samples,) or (n_samples, n_classes), optional
            A known term of the linear predictor.

        Returns
        -------
        self
            The fitted model.
        """
        C = inf if self.penalty is None else parameters.number("C", self.C, ends="(]")
        l1_ratio = parameters.share("l1_ratio", named_l1_ratio(self.penalty, self.l1_ratio))
        training = read_training(X, y, sample_weight, offset, vars(self), "logistic", penalised=inf > C)
        solution = solve_once(self, training, 1 / (C * training.rows.total_weight), l1_ratio)
        training.warn_if_unfinished(solution.worst_gap, solution.separated.any())
        self._store(**classifier_attributes(training, solution, 0))
        if self.verbose:
            print(f"LogisticRegression: duality gap {self.dual_gap_:.2g} after {self.n_iter_[0]} steps")
        return self
