"""Races of binomial and multinomial logistic regression."""

from functools import partial

import numpy as np

from benchmarks.inputs import Data, bundled, correlated
from benchmarks.race.entries import Task
from benchmarks.race.families.elastic_net import FIRST_SQUARED_TOL, FIRST_TOL, any_family, any_family_cv
from benchmarks.race.judges import linear
from benchmarks.race.model import BASELINE, RIATA, Contender, Race

# A user's y with more distinct values than this is taken for a real number.
MAX_CLASSES = 100
SKLEARN_PATH = "sklearn_linear:logistic_path"


def sklearn_solvers(*solvers: str) -> list[Contender]:
    return [
        Contender("scikit-learn", f"`{name}`", SKLEARN_PATH, {"solver": name}, FIRST_TOL) for name in solvers
    ]


def path_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_linear:path"),
        *any_family(task),
        *sklearn_solvers("liblinear", "saga"),
    ]


def cv_contenders(task: Task) -> list[Contender]:
    entry, options = "sklearn_linear:logistic_cv", {"solver": "liblinear"}
    return [
        *any_family_cv(task),
        Contender("scikit-learn", "`LogisticRegressionCV`", entry, options, FIRST_TOL, SKLEARN_PATH),
    ]


def multinomial_contenders(task: Task) -> list[Contender]:
    return [
        Contender(RIATA, RIATA, "riata_linear:multinomial"),
        *sklearn_solvers("newton-cg", "newton-cholesky", "lbfgs"),
        Contender("glmnet", "glmnet", "glmnet_linear:multinomial", first_tol=FIRST_SQUARED_TOL),
        Contender(BASELINE, BASELINE, "baseline_linear:path", first_tol=FIRST_TOL),
    ]


path_race = partial(Race, judge=partial(linear.path, family="binomial"), contenders=path_contenders)
cv_race = partial(Race, judge=partial(linear.cross_validation, family="binomial"), contenders=cv_contenders)
multinomial_race = partial(Race, judge=linear.multinomial, contenders=multinomial_contenders)
spam = partial(bundled, "spam")

RACES = [
    path_race("logistic-path-tall", spam, goal=3, favourite="adelie"),
    path_race("logistic-path-large", partial(correlated, 20_000, 300, 0.5, 50), goal=5, favourite="adelie"),
    path_race("logistic-path-genes", "leukemia", goal=4),
    path_race("logistic-path-text", partial(bundled, "reviews"), goal=2),
    cv_race("logistic-cv-tall", spam, goal=15),
    multinomial_race("logistic-multinomial", partial(bundled, "letter"), goal=2),
]


def races_on(data: Data) -> list[Race]:
    n_classes = len(np.unique(data[1]))
    if n_classes == 2:
        return [path_race("logistic-path", lambda: data), cv_race("logistic-cv", lambda: data)]
    return [multinomial_race("logistic-multinomial", lambda: data)] if n_classes <= MAX_CLASSES else []
