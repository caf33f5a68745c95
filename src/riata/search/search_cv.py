"""`SearchCV`: tune any scikit-learn-compatible estimator by cross-validation."""

import warnings
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from math import nan
from numbers import Integral
from time import monotonic
from typing import Any, Self

from sklearn.base import MetaEstimatorMixin
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from riata._core.lazy import refuse_lazy
from riata._core.stored import public
from riata.estimators.base import Estimator
from riata.estimators.blocks.methods import Method, by_block
from riata.estimators.summary import figure, printable
from riata.search.candidates import configured
from riata.search.evaluation import CrossValidator
from riata.search.fitting import routed
from riata.search.planning import Plan, make_plan
from riata.search.problem import Problem
from riata.search.scoring import SINGLE, as_callable, leading, read_scoring, scores
from riata.search.table import metrics_of, results_table
from riata.search.trials import Trial


def _offers(name: str) -> Callable[[Any], bool]:
    def check(search: Any) -> bool:
        if not search.refit:
            raise AttributeError(f"{name} needs a best_estimator_, and refit=False fits none")
        getattr(getattr(search, "best_estimator_", search.estimator), name)
        return True

    return check


def _delegated(name: str) -> Any:
    def method(self: "SearchCV", X: Any, **params: Any) -> Any:
        self._require_fitted()
        return getattr(self.best_estimator_, name)(X, **params)

    method.__name__, method.__qualname__ = name, f"SearchCV.{name}"
    method.__doc__ = f"Call ``{name}`` of ``best_estimator_``."
    return available_if(_offers(name))(by_block(method))


def _minds_blocks(method: Method) -> Method:
    """Mark a method that deals with Dask data itself, so that the base class does not wrap it."""
    vars(method)["_by_block"] = True
    return method


