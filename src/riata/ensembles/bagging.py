"""Bagging (Breiman, 1996) over any estimator."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if

from riata._core.arrays import Floats
from riata._core.stored import public
from riata.ensembles.bagged import Bagged
from riata.ensembles.members import columns_of, inherit_tags, require_kind
from riata.estimators import parameters
from riata.estimators.trees.options import read_part, tree_documented
from riata.estimators.trees.outputs import RowClassifier, RowRegressor
from riata.estimators.trees.sample import read_rows
from riata.estimators.trees.tree import DecisionTreeClassifier, DecisionTreeRegressor


class Bagging(Bagged):
    _members_see_subsets = True
    estimator: Any
    max_features: Any
    bootstrap_features: bool

    def _template(self) -> Any:
        if self.estimator is None:
            return DecisionTreeClassifier() if is_classifier(self) else DecisionTreeRegressor()
        require_kind("estimator", self.estimator, is_classifier(self))
        return self.estimator

    def _feature_draw(self, n_features: int) -> tuple[int, bool]:
        replace = parameters.flag("bootstrap_features", self.bootstrap_features)
        return read_part("max_features", self.max_features, n_features), replace

    def __sklearn_tags__(self) -> Any:
        return inherit_tags(super().__sklearn_tags__(), [self.estimator])


@public
@tree_documented
class BaggingClassifier(Bagging, RowClassifier):
    """Copies of one classifier, each fitted on a draw of the rows and columns, that vote together.

    Parameters
    ----------
    estimator : classifier, default=None
        The model to copy; None is a full `DecisionTreeClassifier`. One with no probabilities votes.
    max_features : int, float, "sqrt" or "log2", default=1.0
        How many columns, or what share, to draw for each member.
    bootstrap_features : bool, default=False
        Draw those columns with replacement.
    (shared parameters)

    Attributes
    ----------
    estimators_ : list of classifiers
        The members. Each takes the columns that `estimators_features_` lists for it.
    estimators_samples_, classes_, oob_decision_function_, oob_score_, oob_errors_, oob_importances_
        As in `RandomForestClassifier`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> riata.BaggingClassifier(n_estimators=50, oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: Any = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        oob_importance: bool = False,
        voting: str = "soft",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        unseen: str = "error",
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.voting = voting
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.unseen = unseen

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The mean of the members' decision functions."""
        X, total = read_rows(self, X), np.zeros(())
        for member, features in zip(self.estimators_, self._features, strict=True):
            if len(member.classes_) < len(self.classes_):
                raise ValueError(
                    "a member drew no row of some class, so scores do not add up; use predict_proba"
                )
            total = total + member.decision_function(columns_of(X, features))
        return total / len(self.estimators_)


@public
@tree_documented
class BaggingRegressor(Bagging, RowRegressor):
    """The mean of copies of one regressor, each fitted on a draw of the rows and columns.

    Parameters
    ----------
    estimator : regressor, default=None
        The model to copy; None is a full `DecisionTreeRegressor`.
    max_features : int, float, "sqrt" or "log2", default=1.0
        How many columns, or what share, to draw for each member.
    bootstrap_features : bool, default=False
        Draw those columns with replacement.
    (shared parameters)

    Attributes
    ----------
    estimators_ : list of regressors
        The members. Each takes the columns that `estimators_features_` lists for it.
    estimators_samples_, oob_prediction_, oob_score_, oob_errors_, oob_importances_
        As in `RandomForestRegressor`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = riata.BaggingRegressor(riata.Lasso(0.1), 30, oob_score=True, random_state=0).fit(X, y)
    >>> round(model.oob_score_, 1)
    0.5
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: Any = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        oob_importance: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        unseen: str = "error",
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.unseen = unseen
