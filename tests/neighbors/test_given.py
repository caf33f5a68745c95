import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.model_selection import KFold, cross_val_score

import riata
from riata.neighbors import given
from tests.support.neighbors import nearest, surface


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(given, "_BLOCK_ENTRIES", 500)


def stretched(a, b, by):
    return by * abs(a - b).sum()


@pytest.mark.parametrize(
    ("metric", "extra"),
    [
        ("canberra", {}),
        ("correlation", {}),
        ("hamming", {}),
        ("jaccard", {}),
        ("seuclidean", {"V": np.arange(1.0, 7)}),
        ("mahalanobis", {"VI": np.eye(6) + 0.5}),
        (stretched, {"by": 2}),
    ],
)
def test_other_metrics_find_the_rows_of_a_full_sort(metric, extra):
    X, new = (surface(n, 6, n)[0] for n in (60, 25))
    X, new = (X > 0, new > 0) if metric in ("hamming", "jaccard") else (X, new)
    model = riata.NearestNeighbors(n_neighbors=4, metric=metric, metric_params=extra).fit(X)
    full = cdist(new, X, metric, **extra)
    distances, rows = pickle.loads(pickle.dumps(model)).kneighbors(new)
    assert_allclose(distances, nearest(full, 4)[0])
    assert_array_equal(rows, nearest(full, 4)[1])
    radius = np.median(full) * (1 + 1e-9)
    assert_array_equal(model.radius_neighbors_graph(new, radius).toarray(), full <= radius)
    assert getattr(metric, "__name__", metric) in model.summary().facts["distance"]


@pytest.mark.parametrize("kind", [riata.KNeighborsRegressor, riata.KNeighborsRegressorCV])
@pytest.mark.parametrize("cv", ["loo", 4])
def test_precomputed_distances_give_the_model_of_the_rows(kind, cv):
    (X, y), new = surface(60, 3), surface(25, 3, 1)[0]
    options = {"weights": "distance"} | ({"cv": cv} if kind is riata.KNeighborsRegressorCV else {})
    plain, model = kind(**options).fit(X, y), kind(metric="precomputed", **options).fit(cdist(X, X), y)
    assert_allclose(model.predict(cdist(new, X)), plain.predict(new))
    assert_allclose(model.predict(None), plain.predict(None))
    assert_allclose(
        cross_val_score(model, cdist(X, X), y, cv=KFold(3)), cross_val_score(plain, X, y, cv=KFold(3))
    )


def test_a_sparse_graph_lists_the_only_possible_neighbours():
    (X, y), new = surface(60, 3), surface(25, 3, 1)[0]
    graph = neighbors.KNeighborsTransformer(n_neighbors=5).fit(X)
    model = riata.KNeighborsRegressor(metric="precomputed").fit(graph.transform(X), y)
    assert_allclose(model.predict(graph.transform(new)), riata.KNeighborsRegressor().fit(X, y).predict(new))
    with pytest.raises(ValueError, match=r"n_neighbors=9, but query 0 .* only 6 rows"):
        model.kneighbors(graph.transform(new), 9)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"metric": "precomputed"}, lambda X: X[:5], "square matrix"),
        ({"metric": "precomputed"}, np.negative, "Negative values"),
        ({"metric": "precomputed"}, lambda X: X * np.nan, "NaN"),
        ({"metric": "canberra", "standardize": True}, np.asarray, "standardize=True needs"),
        ({"metric": "canberra"}, sparse.csr_array, "needs dense X"),
        ({"metric": "mahalanobis"}, np.asarray, "needs 'VI'"),
        ({"metric": lambda a, b: np.nan}, np.asarray, "metric must give distances"),
    ],
)
def test_a_bad_metric_or_matrix_is_named(options, change, message):
    with pytest.raises(ValueError, match=message):
        riata.NearestNeighbors(**options).fit(change(np.ones((8, 8)))).kneighbors()