@public
class SearchCV(MetaEstimatorMixin, Estimator):
    """Search a space for the parameters with the best cross-validated score.

    Candidates that differ only in the complexity knob of a riata model share one path in each fold.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn-compatible estimator or pipeline.
    space : Space, dict or list of dicts
        The points to choose from. The name "estimator" replaces the whole estimator, unless that has a
        parameter so called.
    method : {"auto", "grid", "random", "refine", "tpe", "gp"}, default="auto"
        As in `minimize`.
    n_trials : int, optional
        The most candidates, those in the journal included. By default a grid is run whole, a search with a
        `time_limit` runs until then, and any other gets 50.
    halving : float or bool, optional
        Successive halving's factor; True means 2. Each round keeps the best candidates, one in this many,
        and multiplies their resource by it.
    resource : str, default="n_samples"
        What halving rations: the training rows, or a parameter. With ``n_estimators`` or ``max_iter`` of a
        model that has ``warm_start``, survivors go on from where they were.
    min_resources : int, optional
        The least resource for the first round; by default a 27th of the last, and no fewer than 50 rows.
    max_resources : int, optional
        The resource of the last round; by default all rows, or the estimator's own setting.
    scoring : str, callable, list or dict, optional
        One scikit-learn scorer or several. None is the estimator's ``score``.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate to all rows. Among several metrics, a name picks the one to follow,
        which is otherwise the first. A callable takes ``cv_results_`` and returns ``best_index_``.
    cv : int, "loo", splitter or list of (train, test), optional
        The folds; None means 5. A count shuffles with a fixed seed, keeps `groups` whole, and stratifies
        for a classifier.
    time_limit : float, optional
        Start no trial after this many seconds.
    journal : str or path, optional
        An SQLite file that stores each trial. The same call resumes from it, and processes can share it.
    n_jobs : int, optional
        joblib's workers. It never changes the result. None follows ``joblib.parallel_config``, and without
        that starts workers once the first trials show that they would pay and be safe.
    batch_size : int, default=4
        How many points "tpe" and "gp" propose at once. This times the folds is the most workers they use.
    random_state : int or NumPy generator, optional
        Seeds the method and the trials of an unseeded model, and not the folds. Without one, a journal
        keeps the seed of its first call.
    error_score : float or "raise", default=nan
        The score shown for a fold that fails, or "raise" to stop at the first failure.
    return_train_score : bool, default=False
        Whether to score the training rows too.
    verbose : bool or int, default=0
        Print a line for each trial.

    Attributes
    ----------
    best_params_ : dict
        The best candidate. Under halving, only the last round competes.
    best_score_ : float
        Its mean score over the folds.
    best_index_ : int
        Its row in ``cv_results_``.
    best_estimator_ : estimator
        It, fitted to all rows. ``predict`` and the like call it.
    cv_results_ : dict of arrays
        A row for each trial, with `GridSearchCV`'s columns and ``error``; under halving, also ``iter`` and
        ``n_resources``.
    method_ : str
        The method that ran.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        The seconds that the last fit took.
    multimetric_ : bool
        Whether there are several metrics.

    Examples
    --------
    >>> from riata import KNeighborsClassifier, SearchCV
    >>> from sklearn.datasets import load_wine
    >>> space = {"n_neighbors": range(1, 21), "standardize": [False, True]}
    >>> search = SearchCV(KNeighborsClassifier(), space).fit(*load_wine(return_X_y=True))
    >>> search.method_, search.best_params_["standardize"], bool(search.best_score_ > 0.95)
    ('grid', True, True)
    """

    best_estimator_: Any
    best_index_: int
    best_params_: dict[str, Any]
    best_score_: float
    cv_results_: dict[str, Any]
    method_: str
    multimetric_: bool
    n_splits_: int
    _metric: str

    def __init__(
        self,
        estimator: Any,
        space: Any,
        *,
        method: str = "auto",
        n_trials: int | None = None,
        halving: float | bool | None = None,
        resource: str = "n_samples",
        min_resources: int | None = None,
        max_resources: int | None = None,
        scoring: Any = None,
        refit: Any = True,
        cv: Any = None,
        time_limit: float | None = None,
        journal: Any = None,
        n_jobs: int | None = None,
        batch_size: int = 4,
        random_state: Any = None,
        error_score: Any = nan,
        return_train_score: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.method = method
        self.n_trials = n_trials
        self.halving = halving
        self.resource = resource
        self.min_resources = min_resources
        self.max_resources = max_resources
        self.scoring = scoring
        self.refit = refit
        self.cv = cv
        self.time_limit = time_limit
        self.journal = journal
        self.n_jobs = n_jobs
        self.batch_size = batch_size
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.verbose = verbose

    def plan(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Plan:
        """Count the work that `fit` would do with these arguments, and estimate its time.

        It times a sample of the fits, and changes neither this object nor the journal. If the whole sample
        fails, it raises the first error.

        Returns
        -------
        Plan
            With ``n_candidates``, ``n_fits``, ``schedule`` and ``seconds``. It prints as a few lines.
        """
        began = monotonic()
        return make_plan(Problem(self, X, y, sample_weight, params), began)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """Run the search, and fit the best candidate to all rows.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame or list
            Each candidate gets its fold's rows in this form.
        y : array-like, optional
            The target.
        sample_weight : array-like of shape (n_samples,), optional
            Weighs the fits and the scores. In a pipeline it goes to the last step.
        **params
            ``groups`` goes to the splitter, and the rest to the estimator's ``fit``, cut to the fold's rows.

        Returns
        -------
        self
            The fitted search.
        """
        began, problem = monotonic(), Problem(self, X, y, sample_weight, params)
        with closing(problem.ledger(journalled=True)) as ledger:
            trials = CrossValidator(problem, ledger, began).run()
        _warn_of_failures(trials)
        table, metrics = results_table(problem, trials), metrics_of(trials)
        metric = leading(metrics, self.refit)
        best = self.refit(table) if callable(self.refit) else table[f"rank_test_{metric}"].argmin()
        if not (isinstance(best, Integral) and 0 <= int(best) < len(trials)):
            raise ValueError(f"refit must return a row of cv_results_, under {len(trials)}; got {best!r}")
        best_params, refitted = dict(table["params"][best]), {}
        if self.refit:
            # A time limit may end halving before the round that has the whole resource.
            whole = {problem.recipe.resource: problem.schedule[-1][1]} if problem.recipe.resource else {}
            began, model = monotonic(), configured(self.estimator, best_params | whole)
            model.fit(X, *([] if y is None else [y]), **routed(model, problem.data.params))
            refitted = {"best_estimator_": model, "refit_time_": monotonic() - began}
            learnt = ("classes_", "n_features_in_", "feature_names_in_")
            refitted |= {name: getattr(model, name) for name in learnt if hasattr(model, name)}
        self._store(
            **refitted,
            cv_results_=table,
            best_index_=int(best),
            best_params_=best_params,
            best_score_=float(table[f"mean_test_{metric}"][best]),
            method_=problem.method,
            n_splits_=len(problem.data.splits),
            multimetric_=metrics != [SINGLE],
            _metric=metric,
        )
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cv_results_")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This SearchCV is not fitted yet; call fit first")

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @property
    def scorer_(self) -> Any:
        """The scorer, or a dict of them by metric."""
        self._require_fitted()
        scorers = {name: as_callable(scorer) for name, scorer in read_scoring(self.scoring).items()}
        return scorers[SINGLE] if list(scorers) == [SINGLE] else scorers

    @available_if(_offers("fit"))
    @_minds_blocks
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The score of ``best_estimator_``, by the metric that the search followed."""
        self._require_fitted()
        # Only riata's own scores go block by block.
        if self.scoring is not None or not isinstance(self.best_estimator_, Estimator):
            for name, value in {"X": X, "y": y, "sample_weight": sample_weight}.items():
                refuse_lazy(name, value)
        return scores(read_scoring(self.scoring), self.best_estimator_, X, y, sample_weight)[self._metric]

    def _summary_facts(self) -> dict[str, str]:
        table, best = self.cv_results_, self.best_index_
        n_failed = sum(error is not None for error in table["error"])
        failures = f", of which {n_failed:,} failed" if n_failed else ""
        n_trials, spread = len(table["params"]), figure(table[f"std_test_{self._metric}"][best])
        return {
            "tried": f"{n_trials:,} trials by {self.method_} in {self.n_splits_:,} folds{failures}",
            f"CV {printable(self._metric)}": f"{figure(self.best_score_)} (deviation {spread} over folds)",
        } | {
            f"best {printable(name)}": figure(value) if isinstance(value, float) else printable(value)
            for name, value in self.best_params_.items()
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = deepcopy(get_tags(self.estimator))
            for name in ("estimator_type", "classifier_tags", "regressor_tags", "input_tags", "target_tags"):
                setattr(tags, name, getattr(inner, name))
        return tags


def _warn_of_failures(trials: list[Trial]) -> None:
    if failed := [trial for trial in trials if trial.error is not None]:
        warnings.warn(
            f"{len(failed):,} of {len(trials):,} trials failed; cv_results_['error'] says why. The first, at "
            f"{failed[0].params}: {failed[0].error}",
            FitFailedWarning,
            stacklevel=3,
        )
