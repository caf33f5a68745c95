"""Problems near the limits of float64: a fit is right, or else its gap says that it is not."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from riata.linear import problem
from tests.support import data
from tests.support.optimality import Objective

each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])


@each_container
@pytest.mark.parametrize(("span", "degree"), [((0, 1), 12), ((1990, 2020), 4), ((1990, 2020), 5)])
def test_the_gap_of_a_polynomial_fit_is_true(container, span, degree):
    X = np.linspace(*span, 200)[:, None] ** np.arange(1, degree + 1)
    y = np.sin(np.linspace(0, 12, 200)) + 0.1 * np.random.default_rng(0).normal(size=200)
    objective = Objective(X, y)
    length = np.linalg.norm(objective.X, axis=0)
    best = np.linalg.lstsq(objective.X / length, objective.y)[0] / length
    with warnings.catch_warnings(action="ignore"):
        model = riata.Lasso(0).fit(container(X), y)
    assert objective.value(0, model.coef_) - objective.value(0, best) <= model.dual_gap_ + 1e-6


@each_container
@pytest.mark.parametrize("shift", [1e7, data.UNIX_TIME])
def test_the_gap_is_true_for_two_columns_of_times_without_an_intercept(container, shift):
    X, y = data.regression()
    X[:, :2] += shift
    objective = Objective(X, y, fit_intercept=False)
    guess = np.array([1.7 + y.mean() / shift, -1.7, 1, 0, 0, 0])
    with warnings.catch_warnings(action="ignore"):
        model = riata.Lasso(0.01, fit_intercept=False).fit(container(X), y)
    assert objective.value(0.01, model.coef_) - objective.value(0.01, guess) <= model.dual_gap_


def test_sparse_times_lose_nothing_in_a_fold_that_holds_none_of_their_zeros():
    X, y = data.regression(100)
    X[:70, 0] += data.UNIX_TIME
    X[70:, 0] = 0
    model = riata.LassoCV(alphas=[0.05], cv=[(np.arange(50), np.arange(50, 70))])
    assert_allclose(model.fit(sparse.csc_array(X), y).cv_.mean, model.fit(X, y).cv_.mean, rtol=1e-3)


@pytest.mark.parametrize("gram_limit", [2, problem.GRAM_LIMIT])
def test_a_sparse_path_converges_as_its_support_nears_the_number_of_rows(gram_limit, monkeypatch):
    monkeypatch.setattr(problem, "GRAM_LIMIT", gram_limit)
    rng = np.random.default_rng(0)
    X = (sparse.random_array((600, 10_000), density=0.002, rng=rng, format="csc") > 0).astype(float)
    y = X @ (rng.normal(size=10_000) * (rng.random(10_000) < 0.2)) + 0.3 * rng.normal(size=600)
    path = riata.fit_path(X, y, eps=1e-3, alphas=20)
    assert path.dual_gap.max() <= 1e-6
    assert np.count_nonzero(path.coef[-1]) > 550


@each_container
def test_an_unpenalised_polynomial_is_solved_and_a_duplicate_column_is_no_cause_to_warn(container):
    X = np.linspace(1990, 2020, 200)[:, None] ** np.array([1, 2, 3, 4, 1])
    y = np.sin(np.linspace(0, 12, 200))
    fitted = np.polynomial.Polynomial.fit(X[:, 0], y, 4)(X[:, 0])
    assert_allclose(riata.Lasso(0).fit(container(X), y).predict(X), fitted, atol=1e-4)


def test_a_start_at_zero_converges_when_the_first_sweep_frees_far_more_columns_than_rows():
    for seed in range(30):
        X, y = data.regression(3, 24, seed=seed)
        model = riata.Lasso(1e9, warm_start=True).fit(X, y).set_params(alpha=1e-4).fit(X, y)
        assert Objective(X, y).violation(1e-4, model.coef_) < 1e-5
