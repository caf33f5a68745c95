"""The SVMs and neighbour models hand their fitted arrays to kernels that trust them."""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import riata
from tests.support import data

MODELS = [
    riata.SVC(),
    riata.SVC(kernel="linear"),
    riata.SVC(kernel="poly", coef0=1e5),
    riata.PegasosClassifier(kernel="rbf"),
    riata.PegasosClassifier(),
    riata.KNeighborsClassifier(),
    riata.KNeighborsClassifierCV(metric="cosine"),
    riata.KNeighborsRegressor(weights="distance"),
    riata.KNeighborsDensity(),
    riata.NearestNeighbors(),
    riata.LocalRegression(),
]
METHODS = ["predict", "predict_proba", "kneighbors_graph", "radius_neighbors_graph", "score_samples"]

pytestmark = [
    pytest.mark.parametrize("model", MODELS, ids=repr),
    pytest.mark.parametrize("container", [np.asarray, sparse.csr_array]),
]


def fitted(model, container):
    X, y = data.classification(90, 4, n_classes=3)
    return copy.deepcopy(model).fit(container(X), y), container(np.tile(X, (4, 1)))


def answers(model, X):
    results = (getattr(model, name)(X) for name in METHODS if hasattr(model, name))
    return np.hstack([np.ravel(part.toarray() if sparse.issparse(part) else part) for part in results])


def changes(value):
    if isinstance(value, np.ndarray) and value.dtype.kind in "if":
        return (
            value[:1],
            value[..., :1],
            np.repeat(value, 9, -1),
            value + 10**6,
            -1 - value,
            value.astype("f4"),
        )
    return (-1, 1, 3, 10**6, None) if isinstance(value, int) else ()


def test_a_changed_attribute_gives_an_answer_or_an_error(model, container):
    model, X = fitted(model, container)
    expected = answers(model, X)
    for name, value in vars(model).items():
        for changed in () if name.startswith("_") else changes(value):
            other = copy.copy(model)
            setattr(other, name, changed)
            for rows in X[:1], X, X[:, :3], X[:1, :1]:
                with suppress(ValueError, TypeError, IndexError):
                    answers(other, rows)
    assert_array_equal(answers(model, X), expected)


def test_a_read_only_memory_map_gives_the_same_answers_on_several_threads(model, container, tmp_path):
    model, X = fitted(model, container)
    joblib.dump(model, tmp_path / "model")
    mapped, parts = joblib.load(tmp_path / "model", mmap_mode="r"), [X[:1], X, X[:50], X[7:9]] * 2
    with ThreadPoolExecutor(4) as pool:
        for part, found in zip(parts, pool.map(lambda rows: answers(mapped, rows), parts), strict=True):
            assert_array_equal(found, answers(model, part))
