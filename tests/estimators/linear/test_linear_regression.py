import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import linear_model

import riata
from tests.support import data
from tests.support.ridge import CONTAINERS, SHAPES, awkward, large_sparse, rational_ridge, ridge

each_container = pytest.mark.parametrize("container", CONTAINERS)

# Longley (1967), as in NIST's Statistical Reference Datasets: employment, then its six predictors.
LONGLEY = np.array(
    [
        [60323, 83.0, 234289, 2356, 1590, 107608, 1947],
        [61122, 88.5, 259426, 2325, 1456, 108632, 1948],
        [60171, 88.2, 258054, 3682, 1616, 109773, 1949],
        [61187, 89.5, 284599, 3351, 1650, 110929, 1950],
        [63221, 96.2, 328975, 2099, 3099, 112075, 1951],
        [63639, 98.1, 346999, 1932, 3594, 113270, 1952],
        [64989, 99.0, 365385, 1870, 3547, 115094, 1953],
        [63761, 100.0, 363112, 3578, 3350, 116219, 1954],
        [66019, 101.2, 397469, 2904, 3048, 117388, 1955],
        [67857, 104.6, 419180, 2822, 2857, 118734, 1956],
        [68169, 108.4, 442769, 2936, 2798, 120445, 1957],
        [66513, 110.8, 444546, 4681, 2637, 121950, 1958],
        [68655, 112.6, 482704, 3813, 2552, 123366, 1959],
        [69564, 114.2, 502601, 3931, 2514, 125368, 1960],
        [69331, 115.7, 518173, 4806, 2572, 127852, 1961],
        [70551, 116.9, 554894, 4007, 2827, 130081, 1962],
    ]
)
# NIST's certified estimates and their deviations, the intercept first.
CERTIFIED = np.array(
    [
        [-3482258.63459582, 890420.383607373],
        [15.0618722713733, 84.9149257747669],
        [-0.358191792925910e-01, 0.334910077722432e-01],
        [-2.02022980381683, 0.488399681651699],
        [-1.03322686717359, 0.214274163161675],
        [-0.511041056535807e-01, 0.226073200069370],
        [1829.15146461355, 455.478499142212],
    ]
)


@each_container
def test_longleys_certified_values_are_met(container):
    model = riata.LinearRegression().fit(container(LONGLEY[:, 1:]), LONGLEY[:, 0])
    assert_allclose(np.r_[model.intercept_, model.coef_], CERTIFIED[:, 0], rtol=1e-11)
    assert_allclose(np.r_[model.intercept_se_, model.coef_se_], CERTIFIED[:, 1], rtol=1e-10)
    assert model.residual_std_ == pytest.approx(304.854073561965, rel=1e-12)
    assert (model.rank_, model.residual_df_) == (6, 9)


@each_container
@pytest.mark.parametrize(
    ("ends", "degree", "error"), [((-9, -3), 10, 1e-5), ((0, 1), 14, 1e-4), ((0, 20), 5, 1e-10)]
)
def test_a_polynomial_of_high_degree_keeps_its_digits(container, ends, degree, error):
    x = np.linspace(*ends, 82)
    X, y = x[:, None] ** np.arange(1, degree + 1), np.sin(x) + 0.01 * np.random.default_rng(0).normal(size=82)
    model = riata.LinearRegression().fit(container(X), y)
    assert model.rank_ == degree
    assert_allclose(model.coef_, rational_ridge(X, y, 0), rtol=error)


@each_container
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("copies", [1, 2])
def test_columns_of_very_different_units_are_all_kept(container, standardize, copies):
    X, y = data.regression(p=5, correlation=0.5)
    units = np.geomspace(1e-8, 1e8, 5)
    model = riata.LinearRegression(standardize=standardize).fit(container(np.tile(X * units, copies)), y)
    assert model.rank_ == 5
    assert_allclose(model.coef_, np.tile(ridge(X, y, 0)[0] / units / copies, copies), rtol=1e-9)


@given(
    n=st.integers(3, 30),
    p=st.integers(4, 40),
    seed=st.integers(0, 999),
    container=st.sampled_from(CONTAINERS),
    intercept=st.booleans(),
)
def test_dependent_columns_get_the_least_norm(n, p, seed, container, intercept):
    X, y, weight, _ = awkward(n, p, seed)
    model = riata.LinearRegression(fit_intercept=intercept).fit(container(X), y, weight)
    assert_allclose(model.coef_, ridge(X, y, 0, weight, intercept)[0], rtol=1e-6, atol=1e-7)
    assert model.rank_ == np.linalg.matrix_rank(X - intercept * X[0])


@each_container
def test_a_copy_that_differs_only_by_rounding_is_dependent(container):
    rng = np.random.default_rng(0)
    celsius = rng.normal(size=50)
    model = riata.LinearRegression().fit(
        container(np.c_[celsius, celsius + 273.15]), celsius + rng.normal(size=50)
    )
    assert model.rank_ == 1
    assert model.coef_[0] == pytest.approx(model.coef_[1])


