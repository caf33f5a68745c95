"""`fit_path`'s grid, and the `Path` that it returns."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata
from tests.support import data

GRID_OPTIONS = {
    "plain": lambda n, p: {},
    "mixed": lambda n, p: {"l1_ratio": 0.2, "standardize": True, "sample_weight": np.arange(n) % 3},
    "no intercept": lambda n, p: {"fit_intercept": False, "offset": np.cos(np.arange(n))},
    "factors": lambda n, p: {"penalty_factor": np.r_[0, 3, 0, np.linspace(0.5, 2, p - 3)]},
    "one-sided": lambda n, p: {"bounds": (None, 0)},
}


@pytest.mark.parametrize("name", GRID_OPTIONS)
def test_the_first_penalty_is_the_smallest_that_zeroes_every_penalised_coefficient(route, name):
    X, y = data.regression(*route.shape, correlation=0.2)
    options = GRID_OPTIONS[name](*route.shape) | {"tol": 1e-13}
    penalised = options.get("penalty_factor", np.ones(X.shape[1])) > 0
    path = riata.fit_path(route.store(X), y, alphas=2, eps=1 - 1e-5, **options)
    assert not path.coef[0, penalised].any()
    assert path.coef[1, penalised].any()


def test_the_grid_of_several_targets_starts_where_all_are_null(route):
    X, y = data.regression(*route.shape)
    targets = np.column_stack([y, 9 * X[:, 5]])
    path = riata.fit_path(route.store(X), targets, alphas=4, eps=0.05, tol=1e-13)
    assert path.alphas[0] == pytest.approx(9 * X[:, 5].var())
    assert path.coef.shape == (4, 2, X.shape[1])
    for k in range(2):
        alone = riata.fit_path(X, targets[:, k], alphas=path.alphas, tol=1e-13)
        assert_allclose(path.predict(X)[:, :, k], alone.predict(X), atol=1e-5)


@pytest.mark.parametrize(("shape", "eps"), [((80, 6), 1e-3), ((20, 50), 1e-2)])
def test_the_default_grid_is_geometric_and_shorter_for_wide_data(shape, eps):
    alphas = riata.fit_path(*data.regression(*shape)).alphas
    assert_allclose(alphas / alphas[0], np.geomspace(1, eps, 100))


def test_given_penalties_are_sorted_and_may_repeat_or_be_zero(route):
    X, y = data.regression(*route.shape)
    path = riata.fit_path(route.store(X), y, alphas=[0.1, 0, 50, 0.1], tol=1e-10)
    assert_array_equal(path.alphas, [50, 0.1, 0.1, 0])
    for alpha, predicted in zip(path.alphas, path.predict(X).T, strict=True):
        assert_allclose(predicted, riata.Lasso(alpha, tol=1e-10).fit(X, y).predict(X), atol=1e-4)


def test_a_relaxed_path_equals_the_relaxed_fits(route):
    X, y = data.regression(*route.shape, noise=1.5)
    path = riata.fit_path(route.store(X), y, alphas=8, eps=0.1, relax=0.6, tol=1e-13)
    for alpha, coef in zip(path.alphas, path.coef, strict=True):
        assert_allclose(coef, riata.Lasso(alpha, relax=0.6, tol=1e-13).fit(X, y).coef_, atol=1e-5)


@pytest.fixture
def fitted():
    X, y = data.regression(40, 30)
    return X, riata.fit_path(X, y, alphas=6, eps=0.1)


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_a_path_predicts_with_each_of_its_models(fitted, store):
    X, path = fitted
    assert_array_equal(path.support, np.flatnonzero(path.coef.any(axis=0)))
    assert_allclose(path.predict(store(X)), X @ path.coef.T + path.intercept, atol=1e-12)


def test_predictions_between_penalties_are_interpolated(fitted):
    X, path = fitted
    at_knots, alpha = path.predict(X), path.alphas[2:4] @ [0.25, 0.75]
    expected = at_knots[:, 2:4] @ [0.25, 0.75]
    coef, intercept = path.coef_at(alpha)
    assert_allclose(path.predict(X, alpha=alpha), expected)
    assert_allclose(X @ coef + intercept, expected)
    assert_allclose(path.predict(X, alpha=path.alphas[[5, 0]]), at_knots[:, [5, 0]])


def test_a_path_covers_larger_penalties_only_if_it_starts_at_the_null_model(fitted):
    X, path = fitted
    assert_allclose(path.predict(X, alpha=1e6), path.intercept[0])
    with pytest.raises(ValueError, match="alpha"):
        path.predict(X, alpha=path.alphas[-1] / 2)
    with pytest.raises(ValueError, match="alpha"):
        riata.fit_path(X, X[:, 0], alphas=[0.2, 0.1]).predict(X, alpha=0.3)


def test_a_path_with_no_support_predicts_its_intercept():
    X, y = data.regression()
    assert_allclose(riata.fit_path(X, y, alphas=[99, 98]).predict(X), np.full((len(y), 2), y.mean()))


def test_a_path_fitted_with_an_offset_needs_one():
    X, y = data.regression()
    path = riata.fit_path(X, y, alphas=3, offset=X[:, 4])
    assert_allclose(path.predict(X, offset=X[:, 4]), X @ path.coef.T + path.intercept + X[:, [4]])
    with pytest.raises(ValueError, match="offset"):
        path.predict(X)


def test_a_pickled_path_leaves_its_dense_coefficients_behind():
    X, y = data.regression(30, 2000)
    path = riata.fit_path(X, y)
    coef, stored = path.coef, pickle.dumps(path)
    assert len(stored) < coef.nbytes / 10
    assert_array_equal(pickle.loads(stored).coef, coef)


@pytest.mark.parametrize(
    ("name", "value"), [("family", "gamma"), ("alphas", -3), ("eps", 0), ("l1_ratio", 2), ("relax", -1)]
)
def test_a_bad_option_is_named_with_its_value(name, value):
    with pytest.raises(ValueError, match=rf"{name}.*{value}"):
        riata.fit_path(*data.regression(), **{name: value})


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "scale")])
def test_every_route_names_an_unusable_column(route, value, fault):
    X, y = data.regression(*route.shape)
    X[-1, 9] = value
    with pytest.raises(ValueError, match=rf"{fault}.*column 9|column 9.*{fault}"):
        riata.fit_path(route.store(X), y)
