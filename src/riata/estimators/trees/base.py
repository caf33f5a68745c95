"""Grow one tree, for a tree model or as a member of an ensemble, and ask it about rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import Bunch

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import using_threads
from riata.estimators import parameters
from riata.estimators.labels import class_weights
from riata.estimators.summary import figure
from riata.estimators.trees.labels import label_weights
from riata.estimators.trees.options import read_plan
from riata.estimators.trees.outputs import RowModel
from riata.estimators.trees.sample import Sample, read_rows, read_sample
from riata.estimators.trees.text import Wording
from riata.selection.seeds import draw_seeds
from riata.trees._walk import Answer
from riata.trees.answers import add_values, places_by_tree
from riata.trees.columns import rank_columns
from riata.trees.growth import Nursery
from riata.trees.pruning import pruning_path
from riata.trees.tree import Tree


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
        raise ValueError("class_weight is zero for every class of a tree's rows; give some a positive weight")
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
