"""Fit an ensemble's members and read their answers, whatever kind they are.

riata's own trees share one ranking of the columns, and skip the checks that their ensemble has made.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from riata._core.arrays import Floats, Matrix
from riata._core.memory import require_memory
from riata.estimators.trees.base import nursery_for, tree_attributes, with_class_weights
from riata.estimators.trees.sample import Sample
from riata.estimators.trees.tree import DecisionTreeClassifier, DecisionTreeRegressor
from riata.trees._walk import Packed
from riata.trees.answers import add_values
from riata.trees.tree import Tree

_TREES = DecisionTreeClassifier, DecisionTreeRegressor
# What the least member takes, as Python objects.
_MEMBER_BYTES = 2000


def is_tree(model: Any) -> bool:
    # A subclass may fit in its own way.
    return type(model) in _TREES


def packed_trees(members: list[Any]) -> list[Packed]:
    """The members' trees, to be walked together; or none, unless every member is a tree."""
    trees = [member.tree_.packed for member in members if type(member) in _TREES]
    return trees if len(trees) == len(members) else []


def require_room(count: int, example: Any = None) -> None:
    """Raise now, and not after hours of work, if `count` members like this one cannot be held."""
    held = sum(array.nbytes for array in example.tree_.arrays().values()) if is_tree(example) else 0
    require_memory(
        count * (_MEMBER_BYTES + held), "n_estimators={:,}", "use fewer members, or smaller ones", count
    )


def require_kind(name: str, model: Any, classifies: bool) -> None:
    usable = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    if not (usable and (is_classifier if classifies else is_regressor)(model)):
        raise ValueError(f"{name} must be a {'classifier' if classifies else 'regressor'}; got {model!r}")


def inherit_tags(tags: Any, members: list[Any]) -> Any:
    """An ensemble takes the input that all its members take."""
    theirs = [get_tags(member) for member in members if hasattr(member, "__sklearn_tags__")]
    tags.input_tags.allow_nan = all(one.input_tags.allow_nan for one in theirs)
    tags.input_tags.sparse = all(one.input_tags.sparse for one in theirs)
    tags.target_tags.multi_output &= all(one.target_tags.multi_output for one in theirs)
    return tags


class TreeLearner:
    """With `renumber`, a member that draws features is a model of those columns alone."""

    takes_weights = True

    def __init__(
        self, template: Any, sample: Sample, n_features: int, *, shuffled: bool, renumber: bool = False
    ) -> None:
        self.sample, self.renumber = sample, renumber
        self._remake = partial(
            TreeLearner, template, sample, n_features, shuffled=shuffled, renumber=renumber
        )
        self.nursery = nursery_for(vars(template), sample, n_features, shuffled)
        self.blank = clone(template)
        self.blank._store(**tree_attributes(sample, self.nursery))
        self.class_weight = vars(template).get("class_weight")

    def __reduce__(self) -> tuple[Any, ...]:
        """The ranked columns do not travel to a worker, so it makes its own."""
        return self._remake, ()

    def member(self, tree: Tree, seed: int) -> Any:
        model = object.__new__(type(self.blank))
        vars(model).update(vars(self.blank), tree_=tree, random_state=seed)
        return model

    def fit(self, weight: Floats, seed: int, features: NDArray[Any] | None = None) -> Any:
        tree = self.nursery.grow(with_class_weights(self.class_weight, self.sample, weight), seed, features)
        if features is None or not self.renumber:
            return self.member(tree, seed)
        model = self.member(tree.on_columns(features), seed)
        vars(model).pop("feature_names_in_", None)
        vars(model).update(n_features_in_=len(features), coef_names_=model.coef_names_[features])
        vars(model).update(_layout=None, _incomplete=frozenset())
        return model


class AnyLearner:
    """If the estimator takes no weights, they must be whole numbers, and rows are repeated."""

    def __init__(self, template: Any, sample: Sample) -> None:
        self.template, self.X, self.y = template, sample.X, sample.answers()
        self.takes_weights = has_fit_parameter(template, "sample_weight")
        self.seeded = [name for name in template.get_params() if name.split("__")[-1] == "random_state"]

    def fit(self, weight: Floats, seed: int, features: NDArray[Any] | None = None) -> Any:
        model, rows = (
            clone(self.template).set_params(**dict.fromkeys(self.seeded, seed)),
            np.flatnonzero(weight),
        )
        if not self.takes_weights:
            rows = np.repeat(rows, weight[rows].astype(np.intp))
        X = columns_of(self.X[rows], features)
        model.fit(X, self.y[rows], **({"sample_weight": weight[rows]} if self.takes_weights else {}))
        return model


def columns_of(X: Matrix, features: NDArray[Any] | None) -> Matrix:
    return X if features is None else X[:, features]


def add_answers(
    out: Floats, member: Any, X: Any, classes: NDArray[Any] | None, scale: float = 1, vote: bool = False
) -> Floats:
    """Add `scale` times a member's predictions, its probabilities, or its votes if it has none."""
    if is_tree(member):
        return add_values(out, [member.tree_.packed], X, np.array([scale], float), vote)
    return add_predictions(out, member, X, classes, scale, vote)


def add_predictions(
    out: Floats, member: Any, X: Any, classes: NDArray[Any] | None, scale: float, vote: bool
) -> Floats:
    """The same through the member's public methods. It may know only some of the classes."""
    if classes is None:
        out += scale * np.reshape(member.predict(X), out.shape)
    elif vote or not hasattr(member, "predict_proba"):
        out[np.arange(len(out)), np.searchsorted(classes, np.ravel(member.predict(X)))] += scale
    else:
        out[:, np.searchsorted(classes, member.classes_)] += scale * member.predict_proba(X)
    return out


def mean_importances(members: list[Any], weights: Any = None) -> Floats:
    total = np.average([member.feature_importances_ for member in members], axis=0, weights=weights)
    return np.asarray(total / (total.sum() or 1))
