"""Races of trees, forests and AdaBoost."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.inputs import Data, bundled
from benchmarks.race.families.logistic import MAX_CLASSES
from benchmarks.race.judges.trees import HeldOutError
from benchmarks.race.model import BASELINE, RIATA, Contender, Race

ENTRY = "any_trees:estimator"
# For each baseline: scikit-learn's module, the class, and the options that every contender gets.
MODELS = {
    "single_tree": ("tree", "DecisionTreeClassifier", {}),
    "forest": ("ensemble", "RandomForestClassifier", {"n_estimators": 100}),
    "adaboost": ("ensemble", "AdaBoostClassifier", {"n_estimators": 200}),
}


def sphere(n_samples: int, n_features: int) -> Data:
    """Gaussian columns. The class is whether the squares of the first ten add up to more than 9.34."""
    X = np.random.default_rng(0).standard_normal((n_samples, n_features))
    return X, (np.square(X[:, :10]).sum(axis=1) > 9.34).astype(int)


def race(name: str, data: Callable[[], Data], kind: str, goal: float | None = None) -> Race:
    module, model, options = MODELS[kind]
    reference = {"module": f"sklearn.{module}", "name": model, **options} | (
        {"n_jobs": -1} if kind == "forest" else {}
    )
    contenders = [
        Contender(RIATA, RIATA, ENTRY, {"module": "riata", "name": model, **options}),
        Contender("scikit-learn", "scikit-learn", ENTRY, reference),
        Contender(BASELINE, BASELINE, "any_trees:baseline", {"name": kind, **options}),
    ]
    if kind == "forest":
        contenders[1:1] = [
            Contender("intelex", "intelex", ENTRY, reference | {"module": "sklearnex.ensemble"}),
            Contender("ydf", "YDF", "any_trees:ydf_forest", options),
        ]
    return Race(name, data, partial(HeldOutError, reference=reference), lambda task: contenders, goal)


RACES = [
    race("tree", partial(sphere, 200_000, 20), "single_tree", 10),
    race("forest-letter", partial(bundled, "letter"), "forest", 2),
    race("forest-continuous", partial(sphere, 60_000, 20), "forest", 2),
    race("adaboost", partial(sphere, 50_000, 20), "adaboost", 100),
]


def races_on(data: Data) -> list[Race]:
    if len(np.unique(data[1])) > MAX_CLASSES or not isinstance(data[0], np.ndarray):
        return []
    return [race(kind.removeprefix("single_"), lambda: data, kind) for kind in MODELS]
