"""A column's offset changes no held-out loss and no coefficient."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata

FAR = 2.0**40
MODELS = {
    "lasso": lambda: riata.LassoCV(cv=3, alphas=8, tol=1e-12),
    "relaxed": lambda: riata.LassoCV(cv=3, alphas=8, relax=[0, 1], tol=1e-12),
    "named score": lambda: riata.LassoCV(cv=3, alphas=8, scoring="neg_mean_absolute_error", tol=1e-12),
    "logistic": lambda: riata.LogisticRegressionCV(cv=3, Cs=6, tol=1e-12),
    "mean of folds": lambda: riata.LogisticRegressionCV(cv=3, Cs=6, tol=1e-12, refit=False),
    "lars": lambda: riata.LarsENCV(cv=3, alphas=8),
    "ridge folds": lambda: riata.RidgeCV(8, cv=3),
    "ridge": lambda: riata.RidgeCV(8),
}


def task(n=90, p=4):
    """Values on a grid coarse enough that adding the offset rounds nothing."""
    rng = np.random.default_rng(0)
    X = np.round(256 * rng.normal(size=(n, p))) / 256
    return X, X[:, 1] - X[:, 0] + rng.normal(size=n), FAR * (np.arange(p) == 1)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("shape", [(90, 4), (45, 100)], ids=["tall", "wide"])
@pytest.mark.parametrize("name", MODELS)
def test_an_offset_changes_no_held_out_loss(name, shape, container):
    X, y, shift = task(*shape)
    y = y > 0 if hasattr(MODELS[name](), "Cs") else y
    near, far = MODELS[name]().fit(container(X), y), MODELS[name]().fit(container(X + shift), y)
    assert_allclose(far.cv_.fold_losses, near.cv_.fold_losses, rtol=1e-7)
    assert_allclose(far.coef_, near.coef_, atol=1e-7)
    assert_allclose(far.intercept_ + far.coef_ @ shift, near.intercept_, atol=1e-3)
    if hasattr(near, "path_"):
        assert_allclose(far.path_.predict(X + shift), near.path_.predict(X), atol=1e-2)


def test_a_scorer_of_the_users_own_sees_the_columns_as_given():
    X, y, shift = task()

    def score(model, rows, target):
        assert_array_equal(np.round(rows[:, 1] / FAR), 1)
        return -np.mean(np.square(model.predict(rows) - target))

    model = riata.LassoCV(cv=3, alphas=8, scoring=score).fit(X + shift, y)
    assert_allclose(model.cv_.mean, riata.LassoCV(cv=3, alphas=8).fit(X, y).cv_.mean, rtol=1e-3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_nearly_equal_columns_far_from_zero_are_still_told_apart(container):
    X, y, _ = task()
    X[:, 1] = X[:, 0] + 2.0**-22 * X[:, 1]
    expected = riata.LinearRegression().fit(X, y).coef_
    model = riata.Lasso(alpha=1e-18, tol=1e-12).fit(container(X + 2.0**20), y)
    assert_allclose(model.coef_, expected, rtol=1e-6)
