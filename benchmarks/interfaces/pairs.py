"""Each of riata's estimators, with what a scikit-learn user would call in its place."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.model_selection import GridSearchCV

import riata

MILLION = 1_000_000


class Pair(NamedTuple):
    """`rows` is the large size: a million, or fewer where scikit-learn would take well over a second."""

    ours: Any
    theirs: Any
    rows: int
    sparse_rows: int = 50_000

    def large(self, kind: str) -> int:
        if kind == "text":
            return min(self.rows, self.sparse_rows) // 10
        if kind == "many":
            return self.rows // 5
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
        namesake(neighbors, f"KNeighbors{task}", 15_000),
        namesake(tree, f"DecisionTree{task}", 20_000),
        namesake(ensemble, f"RandomForest{task}", 2_500 if task == "Classifier" else 1_000),
        namesake(ensemble, f"Bagging{task}", 5_000),
        namesake(ensemble, f"AdaBoost{task}", 5_000),
        namesake(neural_network, f"MLP{task}", 10_000, max_iter=20, tol=0),
        Pair(
            getattr(riata, f"Voting{task}")(voters(riata, riata)),
            theirs(ensemble, "Voting", estimators=voters(linear_model, tree)),
            50_000,
        ),
        searched(f"KNeighbors{task}CV", theirs(neighbors, "KNeighbors"), "n_neighbors", [1, 5, 25], 5_000),
        searched(f"DecisionTree{task}CV", theirs(tree, "DecisionTree"), "ccp_alpha", [0, 1e-3, 1e-2], 2_000),
        searched(f"AdaBoost{task}CV", boosted, "n_estimators", [10, 25, 50], 500, n_estimators=50),
    ]


def pairs() -> list[Pair]:
    return [
        namesake(linear_model, "LinearRegression", MILLION),
        namesake(linear_model, "Ridge", MILLION),
        namesake(linear_model, "RidgeCV", MILLION)._replace(sparse_rows=5_000),
        namesake(linear_model, "BayesianRidge", MILLION),
        namesake(linear_model, "Lasso", MILLION, alpha=0.01),
        namesake(linear_model, "ElasticNet", MILLION, alpha=0.01),
        namesake(linear_model, "LassoCV", 100_000, cv=5)._replace(sparse_rows=5_000),
        namesake(linear_model, "ElasticNetCV", 100_000, cv=5, l1_ratio=0.5)._replace(sparse_rows=5_000),
        namesake(linear_model, "Lars", MILLION),
        namesake(linear_model, "LassoLars", MILLION, alpha=0.01),
        Pair(riata.LarsEN(l2=0.01, alpha=0.01), linear_model.LassoLars(alpha=0.01), MILLION),
        Pair(riata.LarsENCV(l2=0.01, cv=5), linear_model.LassoLarsCV(cv=5), 200_000),
        namesake(linear_model, "LogisticRegression", MILLION),
        namesake(linear_model, "LogisticRegressionCV", 20_000, cv=5, Cs=10, scoring="neg_log_loss")._replace(
            sparse_rows=5_000
        ),
        namesake(svm, "LinearSVC", 200_000),
        searched("LinearSVCCV", svm.LinearSVC(), "C", np.geomspace(1e-3, 10, 5), 10_000),
        namesake(svm, "SVC", 4_000),
        Pair(riata.PegasosClassifier(alpha=1e-4), linear_model.SGDClassifier(alpha=1e-4), 50_000),
        namesake(neighbors, "NearestNeighbors", 15_000),
        *_for_task("Classifier"),
        *_for_task("Regressor"),
    ]
