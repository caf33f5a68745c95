"""Each of riata's estimators, with what a scikit-learn user would call in its place."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.model_selection import GridSearchCV

import riata

MILLION = 1_000_000


class Pair(NamedTuple):
    """`rows` is the large size: a million, or fewer where scikit-learn would then take over a few seconds."""

    ours: Any
    theirs: Any
    rows: int
    sparse_rows: int = 200_000

    def large(self, kind: str) -> int:
        return min(self.rows, self.sparse_rows) if kind == "sparse" else self.rows

    @property
    def name(self) -> str:
        return type(self.ours).__name__


def namesake(module: ModuleType, name: str, rows: int, **settings: Any) -> Pair:
    return Pair(getattr(riata, name)(**settings), getattr(module, name)(**settings), rows)


def searched(name: str, model: Any, knob: str, values: Any, rows: int, **settings: Any) -> Pair:
    """Against a grid of a few values, although riata's model tries many more."""
    return Pair(getattr(riata, name)(cv=5, **settings), GridSearchCV(model, {knob: list(values)}), rows)


def _for_task(task: str) -> list[Pair]:
    def theirs(module: ModuleType, name: str, **settings: Any) -> Any:
        return getattr(module, name + task)(**settings)

    def voters(library: Any, trees: Any) -> list[tuple[str, Any]]:
        linear = library.LogisticRegression() if task == "Classifier" else library.Ridge()
        return [("linear", linear), ("tree", getattr(trees, f"DecisionTree{task}")(max_depth=6))]

    boosted = theirs(ensemble, "AdaBoost")
    return [
        namesake(neighbors, f"KNeighbors{task}", 30_000),
        namesake(tree, f"DecisionTree{task}", 50_000),
        namesake(ensemble, f"RandomForest{task}", 10_000 if task == "Classifier" else 4_000),
        namesake(ensemble, f"Bagging{task}", 20_000),
        namesake(ensemble, f"AdaBoost{task}", 20_000),
        Pair(
            getattr(riata, f"Voting{task}")(voters(riata, riata)),
            theirs(ensemble, "Voting", estimators=voters(linear_model, tree)),
            200_000,
        ),
        searched(f"KNeighbors{task}CV", theirs(neighbors, "KNeighbors"), "n_neighbors", [1, 5, 25], 10_000),
        searched(f"DecisionTree{task}CV", theirs(tree, "DecisionTree"), "ccp_alpha", [0, 1e-3, 1e-2], 5_000),
        searched(f"AdaBoost{task}CV", boosted, "n_estimators", [10, 25, 50], 2_000, n_estimators=50),
    ]


def pairs() -> list[Pair]:
    return [
        namesake(linear_model, "LinearRegression", MILLION),
        namesake(linear_model, "Ridge", MILLION),
        namesake(linear_model, "RidgeCV", MILLION)._replace(sparse_rows=10_000),
        namesake(linear_model, "BayesianRidge", MILLION),
        namesake(linear_model, "Lasso", MILLION, alpha=0.01),
        namesake(linear_model, "ElasticNet", MILLION, alpha=0.01),
        namesake(linear_model, "LassoCV", 200_000, cv=5),
        namesake(linear_model, "ElasticNetCV", 200_000, cv=5, l1_ratio=0.5),
        namesake(linear_model, "Lars", MILLION),
        namesake(linear_model, "LassoLars", MILLION, alpha=0.01),
        Pair(riata.LarsEN(l2=0.01, alpha=0.01), linear_model.LassoLars(alpha=0.01), MILLION),
        Pair(riata.LarsENCV(l2=0.01, cv=5), linear_model.LassoLarsCV(cv=5), MILLION),
        namesake(linear_model, "LogisticRegression", MILLION),
        namesake(linear_model, "LogisticRegressionCV", 50_000, cv=5, Cs=10, scoring="neg_log_loss"),
        namesake(svm, "LinearSVC", 200_000),
        searched("LinearSVCCV", svm.LinearSVC(), "C", np.geomspace(1e-3, 10, 5), 20_000),
        namesake(svm, "SVC", 10_000),
        Pair(riata.PegasosClassifier(alpha=1e-4), linear_model.SGDClassifier(alpha=1e-4), 100_000),
        namesake(neighbors, "NearestNeighbors", 30_000),
        *_for_task("Classifier"),
        *_for_task("Regressor"),
    ]
