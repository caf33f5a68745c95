import numpy as np
import pytest

import riata
from riata import plot
from riata.estimators.linear.logistic import LogisticRegression


def bars(ax):
    """Each bar's name and length, from the top."""
    assert ax.yaxis_inverted()
    return {
        label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    }


def test_the_bars_are_the_coefficients_largest_first(table):
    X, y = table
    model = riata.Lasso(0.2, standardize=True).fit(X, y)
    coef = dict(zip(X, model.coef_, strict=True))
    scaled, raw = bars(plot.coefficients(model)), bars(plot.coefficients(model, standardized=False))
    assert (list(scaled), list(raw)) == (list("abcde"), list("cadeb"))
    assert raw == pytest.approx(coef)
    assert scaled == pytest.approx({name: coef[name] * X[name].std(ddof=0) for name in X})


def test_what_is_left_out_of_five_thousand_is_counted():
    X = np.random.default_rng(1).normal(size=(40, 5000))
    model = riata.ElasticNet(0.1, l1_ratio=0.1).fit(X, X[:, 0])
    ax, used = plot.coefficients(model, standardized=False, max_rows=15), np.count_nonzero(model.coef_)
    assert list(bars(ax)) == [f"x{column}" for column in np.argsort(-np.abs(model.coef_))[:15]]
    assert f"{used - 15} smaller and {5000 - used:,} zero" in ax.get_xlabel()
    ax = plot.coefficients(riata.Lasso(100).fit(X, X[:, 0]))
    assert not ax.patches
    assert "5,000 zero" in ax.get_xlabel()


def test_classes_are_named(table):
    X, y = table
    model = LogisticRegression().fit(X, np.array(["low", "mid", "top"])[np.digitize(y, [-2, 2])])
    assert bars(plot.coefficients(model, standardized=False))["a (top)"] == model.coef_[2, 0]
    assert bars(plot.coefficients(model, standardized=False, output="low"))["a"] == model.coef_[0, 0]
    model = LogisticRegression().fit(X, np.where(y > 0, "yes", "no"))
    assert plot.coefficients(model).get_xlabel() == "standardized coefficient, class yes"
