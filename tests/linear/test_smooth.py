"""Ridge-penalised classes on many coefficients: the optimum, a true gap, and the descent where that fails."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

import riata
from riata.linear import path
from riata.linear.smooth import path as smooth
from riata.linear.smooth.newton import SmoothNewton
from tests.support import data
from tests.support.storage import DENSE_FORMS, SPARSE_FORMS, left_unchanged

FORMS = {**DENSE_FORMS, **SPARSE_FORMS}


@pytest.fixture
def no_descent(monkeypatch):
    monkeypatch.setattr(smooth, "_FEWEST_COLUMNS", 0)
    monkeypatch.setattr(smooth, "_FEWEST_PRODUCTS", 0)
    monkeypatch.setattr(path.PathFit, "_begin", lambda *_: pytest.fail("the descent was asked"))


def by_descent(call):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(path, "is_smooth", lambda _: False)
        patch.setattr(path.PathFit, "_begin", BEGIN)
        return call()


BEGIN = path.PathFit._begin


def objective(model, X, y, weight, ridge):
    link = X @ model.coef_.T + model.intercept_
    link = np.column_stack([np.zeros(len(y)), link]) if link.shape[1] == 1 else link
    loss = special.logsumexp(link, axis=1) - link[np.arange(len(y)), model.classes_.searchsorted(y)]
    return (weight @ loss + np.sum(ridge * model.coef_**2) / 2) / weight.sum()


@given(
    shape=st.sampled_from([(300, 40), (40, 200), (90, 100)]),
    n_classes=st.sampled_from([2, 3, 11]),
    form=st.sampled_from(sorted(FORMS)),
    C=st.sampled_from([0.01, 1, 100]),
    flags=st.tuples(*[st.booleans()] * 5),
    seed=st.integers(0, 1000),
)
def test_the_gap_bounds_the_excess_over_the_optimum(no_descent, shape, n_classes, form, C, flags, seed):
    (n, p), rng = shape, np.random.default_rng(seed)
    fit_intercept, standardize, weighted, factors, far = flags
    X = np.round(rng.normal(size=shape) * 4) * (rng.random(shape) < 0.4) * 2.0 ** rng.integers(-3, 2, p)
    y = np.argsort(np.argsort(X[:, :5].sum(axis=1) + rng.normal(size=n))) * n_classes // n
    X[:, 7], X[:, 8], X[:, 9] = 0, 3, X[:, 9] + 4096 * (far and fit_intercept)
    weight = rng.uniform(0.2, 3, n) if weighted else np.ones(n)
    factor = rng.uniform(0.3, 3, p) if factors else np.ones(p)
    options = {"C": C, "fit_intercept": fit_intercept, "standardize": standardize, "penalty_factor": factor}
    with left_unchanged(stored := FORMS[form](X), y):
        model = riata.LogisticRegression(**options).fit(stored, y, weight)
    exact = by_descent(lambda: riata.LogisticRegression(tol=1e-12, **options).fit(X, y, weight))
    variance = np.average((X - np.average(X, axis=0, weights=weight)) ** 2, axis=0, weights=weight)
    ridge = factor / C * np.where(standardize & (variance > 1e-20), variance, 1)
    excess = objective(model, X, y, weight, ridge) - objective(exact, X, y, weight, ridge)
    assert excess <= model.dual_gap_ * np.log(n_classes) + 1e-11
    assert model.dual_gap_ <= 1e-6
    tight = riata.LogisticRegression(tol=1e-12, **options).fit(stored, y, weight)
    assert_allclose(tight.predict_proba(X), exact.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(120, 30), (40, 200)])
def test_a_curve_equals_the_descents_when_a_fold_lacks_a_class(no_descent, container, shape):
    X, y = data.classification(*shape, n_classes=3)
    y[0] = 3
    rows = np.arange(len(y))
    options = {"Cs": 6, "tol": 1e-10, "cv": [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]}
    model = riata.LogisticRegressionCV(**options).fit(container(X), y)
    exact = by_descent(lambda: riata.LogisticRegressionCV(**options).fit(X, y))
    assert_allclose(model.Cs_, exact.Cs_)
    assert_allclose(model.cv_.fold_losses, exact.cv_.fold_losses, rtol=1e-3)
    assert_allclose(model.intercept_, exact.intercept_, atol=1e-3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(400, 30), (40, 200)])
@pytest.mark.parametrize(("unit", "shift"), [(1e-90, 0), (1e90, 0), (1, data.UNIX_TIME)])
def test_units_and_offsets_change_no_standardised_fit(no_descent, container, shape, unit, shift):
    X, y = data.classification(*shape, n_classes=3)
    moved = container(X * unit + shift)
    model = riata.LogisticRegression(standardize=True, tol=1e-10)
    assert_allclose(model.fit(moved, y).predict_proba(moved), model.fit(X, y).predict_proba(X), atol=1e-4)


def test_a_warm_start_at_the_optimum_stays_there(no_descent):
    X, y = data.classification(300, 40, n_classes=4)
    model = riata.LogisticRegression(warm_start=True, tol=1e-10).fit(X + 5, y)
    coef = model.coef_
    assert model.n_iter_[0] > 3
    assert model.set_params(tol=1e-6).fit(X + 5, y).n_iter_[0] == 1
    assert_allclose(model.coef_, coef, atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(6000, 300), (200, 9000)])
def test_threads_change_nothing(container, shape):
    X, y = data.classification(*shape, n_classes=3)
    one, many = (riata.LogisticRegression(C=0.1, n_jobs=n_jobs).fit(container(X), y) for n_jobs in (1, 3))
    assert_array_equal(one.coef_, many.coef_)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_start_and_end_times_among_many_columns_reach_their_difference(container):
    X, y = data.classification(1000, 120)
    start = data.UNIX_TIME + np.random.default_rng(0).uniform(0, 3e7, len(y))
    times = np.column_stack([start, start + 10 * X[:, 0], X[:, 1:]])
    model = riata.LogisticRegression().fit(container(times), y)
    tame = np.column_stack([(start - start.mean()) / start.std(), 10 * X[:, 0], X[:, 1:]])
    truth = riata.LogisticRegression(penalty_factor=[0, 2] + [1] * 119, tol=1e-12).fit(tame, y)
    assert_allclose(model.predict_proba(times), truth.predict_proba(tame), atol=2e-3)


def test_a_fit_that_stalls_soon_leaves_it_to_the_descent(monkeypatch):
    X, y = data.classification(1000, 100)
    steps, find_step = [], SmoothNewton._find_step
    monkeypatch.setattr(SmoothNewton, "_find_step", lambda *given: steps.append(1) or find_step(*given))
    monkeypatch.setattr(SmoothNewton, "_take_step", lambda *_: True)
    model = riata.LogisticRegression().fit(X, y)
    assert 0 < len(steps) <= 50
    assert_array_equal(model.coef_, by_descent(lambda: riata.LogisticRegression().fit(X, y)).coef_)
