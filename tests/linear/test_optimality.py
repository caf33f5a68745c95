"""Every route of the descent reaches the optimum, and the gap that it reports is a true bound."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import riata
from benchmarks.baselines.elastic_net import elastic_net_path
from tests.support import data
from tests.support.optimality import Objective
from tests.support.storage import DENSE_FORMS, SPARSE_FORMS, left_unchanged

ROUNDING = 1e-11


@st.composite
def problems(draw, route, *, bounded=True):
    """X, the same X in some storage that keeps to the route, y and options."""
    (n, p), seed = route.shape, draw(st.integers(0, 2**32 - 1))
    rng = np.random.default_rng(seed)
    correlation, density = draw(st.sampled_from([(0, 1), (0.9, 1), (0.3, 0.3)]))
    X, y = data.regression(n, p, correlation=correlation, density=density, seed=seed)
    X = (X + draw(st.sampled_from([0, 8])) * (rng.random(p) < 0.3)) * 2.0 ** rng.integers(-2, 3, p)
    choices = {
        "sample_weight": rng.integers(4, size=n) * rng.uniform(0.5, 2, n),
        "offset": rng.normal(size=n),
        "fit_intercept": False,
        "standardize": True,
        "penalty_factor": rng.uniform(0.2, 3, p) * (np.arange(p) % (p // 2) != 1),
    }
    if bounded:
        lower, upper = rng.choice([-np.inf, -0.3, 0], p), rng.choice([np.inf, 0.4, 0], p)
        lower[5], upper[5] = draw(st.sampled_from([(0, 1), (0.25, 1)]))
        choices |= {"bounds": (lower, upper), "positive": True}
    options = {name: value for name, value in choices.items() if draw(st.booleans())}
    options["l1_ratio"] = draw(st.sampled_from([1.0, 0.5, 0.05, 0.0]))
    forms = SPARSE_FORMS if sparse.issparse(route.store(X)) else DENSE_FORMS
    return X, forms[draw(st.sampled_from(list(forms)))](X), y, options


def assert_optimal(objective, alpha, coef, intercept):
    assert objective.violation(alpha, coef) < 2e-6
    assert intercept == pytest.approx(objective.intercept(coef), abs=1e-5)


@given(source=st.data())
def test_a_path_meets_the_optimality_conditions(route, source):
    X, stored, y, options = source.draw(problems(route))
    with left_unchanged(stored, y):
        path = riata.fit_path(stored, y, alphas=12, eps=1e-2, tol=1e-12, **options)
    objective = Objective(X, y, **options)
    for alpha, coef, intercept in zip(path.alphas, path.coef, path.intercept, strict=True):
        assert_optimal(objective, alpha, coef, intercept)


@given(source=st.data(), alpha=st.sampled_from([0.02, 0.3, 5.0]))
def test_a_single_fit_meets_the_optimality_conditions(route, source, alpha):
    X, stored, y, options = source.draw(problems(route))
    rows = {name: options.pop(name, None) for name in ("sample_weight", "offset")}
    model = riata.ElasticNet(alpha, tol=1e-12, **options).fit(stored, y, **rows)
    assert_optimal(Objective(X, y, **options, **rows), alpha, model.coef_, model.intercept_)


@given(source=st.data(), stop=st.sampled_from([{}, {"tol": 1e-2}, {"max_iter": 1}]))
def test_the_gap_bounds_the_distance_to_the_optimum_however_early_the_stop(route, source, stop):
    X, stored, y, options = source.draw(problems(route))
    objective = Objective(X, y, **options)
    best = riata.fit_path(stored, y, alphas=5, eps=1e-2, tol=1e-12, **options)
    with warnings.catch_warnings(record=True, action="always") as caught:
        path = riata.fit_path(stored, y, alphas=best.alphas, **options, **stop)
    for alpha, coef, optimum, gap in zip(path.alphas, path.coef, best.coef, path.dual_gap, strict=True):
        assert objective.violation(alpha, optimum) < 2e-6
        assert objective.value(alpha, coef) - objective.value(alpha, optimum) <= gap + ROUNDING
    unfinished = path.dual_gap.max() > stop.get("tol", 1e-6)
    assert [warning.category for warning in caught] == [ConvergenceWarning] * int(unfinished)
    assert "max_iter" in stop or not unfinished


@given(source=st.data())
def test_a_dual_point_made_in_numpy_certifies_the_default_accuracy(route, source):
    X, stored, y, options = source.draw(problems(route, bounded=False))
    objective = Objective(X, y, **options)
    path = riata.fit_path(stored, y, alphas=5, eps=1e-2, **options)
    tight = riata.fit_path(stored, y, alphas=path.alphas, tol=1e-12, **options)
    for alpha, coef, near, gap in zip(path.alphas, path.coef, tight.coef, path.dual_gap, strict=True):
        # Any dual point bounds the optimum from below, whoever proposed it.
        assert -ROUNDING <= objective.value(alpha, coef) - objective.dual_value(alpha, near) <= gap + 1e-8
        assert gap <= 1e-6


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_the_path_equals_the_numpy_baseline(route, l1_ratio):
    n, p = route.shape
    X, y = data.regression(n, p, correlation=0.2)
    options = {
        "l1_ratio": l1_ratio,
        "sample_weight": np.linspace(1, 3, n),
        "penalty_factor": np.linspace(0, 2, p) ** 0.1,
        "bounds": (-1, 1.5),
    }
    path = riata.fit_path(route.store(X), y, alphas=6, eps=0.05, tol=1e-13, **options)
    coef, intercept = elastic_net_path(X, y, path.alphas, **options)
    assert_allclose(path.coef, coef, atol=1e-5)
    assert_allclose(path.intercept, intercept, atol=1e-5)
    assert_array_equal(path.coef[1:] == 0, coef[1:] == 0)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_sketch_misses_no_column_that_is_barely_over_the_threshold(order, dtype):
    # The columns' pulls differ by less than 16 bits resolve, so only the error bound can find the strongest.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 400)), rng.normal(size=1100)
    y = (y - y.mean()) / y.std()
    X += np.outer(y, 1e-3 * (1 + 1e-3 * rng.random(400)) - X.T @ y / len(y))
    X = np.array(X, dtype=dtype, order=order)
    pull = Objective(X, y).pull(np.zeros(400))
    model = riata.Lasso(np.sort(pull)[-6:-4].mean(), tol=0).fit(X, y)
    assert model.coef_[np.argmax(pull)] > 0
    assert Objective(X, y).violation(model.alpha, model.coef_) < 1e-12


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_collinear_spectra_are_solved_to_the_end_of_the_path(l1_ratio, container):
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 200) - rng.random((8, 1))) / 0.1) ** 2))
    amounts = rng.random((50, 8))
    X, y = amounts @ peaks + 1e-4 * rng.normal(size=(50, 200)), amounts[:, 0] + 0.01 * rng.normal(size=50)
    path = riata.fit_path(container(X), y, l1_ratio=l1_ratio, eps=1e-5, alphas=30)
    objective = Objective(X, y, l1_ratio=l1_ratio)
    for alpha, coef in zip(path.alphas, path.coef, strict=True):
        assert objective.value(alpha, coef) - objective.dual_value(alpha, coef) < 1.1e-6


def test_a_gram_matrix_of_several_panels_is_right():
    X, y = data.regression(500, 700)
    path = riata.fit_path(X, y, alphas=4, eps=1e-2, tol=1e-12)
    assert (path.support > 640).any()
    assert_optimal(Objective(X, y), path.alphas[-1], path.coef[-1], path.intercept[-1])


def test_running_out_of_rounds_warns_and_names_the_way_out():
    X, y = data.regression(60, 200, correlation=0.95)
    with pytest.warns(ConvergenceWarning, match="max_iter=1") as caught:
        model = riata.Lasso(1e-3, max_iter=1, tol=1e-12).fit(X, y)
    assert model.dual_gap_ > 1e-12
    assert caught[0].filename == __file__


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize("options", [{}, {"positive": True}, {"fit_intercept": False}, {"standardize": True}])
def test_sweeps_over_hundreds_of_common_and_rare_words_reach_the_optimum(l1_ratio, options):
    rng = np.random.default_rng(0)
    X = rng.poisson(20 / np.arange(1, 1501) ** 0.9, (600, 1500)).astype(float)
    y, weight = X @ rng.normal(size=1500) + rng.normal(size=600), rng.integers(3, size=600)
    model = riata.ElasticNet(0.05, l1_ratio=l1_ratio, **options).fit(sparse.csr_array(X), y, weight)
    exact = riata.ElasticNet(0.05, l1_ratio=l1_ratio, tol=1e-12, **options).fit(X, y, weight)
    objective = Objective(X, y, l1_ratio=l1_ratio, sample_weight=weight, **options)
    assert np.count_nonzero(exact.coef_) > 150
    assert_optimal(objective, 0.05, exact.coef_, exact.intercept_)
    excess = objective.value(0.05, model.coef_) - objective.value(0.05, exact.coef_)
    assert excess - ROUNDING <= model.dual_gap_ <= 1e-6
    assert model.intercept_ == pytest.approx(objective.intercept(model.coef_), abs=1e-3)
