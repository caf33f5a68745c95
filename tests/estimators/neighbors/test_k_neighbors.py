"""The neighbour models against scikit-learn and their definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from scipy.spatial.distance import cdist
from sklearn import neighbors

import riata
from tests.support.neighbors import KERNELS, local_operator, nearest, surface

X, Y = surface(150, 3)
QUERIES = np.r_[surface(40, 3, seed=1)[0], X[:5]]
LABELS = np.array(list("cabd"))[np.digitize(Y, [-1, 0, 1])]
each_weighting = pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])


@each_weighting
@pytest.mark.parametrize("y", [Y, Y[:, None], np.c_[Y, -(Y**2)]], ids=["flat", "column", "two"])
def test_the_regressor_agrees_with_scikit_learn(weights, y):
    ours, theirs = (home.KNeighborsRegressor(7, weights=weights).fit(X, y) for home in (riata, neighbors))
    for queries in (QUERIES, None):
        assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-12, strict=True)


@each_weighting
@pytest.mark.parametrize("y", [LABELS, np.c_[Y > 0, np.digitize(Y, [-1, 1])]], ids=["text", "two outputs"])
def test_the_classifier_agrees_with_scikit_learn_on_tied_votes_too(weights, y):
    ours, theirs = (home.KNeighborsClassifier(6, weights=weights).fit(X, y) for home in (riata, neighbors))
    assert_array_equal(ours.predict(QUERIES), theirs.predict(QUERIES))
    assert_allclose(
        np.hstack(ours.predict_proba(QUERIES)), np.hstack(theirs.predict_proba(QUERIES)), atol=1e-12
    )


@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["new", "own"])
def test_the_graphs_agree_with_scikit_learn(method, mode, queries):
    ours, theirs = (
        getattr(home.NearestNeighbors().fit(X), method)(queries, mode=mode) for home in (riata, neighbors)
    )
    assert ours.nnz == theirs.nnz
    assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_weights_give_a_local_mean(kernel):
    expected = local_operator(X, QUERIES, k=9, degree=0, kernel=kernel)[:, 0] @ Y
    assert_allclose(
        riata.KNeighborsRegressor(9, weights=kernel).fit(X, Y).predict(QUERIES), expected, atol=1e-12
    )


@pytest.mark.parametrize("weights", ["tricube", "gaussian", np.zeros_like, lambda d: np.full_like(d, np.inf)])
def test_neighbours_that_cannot_be_told_apart_share_the_weight(weights):
    model = riata.KNeighborsRegressor(2, weights=weights).fit([[0], [0], [2]], [1, 3, 100])
    assert_array_equal(model.predict([[0], [0.5]]), 2)


def test_a_table_with_text_is_measured_by_its_indicators():
    table = pd.DataFrame({"size": X[:, 0], "kind": LABELS})
    coded = np.c_[X[:, 0], LABELS[:, None] == np.unique(LABELS)]
    found = riata.NearestNeighbors().fit(table).kneighbors(table[["kind", "size"]], 60)[0]
    assert_allclose(found, nearest(cdist(coded, coded), 60)[0], atol=1e-12)


@pytest.mark.parametrize(("p", "volume"), [(1, 4 / 3), (2, 4 * np.pi / 3), (np.inf, 8)])
def test_the_density_is_k_over_n_v(p, volume):
    radii = nearest(np.linalg.norm(QUERIES[:, None] - X, p, axis=2), 8)[0][:, -1]
    model = riata.KNeighborsDensity(8, p=p).fit(X)
    assert_allclose(np.exp(model.score_samples(QUERIES)), 8 / (150 * volume * radii**3))
    assert model.score(QUERIES) == pytest.approx(model.score_samples(QUERIES).sum())


def test_the_density_does_not_overflow_in_many_dimensions():
    rows = 1e3 * np.random.default_rng(0).normal(size=(30, 2000))
    radii = nearest(cdist(rows, rows), 6)[0][:, -1]
    log_volumes = 1000 * np.log(np.pi) - special.gammaln(1001) + 2000 * np.log(radii)
    assert_allclose(riata.KNeighborsDensity().fit(rows).score_samples(None), np.log(5 / 29) - log_volumes)


def test_a_standardised_density_is_in_the_units_of_the_data():
    rows = np.random.default_rng(0).normal(size=(20_000, 2)) * [1000, 0.1]
    estimate = riata.KNeighborsDensity(500, standardize=True).fit(rows).score_samples([[0, 0]])
    assert estimate[0] == pytest.approx(stats.norm.logpdf(0, scale=[1000, 0.1]).sum(), abs=0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: riata.KNeighborsRegressor(151).fit(X, Y), "n_neighbors=151 exceeds the 150 .* at most 150"),
        (lambda: riata.NearestNeighbors().fit(X).kneighbors(X, 151), "151 exceeds the 150 training rows"),
        (lambda: riata.NearestNeighbors().fit(X).kneighbors(None, 150), "150 exceeds the 149 other"),
        (
            lambda: riata.KNeighborsRegressorCV([5, 150]).fit(X, Y),
            "150 exceeds the 149 training rows of a fold",
        ),
        (lambda: riata.KNeighborsClassifierCV().fit(X, X > 0), "y has 3 columns"),
        (lambda: riata.KNeighborsRegressor(weights="near").fit(X, Y), "weights .*'near'"),
        (lambda: riata.KNeighborsRegressor(weights=np.negative).fit(X, Y).predict(X), "weights .*at least 0"),
        (lambda: riata.KNeighborsRegressor(weights=np.sum).fit(X, Y).predict(X), r"weights .*shape \(\)"),
        (lambda: riata.NearestNeighbors(metric="hammock").fit(X), "metric .*'hammock'"),
        (lambda: riata.NearestNeighbors(p=0.5, metric_params={"w": 1e300}).fit(X), "overflows"),
        (lambda: riata.NearestNeighbors(p=0).fit(X), "p must .*got 0"),
        (lambda: riata.NearestNeighbors(metric_params={"V": 1}).fit(X), "metric_params .*'V'"),
        (lambda: riata.NearestNeighbors().fit(X).radius_neighbors(X, -1), "radius .*-1"),
        (lambda: riata.NearestNeighbors().fit(X).kneighbors_graph(mode="both"), "mode .*'both'"),
        (lambda: riata.NearestNeighbors().fit(X).kneighbors([[0, 1e200, 0]]), r"X holds 1e\+200"),
        (lambda: riata.KNeighborsDensity(metric="cosine").fit(X), "cosine.*volume"),
    ],
)
def test_a_bad_request_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("name", [name for name in riata.__all__ if "Neighbors" in name])
def test_an_unknown_parameter_is_reported_under_the_public_name(name):
    with pytest.raises(TypeError, match=rf"^{name}\.__init__.*'algorithm'"):
        getattr(riata, name)(algorithm="auto")
