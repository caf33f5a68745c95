"""The path plot shows the coefficients that separate fits give, with names that can be read."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from sklearn import linear_model

import riata
from riata import plot
from riata.estimators.linear.lars import LarsEN
from riata.estimators.linear.lars_path import lars_en_path
from riata.estimators.linear.logistic import LogisticRegression
from riata.estimators.linear.logistic_cv import LogisticRegressionCV
from riata.plot.line_ends import spread
from tests.plot import drawn


def lasso(X, y, alpha):
    return linear_model.Lasso(alpha, tol=1e-14, max_iter=10**5).fit(X, y).coef_


def z_scores(X):
    return (X - X.mean()) / X.std(ddof=0)


def test_a_lars_path_is_exact_between_its_knots_on_the_logarithmic_axis(table):
    X, y = table
    ax = plot.path(lars_en_path(X, y))
    assert (ax.get_xscale(), ax.xaxis_inverted()) == ("log", True)
    lines = drawn.lines(ax)
    alphas = lines["a"][0]
    assert (alphas[1:] / alphas[:-1]).min() > 0.9
    for index in range(0, len(alphas), 7):
        assert_allclose(
            [lines[name][1, index] for name in X], lasso(z_scores(X), y, alphas[index]), atol=1e-8
        )
    for alpha, size in zip(*drawn.sizes(ax), strict=True):
        assert size == np.sum(np.abs(lasso(z_scores(X), y, alpha)) > 1e-9)


@pytest.mark.parametrize(("against", "order"), [("l1", 1), ("l2", 2)])
def test_the_norm_axes_end_at_the_norm_of_least_squares(table, against, order):
    X, y = table
    x, _ = drawn.lines(plot.path(lars_en_path(X, y), against=against))["a"]
    coef = linear_model.LinearRegression().fit(z_scores(X), y).coef_
    assert_allclose(x[[0, -1]], [0, np.linalg.norm(coef, order)], atol=1e-9)


def test_the_scale_is_the_penaltys_unless_another_is_asked_for(table):
    X, y = table
    path = riata.fit_path(X, y, tol=1e-12)
    expected = lasso(X, y, path.alphas[-1])[1]
    assert drawn.lines(plot.path(path))["b"][1, -1] == pytest.approx(expected)
    scaled = drawn.lines(plot.path(path, standardized=True))["b"][1, -1]
    assert scaled == pytest.approx(expected * X["b"].std(ddof=0))


def test_the_chosen_model_is_marked(table):
    X, y = table
    model = riata.LassoCV(rule="1se").fit(X, y)
    assert drawn.lines(plot.path(model))["chosen"][0, 0] == pytest.approx(model.alpha_)
    assert drawn.lines(plot.path(model, against="l1"))["chosen"][0, 0] == pytest.approx(
        abs(model.coef_).sum()
    )
    model = LogisticRegressionCV(standardize=True).fit(X, y > 0)
    assert drawn.lines(plot.path(model))["chosen"][0, 0] == pytest.approx(1 / (80 * model.C_))


def test_each_class_has_its_own_lines(table):
    X, y = table
    labels = np.array(["low", "mid", "top"])[np.digitize(y, [-2, 2])]
    path = riata.fit_path(X, labels, family="multinomial", l1_ratio=0.5, alphas=[0.1, 0.01], tol=1e-12)
    expected = LogisticRegression(C=1 / 0.8, l1_ratio=0.5, tol=1e-12).fit(X, labels).coef_
    assert drawn.lines(plot.path(path))["a (top)"][1, -1] == pytest.approx(expected[2, 0], rel=1e-4)
    assert drawn.lines(plot.path(path, output="low"))["a"][1, -1] == pytest.approx(expected[0, 0], rel=1e-4)
    with pytest.raises(ValueError, match=r"output must be one of 'low', 'mid', 'top'; got 0"):
        plot.path(path, output=0)


def test_each_target_has_its_own_lines(table):
    X, y = table
    both = np.c_[y, -y]
    lines = drawn.lines(plot.path(riata.fit_path(X, both)))
    assert_allclose(lines["a (0)"][1], -lines["a (1)"][1])
    model = LarsEN().fit(X, both)
    assert drawn.lines(plot.path(model, output=1))["a"][1, -1] < -2
    with pytest.raises(ValueError, match="output="):
        plot.path(model)


@pytest.mark.parametrize("inches", [(6.4, 4.8), (9, 3)])
def test_of_five_thousand_lines_the_furthest_are_named_without_collisions(inches):
    X = np.random.default_rng(1).normal(size=(30, 5000))
    path = riata.fit_path(X, X[:, 0], l1_ratio=0, alphas=[1.05, 1])
    ax = plot.path(path)
    ax.figure.set_size_inches(inches)
    ax.figure.canvas.draw()
    furthest = np.argsort(-np.abs(path.coef).max(axis=0))[:12]
    assert {text.get_text() for text in ax.texts} == {f"x{column}" for column in furthest}
    assert len(ax.collections[0].get_segments()) == 5000 - 12
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


@given(st.lists(st.floats(-5, 15), min_size=1, max_size=8))
def test_names_move_as_little_as_they_can(wanted):
    wanted = np.array(wanted)
    places, order = spread(wanted, 1, 0, 100), np.argsort(wanted, kind="stable")
    # The first place, and each step to the next, has a lower bound.
    steps = np.tri(len(wanted))
    best = lsq_linear(steps, wanted[order], (np.minimum(np.arange(len(wanted)), 1), np.inf), method="bvls")
    assert_allclose(places[order], steps @ best.x, atol=1e-6)


def test_ridges_path_is_marked_at_the_chosen_targets_penalty(table):
    X, y = table
    model = riata.RidgeCV(alpha_per_target=True).fit(X, np.column_stack([y, np.cos(100 * y)]))
    assert model.alpha_[0] < model.alpha_[1]
    marks = [line.get_xdata()[0] for line in plot.path(model, output=1).lines if line.get_label() == "chosen"]
    assert_allclose(marks, model.alpha_[1])
    assert len(marks) == 1
    assert "chosen" not in [line.get_label() for line in plot.path(model).lines]


def test_a_path_of_one_model_or_of_no_columns_is_drawn(table):
    X, y = table
    assert drawn.sizes(plot.path(riata.fit_path(X, y, alphas=[1e-6])))[1] == [5]
    assert set(drawn.sizes(plot.path(riata.fit_path(X, np.ones(80))))[1]) == {0}
    with pytest.raises(ValueError, match='against="l1"'):
        plot.path(riata.fit_path(X, y, alphas=[0]))
