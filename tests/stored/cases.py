"""The models that are stored. An exported estimator that fits at its defaults joins without an entry here."""

import inspect
import warnings
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning

import riata
from tests.support import data

X, TARGET = data.regression(45, 4)
CLASSES = np.array(["low", "middle", "high"])[np.argsort(np.argsort(TARGET)) // 15]
SPARSE = sparse.csr_array(np.where(abs(X) > 0.5, X, 0))
TABLE = pd.DataFrame({"size": X[:, 0], "age": X[:, 1], "colour": np.where(X[:, 2] > 0, "red", "blue")})
HOLED = TABLE.assign(size=TABLE["size"].where(X[:, 3] < 1))
# Enough rows for a search tree.
MANY, MANY_TARGET = data.regression(600, 2)

#: Given to every class that takes them, to keep the files small and repeatable.
SETTINGS = {"n_estimators": 4, "hidden_layer_sizes": (5,), "cv": 3, "random_state": 0}

#: Exported classes that no pickle names, and why.
NEVER_STORED = {"Study": "it is pickled as a SearchResult, and only a journal keeps a search that can go on"}


@dataclass
class Case:
    """`fit(X, y)` makes the object. Without `y`, a classifier gets CLASSES and anything else TARGET."""

    fit: object
    X: object = field(default_factory=X.copy)
    y: object = None

    def fitted(self):
        # A network that is still learning is as good to store as any other.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.fit(self.X, TARGET if self.y is None else self.y)


def case(kind, rows=X, y=None, **settings):
    taken = inspect.signature(kind).parameters
    model = kind(**{name: value for name, value in SETTINGS.items() if name in taken} | settings)
    return Case(model.fit, rows, CLASSES if y is None and is_classifier(model) else y)


def space():
    kinds = {"flat": {}, "bent": {"power": range(1, 4)}}
    return riata.Space({"x": riata.Space.integer(1, 6, log=True), "kind": kinds}, [{"x": 2, "power": [1, 3]}])


def loss(params):
    return abs(params["x"] - 4) + params.get("power", 1.5)


def told_study():
    study = riata.Study(space(), method="tpe", random_state=0)
    study.tell(study.ask(), ValueError("out of memory"))
    study.tell(trial := study.ask(), loss(trial.params))
    return study


def special_cases():
    """By file name: what needs arguments, and fits whose state differs in kind from the default's."""
    stump = partial(riata.DecisionTreeClassifier, max_depth=1, random_state=0)
    voters = [("linear", riata.LogisticRegression()), ("tree", stump())]
    return {
        "Path": Case(partial(riata.fit_path, alphas=5)),
        "Path-lars": Case(partial(riata.lars_en_path, l2=0.1)),
        "Path-multinomial": Case(partial(riata.fit_path, alphas=5, family="multinomial"), y=CLASSES),
        "VotingClassifier": case(riata.VotingClassifier, estimators=voters, voting="soft"),
        "VotingRegressor": case(
            riata.VotingRegressor, estimators=[("ridge", riata.Ridge()), ("lasso", riata.Lasso(0.1))]
        ),
        "AdaBoostClassifier-members": case(riata.AdaBoostClassifier, estimator=riata.LogisticRegression()),
        "BaggingRegressor-members": case(riata.BaggingRegressor, estimator=riata.Ridge()),
        "ElasticNet-poisson": case(riata.ElasticNet, y=np.rint(abs(TARGET)), alpha=0.01, family="poisson"),
        "ElasticNetCV-table": case(riata.ElasticNetCV, TABLE, standardize=True),
        "KNeighborsClassifier-sparse": case(riata.KNeighborsClassifier, SPARSE),
        "KNeighborsRegressor-tree": case(riata.KNeighborsRegressor, MANY, MANY_TARGET),
        "LocalRegression-line": case(riata.LocalRegression, X[:, :1]),
        "LogisticRegression-binary": case(riata.LogisticRegression, y=TARGET > 1),
        "PegasosClassifier-kernel": case(riata.PegasosClassifier, kernel="rbf"),
        "RandomForestClassifier-table": case(riata.RandomForestClassifier, HOLED),
        "Ridge-targets": case(riata.Ridge, y=np.column_stack([TARGET, X[:, 3]])),
        "SearchCV": case(riata.SearchCV, estimator=riata.Ridge(), space={"alpha": [0.1, 1.0, 10.0]}),
        # A scipy.stats distribution would be stored by SciPy, under its private names, so ranges stand in.
        "SearchCV-halving": case(
            riata.SearchCV,
            estimator=riata.RandomForestRegressor(4, random_state=0),
            space={
                "max_features": riata.Space.real(0.2, 1),
                "max_depth": riata.Space.integer(1, 9, log=True),
            },
            n_trials=4,
            halving=2,
            resource="n_estimators",
        ),
        "SearchResult": Case(lambda *_: riata.minimize(loss, space(), n_trials=9, random_state=0)),
        "Space": Case(lambda *_: space()),
        "Study": Case(lambda *_: told_study()),
        "SVC-sparse": case(riata.SVC, SPARSE),
    }


def exported_classes():
    return {name: getattr(riata, name) for name in riata.__all__ if inspect.isclass(getattr(riata, name))}


def cases():
    special = special_cases()
    return special | {
        name: case(kind)
        for name, kind in exported_classes().items()
        if issubclass(kind, BaseEstimator) and name not in special
    }
