"""`ElasticNetCV` and `LassoCV`, which choose their own penalty."""

from typing import Any, Self

import numpy as np

from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.elastic_net import DescentRegressor, ElasticNet, descent_attributes
from riata.estimators.linear.path_search import search_path
from riata.estimators.linear.training import read_alphas, read_training


@public
@documented
class ElasticNetCV(DescentRegressor):
    """`ElasticNet` with its penalty chosen by cross-validating the whole path.

    Scaling is learnt inside each fold. An automatic grid is extended while its best penalty is its last.
    Several targets share the penalty that is best for their mean loss.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The lasso's share of the penalty. From a list, the one with the least loss is taken, and `rule`
        then applies along its penalties.
    (shared parameters)

    Attributes
    ----------
    alpha_, l1_ratio_, relax_ : float
        The chosen settings.
    cv_ : CVCurve
        The loss along the penalties, at `l1_ratio_` and `relax_`.
    path_ : Path
        The models along those penalties, fitted on all rows.
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The penalties tried.
    mse_path_ : ndarray of shape (n_alphas, n_folds) or (n_l1_ratios, n_alphas, n_folds)
        Each fold's loss, at `relax_`: the mean squared error or Poisson deviance, unless `scoring` is given.
    coef_, intercept_, dual_gap_, n_iter_
        As in `ElasticNet`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> model = riata.ElasticNetCV(l1_ratio=[0.5, 1], standardize=True, rule="1se").fit(X, y)
    >>> model.alpha_ == model.cv_.best_1se
    True
    >>> round(model.score(X, y), 1)
    0.5
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        family: str = "gaussian",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        relax: Any = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.family = family
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.positive = positive
        self.relax = relax
        self.tol = tol
        self.max_iter = max_iter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the settings, and fit them on all rows.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `ElasticNet.fit`. Weights count in the held-out loss too.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are held out together.

        Returns
        -------
        self
            The fitted model.
        """
        l1_ratios = parameters.numbers("l1_ratio", self.l1_ratio, 0, 1, ends="[]")
        alphas, eps = read_alphas(self.alphas), parameters.number("eps", self.eps, 0, 1, ends="(]")
        training = read_training(
            X, y, sample_weight, offset, vars(self) | {"groups": groups}, self._family_name()
        )
        folds = training.folds(self.cv, X, groups, self.random_state)
        with using_threads(parameters.jobs(self.n_jobs)):
            search = search_path(
                training,
                folds,
                self.scoring,
                ElasticNet,
                alphas=alphas,
                eps=eps,
                l1_ratios=l1_ratios,
                relax=self.relax,
                rule=self.rule,
            )
        training.warn_if_unfinished(search.worst_gap, search.solution.separated[search.index].any())
        selection, several = search.selection, len(l1_ratios) > 1
        losses = np.moveaxis(selection.losses[:, :, selection.setting[1]], 0, -1)
        self._store(
            **descent_attributes(training, search.solution, search.index),
            alpha_=float(search.path.alphas[search.index]),
            l1_ratio_=search.l1_ratio,
            relax_=search.relax,
            cv_=selection.curve,
            path_=search.path,
            alphas_=selection.values[:, 0] if several and isinstance(alphas, int) else selection.curve.values,
            mse_path_=losses if several else losses[0],
        )
        if self.verbose:
            print(f"{type(self).__name__}: {selection.curve!r}")
        return self


@public
@documented
class LassoCV(ElasticNetCV):
    """`Lasso` with its penalty chosen by cross-validating the whole path.

    It is `ElasticNetCV` at ``l1_ratio=1``, and has the same attributes.

    Parameters
    ----------
    (shared parameters)

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = riata.LassoCV(cv=10, rule="1se").fit(X, y)
    >>> model.coef_.nonzero()[0]
    array([1, 2, 3, 6, 8])
    """

    def __init__(
        self,
        *,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        family: str = "gaussian",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        relax: Any = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            alphas=alphas,
            eps=eps,
            cv=cv,
            scoring=scoring,
            rule=rule,
            family=family,
            fit_intercept=fit_intercept,
            standardize=standardize,
            penalty_factor=penalty_factor,
            bounds=bounds,
            positive=positive,
            relax=relax,
            tol=tol,
            max_iter=max_iter,
            unseen=unseen,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
            l1_ratio=1.0,
        )
