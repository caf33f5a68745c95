"""Real tuning tasks, each a cross-validated loss on a small table. No constant was set on them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

import riata
from benchmarks.search.functions import Problem
from riata import Space


def task(
    load: Callable[..., Any], model: Any, space: dict[str, Any], n_rows: int = 600, **fixed: Any
) -> Problem:
    """The error rate or the squared error over three folds."""

    @cache
    def folds() -> list[Any]:
        X, y = (part[:n_rows] for part in load(return_X_y=True))
        X, splits = scale(X), KFold(3, shuffle=True, random_state=0).split(X)
        return [(X[train], y[train], X[test], y[test]) for train, test in splits]

    def loss(params: dict[str, Any]) -> float:
        errors = np.concatenate(
            [model(**fixed, **params).fit(X, y).predict(X_test) - truth for X, y, X_test, truth in folds()]
        )
        return float(np.mean(errors**2 if errors.dtype.kind == "f" else errors != 0))

    return Problem(space, loss)


GAMMA = Space.real(1e-6, 10, log=True)
TUNING = {
    "svm-digits": task(
        datasets.load_digits,
        riata.SVC,
        {
            "C": Space.real(1e-3, 1e3, log=True),
            "kernel": {
                "linear": {},
                "rbf": {"gamma": GAMMA},
                "poly": {"degree": [2, 3, 4], "coef0": Space.real(0, 2)},
            },
        },
        n_rows=300,
    ),
    "forest-diabetes": task(
        datasets.load_diabetes,
        riata.RandomForestRegressor,
        {
            "max_features": Space.real(0.1, 1),
            "min_samples_leaf": Space.integer(1, 60, log=True),
            "max_depth": Space.integer(1, 12),
            "max_samples": Space.real(0.1, 1),
        },
        n_estimators=20,
        random_state=0,
    ),
    "boosting-cancer": task(
        datasets.load_breast_cancer,
        riata.AdaBoostClassifier,
        {"n_estimators": Space.integer(2, 100, log=True), "learning_rate": Space.real(1e-3, 4, log=True)},
    ),
    "net-diabetes": task(
        datasets.load_diabetes,
        riata.ElasticNet,
        {
            "alpha": Space.real(1e-4, 100, log=True),
            "l1_ratio": Space.real(0.01, 1),
            "relax": Space.real(0, 1),
        },
    ),
    "neighbors-diabetes": task(
        datasets.load_diabetes,
        riata.KNeighborsRegressor,
        {
            "n_neighbors": Space.integer(1, 200, log=True),
            "weights": ["uniform", "distance"],
            "p": Space.real(1, 4),
        },
    ),
}
