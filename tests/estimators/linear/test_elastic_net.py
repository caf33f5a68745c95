"""`ElasticNet` and `Lasso` against closed forms and the theory of Zou and Hastie (2005)."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import linear_model

import riata
from tests.support import data
from tests.support.optimality import Objective

TIGHT = 1e-13
each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])


def least_squares(X, y):
    return np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]


@pytest.mark.parametrize("options", [{}, {"positive": True}, {"fit_intercept": False}, {"l1_ratio": 1}])
def test_the_objective_is_scikit_learns(options):
    X, y = data.regression(correlation=0.5)
    weight = np.linspace(1, 4, len(y))
    ours, theirs = (
        kind(0.2, tol=TIGHT, **options).fit(X, y, sample_weight=weight)
        for kind in (riata.ElasticNet, linear_model.ElasticNet)
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-8)
    assert_allclose(ours.sparse_coef_.toarray(), theirs.sparse_coef_.toarray(), atol=1e-8)


@each_container
@pytest.mark.parametrize("n", [2, 30])
@pytest.mark.parametrize("alpha", [0.2, 50])
def test_a_single_column_is_soft_thresholded(container, n, alpha):
    x = np.linspace(1, 4, n)
    y = np.sin(7 * x) - 3 * x
    slope = min(np.mean((x - x.mean()) * y) + alpha / 2, 0) / (x.var() + alpha / 2)
    model = riata.ElasticNet(alpha, tol=TIGHT).fit(container(x[:, None]), y)
    assert_allclose(model.coef_, [slope], rtol=1e-9)
    assert_allclose(model.intercept_, y.mean() - slope * x.mean(), rtol=1e-9)


def test_no_lasso_share_is_ridge(route):
    X, y = data.regression(*route.shape)
    centred = X - X.mean(axis=0)
    expected = np.linalg.solve(centred.T @ centred + 0.3 * len(y) * np.eye(X.shape[1]), centred.T @ y)
    model = riata.ElasticNet(0.3, l1_ratio=0, tol=TIGHT).fit(route.store(X), y)
    assert_allclose(model.coef_, expected, atol=1e-6)


@pytest.mark.parametrize("duplicated", [False, True])
def test_no_penalty_is_least_squares_whatever_the_rank(route, duplicated):
    X, y = data.regression(*route.shape)
    if duplicated:
        X[:, -4:] = X[:, :4]
    model = riata.Lasso(0, tol=1e-10).fit(route.store(X), y)
    assert_allclose(model.predict(X), y.mean() + (X - X.mean(axis=0)) @ least_squares(X, y), atol=1e-6)
    assert np.abs(model.coef_).max() < 100


@each_container
def test_no_penalty_with_positive_is_non_negative_least_squares(container):
    X, y = data.regression(60, 12, correlation=0.5)
    model = riata.Lasso(0, positive=True, fit_intercept=False, tol=TIGHT).fit(container(X), y)
    expected = optimize.nnls(X, y)[0]
    assert_allclose(model.coef_, expected, atol=1e-8)
    assert_array_equal(model.coef_ == 0, expected == 0)


def test_bounds_are_met_exactly_in_the_datas_units(route):
    X, y = data.regression(*route.shape)
    lower, upper = [None] * X.shape[1], [None] * X.shape[1]
    upper[0], lower[1], lower[4], upper[5] = 0.01, -0.01, 0.003, -0.007
    model = riata.Lasso(0.2, bounds=(lower, upper), standardize=True).fit(route.store(30 * X), y)
    assert_array_equal(model.coef_[[0, 1, 4, 5]], [0.01, -0.01, 0.003, -0.007])


@pytest.mark.parametrize("factor", [[0, 1, 1, 0, 2, 2], [0] * 6], ids=["some", "all"])
@pytest.mark.parametrize("alpha", [0.5, 1e9])
def test_a_penalty_factor_of_zero_frees_the_column(factor, alpha):
    X, y = data.regression()
    model = riata.Lasso(alpha, penalty_factor=factor, tol=TIGHT).fit(X, y)
    assert Objective(X, y, penalty_factor=np.array(factor)).violation(alpha, model.coef_) < 1e-9
    assert model.coef_[[0, 3]].all()


def test_standardising_is_fitting_z_scores(route):
    X, y = data.regression(*route.shape)
    X = (X + 1) * np.geomspace(1e-3, 1e3, X.shape[1])
    model = riata.ElasticNet(0.2, standardize=True, tol=TIGHT).fit(route.store(X), y)
    scores = riata.ElasticNet(0.2, tol=TIGHT).fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    assert_allclose(model.coef_ * X.std(axis=0), scores.coef_, atol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_constant_columns_get_exactly_no_weight(route, standardize):
    X, y = data.regression(*route.shape)
    weight = np.random.default_rng(1).uniform(0.1, 2, len(y))
    X[:, -3:] = 0, 0.1, 1e6 / 3
    padded, plain = (
        riata.ElasticNet(0.05, l1_ratio=0.1, standardize=standardize, tol=TIGHT).fit(rows, y, weight)
        for rows in (route.store(X), X[:, :-3])
    )
    assert_array_equal(padded.coef_[-3:], 0)
    assert_allclose(padded.predict(X), plain.predict(X[:, :-3]), atol=1e-5)


@pytest.mark.parametrize("kind", [riata.Lasso, riata.LassoCV, riata.ElasticNetCV])
@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_target_is_all_intercept(route, kind, level):
    X, _ = data.regression(*route.shape)
    model = kind().fit(route.store(X), np.full(len(X), level))
    assert_array_equal(model.coef_, 0)
    assert model.intercept_ == level


@each_container
def test_one_row_is_all_intercept(container):
    model = riata.Lasso(0.1, standardize=True).fit(container([[1.0, 2.0]]), [5])
    assert_array_equal(model.predict([[3, 4]]), [5])


def test_unix_times_in_every_column_and_the_target_lose_nothing(route):
    X, y = data.regression(*route.shape)
    model = riata.ElasticNet(0.1, tol=TIGHT).fit(route.store(X + data.UNIX_TIME), y + data.UNIX_TIME)
    assert_allclose(model.coef_, riata.ElasticNet(0.1, tol=TIGHT).fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-60, 1), (1e60, 1), (1, 1e-60), (1e-30, 1e60)])
def test_the_lasso_follows_a_change_of_units(route, x_unit, y_unit):
    X, y = data.regression(*route.shape)
    model = riata.Lasso(0.1 * x_unit * y_unit, tol=TIGHT).fit(route.store(x_unit * X), y_unit * y)
    assert_allclose(model.coef_ * x_unit / y_unit, riata.Lasso(0.1, tol=TIGHT).fit(X, y).coef_, atol=1e-5)


# The grouping effect


def test_identical_columns_share_their_weight(route):
    X, y = data.regression(*route.shape)
    X[:, -2:] = X[:, :1] * [1, -1]
    coef = riata.ElasticNet(0.2, tol=TIGHT).fit(route.store(X), y).coef_
    assert coef[0] > 0.3
    assert_allclose(coef[-2:], [coef[0], -coef[0]], atol=1e-5)


@given(st.integers(0, 10**6), st.floats(0.5, 0.9999), st.floats(0.05, 0.95), st.floats(0.01, 0.3))
def test_correlated_columns_obey_theorem_one(seed, correlation, l1_ratio, alpha):
    X, y = data.regression(30, 10, correlation=correlation, seed=seed)
    coef = riata.ElasticNet(alpha, l1_ratio=l1_ratio, standardize=True, tol=TIGHT).fit(X, y).coef_
    coef = coef * X.std(axis=0)
    # The theorem's ‖y‖·√(2(1 − ρ))/λ₂, for z-scores and a mean loss.
    limit = y.std() * np.sqrt(2 * (1 - np.corrcoef(X.T))) / (alpha * (1 - l1_ratio))
    same_sign = np.triu(np.outer(coef, coef) > 0, 1)
    assert coef.any()
    assert (np.abs(coef[:, None] - coef) <= limit)[same_sign].all()


@each_container
def test_the_lasso_keeps_fewer_columns_than_rows_and_the_elastic_net_keeps_more(container):
    X, y = data.regression(20, 200, correlation=0.5)
    lasso, net = (riata.fit_path(container(X), y, l1_ratio=ratio, eps=1e-4) for ratio in (1, 0.1))
    assert np.count_nonzero(lasso.coef, axis=1).max() == 19
    assert np.count_nonzero(net.coef, axis=1).max() > 20


# Relaxing, warm starts and several targets


@pytest.mark.parametrize("relax", [0.3, 1])
def test_relax_blends_with_least_squares_on_the_support(route, relax):
    X, y = data.regression(*route.shape, noise=1.5)
    penalised = riata.ElasticNet(0.5, tol=TIGHT).fit(route.store(X), y).coef_
    refit = np.zeros_like(penalised)
    refit[penalised != 0] = least_squares(X[:, penalised != 0], y)
    model = riata.ElasticNet(0.5, relax=relax, tol=TIGHT).fit(route.store(X), y)
    assert_allclose(model.coef_, (1 - relax) * penalised + relax * refit, atol=1e-7)
    assert_array_equal(model.coef_ == 0, penalised == 0)
    assert model.predict(X).mean() == pytest.approx(y.mean())


def test_the_refit_keeps_to_the_bounds(route):
    X, y = data.regression(*route.shape)
    model = riata.Lasso(0.6, relax=1, bounds=(-1.2, 1.7), tol=TIGHT).fit(route.store(X), y)
    used = X[:, model.coef_ != 0]
    expected = optimize.lsq_linear(used - used.mean(axis=0), y, (-1.2, 1.7), method="bvls").x
    assert_allclose(model.coef_[model.coef_ != 0], expected, atol=1e-7)


@pytest.mark.parametrize(
    "change", [{"alpha": 0.05}, {"alpha": 100}, {"l1_ratio": 0}, {"positive": True}, {"fit_intercept": False}]
)
def test_a_warm_start_ends_where_a_cold_one_does(route, change):
    X, y = data.regression(*route.shape)
    warm = riata.ElasticNet(0.3, warm_start=True, tol=TIGHT).fit(route.store(X), y)
    warm.set_params(**change).fit(route.store(X), y)
    cold = riata.ElasticNet(0.3, tol=TIGHT).set_params(**change).fit(X, y)
    assert_allclose(warm.coef_, cold.coef_, atol=1e-5)
    assert_array_equal(warm.coef_ == 0, cold.coef_ == 0)


def test_a_warm_start_at_the_optimum_needs_no_sweep():
    X, y = data.regression(60, 50, correlation=0.9)
    model = riata.Lasso(0.01, warm_start=True)
    assert model.fit(X, y).n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1


def test_a_warm_start_of_another_shape_is_refused():
    X, y = data.regression()
    with pytest.raises(ValueError, match=r"warm_start.*5.*6"):
        riata.Lasso(warm_start=True).fit(X, y).fit(X[:, :5], y)


def test_several_targets_are_fitted_separately(route):
    X, y = data.regression(*route.shape)
    targets = np.column_stack([y, 3 * X[:, 7] - y, np.ones(len(y))])
    offset = np.cos(np.arange(len(y)))[:, None] * [1, -1, 0]
    model = riata.ElasticNet(0.2, tol=TIGHT).fit(route.store(X), targets, offset=offset)
    assert model.dual_gap_.shape == model.intercept_.shape == (3,)
    for k in range(3):
        alone = riata.ElasticNet(0.2, tol=TIGHT).fit(X, targets[:, k], offset=offset[:, k])
        assert_allclose(model.coef_[k], alone.coef_, atol=1e-5)
        assert_allclose(model.predict(X, offset)[:, k], alone.predict(X, offset[:, k]), atol=1e-5)
