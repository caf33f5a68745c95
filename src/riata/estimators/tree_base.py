"""What trees have in common, and what they share with their ensembles."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Bunch

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.base import Estimator
from riata.estimators.labels import class_weights
from riata.estimators.summary import Terms, figure
from riata.estimators.tree_labels import by_set, label_weights, likeliest_labels
from riata.estimators.tree_options import read_plan
from riata.estimators.tree_sample import Sample, as_given, read_rows, read_sample
from riata.estimators.tree_text import Wording
from riata.selection.seeds import draw_seeds
from riata.trees._walk import Answer
from riata.trees.answers import add_values, places_by_tree, spans_for
from riata.trees.columns import rank_columns
from riata.trees.growth import Nursery
from riata.trees.pruning import pruning_path
from riata.trees.tree import Tree


class RowModel(Estimator):
    """A model whose `_outputs` are a column for each class or target."""

    _knobs: tuple[str, ...] = ()
    _settings: tuple[str, ...] = ()
    #: Whether y may have several columns.
    _takes_several = False
    n_jobs: int | None

    def _threads(self, X: Matrix, n_trees: int = 1) -> AbstractContextManager[None]:
        """For a prediction, which can be over before they would have been granted."""
        few = len(spans_for(X.shape[0], n_trees)) == 1
        return nullcontext() if few else using_threads(parameters.jobs(self.n_jobs))

    def _outputs(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _likeliest(self, X: Matrix) -> Indices:
        return self._outputs(X).argmax(axis=1)

    def _loss_name(self) -> str:
        return "share misclassified" if hasattr(self, "classes_") else "mean squared error"

    def _summary_columns(self) -> dict[str, Floats]:
        importances = getattr(self, "feature_importances_", None)
        return {} if importances is None else {"importance": importances}

    def _summary_terms(self) -> Terms | None:
        columns = {name: values[None] for name, values in self._summary_columns().items()}
        if not columns:
            return None
        order = np.argsort(-next(iter(columns.values()))[0], kind="stable")
        ranked = {name: values[:, order] for name, values in columns.items()}
        return Terms(self.coef_names_[order].tolist(), ranked, next(iter(columns)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RowClassifier(ClassifierMixin, RowModel):
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row; of equals, the first."""
        places = self._likeliest(read_rows(self, X))
        return np.asarray(self.classes_[places])

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row, in the order of `classes_`."""
        return self._outputs(read_rows(self, X))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)


class LabelsClassifier(RowClassifier):
    """It may have several labels for each row, and then `classes_` is a list."""

    _takes_several = True
    classes_: Any

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, in a column for each of y's; of equals, the first."""
        self._require_fitted()
        if isinstance(self.classes_, list):
            return likeliest_labels(self._outputs(read_rows(self, X)), self.classes_)
        return super().predict(X)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class for each row, in the order of `classes_`; a list if that is one."""
        outputs = super().predict_proba(X)
        return by_set(outputs, self.classes_) if isinstance(self.classes_, list) else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


class RowRegressor(RegressorMixin, RowModel):
    _takes_several = True

    def predict(self, X: Any) -> Floats:
        """The predicted target of each row, or a column for each of several."""
        return as_given(self._outputs(read_rows(self, X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def with_class_weights(class_weight: Any, sample: Sample, weight: Floats) -> Floats:
    if class_weight is None:
        return weight
    if sample.classes is None:
        weight = weight * label_weights(class_weight, sample.label_sets, sample.y, weight)
    else:
        weight = (
            weight * class_weights(class_weight, sample.classes, sample.y.astype(np.intp), weight)[sample.y]
        )
    if not weight.any():
        raise ValueError("class_weight is zero for every class of a tree's rows; give them a positive weight")
    if not weight.max() < np.finfo(float).max / len(weight):
        raise ValueError(
            f"class_weight takes a weight to {weight.max():g}, so a sum may overflow; scale it down"
        )
    return weight


def nursery_for(
    options: Mapping[str, Any], sample: Sample, n_features: int, shuffled: bool = False
) -> Nursery:
    plan = read_plan(options, sample, n_features, shuffled=shuffled)
    return Nursery(rank_columns(sample.X, sample.categorical), sample.y, sample.n_classes, plan)


def tree_attributes(sample: Sample, nursery: Nursery) -> dict[str, Any]:
    """All that a tree model stores but its tree."""
    incomplete = frozenset(nursery.columns.incomplete())
    return sample.learnt | {"max_features_": nursery.plan.max_features, "_incomplete": incomplete}


class TreeModel(RowModel):
    tree_: Tree

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Sample:
        return read_sample(
            X, y, sample_weight, vars(self), classifies=is_classifier(self), several=self._takes_several
        )

    def _grow(self, sample: Sample, *, prune: bool = True) -> tuple[Tree, dict[str, Any]]:
        options = vars(self)
        nursery = nursery_for(options, sample, sample.X.shape[1])
        if not prune:
            nursery.plan = replace(nursery.plan, ccp_alpha=0)
        by_chance = nursery.plan.shuffled or not isinstance(options["random_state"], int | None)
        seed = draw_seeds(options["random_state"], 1)[0] if by_chance else 0
        tree = nursery.grow(with_class_weights(options.get("class_weight"), sample, sample.weight), seed)
        return tree, tree_attributes(sample, nursery)

    def _outputs(self, X: Matrix) -> Floats:
        with self._threads(X):
            return add_values(np.zeros((X.shape[0], self.tree_.width)), [self.tree_.packed], X)

    def _places(self, X: Matrix, answer: Answer) -> Indices:
        with self._threads(X):
            return places_by_tree([self.tree_.packed], X, answer)[:, 0]

    def _likeliest(self, X: Matrix) -> Indices:
        return self._places(X, Answer.CLASS)

    def apply(self, X: Any) -> Indices:
        """The number of the node in `tree_` at which each row ends."""
        return self._places(read_rows(self, X), Answer.NODE)

    def decision_path(self, X: Any) -> sparse.csr_array:
        """A sparse matrix with 1 for each node that each row passes."""
        leaves = self.apply(X)
        return self.tree_.paths_to(leaves)

    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        self._require_fitted()
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        self._require_fitted()
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the splits remove."""
        self._require_fitted()
        return self.tree_.importances()

    def export_text(self, max_depth: int = 10) -> str:
        """The tree as rules, down to `max_depth`. A leaf ends in ``*``, and a cut branch in ``...``."""
        return Wording(self).text(parameters.count("max_depth", max_depth, 0))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow a tree on these rows, and list how pruning would shrink it. The model is left as it was.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        Bunch
            ``ccp_alphas``, each distinct value at which the tree shrinks, from 0 up; and ``impurities``, its
            mean impurity from there on.
        """
        sample = self._read(X, y, sample_weight)
        with using_threads(parameters.jobs(self.n_jobs)):
            alphas, impurities = pruning_path(self._grow(sample, prune=False)[0])
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _summary_facts(self) -> dict[str, str]:
        tree, name = self.tree_, self._fitted_with["criterion"].replace("_", " ")
        left = max(tree.impurity[0] - tree.gains().sum(), 0) if tree.impurity[~tree.is_split].any() else 0
        return super()._summary_facts() | {
            "size": f"{tree.n_leaves:,} leaves, depth {tree.max_depth}, on {tree.leaf_rows.sum():,} rows",
            "impurity": f"{figure(tree.impurity[0])} at the root, {figure(left)} in the leaves ({name})",
        }


class PlainTree(TreeModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows. NaN is a missing value. A table's text and category columns are split as sets.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The classes or the target, or a column for each of several.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        sample = self._read(X, y, sample_weight)
        with using_threads(parameters.jobs(self.n_jobs)):
            tree, attributes = self._grow(sample)
        self._store(**attributes, tree_=tree)
        return self
