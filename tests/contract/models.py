"""Every exported estimator, the votes and the search included, set up to fit in a millisecond or so."""

import numpy as np
import pytest
from sklearn.base import ClassifierMixin

from tests.support import data
from tests.test_contract import KINDS, made, parameters_of

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)

#: Every public method that takes rows alone.
METHODS = [
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score_samples",
    "transform",
    "apply",
    "decision_path",
    "kneighbors",
    "kneighbors_graph",
    "radius_neighbors",
    "radius_neighbors_graph",
    "staged_predict",
    "staged_predict_proba",
    "staged_decision_function",
]


def quick(kind, **settings):
    settings = {
        "alpha": 0.05,
        "alphas": 4,
        "Cs": 4,
        "cv": 2,
        "hidden_layer_sizes": (5,),
        "n_estimators": 3,
        "random_state": 0,
        "voting": "soft",
        **({"max_iter": 3} if "hidden_layer_sizes" in parameters_of(kind) else {}),
    } | settings
    return made(kind, **settings)


def small_task(kind, n=30, p=4, seed=0):
    maker = data.classification if issubclass(kind, ClassifierMixin) else data.regression
    return maker(n, p, seed=seed, **({"n_classes": 3} if maker is data.classification else {}))


def call(model, name, X):
    """A method's answer, with any generator run to its end."""
    answer = getattr(model, name)(X)
    return np.array(list(answer)) if name.startswith("staged") else answer


def methods_of(model):
    return [name for name in METHODS if hasattr(model, name)]
