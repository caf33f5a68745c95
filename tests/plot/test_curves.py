"""The CV plot shows what scikit-learn's own loop gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, cross_val_score

import riata
from riata import plot
from riata.estimators.linear.lars import LarsEN
from riata.estimators.linear.lars_cv import LarsENCV
from tests.plot import drawn

ALPHAS = np.array([30, 3, 0.4, 0.15, 0.003])


@pytest.mark.parametrize(
    ("scoring", "sign", "label"),
    [(None, -1, "mean squared error"), ("r2", 1, "r2"), ("neg_max_error", -1, "max_error")],
)
def test_the_points_bars_and_rules_are_those_of_separate_fits(table, scoring, sign, label):
    X, y = table
    ax = plot.cv(riata.LassoCV(alphas=ALPHAS, cv=KFold(4), scoring=scoring, tol=1e-13).fit(X, y))
    models = [Lasso(alpha, tol=1e-11, max_iter=10**5) for alpha in ALPHAS]
    measure = scoring or "neg_mean_squared_error"
    scores = np.array([cross_val_score(model, X, y, cv=KFold(4), scoring=measure) for model in models])
    mean, se = scores.mean(axis=1), scores.std(axis=1, ddof=1) / 2
    points, _, [bars] = ax.containers[0]
    assert_allclose(points.get_xydata(), np.c_[ALPHAS, sign * mean], rtol=1e-6)
    assert_allclose(
        np.array(bars.get_segments())[:, :, 1], np.c_[sign * mean - se, sign * mean + se], rtol=1e-6
    )
    best = mean.argmax()
    marks = {name.partition(":")[0]: line[0, 0] for name, line in drawn.lines(ax).items()}
    assert marks == {
        "best": ALPHAS[best],
        "one-standard-error rule": ALPHAS[mean >= mean[best] - se[best]][0],
    }
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("alpha", f"cross-validated {label}")
    sizes = {model.alpha: np.count_nonzero(model.fit(X, y).coef_) for model in models}
    # There is no room for a number at 0.15, so near to 0.4.
    assert dict(zip(*drawn.sizes(ax), strict=True)) == {alpha: sizes[alpha] for alpha in (30, 3, 0.4, 0.003)}


def test_the_sizes_over_a_lars_curve_come_from_between_the_knots(table):
    X, y = table
    places, sizes = drawn.sizes(plot.cv(LarsENCV(l2=0.1).fit(X, y)))
    assert sizes == [np.count_nonzero(LarsEN(0.1, alpha=alpha).fit(X, y).coef_) for alpha in places]


@pytest.mark.parametrize(
    ("values", "scale", "inverted"),
    [
        ([100, 1, 0.01], "log", True),
        ([0.01, 1, np.inf], "log", False),
        ([1, 51, 101], "linear", False),
        ([9, 5, 3], "linear", True),
        ([1, 0.01, 0.0001, 0], "symlog", True),
    ],
)
def test_the_axis_suits_the_knob_and_has_the_simplest_model_on_the_left(values, scale, inverted):
    losses = np.random.default_rng(0).uniform(size=(3, len(values)))
    ax = plot.cv(riata.CVCurve(np.array(values), losses, np.ones(3)))
    ax.figure.canvas.draw()
    assert (ax.get_xscale(), ax.xaxis_inverted()) == (scale, inverted)


def test_a_value_with_no_finite_loss_is_left_out():
    losses = np.array([[3, np.inf, 1, np.nan], [5, 1, 2, 1]])
    ax = plot.cv(riata.CVCurve(np.arange(4), losses, np.ones(2)))
    assert_allclose(ax.containers[0][0].get_xydata(), [[0, 4], [2, 1.5]])
