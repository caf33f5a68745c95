"""Problems near the limits of float64: a fit is right, or else its gap says that it is not."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import riata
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
