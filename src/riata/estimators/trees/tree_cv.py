"""Trees that choose how far to prune themselves."""

from copy import copy
from typing import Any, Self

import numpy as np

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata._core.stored import public
from riata._core.threads import checkpoint, using_threads
from riata.estimators import parameters
from riata.estimators.trees.base import TreeModel
from riata.estimators.trees.options import tree_documented
from riata.estimators.trees.outputs import RowClassifier, RowRegressor
from riata.estimators.trees.sample import Sample
from riata.selection.curve import RULES
from riata.selection.seeds import draw_seeds
from riata.selection.validation import cross_validate, held_out_weights, over_folds, score_loss
from riata.trees._walk import path_losses
from riata.trees.pruning import pruned, sums_over_leaves, typical_alphas
from riata.trees.tree import Tree

# A scorer predicts all the held-out rows for each subtree, so with every subtree its time would be quadratic.
_MOST_SCORED = 128


def _thinned(alphas: Floats) -> Floats:
    """All of the smallest subtrees, and then ever fewer."""
    if len(alphas) <= _MOST_SCORED:
        return alphas
    return alphas[np.unique(np.rint(np.geomspace(1, len(alphas), _MOST_SCORED)).astype(np.intp)) - 1]


def _node_losses(tree: Tree, trained: Sample, held: Sample, loss: str) -> Floats:
    """What each node would add to the held-out rows' mean loss, were it a leaf."""
    guesses, truths = tree.means(), held.y
    if trained.classes is not None and held.classes is not None:
        known = np.union1d(trained.classes, held.classes)
        guesses = np.searchsorted(known, trained.classes)[guesses.argmax(axis=1), None].astype(float)
        truths = np.searchsorted(known, held.classes)[truths, None].astype(float)
    shares = held.weight / (held.weight.sum() * truths.shape[1])
    return path_losses(tree.parents(), guesses, tree.apply(held.X), truths, shares, loss)


class PrunedTree(TreeModel):
    _knobs = ("ccp_alpha",)
    criterion: str
    cv: Any
    scoring: Any
    rule: str
    random_state: Any

    def _loss_name(self) -> str:
        names = {"absolute_error": "mean absolute error", "poisson": "mean Poisson deviance"}
        return names.get(self._fitted_with["criterion"], super()._loss_name())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow a tree on all rows and one for each fold, and prune the first as far as the others advise.

        Parameters
        ----------
        X, y, sample_weight
            As in `DecisionTreeClassifier.fit`.
        groups : array-like of shape (n_samples,), optional
            Rows of one group stay in one fold.

        Returns
        -------
        self
            The fitted model.
        """
        rule = parameters.choice("rule", self.rule, RULES)
        score = None if self.scoring is None else score_loss(self.scoring)
        sample = self._read(X, y, sample_weight)
        folds = sample.folds(self.cv, X, y, groups, self.random_state)
        loss = "error" if sample.n_classes else self.criterion
        # Threads must not share a generator.
        seeded = copy(self)
        if not isinstance(self.random_state, int | None):
            seeded.random_state = draw_seeds(self.random_state, 1)[0]

        def fold_losses(fold: Fold, alphas: Floats) -> Floats:
            trained, held = sample.subset(fold.train), sample.subset(fold.test)
            tree, attributes = seeded._grow(trained)
            if score is None:
                return sums_over_leaves(tree, _node_losses(tree, trained, held, loss), alphas)
            sizes = sums_over_leaves(tree, np.ones(tree.node_count), alphas)
            _, firsts, places = np.unique(sizes, return_index=True, return_inverse=True)
            model, losses = copy(self), []
            for alpha in alphas[firsts]:
                checkpoint()
                model._store(**attributes, tree_=pruned(tree, alpha), _takes_encoded=True)
                losses.append(score(model, held.X, held.answers(), held.given_weight))
            return np.array(losses)[places]

        with using_threads(parameters.jobs(self.n_jobs)):
            tree, attributes = seeded._grow(sample)
            alphas = typical_alphas(tree) if score is None else _thinned(typical_alphas(tree))
            weights = held_out_weights(folds, sample.weight)
            curve = cross_validate(over_folds(fold_losses, folds), alphas, weights).curve
        alpha = float(curve.values[curve.index(rule)])
        sizes = sums_over_leaves(tree, np.ones(tree.node_count), curve.values).astype(np.intp)
        self._store(**attributes, tree_=pruned(tree, alpha), ccp_alpha_=alpha, cv_=curve, cv_leaves_=sizes)
        return self


@public
@tree_documented
class DecisionTreeClassifierCV(RowClassifier, PrunedTree):
    """`DecisionTreeClassifier` with `ccp_alpha` chosen by cross-validation, from one tree for each fold.

    Every subtree on the cost-complexity path is a candidate, scored at the geometric middle of its range of
    `ccp_alpha`. The default loss is the share misclassified. With `scoring`, at most 128 are, spaced
    geometrically along the path.

    Parameters
    ----------
    (shared parameters)

    Attributes
    ----------
    ccp_alpha_ : float
        The chosen value.
    cv_ : CVCurve
        The loss along `ccp_alpha`.
    cv_leaves_ : ndarray of shape (n_values,)
        The number of leaves at each of ``cv_.values``.
    tree_, classes_, feature_importances_
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_iris
    >>> riata.DecisionTreeClassifierCV(rule="1se").fit(*load_iris(return_X_y=True)).get_n_leaves()
    3
    """

    def __init__(
        self,
        *,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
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
        monotonic_cst: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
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
        self.monotonic_cst = monotonic_cst
        self.unseen = unseen
        self.n_jobs = n_jobs


@public
@tree_documented
class DecisionTreeRegressorCV(RowRegressor, PrunedTree):
    """`DecisionTreeRegressor` with `ccp_alpha` chosen by cross-validation, from one tree for each fold.

    Parameters
    ----------
    (shared parameters)

    Attributes
    ----------
    ccp_alpha_, cv_, cv_leaves_, tree_, feature_importances_
        As in `DecisionTreeClassifierCV`. The default loss is the `criterion`'s.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> riata.DecisionTreeRegressorCV(rule="1se").fit(*load_diabetes(return_X_y=True)).get_n_leaves()
    3
    """

    def __init__(
        self,
        *,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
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
        monotonic_cst: Any = None,
        unseen: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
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
        self.monotonic_cst = monotonic_cst
        self.unseen = unseen
        self.n_jobs = n_jobs
