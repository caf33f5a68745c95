"""`RidgeCV`, which chooses its own penalty."""

from functools import reduce
from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.stored import public
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.documentation import documented
from riata.estimators.linear.path import Path
from riata.estimators.linear.ridge_path import path_factors, path_from
from riata.estimators.linear.ridge_search import OnePass, search_folds
from riata.estimators.linear.ridge_training import (
    RidgeModel,
    fit_attributes,
    read_ridge_training,
    ridge_problem,
    warn_if_unfinished,
)
from riata.estimators.linear.training import read_alphas
from riata.estimators.summary import figure
from riata.linear.problem import GRAM_LIMIT
from riata.linear.ridge import RidgeFit, solve_ridge
from riata.linear.ridge_folds import FOLD_TOL, ridge_grid
from riata.linear.ridge_problem import RidgeProblem
from riata.linear.spectrum import Spectrum
from riata.selection.curve import RULES
from riata.selection.validation import extend_geometric


def _takes_one_pass(cv: Any, grouped: bool, problem: RidgeProblem) -> bool:
    if cv is None:
        return problem.decomposable and not grouped
    if not isinstance(cv, str) or (cv == "loo" and grouped):
        return False
    parameters.choice("cv", cv, ("loo", "gcv"))
    if grouped:
        raise ValueError('cv="gcv" cannot hold groups out together; use "loo" or a number of folds')
    if not problem.decomposable:
        raise ValueError(
            f"cv={cv!r} needs sparse X to have at most {GRAM_LIMIT} rows or columns, and it has shape "
            f"{problem.X.shape}; use a number of folds"
        )
    return True


