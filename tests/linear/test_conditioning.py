"""Problems near the limits of float64: a fit is right, and its gap is true."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier

import riata
from riata.linear import path, problem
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

    def unexplained(coef):
        # In float64, terms of 1e12 would leave this 1e-6 of rounding.
        exact = np.vectorize(Fraction, otypes=[object])
        return np.var(
            (exact(y) - exact(X) @ exact(coef) - Fraction(model.intercept_)).astype(float)
        ) / np.var(y)

    assert unexplained(model.coef_) - unexplained(best) <= model.dual_gap_ + 1e-7


def with_times(X, shift):
    """X with two columns of times, and the columns that give the same fit beside an intercept."""
    times = X.copy()
    times[:, :2] += shift
    return times, np.column_stack([X[:, 0] - X[:, 1], X[:, 2:]])


@each_container
@pytest.mark.parametrize("shift", [1e8, data.UNIX_TIME])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson"])
def test_two_columns_of_times_act_as_their_difference_and_an_intercept(container, shift, l1_ratio, family):
    X, y = (
        data.regression()
        if family == "gaussian"
        else data.classification(n_classes=2 + (family != "binomial"))
    )
    times, tame = with_times(X, shift)
    options = {"family": family, "l1_ratio": l1_ratio, "alphas": [0.1, 0.01]}
    found = riata.fit_path(container(times), y, fit_intercept=False, **options)
    # The two coefficients are opposite to within 1 / shift, so the difference pays twice.
    truth = riata.fit_path(tame, y, penalty_factor=[2] + [1] * (X.shape[1] - 2), tol=1e-12, **options)
    assert_allclose(found.predict(times), truth.predict(tame), atol=1e-3)
    assert found.dual_gap.max() <= 1e-6


@pytest.mark.parametrize(
    ("model", "p"),
    [
        (riata.LassoLars(0.01), 6),
        (riata.Lasso(0.01, bounds=(-1.2, 5)), 6),
        (riata.LassoCV(alphas=[0.1, 0.01]), 6),
        (riata.Lasso(0.05), 400),
        (riata.LogisticRegression(), 200),
    ],
    ids=repr,
)
def test_columns_of_times_are_solved_by_every_route(model, p):
    X, y = data.classification(150, p) if is_classifier(model) else data.regression(150, p)
    times, tame = with_times(X, data.UNIX_TIME)
    fitted = clone(model).set_params(fit_intercept=False).fit(times, y)
    model = riata.Lasso(0.01) if isinstance(model, riata.LassoLars) else clone(model)
    model.set_params(penalty_factor=[2] + [1] * (p - 2), tol=1e-12)
    if getattr(model, "bounds", None):
        model.set_params(bounds=(-1.2, [1.2] + [5] * (p - 2)))
    assert_allclose(np.ravel(fitted.coef_)[2:], np.ravel(model.fit(tame, y).coef_)[1:], atol=1e-3)
    assert_allclose(np.ravel(fitted.coef_)[:2], np.ravel(model.coef_)[0] * np.array([1, -1]), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_start_and_end_times_do_not_make_newtons_steps_creep(n_classes):
    X, y = data.classification(n_classes=n_classes)
    start = data.UNIX_TIME + np.random.default_rng(0).uniform(0, 3e7, len(y))
    times = np.column_stack([start, start + 100 + 10 * X[:, 0], X[:, 1:]])
    model = riata.LogisticRegressionCV(cv=2, fit_intercept=n_classes == 3).fit(times, y)
    assert model.n_iter_.max() <= 20
    assert model.cv_.mean.min() < 0.85 * np.log(n_classes)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_unpenalised_classes_on_the_raw_powers_of_a_year_equal_those_on_centred_powers(n_classes):
    year = np.linspace(1990, 2020, 300)[:, None]
    score = np.sin(np.linspace(0, 9, 300)) + np.random.default_rng(0).normal(size=300)
    y = np.argsort(np.argsort(score)) * n_classes // 300
    raw, tame = year ** np.arange(1, 5), ((year - 2005) / 15) ** np.arange(1, 5)
    found, truth = (
        riata.LogisticRegression(C=np.inf, tol=tol).fit(X, y).predict_proba(X)
        for X, tol in [(raw, 1e-6), (tame, 1e-12)]
    )
    assert_allclose(found, truth, atol=1e-3)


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
    found = riata.fit_path(X, y, eps=1e-3, alphas=20)
    assert found.dual_gap.max() <= 1e-6
    assert np.count_nonzero(found.coef[-1]) > 550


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


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_columns_of_times_are_solved_in_any_units_of_the_target(unit):
    X, y = data.regression(150, 400)
    times, _ = with_times(X, data.UNIX_TIME)
    plain = riata.Lasso(0.01, fit_intercept=False).fit(times, y)
    scaled = riata.Lasso(0.01 * unit, fit_intercept=False).fit(times, y * unit)
    assert_allclose(scaled.coef_ / unit, plain.coef_, atol=1e-3)


@each_container
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_all_the_levels_of_categories_need_no_factorisation_of_the_rows(container, family, monkeypatch):
    monkeypatch.setattr(path, "audited", lambda *_, **__: pytest.fail("exact dependence was audited"))
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(levels)[rng.integers(levels, size=3000)] for levels in (2, 4, 20, 60)])
    y = X @ rng.normal(size=X.shape[1]) + 2 * rng.normal(size=3000)
    found = riata.fit_path(container(X), y if family == "gaussian" else y > np.median(y), family=family)
    assert found.dual_gap.max() <= 1e-6
    if family == "gaussian":
        assert Objective(X, y).violation(found.alphas[-1], found.coef[-1]) < 1e-5


@pytest.mark.parametrize("narrowness", [1e-5, 1e-7, 1e-9])
def test_lars_ends_at_least_squares_on_columns_that_nearly_repeat(narrowness):
    x, difference = np.random.default_rng(0).normal(size=(2, 200))
    X, y = np.column_stack([x, x + narrowness * difference]), x + difference
    assert riata.LassoLars(0).fit(X, y).score(X, y) > 1 - 1e-9


@pytest.mark.parametrize("seed", [5, 8, 11])
def test_a_relaxed_fit_on_times_is_the_unpenalised_fit_of_the_penalised_support(seed):
    rng = np.random.default_rng(seed)
    start, duration = data.UNIX_TIME + 3e7 * rng.random(500), 60 * rng.random(500)
    X = np.column_stack([start, start + duration, rng.normal(size=(500, 4))])
    score = duration / 10 + X[:, 2] + rng.logistic(size=500)
    y = np.digitize(score, np.quantile(score, [1 / 3, 2 / 3]))
    penalised, relaxed = (riata.LogisticRegression(l1_ratio=1, relax=relax).fit(X, y) for relax in (0, 1))
    used = penalised.coef_ != 0
    assert ((relaxed.coef_ != 0) == used).all()
    pull = (np.eye(3)[y] - relaxed.predict_proba(X)).T @ (X - X.mean(axis=0)) / X.std(axis=0) / len(y)
    assert np.abs(pull[used]).max() < 1e-3


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_row_of_huge_values_on_its_own_side_changes_no_fit(n_classes, sign):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, 6))
    y = np.argsort(np.argsort(X.sum(axis=1) + rng.normal(size=500))) * n_classes // 500
    X[0], y[0] = sign * 99_999_999, (n_classes - 1) * (sign > 0)
    found, truth = (riata.LogisticRegression().fit(X[first:], y[first:]) for first in (0, 1))
    assert_allclose(found.coef_, truth.coef_, atol=5e-3)


def test_a_faint_penalty_on_partly_separated_classes_reaches_the_unpenalised_loss():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(1000, 99)) * (rng.random((1000, 99)) < 0.1)
    y = X[:, :5].sum(axis=1) + 1e-9 * rng.normal(size=1000) > 0
    with pytest.warns(UserWarning, match="Separation"):
        free = riata.LogisticRegression(C=np.inf).fit(X, y)
    faint = riata.LogisticRegression(C=1e20).fit(X, y)
    losses = [np.logaddexp(0, (1 - 2 * y) * model.decision_function(X)).mean() for model in (faint, free)]
    assert losses[0] < losses[1] + 1e-6


@each_container
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("count", "code"), [(1, 999_999_999), (20, 99_999_999), (20, 1e9)])
def test_a_huge_code_in_one_class_leaves_its_column_in_use(container, l1_ratio, count, code):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(600, 3))
    y = 2 * X[:, 0] + X[:, 1] + rng.logistic(size=600) > 0
    X[:count, 0], y[:count] = code, True
    model = riata.LogisticRegression(l1_ratio=l1_ratio)
    assert_allclose(model.fit(container(X), y).coef_, model.fit(X[count:], y[count:]).coef_, atol=5e-3)
