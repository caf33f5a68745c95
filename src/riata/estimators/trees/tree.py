"""`DecisionTreeClassifier` and `DecisionTreeRegressor`."""

from typing import Any

from riata._core.stored import public
from riata.estimators.trees.base import PlainTree
from riata.estimators.trees.options import tree_documented
from riata.estimators.trees.outputs import LabelsClassifier, RowRegressor


@public
@tree_documented
class DecisionTreeClassifier(LabelsClassifier, PlainTree):
    """A classification tree. Each split is the one that lowers the weighted impurity most.

    Splits are exact, in the full precision of X. Of equal splits, the first column and the lowest threshold
    win, so the default tree uses no chance.

    Parameters
    ----------
    (shared parameters)

    Attributes
    ----------
    tree_ : Tree
        The structure.
    classes_ : ndarray of shape (n_classes,)
        The classes that have positive weight; a list of such arrays if y has several columns.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the impurity that the splits remove.
    max_features_, n_classes_, n_outputs_ : int
        The columns drawn for each split, and the numbers of classes and targets.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> print(riata.DecisionTreeClassifier(max_depth=2).fit(X, y).export_text())
    all rows: 0 (33%), 150 rows
      petal length (cm) <= 2.45: 0 (100%), 50 rows *
      petal length (cm) > 2.45: 1 (50%), 100 rows
        petal width (cm) <= 1.75: 1 (91%), 54 rows *
        petal width (cm) > 1.75: 2 (98%), 46 rows *
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: Any = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.unseen = unseen
        self.n_jobs = n_jobs


@public
@tree_documented
class DecisionTreeRegressor(RowRegressor, PlainTree):
    """A regression tree. Each split is the one that lowers the weighted `criterion` most.

    Splits are exact. They depend neither on the units of y nor, but for Poisson's, on its offset.

    Parameters
    ----------
    (shared parameters)

    Attributes
    ----------
    tree_, feature_importances_, max_features_, n_outputs_
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> import riata
    >>> model = riata.DecisionTreeRegressor(max_depth=1).fit([[1], [2], [7], [8]], [1, 3, 10, 12])
    >>> model.predict([[4], [5]])
    array([ 2., 11.])
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: Any = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.unseen = unseen
        self.n_jobs = n_jobs
