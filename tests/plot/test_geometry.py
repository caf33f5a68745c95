"""The pictures of losses, regions and contours, against their formulas."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import riata
from riata import plot
from riata.estimators.linear.logistic import LogisticRegression
from tests.plot import drawn


def test_the_losses_have_their_values_and_bound_the_count_of_mistakes():
    lines = drawn.lines(plot.losses())
    expected = {"hinge": [3, 1, 0], "logistic": [3.0685, 1, 0.4519], "exponential": [7.3891, 1, 0.3679]}
    assert_allclose(np.interp([-2, 1], *lines["0-1"]), [1, 0])
    for name, values in expected.items():
        assert_allclose(np.interp([-2, 0, 1], *lines[name]), values, atol=1e-4)
        assert (lines[name][1] >= (lines[name][0] < 0)).all()


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_contour_of_the_error_touches_the_region_at_the_fit(table, l1_ratio):
    X, y = table
    X = X[["a", "b"]].assign(b=X["b"] + 50 * X["a"])
    ax = plot.constraint(X, y, alpha=0.6, l1_ratio=l1_ratio)
    Z = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
    fit = ElasticNet(0.6, l1_ratio=max(l1_ratio, 1e-9), tol=1e-10).fit(Z, y).coef_
    lines = drawn.lines(ax)
    assert_allclose(lines["fit at alpha=0.6"][:, 0], fit, atol=1e-6)
    assert_allclose(lines["least squares"][:, 0], LinearRegression().fit(Z, y).coef_)

    def penalty(coef):
        return l1_ratio * np.abs(coef).sum(axis=-1) + (1 - l1_ratio) / 2 * np.square(coef).sum(axis=-1)

    def error(coef):
        return np.square(y - y.mean() - coef @ Z.T).mean(axis=-1)

    outline, contour = ax.patches[0].get_xy(), ax.collections[0].get_paths()[2].vertices
    assert_allclose(penalty(outline), penalty(fit), rtol=1e-6)
    assert_allclose(error(contour), error(fit), rtol=1e-3)
    assert error(outline).min() == pytest.approx(error(fit), rel=1e-3)


@pytest.mark.parametrize("alpha", [0, 1e6])
def test_no_penalty_and_an_empty_model_are_drawn(table, alpha):
    X, y = table
    ax = plot.constraint(X[["a", "b"]], y, alpha=alpha)
    lines = drawn.lines(ax)
    assert_allclose(lines[f"fit at alpha={alpha:.3g}"], lines["least squares"] * (alpha == 0))


def test_the_default_penalty_halves_the_coefficients(table):
    X, y = table
    free, fit = drawn.lines(plot.constraint(X[["a", "b"]], y)).values()
    assert np.linalg.norm(fit) / np.linalg.norm(free) == pytest.approx(0.5, abs=0.03)


def cell_centres(image):
    left, right, bottom, top = image.get_extent()
    share = (np.arange(len(image.get_array())) + 0.5) / len(image.get_array())
    assert image.origin == "lower"
    return np.meshgrid(left + (right - left) * share, bottom + (top - bottom) * share)


def test_the_regions_of_one_neighbour_are_voronoi_cells():
    X, y = np.array([[0, 0], [4, 1.1], [1.3, 3]]), np.array(["c", "a", "b"])
    ax = plot.boundary(KNeighborsClassifier(1).fit(X, y), X, y, resolution=30)
    across, up = cell_centres(ax.images[0])
    nearest = np.hypot(across[..., None] - X[:, 0], up[..., None] - X[:, 1]).argmin(axis=2)
    assert_array_equal(np.array(["a", "b", "c"])[ax.images[0].get_array()], y[nearest])
    points = {item.get_label(): item for item in ax.collections}
    for row, label in zip(X, y, strict=True):
        assert_allclose(points[label].get_offsets(), [row])
        assert_allclose(points[label].get_facecolor()[0], ax.images[0].to_rgba("abc".index(label)))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_tables_axes_follow_its_columns_and_not_the_fits(table, kind):
    X, y = table
    model = LogisticRegression().fit(X[["a", "b"]], y > 0)
    ax = plot.boundary(model, kind({name: X[name].to_numpy() for name in "ba"}), resolution=30)
    b, a = cell_centres(ax.images[0])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    assert_array_equal(
        ax.images[0].get_array(), model.coef_[0, 0] * a + model.coef_[0, 1] * b > -model.intercept_
    )


def test_a_plane_needs_two_numeric_columns_and_a_boundary_a_classifier(table):
    X, y = table
    with pytest.raises(ValueError, match="two columns, one for each axis; it has 5"):
        plot.constraint(X, y)
    with pytest.raises(ValueError, match="'team' holds categories"):
        plot.constraint(X[["a"]].assign(team=["red", "blue"] * 40), y)
    with pytest.raises(ValueError, match="must vary"):
        plot.constraint(X[["a"]].assign(b=1), y)
    with pytest.raises(ValueError, match="must be a classifier; got Lasso"):
        plot.boundary(riata.Lasso().fit(X[["a", "b"]], y), X[["a", "b"]])
