"""Pegasos epochs, local fits and rounds of AdaBoost as functions of arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.svm import SVC

from riata import kernels
from tests.support import data
from tests.support.kernels import boosted, local_polynomial


def trained(X, y, n_epochs, **options):
    machine = None
    for _ in range(n_epochs):
        machine = kernels.pegasos_epoch(X, y, 0.05, machine, **options)
    return machine


def classes():
    X, y = data.regression(200, 5)
    return X, np.sign(y - np.quantile(y, 0.3))


@pytest.mark.parametrize("batch_size", [1, 8])
def test_epochs_approach_the_weighted_optimum(batch_size):
    (X, y), weight = classes(), np.linspace(0.2, 1.8, 200)

    def objective(coef, intercept):
        return np.mean(weight * np.maximum(1 - y * (X @ coef + intercept), 0)) + 0.05 * coef @ coef / 2

    exact = SVC(kernel="linear", C=1 / (0.05 * 200), tol=1e-8).fit(X, y, sample_weight=weight)
    coef, intercept, time = trained(X, y, 300, sample_weight=1e200 * weight, batch_size=batch_size)
    assert objective(coef, intercept) < 1.002 * objective(exact.coef_[0], exact.intercept_[0])
    assert time == 300 * 200


def test_an_epoch_ignores_offsets_and_rows_of_no_weight():
    X, y = classes()
    plain = trained(X[50:], y[50:], 3)
    moved = trained(X + 1e6, y, 3, sample_weight=np.arange(200) >= 50)
    assert_allclose((X + 1e6) @ moved.coef + moved.intercept, X @ plain.coef + plain.intercept, atol=1e-6)
    assert moved.time == plain.time


def test_the_seed_decides_the_order_and_the_start_is_left_alone():
    X, y = classes()
    start = trained(X, y, 1)
    first, again, other = (kernels.pegasos_epoch(X, y, 0.05, start, seed=seed).coef for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@given(
    st.integers(1, 3),
    st.integers(0, 2),
    st.sampled_from(["uniform", "tricube", "epanechnikov", "gaussian"]),
    st.sampled_from([1e-200, 1, 1e200]),
    st.integers(40, 100),
)
def test_a_local_fit_is_weighted_least_squares_in_any_units(width, degree, kernel, unit, k):
    random = np.random.default_rng(k)
    X, y, queries = random.normal(size=(100, width)), random.normal(size=100), random.random((3, width))
    fits = kernels.local_fit(X * unit, y, queries * unit, k, degree=degree, kernel=kernel)
    for query, value, slopes in zip(queries, *fits, strict=True):
        assert_allclose(
            [value, *slopes * unit], np.hstack(local_polynomial(X, y, query, k, degree, kernel)), atol=1e-9
        )


def test_tied_neighbours_are_taken_in_row_order():
    X, y = [[1], [-1], [0], [1], [-1]], [1, 10, 100, 1000, 10_000]
    assert_allclose(kernels.local_fit(X, y, [[0]], 3, degree=0, kernel="uniform").value, 37)
    assert_allclose(kernels.local_fit(X, y, [[1]], 2).value, 500.5)


def test_rounds_have_scikit_learns_errors_and_votes():
    X, y = load_iris(return_X_y=True)
    peer, weight = (
        AdaBoostClassifier(n_estimators=10, learning_rate=0.7, random_state=0).fit(X, y),
        np.ones(150),
    )
    for member, *expected in zip(
        peer.estimators_, peer.estimator_errors_, peer.estimator_weights_, strict=True
    ):
        weight, *found = kernels.adaboost_update(
            weight, member.predict(X) != y, n_classes=3, learning_rate=0.7
        )
        assert_allclose(found, expected)


@given(st.integers(2, 200), st.sampled_from([1e-300, 1, 1e308]))
def test_an_update_ignores_the_weights_scale_and_keeps_zeros(n, unit):
    weight, loss = np.random.default_rng(n).random((2, n)) * [[1], [0.4]]
    weight[0] = 0
    assert_allclose(
        np.hstack(kernels.adaboost_update(weight * unit, loss)), np.hstack(boosted(weight, loss, 2, 1))
    )


@pytest.mark.parametrize(
    ("loss", "error", "vote"), [([0, 0, 0], 0, np.inf), ([1, 1, 0], 0.5, 0), ([1, 1, 1], 1, 0)]
)
def test_a_perfect_or_useless_member_leaves_the_shares(loss, error, vote):
    assert_array_equal(np.hstack(kernels.adaboost_update([1, 1, 2], loss)), [0.25, 0.25, 0.5, error, vote])
