"""Local fits against the direct weighted solution and R's loess, and where the data run thin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from riata import LocalRegression
from tests import oracles
from tests.support.data import UNIX_TIME, counted_rows, on_grid
from tests.support.neighbors import KERNELS, local_operator, surface

LOESS = oracles.load("loess")
each_width = pytest.mark.parametrize("width", [1, 2])
each_degree = pytest.mark.parametrize("degree", [0, 1, 2])


@each_width
@each_degree
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("window", [{"k": 40}, {"bandwidth": 1.5}], ids=["count", "bandwidth"])
@pytest.mark.parametrize("weighted", [False, True])
def test_everything_equals_the_direct_solution(width, degree, kernel, window, weighted):
    (X, y), queries = surface(120, width), surface(30, width, seed=1)[0]
    weight = np.random.default_rng(0).integers(1, 5 if weighted else 2, 120)
    model = LocalRegression(window.get("k"), bandwidth=window.get("bandwidth"), degree=degree, kernel=kernel)
    model.fit(X, y, sample_weight=weight)
    options = {"degree": degree, "kernel": kernel, "weight": weight, **window}
    operator, smoother = local_operator(X, queries, **options), local_operator(X, X, **options)[:, 0]
    left = weight.sum() - 2 * np.trace(smoother) + weight @ (smoother**2 / weight).sum(axis=1)
    deviation = np.sqrt(weight @ (y - smoother @ y) ** 2 / left)
    values, errors = model.predict(queries, return_std=True)
    assert_allclose(values, operator[:, 0] @ y, atol=1e-10)
    assert_allclose(errors, deviation * np.sqrt((operator[:, 0] ** 2 / weight).sum(axis=1)), rtol=1e-8)
    assert_allclose(model.slopes(queries), operator[:, 1 : 1 + width] @ y if degree else 0, atol=1e-9)
    assert_allclose([model.df_, model.residual_df_], [np.trace(smoother), left], rtol=1e-9)


@pytest.mark.parametrize("name", ["mcycle", "ethanol"])
@pytest.mark.parametrize("number", range(5))
def test_the_fit_is_that_of_rs_direct_loess(name, number):
    data, case = LOESS[name], LOESS[name]["cases"][number]
    span, degree, iterations = (case["arguments"][key] for key in ("span", "degree", "iterations"))
    model = LocalRegression(span=span, degree=degree, robust_iterations=iterations - 1).fit(
        data["X"], data["y"]
    )
    assert_allclose(model.predict(data["X"]), case["fitted"], atol=1e-8)
    values, errors = model.predict(data["queries"], return_std=True)
    assert_allclose(values, case["predicted"], atol=1e-8)
    if iterations == 1:
        assert_allclose(errors, case["se"], rtol=1e-8)
        ours = [model.df_, model.residual_df_, model.residual_std_]
        assert_allclose(ours, [case["trace"], case["one_delta"], case["s"]], rtol=1e-8)


@given(
    n=st.integers(4, 600),
    share=st.floats(0.01, 1),
    shape=st.sampled_from(["normal", "standard_cauchy", "exponential"]),
    decimals=st.sampled_from([0, 1, 9]),
    degree=st.integers(0, 2),
    kernel=st.sampled_from(["uniform", "tricube", "epanechnikov"]),
    kind=st.sampled_from(["span", "bandwidth"]),
    weighted=st.booleans(),
)
def test_sliding_moments_equal_direct_fits(n, share, shape, decimals, degree, kernel, kind, weighted):
    random = np.random.default_rng(n)
    x, y = getattr(random, shape)(size=(2 * n, 1)).round(decimals), random.normal(size=n)
    weight = random.integers(1, 4, n) if weighted else None
    model = LocalRegression(degree=degree, kernel=kernel, **{kind: share})
    # Sparse rows never slide.
    slid, direct = (
        model.fit(X, y, weight).predict(x, return_std=True) for X in (x[:n], sparse.csr_array(x[:n]))
    )
    assert_allclose(slid[0], direct[0], atol=1e-8, rtol=1e-8)
    assert_allclose(slid[1], direct[1], atol=1e-10, rtol=1e-6)


def test_a_huge_target_leaves_no_trace_once_it_is_out_of_the_window():
    X, y = surface(3000, 1)
    spoilt = np.where(np.arange(3000) == np.argmin(np.abs(X)), 1e15, y)
    far = X[np.abs(X[:, 0]) > 0.25]
    predicted = (LocalRegression(300).fit(X, target).predict(far) for target in (spoilt, y))
    assert_allclose(*predicted, atol=1e-10)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_plane_is_reproduced_at_the_edges_and_far_beyond(width, degree, kernel):
    X, slope = surface(300, width)[0], np.array([2, -1, 0.5])[:width]
    model, queries = LocalRegression(40, degree=degree, kernel=kernel).fit(X, 7 + X @ slope), np.r_[X, 20 * X]
    assert_allclose(model.predict(queries), 7 + queries @ slope, atol=1e-6)
    assert_allclose(model.slopes(X), np.tile(slope, (300, 1)), atol=1e-9)


@each_width
@each_degree
def test_offsets_and_units_lose_nothing(width, degree):
    X, y = map(on_grid, surface(200, width))
    expected = LocalRegression(30, degree=degree).fit(X, y).predict(X)
    for moved in (X + UNIX_TIME, X * 2.0**-700, X * 2.0**700):
        assert_allclose(LocalRegression(30, degree=degree).fit(moved, y).predict(moved), expected, atol=1e-11)
    shifted = LocalRegression(30, degree=degree).fit(X, y + UNIX_TIME).predict(X)
    assert_allclose(shifted - UNIX_TIME, expected, atol=3e-7)


@each_degree
@pytest.mark.parametrize("jitter", [0, 1e-12, 1e-8, 1e-5, 1e-3])
@pytest.mark.parametrize("window", [{"span": 0.1}, {"n_neighbors": 25}, {"bandwidth": 0.1}], ids=str)
def test_repeated_x_gives_no_wild_value(degree, jitter, window):
    random, level = np.random.default_rng(0), np.repeat(np.arange(5.0), 20)
    x, y = level + jitter * random.normal(size=100), 100 + 3 * level + 0.1 * random.normal(size=100)
    model, grid = LocalRegression(degree=degree, **window).fit(x[:, None], y), np.linspace(0, 4, 81)
    assert_allclose(model.predict(x[:, None]), y, atol=0.4)
    # Half a step of the line, and the most that two terms may amplify the noise.
    assert_allclose(model.predict(grid[:, None]), 100 + 3 * grid, atol=1.5 + 0.1 * np.sqrt(2 * 1000))


@pytest.mark.parametrize("degree", [1, 2])
def test_collinear_and_constant_columns_add_nothing(degree):
    x, y = surface(200, 1)
    X, expected = np.c_[np.full(200, 5), x, 3 * x], LocalRegression(30, degree=degree).fit(x, y).predict(x)
    model = LocalRegression(30, degree=degree).fit(X, y)
    assert_allclose(model.predict(X), expected, atol=1e-9)
    assert np.abs(model.predict(X + np.array([1, 0, 0.5]))).max() < 3


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_empty_neighbourhood_takes_the_nearest_rows(kernel):
    model = LocalRegression(bandwidth=0.01, kernel=kernel).fit([[0], [0], [10], [20]], [1, 3, 8, 0])
    assert_allclose(model.predict([[-1e6], [4], [5], [11], [1e9]]), [2, 2, 5, 8, 0], atol=1e-9)


def test_a_fit_through_every_row_has_no_estimate_of_the_noise():
    X, y = surface(20, 2)
    values, errors = LocalRegression(1).fit(X, y).predict(X, return_std=True)
    assert_array_equal(values, y)
    assert np.isposinf(errors).all()


@each_width
@pytest.mark.parametrize("kernel", ["tricube", "uniform"])
@pytest.mark.parametrize("iterations", [0, 2])
def test_whole_weights_equal_repeated_rows_in_spans_and_errors(width, kernel, iterations):
    (X, y), (weight, rows) = surface(150, width), counted_rows(150)
    model = LocalRegression(span=0.3, kernel=kernel, robust_iterations=iterations)
    weighted = model.fit(X, y, weight).predict(X, return_std=True)
    assert_allclose(weighted, model.fit(X[rows], y[rows]).predict(X, return_std=True), atol=1e-9)


def test_fractional_weights_have_no_scale():
    (X, y), weight = surface(100, 2), np.random.default_rng(0).uniform(0.1, 1, 100)
    results = (
        LocalRegression().fit(X, y, weight * scale).predict(X, return_std=True) for scale in (1e-9, 77)
    )
    assert_allclose(*results, atol=1e-10)


@each_width
@pytest.mark.parametrize("iterations", [0, 2])
def test_several_targets_equal_separate_fits(width, iterations):
    X, y = surface(100, width)
    Y, queries = np.c_[y, X[:, 0], y**3], np.r_[X, 50 * X]
    model = LocalRegression(25, robust_iterations=iterations).fit(X, Y)
    (values, errors), slopes = model.predict(queries, return_std=True), model.slopes(queries)
    for j in (0, 2):
        model.fit(X, Y[:, j])
        assert_allclose([values[:, j], errors[:, j]], model.predict(queries, return_std=True), atol=1e-8)
        assert_allclose(slopes[:, j], model.slopes(queries), atol=1e-8)


@each_width
@pytest.mark.parametrize("noise", [0, 0.05])
def test_robustness_iterations_ignore_outliers(width, noise):
    X, truth = (X := surface(400, width)[0]), 2 * X[:, 0]
    y = truth + noise * np.random.default_rng(1).normal(size=400)
    y[[7, 200]] += 100
    model = LocalRegression(40, robust_iterations=4).fit(X, y)
    assert_allclose(model.predict(X), truth, atol=3 * noise + 1e-9)
    assert_array_equal(model.robustness_weights_[[7, 200]], 0)
    assert model.residual_std_ == pytest.approx(noise, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 31}, "n_neighbors=31 exceeds the 30 training rows; use at most 30"),
        ({"n_neighbors": 5, "span": 0.5}, "n_neighbors and span .* only one"),
        ({"span": 1.5}, r"span .*1\.5"),
        ({"bandwidth": 0}, "bandwidth .*got 0"),
        ({"degree": 3}, "degree .*got 3"),
        ({"degree": 2}, "5,151 terms"),
        ({"kernel": "box"}, "kernel .*'box'"),
        ({"robust_iterations": -1}, "robust_iterations .*-1"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        LocalRegression(**options).fit(*surface(30, 100))


def test_a_single_column_follows_its_metric_too():
    X, y = surface(50, 1)
    predicted = LocalRegression(bandwidth=1, degree=0, metric="cosine").fit(X, y).predict(X)
    assert_allclose(predicted, np.where(X[:, 0] > 0, y[X[:, 0] > 0].mean(), y[X[:, 0] < 0].mean()))


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize(("width", "k"), [(1, 4), (5, 8), (10, 14), (20, 24)])
def test_a_plane_is_exact_with_hardly_a_row_to_spare(degree, width, k):
    random = np.random.default_rng(0)
    (X, queries), slopes = random.normal(size=(2, 200, width)), random.normal(size=width)
    model = LocalRegression(k, degree=degree).fit(X, X @ slopes)
    assert_allclose(model.predict(queries), queries @ slopes, atol=1e-6)


def test_a_share_given_as_a_count_points_to_span():
    with pytest.raises(ValueError, match=r"span=0\.3"):
        LocalRegression(0.3).fit(*surface(20, 1))


@pytest.mark.parametrize(("degree", "width", "k"), [(1, 5, 3), (1, 10, 8), (2, 1, 3), (2, 3, 8)])
def test_fewer_rows_than_terms_give_no_wild_value(degree, width, k):
    random = np.random.default_rng(0)
    (X, queries), y = random.normal(size=(2, 300, width)), random.choice([-1.0, 1.0], 300)
    assert np.abs(LocalRegression(k, degree=degree).fit(X, y).predict(queries)).max() < 12


def test_a_quadratic_through_two_rows_is_their_line():
    model = LocalRegression(2, degree=2, kernel="uniform").fit([[0], [1]], [3, 5])
    assert_allclose(model.predict([[-1], [0.25], [2]]), [1, 3.5, 7])
