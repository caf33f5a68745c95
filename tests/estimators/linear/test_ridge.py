import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import riata
from tests.support import data
from tests.support.ridge import (
    CONTAINERS,
    SHAPES,
    awkward,
    large_sparse,
    penalty_scale,
    rational_ridge,
    ridge,
)

each_container = pytest.mark.parametrize("container", CONTAINERS)
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@given(
    n=st.integers(4, 30),
    p=st.integers(4, 40),
    seed=st.integers(0, 999),
    alpha=st.sampled_from([1e-7, 1e-3, 1, 1e6]),
    container=st.sampled_from(CONTAINERS),
    flags=st.tuples(*[st.booleans()] * 3),
)
def test_it_minimises_the_stated_objective(n, p, seed, alpha, container, flags):
    intercept, standardize, frees = flags
    X, y, weight, factor = awkward(n, p, seed)
    factor[0] = 0 if frees else 1
    model = riata.Ridge(alpha, fit_intercept=intercept, standardize=standardize, penalty_factor=factor)
    model.fit(container(X), y, sample_weight=weight)
    coef, level = ridge(X, y, alpha * factor * penalty_scale(X, weight, standardize), weight, intercept)
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[coef, level], rtol=1e-5, atol=1e-5)


@each_shape
@each_container
@pytest.mark.parametrize("alpha", [0.5, [0.1, 5.0, 0.1]])
def test_several_targets_match_scikit_learn(shape, container, alpha):
    X, y = data.regression(*shape)
    Y, weight = np.column_stack([y, y**2, X[:, 0]]), np.linspace(0.5, 4, len(y))
    ours = riata.Ridge(alpha).fit(container(X), Y, weight)
    theirs = linear_model.Ridge(np.array(alpha, ndmin=1)).fit(X, Y, weight)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-10)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-10)


def test_more_targets_than_ride_along_get_the_same_fit():
    X, _ = data.regression()
    Y = np.random.default_rng(0).normal(size=(len(X), 50))
    assert_allclose(riata.Ridge().fit(X, Y).coef_, linear_model.Ridge().fit(X, Y).coef_, atol=1e-12)


@each_container
@pytest.mark.parametrize("shape", [(40, 9), (8, 14)], ids=["tall", "wide"])
@pytest.mark.parametrize("alpha", [1e-12, 1, 1e9])
@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("kind", [riata.Ridge, riata.RidgeCV])
def test_every_coefficient_keeps_its_digits_in_any_units(container, shape, alpha, copied, kind):
    X, y = data.regression(*shape, correlation=0.5)
    X = X * np.random.default_rng(0).permutation(np.geomspace(1e-8, 1e8, shape[1]))
    if copied:
        X = np.column_stack([X, X[:, np.abs(X[0]).argmax()]])
    assert_allclose(kind([alpha]).fit(container(X), y).coef_, rational_ridge(X, y, alpha), rtol=1e-6)


