"""`LogisticRegressionCV`, which chooses its own penalty."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.memory import require_memory
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.logistic import (
    LogisticModel,
    LogisticRegression,
    classifier_attributes,
    named_l1_ratio,
)
from riata.estimators.linear.path_search import Search, search_path
from riata.estimators.linear.training import read_training
from riata.selection.curve import CVCurve

# The span of an automatic grid. A ridge grid starts a thousand times higher, and so is longer.
_LASSO_EPS, _RIDGE_EPS = 1e-3, 1e-5


@public
@documented
class LogisticRegressionCV(LogisticModel):
    """`LogisticRegression` with `C` chosen by cross-validating the whole path.

    The folds are stratified and scored by log-loss, which unlike accuracy can tell models apart when one
    class is rare. Held-out rows of a class that their fold never trains on are not scored.

    Parameters
    ----------
    Cs : int or array-like, default=16
        The values of `C`, or how many to space geometrically from the null model on. Such a grid is
        extended while its best value is its last.
    l1_ratios : float or list of float, default=(0.0,)
        The lasso's shares of the penalty to choose from.
    penalty : {"elasticnet", "l1", "l2"}, default="elasticnet"
        A name for ``l1_ratios=[1]`` ("l1") or ``[0]`` ("l2"), which it overrides.
    refit : bool, default=True
        Fit the chosen settings on all rows. Otherwise, average the folds' models at those settings.
    use_legacy_attributes : False
        The attributes have the shapes that scikit-learn gives them with this setting.
    (shared parameters)

    Attributes
    ----------
    C_, l1_ratio_, relax_ : float
        The chosen settings.
    cv_ : CVCurve
        The loss along increasing `C`, at `l1_ratio_` and `relax_`.
    path_ : Path
        The models along those values, fitted on all rows; its `alphas` are 1 / (C · total weight).
    Cs_, l1_ratios_ : ndarray
        The values of `C` tried at `l1_ratio_`, and the values of `l1_ratio`.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_cs)
        Each fold's score, which is minus its loss, and its Newton steps.
    classes_, coef_, intercept_, dual_gap_
        As in `LogisticRegression`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = riata.LogisticRegressionCV(l1_ratios=1, standardize=True, rule="1se").fit(X, y)
    >>> model.coef_.shape, model.C_ == model.cv_.best_1se
    ((3, 13), True)
    """

    def __init__(
        self,
        *,
        Cs: Any = 16,
        l1_ratios: Any = (0.0,),
        penalty: str = "elasticnet",
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        relax: Any = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        intercept_scaling: float = 1,
        use_legacy_attributes: bool = False,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.penalty = penalty
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.refit = refit
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.positive = positive
        self.relax = relax
        self.tol = tol
        self.max_iter = max_iter
        self.intercept_scaling = intercept_scaling
        self.use_legacy_attributes = use_legacy_attributes
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the settings, and fit them on all rows.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `LogisticRegression.fit`. Weights count in the held-out loss too.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are held out together.

        Returns
        -------
        self
            The fitted model.
        """
        if self.penalty is None:
            raise ValueError("penalty=None leaves no C to choose; use LogisticRegression")
        if self.use_legacy_attributes is not False:
            raise ValueError(f"use_legacy_attributes must be False; got {self.use_legacy_attributes!r}")
        l1_ratios = named_l1_ratio(self.penalty, self.l1_ratios)
        l1_ratios = parameters.numbers("l1_ratios", l1_ratios, 0, 1, ends="[]")
        refit = parameters.flag("refit", self.refit)
        training = read_training(X, y, sample_weight, offset, vars(self) | {"groups": groups}, "logistic")
        total = training.rows.total_weight
        automatic = isinstance(self.Cs, Integral)
        Cs = np.empty(0) if automatic else np.sort(parameters.numbers("Cs", self.Cs, ends="(]"))
        folds = training.folds(self.cv, X, groups, self.random_state)
        with using_threads(parameters.jobs(self.n_jobs)):
            search = search_path(
                training,
                folds,
                self.scoring,
                LogisticRegression,
                alphas=parameters.grid_size("Cs", self.Cs) if automatic else 1 / (Cs * total),
                eps=np.where(l1_ratios > 0, _LASSO_EPS, _RIDGE_EPS),
                l1_ratios=l1_ratios,
                relax=self.relax,
                rule=self.rule,
                by_total_weight=True,
            )
        training.warn_if_unfinished(search.worst_gap, search.solution.separated[search.index].any())
        selection = search.selection
        Cs = 1 / (selection.curve.values * total) if automatic else Cs
        curve = CVCurve(Cs, selection.curve.fold_losses, selection.fold_weights)
        attributes = classifier_attributes(training, search.solution, search.index)
        attributes["n_iter_"] = np.array(
            [[path.sweeps[:, 0] + 1 for path in row] for row in search.fold_paths]
        )
        if not refit:
            attributes |= _fold_average(search, training.rows.X.shape[1])
        self._store(
            **attributes,
            C_=float(Cs[search.index]),
            l1_ratio_=search.l1_ratio,
            relax_=search.relax,
            cv_=curve,
            path_=search.path,
            Cs_=Cs,
            l1_ratios_=l1_ratios,
            scores_=-selection.losses[:, :, selection.setting[1]],
            _fold_paths=[
                [(path.support, path.values, path.intercept) for path in row] for row in search.fold_paths
            ],
        )
        if self.verbose:
            print(f"LogisticRegressionCV: {curve!r}")
        return self

    @property
    def coefs_paths_(self) -> Floats:
        """Each fold's models, as (n_folds, n_l1_ratios, n_cs, n_outputs, n_features + 1), intercept last."""
        n_outputs, n_columns = self.coef_.shape
        size = 8 * self.scores_.size * self.coef_.size
        require_memory(size, "coefs_paths_ for {:,} models", "use path_, or fewer Cs", self.scores_.size)
        paths = np.zeros((*self.scores_.shape, n_outputs, n_columns + 1))
        for fold, ratio in np.ndindex(paths.shape[:2]):
            support, values, intercept = self._fold_paths[fold][ratio]
            paths[fold, ratio][..., support], paths[fold, ratio, ..., -1] = values, intercept
        return paths if self.fit_intercept else paths[..., :-1]


def _fold_average(search: Search, n_columns: int) -> dict[str, Floats]:
    paths = [row[search.selection.setting[0]] for row in search.fold_paths]
    # A fold that lacks a class says nothing about its intercept.
    paths = [path for path in paths if path.knows_every_class] or [search.solution]
    return {
        "coef_": np.mean([path.coef(search.index, n_columns) for path in paths], axis=0),
        "intercept_": np.mean([path.intercept[search.index] for path in paths], axis=0),
    }
