"""Soft-thresholding, the elastic net and its path as functions of arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.linear_model import lars_path

import riata
from riata import kernels
from tests.support import data
from tests.support.optimality import Objective

SHAPES = [(1, 1), (2, 5), (50, 10), (10, 24), (600, 25), (20, 64), (100, 65), (20, 65)]


def test_soft_threshold_broadcasts_and_keeps_scalars():
    values, thresholds = np.arange(-6, 6).reshape(3, 4).T, np.array([0, 1.5, 4])
    expected = np.sign(values) * np.maximum(np.abs(values) - thresholds, 0)
    assert_array_equal(kernels.soft_threshold(values, thresholds), expected)
    assert_array_equal(kernels.soft_threshold(values, 1.5)[:, 1], expected[:, 1])
    assert_array_equal(kernels.soft_threshold(2, thresholds), [2, 0.5, 0])
    assert isinstance(kernels.soft_threshold(3, 1), float)
    assert kernels.soft_threshold([], 1).shape == (0,)


@given(
    st.sampled_from(SHAPES),
    st.sampled_from([0, 0.5, 0.999]),
    st.sampled_from([1e-3, 0.1, 100]),
    st.sampled_from([0, 0.3, 1]),
    st.fixed_dictionaries({"fit_intercept": st.booleans(), "standardize": st.booleans()}),
    st.booleans(),
)
def test_the_gap_bounds_the_distance_from_the_optimum(shape, correlation, alpha, l1_ratio, options, weighted):
    X, y = data.regression(*shape, correlation=correlation)
    options |= {"l1_ratio": l1_ratio, "sample_weight": np.arange(1, len(y) + 1) % 3 if weighted else None}
    objective, fit = Objective(X, y, **options), kernels.elastic_net(X, y, alpha, **options)
    best = kernels.elastic_net(X, y, alpha, tol=1e-12, **options).coef
    assert objective.violation(alpha, best) < 2e-6
    assert objective.value(alpha, fit.coef) - objective.value(alpha, best) <= fit.dual_gap + 1e-12 <= 1.01e-6
    assert_allclose(fit.intercept, objective.intercept(fit.coef), atol=1e-9)


def test_a_fit_owes_nothing_to_the_calls_before_it():
    def fits(order):
        results = {}
        for shape in order:
            X, y = data.regression(*shape, correlation=0.9)
            results[shape] = np.append(kernels.elastic_net(X, y, 0.01).coef, kernels.lars_en_path(X, y).coef)
            with pytest.raises(ValueError, match="finite"):
                kernels.lasso(X * np.nan, y, 1)
        return np.concatenate([results[shape] for shape in SHAPES])

    assert_array_equal(fits(SHAPES), fits(SHAPES[::-1]))


@pytest.mark.parametrize("shape", [(50, 10), (20, 80)])
def test_units_offsets_and_constant_columns_cost_nothing(shape):
    X, y = data.regression(*shape)
    X, units = np.round(X * 64) / 64, 2.0 ** np.linspace(-300, 300, shape[1]).round()
    expected = kernels.lasso(X, y, 0.1, standardize=True, tol=1e-12).coef
    moved = np.column_stack([(X + 1.7e9) * units, np.full(len(y), 0.1)])
    coef = kernels.lasso(moved, y * 1e40, 0.1 * 1e40, standardize=True, tol=1e-12).coef
    assert_allclose(coef[:-1] * units / 1e40, expected, atol=1e-7)
    assert coef[-1] == 0


def test_a_constant_target_gets_the_null_model():
    X, _ = data.regression(50, 10)
    coef, intercept, gap = kernels.lasso(X, np.full(50, 0.1), 0)
    assert (coef.any(), intercept, gap) == (False, 0.1, 0)
    assert kernels.lars_en_path(X, np.full(50, 0.1)).intercept.tolist() == [0.1]


def test_columns_too_alike_for_their_gram_matrix_are_settled_on_the_rows():
    x, difference = np.random.default_rng(0).normal(size=(2, 50))
    fit = kernels.lasso(np.column_stack([x, x + 1e-7 * difference]), x + difference, 0)
    assert_allclose(fit.coef, [1 - 1e7, 1e7], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:The path to")
@pytest.mark.parametrize("n_copies", [1, 30_000], ids=["pooled", "alone"])
def test_a_path_on_columns_too_alike_is_finished_on_the_rows(n_copies):
    x, difference = np.tile(np.random.default_rng(0).normal(size=(2, 50)), n_copies)
    X, y = np.column_stack([x, x + 1e-7 * difference]), x + difference
    path = kernels.lars_en_path(X, y, alpha=1e-9, standardize=False)
    lasso = kernels.lasso(X, y, 1e-9)
    assert_allclose(X @ path.coef[-1], X @ lasso.coef, atol=1e-2)
    assert lasso.coef[1] > 1e6


def test_running_out_of_rounds_warns_at_the_callers_line():
    X, y = data.regression(12, 20, correlation=0.5)
    with pytest.warns(RuntimeWarning, match="max_iter=1,") as rows:
        kernels.lasso(X, y, 1e-4, max_iter=1)
    with pytest.warns(RuntimeWarning, match="max_iter=1,") as gram:
        kernels.elastic_net_gram(X.T @ X, X.T @ y, y @ y, 1e-4, l1_ratio=1, max_iter=1)
    assert rows[0].filename == gram[0].filename == __file__


def test_a_gram_matrix_summed_in_single_precision_will_do():
    X, y = (np.float32(values) for values in data.regression(200, 10, correlation=0.5))
    fit = kernels.elastic_net_gram(X.T @ X / 200, X.T @ y / 200, y @ y / 200, 0.1)
    assert (
        Objective(np.float64(X), np.float64(y), l1_ratio=0.5, fit_intercept=False).violation(0.1, fit.coef)
        < 1e-5
    )


@pytest.mark.parametrize(
    ("gram", "Xy"),
    [
        ([[1, 0.5], [0, 1]], [0, 0]),
        ([[-1, 0], [0, 1]], [0, 0]),
        ([[1, 0], [0, 1]], [0.9, 0.9]),
        ([[1, 1], [1, 1]], [0.5, -0.5]),
        (1.9 * np.eye(3) - 0.9, [0.5, 0.5, 0.5]),
        (1.9 * np.eye(3) - 0.9, [0, 0, 0]),
        (1.1 * np.eye(70) - 0.1, np.full(70, 0.1)),
    ],
    ids=["asymmetric", "negative", "yy too small", "unbounded", "indefinite", "at a saddle", "large"],
)
def test_products_that_no_data_have_are_refused(gram, Xy):
    with pytest.raises(ValueError, match="are not the products"):
        kernels.elastic_net_gram(gram, Xy, 1, 0.01, l1_ratio=1)


def test_the_lasso_path_has_scikit_learns_knots():
    X, y = load_diabetes(return_X_y=True)
    alphas, _, coef = lars_path(X, y - y.mean(), method="lasso")
    knots = kernels.lars_en_path(X, y, standardize=False)
    assert_allclose(knots.alphas, alphas, atol=1e-10)
    assert_allclose(knots.coef, coef.T, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES[1:])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l2": 0.5},
        {"l2": 0.5, "corrected": False, "alpha": 0.2},
        {"max_steps": 2, "fit_intercept": False},
    ],
)
def test_the_path_is_the_estimators(shape, options):
    X, y = data.regression(*shape, correlation=0.5)
    knots, path = kernels.lars_en_path(X, y, **options), riata.lars_en_path(X, y, **options)
    assert_allclose(knots.alphas, path.alphas, atol=1e-9)
    assert_allclose(
        knots.coef @ X.T + knots.intercept[:, None], path.coef @ X.T + path.intercept[:, None], atol=1e-7
    )


def test_a_path_with_many_knots_for_its_size_is_traced_to_its_end():
    # Mairal and Yu (2012): each new column triples the number of knots.
    X, y = np.ones((1, 1)), np.ones(1)
    for _ in range(4):
        least = kernels.lars_en_path(X, y, fit_intercept=False, standardize=False).alphas[-2] * len(y)
        size = 0.9 * least / (2 * y @ y + 1)
        X, y = np.block([[X, 2 * size * y[:, None]], [np.zeros(len(y)), size]]), np.append(y, 1)
    knots = kernels.lars_en_path(X, y, fit_intercept=False, standardize=False)
    assert len(knots.alphas) == (3**5 + 1) // 2
    assert_allclose(X @ knots.coef[-1], y)


def test_a_path_beyond_the_gram_limit_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="columns that LARS can hold"):
        kernels.lars_en_path(*data.regression(3, 5000), l2=1)
    monkeypatch.setattr("riata.linear.problem.GRAM_LIMIT", 40)
    with pytest.raises(ValueError, match="columns that LARS can hold"):
        kernels.lars_en_path(*data.regression(20, 80), l2=1)