@each_container
@pytest.mark.parametrize("unit", [1e16, 1e30])
def test_a_column_of_nanoseconds_beside_plain_ones_keeps_its_digits(container, unit):
    X, y = data.regression(12, 2, correlation=0.5)
    X[:, 0] *= unit
    assert_allclose(riata.RidgeCV([0.1]).fit(container(X), y).coef_, rational_ridge(X, y, 0.1), rtol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_dependent_columns_of_wild_units_keep_their_digits(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(9, 12)) * 10 ** rng.uniform(-20, 20, 12), rng.normal(size=9)
    X, alpha = np.column_stack([X, 2 * X[:, 0]]), 10 ** rng.uniform(-20, 20)
    expected = rational_ridge(X, y, alpha) * X.std(axis=0)
    found = riata.RidgeCV([alpha]).fit(X, y).coef_ * X.std(axis=0)
    assert_allclose(found, expected, atol=1e-8 * np.abs(expected).max())


@each_container
def test_a_wide_fit_keeps_its_digits_beside_a_column_of_real_times(container):
    X, y = data.regression(10, 25)
    X[:, 3] = data.UNIX_TIME + 3e7 * X[:, 3]
    assert_allclose(riata.Ridge().fit(container(X), y).coef_, rational_ridge(X, y, 1), rtol=1e-9)


@each_container
@pytest.mark.parametrize("shape", [(300, 60), (60, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize("least", [1e-6, 1e-11, 1e-20])
def test_singular_values_that_fade_into_rounding_spoil_nothing(container, shape, least):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(side, 60)))[0] for side in shape)
    X = left * np.geomspace(1, least, 60) @ right.T
    y = X @ rng.normal(size=shape[1]) + 1e-6 * rng.normal(size=shape[0])
    assert_allclose(riata.Ridge(1e-12).fit(container(X), y).coef_, ridge(X, y, 1e-12)[0], atol=1e-7)
    assert np.std(y - riata.Ridge(0).fit(container(X), y).predict(X)) < 1e-6


@each_shape
@each_container
def test_no_penalty_gives_the_least_norm(shape, container):
    X, y, *_ = awkward(*shape, seed=0)
    assert_allclose(riata.Ridge(0).fit(container(X), y).coef_, ridge(X, y, 0)[0], atol=1e-9)


@each_shape
@each_container
@pytest.mark.parametrize("kind", [riata.LinearRegression, riata.Ridge, riata.RidgeCV, riata.BayesianRidge])
class TestDegenerate:
    def test_a_constant_target_is_all_intercept(self, shape, container, kind):
        X, _ = data.regression(*shape)
        model = kind().fit(container(X), np.full(len(X), 0.1))
        assert_array_equal(model.coef_, 0)
        assert model.intercept_ == 0.1

    def test_constant_columns_leave_the_mean(self, shape, container, kind):
        X, y = np.tile(np.arange(shape[1]) / 7, (shape[0], 1)), data.regression(*shape)[1]
        model = kind().fit(container(X), y)
        assert_array_equal(model.coef_, 0)
        assert model.intercept_ == pytest.approx(y.mean())

    @pytest.mark.parametrize("unit", [1e-100, 1e100])
    def test_the_target_may_have_any_unit(self, shape, container, kind, unit):
        X, y = data.regression(*shape)
        assert_allclose(kind().fit(container(X), unit * y).coef_ / unit, kind().fit(X, y).coef_, atol=1e-6)


@each_container
@pytest.mark.parametrize("alpha", [0, 30])
def test_positive_equals_non_negative_least_squares(container, alpha):
    X, y = data.regression(correlation=0.5)
    stacked = np.vstack([X - X.mean(axis=0), np.sqrt(alpha) * np.eye(6)])
    expected = optimize.nnls(stacked, np.r_[y - y.mean(), np.zeros(6)])[0]
    assert not expected.all()
    model = riata.Ridge([alpha, 1e20], positive=True).fit(container(X), np.column_stack([y, y]))
    assert_allclose(model.coef_, [expected, np.zeros(6)], atol=1e-6)


@pytest.mark.parametrize("shape", [(30_000, 6000), (6000, 30_000)], ids=["tall", "wide"])
def test_a_large_sparse_fit_is_stationary_and_forms_no_large_matrix(shape):
    X, y = large_sparse(*shape)
    times = 3e7 * np.random.default_rng(1).random(len(y))
    weight, factor = np.linspace(1, 3, len(y)), np.r_[0, np.ones(shape[1])]
    stored = sparse.hstack([data.UNIX_TIME + times[:, None], X], format="csr")
    tracemalloc.start()
    model = riata.Ridge(2, penalty_factor=factor).fit(stored, y, weight)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    pull = weight * (y - model.predict(stored))
    assert model.solver_ == "conjugate gradients"
    assert_allclose(X.T @ pull, 2 * model.coef_[1:], atol=1e-4)
    assert_allclose([pull.mean(), times @ pull / times.sum()], 0, atol=1e-7)
    assert peak < 40e6


def test_iterating_gives_the_dense_answer():
    X, y = large_sparse(3000, 700)
    model = riata.Ridge(standardize=True).fit(X, y)
    assert model.solver_ == "conjugate gradients"
    assert_allclose(model.coef_, riata.Ridge(standardize=True).fit(X.toarray(), y).coef_, atol=1e-6)


def test_running_out_of_steps_warns_only_where_there_is_no_direct_solve():
    assert riata.Ridge(max_iter=2).fit(*large_sparse(3000, 700)).solver_ == "direct"
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        riata.Ridge(max_iter=2).fit(*large_sparse(5000, 5000))


def test_a_wrong_number_of_penalties_is_refused():
    with pytest.raises(ValueError, match=r"alpha has 2 values, but y has 1"):
        riata.Ridge([1, 2]).fit(*data.regression())