@each_container
def test_a_full_set_of_indicators_is_dependent_however_many_the_rows(container):
    rng = np.random.default_rng(0)
    X = np.eye(3)[rng.integers(3, size=300_001)]
    model = riata.LinearRegression().fit(container(X), X @ [1, 2, 6] + rng.normal(size=len(X)))
    assert model.rank_ == 2
    assert_allclose(model.coef_, [-2, -1, 3], atol=0.02)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_the_attributes_match_scikit_learns(shape, n_targets):
    X, y = data.regression(*shape)
    Y, weight = np.column_stack([y, y**2])[:, :n_targets], np.linspace(1, 4, len(y))
    ours, theirs = (
        riata.LinearRegression().fit(X, Y, weight),
        linear_model.LinearRegression().fit(X, Y, weight),
    )
    for name in ("coef_", "intercept_", "singular_", "rank_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, strict=True)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9, strict=True)


@pytest.mark.parametrize("intercept", [False, True])
def test_standard_errors_count_a_row_as_often_as_its_weight(intercept):
    X, y = data.regression()
    weight, rows = data.counted_rows(len(y))
    model = riata.LinearRegression(fit_intercept=intercept).fit(X, y, weight)
    design = np.column_stack([X[rows], np.ones((len(rows), int(intercept)))])
    variance = np.linalg.lstsq(design, y[rows])[1] / (len(rows) - design.shape[1])
    expected = np.sqrt(variance * np.linalg.inv(design.T @ design).diagonal())
    assert_allclose(np.r_[model.coef_se_, model.intercept_se_], np.r_[expected, 0][:7], rtol=1e-10)
    assert model.residual_std_ == pytest.approx(np.sqrt(variance[0]))


def test_only_unidentified_coefficients_lose_their_standard_errors():
    X, y = data.regression(p=3)
    model, plain = riata.LinearRegression().fit(X[:, [0, 1, 2, 1]], y), riata.LinearRegression().fit(X, y)
    assert_allclose(model.coef_se_, [plain.coef_se_[0], np.nan, plain.coef_se_[2], np.nan])


def test_a_nearly_exact_fit_still_measures_its_noise():
    X, _ = data.regression()
    noise = np.random.default_rng(5).normal(size=len(X))
    faint, loud = (riata.LinearRegression().fit(X, X.sum(axis=1) + size * noise) for size in (1e-10, 1))
    assert faint.residual_std_ == pytest.approx(1e-10 * loud.residual_std_, rel=1e-4, abs=0)


def test_a_tables_categories_get_standard_errors():
    X, y = data.regression(p=1)
    table = pd.DataFrame({"x": X[:, 0], "kind": np.resize(["a", "b", "c"], len(y))})
    assert np.isfinite(riata.LinearRegression().fit(table, y).coef_se_).sum() == 3


def test_positive_equals_non_negative_least_squares():
    X, y = data.regression()
    model = riata.LinearRegression().fit(X, y).set_params(positive=True).fit(X, y)
    assert_allclose(model.coef_, optimize.nnls(X - X.mean(axis=0), y - y.mean())[0], atol=1e-6)
    assert_array_equal([hasattr(model, name) for name in ("coef_se_", "singular_")], False)


@pytest.mark.parametrize("shape", [(4000, 1100), (700, 3000)], ids=["tall", "wide"])
def test_iterating_finds_the_least_norm(shape):
    X, y = large_sparse(*shape, per_row=12)
    X = X[:, np.r_[: shape[1], :5]]
    model = riata.LinearRegression().fit(X, y)
    assert model.solver_ == "conjugate gradients"
    assert_allclose(model.coef_, riata.LinearRegression().fit(X.toarray(), y).coef_, atol=1e-5)


def test_the_summary_shows_the_standard_errors():
    frame = riata.LinearRegression().fit(LONGLEY[:, 1:], LONGLEY[:, 0]).summary().to_frame()
    assert_allclose(frame["std error"], CERTIFIED[:, 1])


@pytest.mark.parametrize("dependent", [False, True])
def test_sparse_columns_are_rescaled_only_where_the_solution_is_unique(dependent):
    rng = np.random.default_rng(0)
    places = (1100 * rng.random(40_000) ** 3).astype(int)
    X = sparse.csr_array((rng.exponential(size=40_000), places, np.arange(0, 40_001, 10)), (4000, 1100))
    X, y = sparse.hstack([X, 3 * X[:, [900]]], "csr") if dependent else X, rng.normal(size=4000)
    model = riata.LinearRegression().fit(X, y)
    assert model.solver_ == "conjugate gradients"
    assert (model.n_iter_[0] < 60) != dependent
    assert_allclose(model.coef_, riata.LinearRegression().fit(X.toarray(), y).coef_, atol=1e-4)