@public
@documented
class RidgeCV(RidgeModel):
    """`Ridge` with its penalty chosen by cross-validation; by default, exact leave-one-out.

    One decomposition gives the error at every penalty. A weight is a count, and a row is left out with all
    of its counts: a copy that stayed behind would give the answer away, and favour no penalty at all.

    Parameters
    ----------
    alphas : int or array-like, default=100
        The penalties, or how many to space geometrically over the eigenvalues of XᵀX and a thousandfold
        beyond them. An automatic grid is extended while its best penalty is at an end.
    cv : None, "loo", "gcv", int, splitter or list of (train, test), default=None
        None is "loo", but 5 folds with `groups`, Dask data, or sparse X of over 4,096 rows and
        columns. "gcv" is generalised cross-validation. It and "loo" take one pass, and share the scaling
        of all rows. Anything else refits in each fold; a count shuffles with a fixed seed, and keeps
        `groups` whole.
    scoring : str or callable, optional
        A scikit-learn scorer; None is the mean squared error. In one pass it scores all the left-out
        predictions together, and ``cv_.se`` is NaN unless `rule` needs it.
    alpha_per_target : bool, default=False
        Choose a penalty for each target, in one pass. Otherwise they share the best for their mean loss.
    store_cv_results : bool, default=False
        Keep `cv_results_`, in one pass.
    gcv_mode : {"auto", "svd", "eigen"}, optional
        Has no effect: the decomposition follows the shape and conditioning of X.
    tol : float, default=1e-8
        As in `Ridge`.
    max_iter : int, optional
        As in `Ridge`.
    (shared parameters)

    Attributes
    ----------
    alpha_ : float, or ndarray of shape (n_targets,) under `alpha_per_target`
        The chosen penalty.
    cv_ : CVCurve, or a list of them under `alpha_per_target`
        The loss along the penalties.
    best_score_ : shaped like `alpha_`
        The loss at `alpha_`, negated.
    df_ : shaped like `alpha_`
        The effective degrees of freedom: the trace of the hat matrix, the intercept included. It is NaN
        for sparse X with over 4,096 rows and columns.
    alphas_ : ndarray of shape (n_alphas,)
        The penalties tried: as given, or decreasing if they were automatic.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each row's squared error along `alphas_`, or its prediction if `scoring` is given.
    coef_, intercept_, solver_, n_iter_
        As in `Ridge`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> model = riata.RidgeCV(standardize=True).fit(X, y)
    >>> round(model.alpha_), round(model.df_, 1)
    (2, 10.6)
    """

    alpha_: Any
    df_: Any
    _one_pass: str | None
    _path_factors: dict[str, Any] | None = None

    def __init__(
        self,
        alphas: Any = 100,
        *,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        alpha_per_target: bool = False,
        store_cv_results: bool = False,
        gcv_mode: str | None = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
        unseen: str = "error",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.alpha_per_target = alpha_per_target
        self.store_cv_results = store_cv_results
        self.gcv_mode = gcv_mode
        self.tol = tol
        self.max_iter = max_iter
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, and fit it on all rows.

        Parameters
        ----------
        X, y, sample_weight, offset, groups
            As in `ElasticNetCV.fit`.

        Returns
        -------
        self
            The fitted model.
        """
        grid, rule = read_alphas(self.alphas), parameters.choice("rule", self.rule, RULES)
        per_target = parameters.flag("alpha_per_target", self.alpha_per_target)
        keep_results = parameters.flag("store_cv_results", self.store_cv_results)
        parameters.choice("gcv_mode", self.gcv_mode or "auto", ("auto", "svd", "eigen"))
        training = read_ridge_training(X, y, sample_weight, offset, vars(self) | {"groups": groups})
        rows, settings, extend = training.rows, training.settings, None
        with using_threads(parameters.jobs(self.n_jobs)):
            problem = ridge_problem(training)
            at_once = _takes_one_pass(self.cv, groups is not None or training.stands_in, problem)
            if not at_once and (per_target or keep_results):
                raise ValueError(
                    'alpha_per_target and store_cv_results need cv="loo" or "gcv", and no groups; '
                    f"cv={self.cv!r} uses folds here"
                )
            spectrum = Spectrum(problem) if problem.decomposable else None
            if isinstance(grid, int):
                grid, extend = rows.unit * ridge_grid(problem, spectrum, grid), extend_geometric
            if not at_once or spectrum is None:
                folds = training.folds(self.cv, X, groups, self.random_state)
                curve, error = search_folds(training, problem, folds, self.scoring, grid, extend)
                warn_if_unfinished(training, error, FOLD_TOL)
                curves = [curve]
            else:
                one_pass = OnePass(
                    training,
                    spectrum,
                    self.scoring,
                    generalised=self.cv == "gcv",
                    per_target=per_target,
                    needs_se=rule == "1se",
                    keep_results=keep_results,
                )
                curves = one_pass.curves(grid, extend)
            places = [curve.index(rule) for curve in curves]
            alphas = np.array([curve.values[place] for curve, place in zip(curves, places, strict=True)])
            if spectrum is None:
                each = np.repeat(alphas / rows.unit, training.targets.shape[1])
                fit, df = solve_ridge(problem, each, settings.tol, settings.max_iter), np.array([np.nan])
            else:
                fit = RidgeFit(spectrum.coef(alphas[None] / rows.unit)[0])
                df = spectrum.degrees_of_freedom(alphas / rows.unit)

        def shaped(values: Floats) -> Any:
            return values.item() if len(values) == 1 else values

        if extend is not None:
            tried = reduce(np.union1d, [curve.values[::-1] for curve in curves])[::-1].copy()
        else:
            tried = parameters.numbers("alphas", self.alphas)
        self._store(
            **fit_attributes(training, problem, fit),
            **({"cv_results_": one_pass.results(tried)} if keep_results else {}),
            alpha_=shaped(alphas),
            alphas_=tried,
            cv_=curves[0] if len(curves) == 1 else curves,
            best_score_=shaped(
                -np.array([curve.mean[place] for curve, place in zip(curves, places, strict=True)])
            ),
            df_=shaped(df),
            _path_factors=path_factors(training, spectrum, tried),
            _one_pass=("generalised CV" if self.cv == "gcv" else "leave-one-out") if at_once else None,
        )
        return self

    @property
    def path_(self) -> Path:
        """The models on all rows along decreasing `alphas_`, for X with no more columns than rows."""
        self._require_fitted()
        if self._path_factors is None:
            raise AttributeError(
                "RidgeCV keeps no path_ for X this wide, or so many targets; use fit_path with l1_ratio=0"
            )
        return path_from(self._path_factors)

    def _cv_facts(self, curve: Any) -> dict[str, str]:
        if isinstance(curve, list):
            return {"alpha": f"{figure(self.alpha_)}, chosen for each target by {self._one_pass}"}
        facts = super()._cv_facts(curve)
        if self._one_pass:
            facts["tried"] = f"{facts['tried'].rpartition(', in ')[0]}, by {self._one_pass}"
        return {label: text.replace(f" ± {figure(np.nan)} (", " (") for label, text in facts.items()}

    def _summary_facts(self) -> dict[str, str]:
        known = not np.isnan(self.df_).any()
        return super()._summary_facts() | ({"effective df": figure(self.df_)} if known else {})
