"""Random forests (Breiman, 2001), and their ancestor that draws features for each tree (Ho, 1998)."""

from inspect import signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from riata._core.arrays import Floats, Indices
from riata._core.stored import public
from riata.ensembles.bagged import Bagged
from riata.ensembles.members import mean_importances
from riata.estimators.trees.options import read_part, tree_documented
from riata.estimators.trees.outputs import LabelsClassifier, RowRegressor
from riata.estimators.trees.sample import read_rows
from riata.estimators.trees.tree import DecisionTreeClassifier, DecisionTreeRegressor
from riata.trees._walk import Answer
from riata.trees.answers import places_by_tree


class Forest(Bagged):
    _members_see_subsets = False
    max_features_per_tree: Any

    def _template(self) -> Any:
        kind: Any = DecisionTreeClassifier if is_classifier(self) else DecisionTreeRegressor
        shared = set(signature(kind).parameters) & set(vars(self)) - {
            "random_state",
            "n_jobs",
            "class_weight",
        }
        options = {name: getattr(self, name) for name in shared}
        class_weight = vars(self).get("class_weight")
        if isinstance(class_weight, str) and class_weight == "balanced_subsample":
            options["class_weight"] = "balanced"
        return kind(**options)

    def _feature_draw(self, n_features: int) -> tuple[int, bool]:
        return read_part("max_features_per_tree", self.max_features_per_tree, n_features), False

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that a tree's splits remove, averaged over the trees."""
        self._require_fitted()
        return mean_importances(self.estimators_)

    def apply(self, X: Any) -> Indices:
        """The node at which each row ends in each tree, as (n_samples, n_estimators)."""
        X = read_rows(self, X)
        with self._threads(X, len(self.estimators_)):
            return places_by_tree([member.tree_.packed for member in self.estimators_], X, Answer.NODE)

    def decision_path(self, X: Any) -> tuple[sparse.csr_array, Indices]:
        """The trees' `decision_path` side by side, and the column at which each starts."""
        reached = zip(self.apply(X).T, self.estimators_, strict=True)
        paths = [member.tree_.paths_to(leaves) for leaves, member in reached]
        return sparse.csr_array(sparse.hstack(paths)), np.cumsum([0] + [path.shape[1] for path in paths])


@public
@tree_documented
class RandomForestClassifier(LabelsClassifier, Forest):
    """Exact trees, each on a bootstrap of the rows, with columns drawn for each split, each tree or both.

    Parameters
    ----------
    class_weight : dict, "balanced" or "balanced_subsample", default=None
        Multiplies the weight of each class's rows, and so their chances in a bootstrap. The last instead
        balances the rows that each tree drew.
    (shared parameters)

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees. Each takes all of X's columns.
    estimators_samples_, estimators_features_ : list of ndarray
        The rows and columns that each tree drew.
    classes_ : ndarray of shape (n_classes,)
        The classes that have positive weight; a list of such arrays if y has several columns.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's mean share of the impurity that a tree removes. It favours columns with many values.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`: each row's probabilities by the trees that left it out. NaN if none did, or if the
        row has no weight. Several labels add a last axis.
    oob_score_ : float
        With `oob_score`: the score of the other rows.
    oob_errors_ : ndarray of shape (n_estimators,)
        With `oob_score`: the share misclassified by the first tree, the first two, and so on.
    oob_importances_ : ndarray of shape (n_features,)
        With `oob_importance`: the mean rise in a tree's out-of-bag error when a column is shuffled.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> riata.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.95
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: Any = "sqrt",
        max_features_per_tree: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        oob_importance: bool = False,
        voting: str = "soft",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        unseen: str = "error",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_features_per_tree = max_features_per_tree
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.voting = voting
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.unseen = unseen


@public
@tree_documented
class RandomForestRegressor(RowRegressor, Forest):
    """The mean of exact regression trees, each on a bootstrap of the rows.

    Parameters
    ----------
    (shared parameters)

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        With `oob_score`: each row's mean by the trees that left it out, or NaN if none did.
    estimators_, feature_importances_, oob_score_, oob_errors_, oob_importances_
        As in `RandomForestClassifier`. The score is R², and the error is the mean squared error.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = riata.RandomForestRegressor(oob_importance=True, random_state=0).fit(X, y)
    >>> sorted(X.columns[model.oob_importances_.argsort()[-2:]])
    ['bmi', 's5']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: Any = 1.0,
        max_features_per_tree: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        oob_importance: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        unseen: str = "error",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_features_per_tree = max_features_per_tree
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.unseen = unseen
