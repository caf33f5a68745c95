"""The bootstrap's parts against theory, and its paths against one fit for each value."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

import riata
from riata import plot
from riata.estimators.linear.lars import LarsEN, LassoLars
from riata.estimators.linear.logistic import LogisticRegression
from riata.plot import sweeps
from tests.plot import drawn


def parts(*arguments, **options):
    lines = drawn.lines(plot.bias_variance(*arguments, **{"n_resamples": 5, **options}))
    return np.array([lines[name][1] for name in ("error", "squared bias + noise", "variance")])


def test_a_constant_prediction_is_all_bias_and_noise(table):
    X, y = table
    result = parts(DummyRegressor(strategy="constant"), X, y, knob="constant", values=[0, 3], n_resamples=40)
    error = [np.mean(y**2), np.mean((y - 3) ** 2)]
    assert_allclose(result, [error, error, [0, 0]], atol=1e-9)


def test_the_variance_is_that_of_theory_for_a_mean_and_for_least_squares():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 9)), 1e9 + random.normal(size=400)
    _, rest, variance = parts(riata.Lasso(), X, y, values=[100, 0], n_resamples=400)
    assert_allclose(variance, np.array([1, 10]) / 400 * y.var(), rtol=0.2)
    assert_allclose(rest, y.var(), rtol=0.05)


@pytest.mark.parametrize(
    ("model", "knob", "cuts"),
    [
        (
            riata.ElasticNet(l1_ratio=0.7, standardize=True, relax=0.5, positive=True, tol=1e-12),
            "alpha",
            None,
        ),
        (riata.Lasso(fit_intercept=False, penalty_factor={"b": 0}, tol=1e-12), "alpha", None),
        (LarsEN(0.5, max_features=3), "alpha", None),
        (LassoLars(), "alpha", None),
        (LogisticRegression("l1", standardize=True, tol=1e-12), "C", [0]),
        (LogisticRegression(tol=1e-12), "C", [-2, 2]),
        (LogisticRegression(class_weight="balanced", tol=1e-12), "C", [1]),
        (riata.Ridge(), "alpha", None),
        (riata.DecisionTreeRegressor(), "ccp_alpha", None),
    ],
    ids=lambda item: type(item).__name__,
)
def test_one_path_gives_what_a_fit_for_each_value_gives(table, model, knob, cuts, monkeypatch):
    X, y = table
    y, values = y if cuts is None else np.digitize(y, cuts), [0.05, 0.3, 2]
    X = sparse.csr_array(X.to_numpy()) if cuts else X
    separate = parts(Pipeline([("only", model)]), X, y, knob=f"only__{knob}", values=values)
    monkeypatch.delattr(sweeps, "single")
    assert_allclose(parts(model, X, y, knob=knob, values=values), separate, rtol=1e-4)


def test_the_swept_knob_overrides_the_other_end_of_a_lars_path(table):
    given, plain = (
        parts(model, *table, values=[1, 0.1], knob="alpha") for model in (LarsEN(fraction=0.5), LarsEN())
    )
    assert_allclose(given, plain)


def test_a_cv_model_brings_its_grid_and_its_other_choices(table):
    X, y = table
    model = riata.ElasticNetCV(l1_ratio=[0.2, 0.9], alphas=[1, 0.1, 0.01], standardize=True).fit(X, y)
    plain = riata.ElasticNet(l1_ratio=model.l1_ratio_, standardize=True)
    assert_allclose(parts(model, X, y), parts(plain, X, y, values=[1, 0.1, 0.01]))


def test_a_model_without_a_penalty_gets_one_along_c(table):
    X, y = table
    unpenalised, usual = (
        parts(LogisticRegression(name), X, y > 0, values=[0.01, 1]) for name in (None, "l2")
    )
    assert_allclose(unpenalised, usual)


def test_the_automatic_grid_starts_at_the_null_model(table):
    X, y = table
    x, _ = drawn.lines(plot.bias_variance(riata.Lasso(), X, y, n_resamples=3))["error"]
    assert len(x) == 25
    assert x[0] == pytest.approx(np.abs((y - y.mean()) @ X).max() / 80)


def test_a_classifier_without_probabilities_is_charged_for_its_mistakes():
    X, y = np.repeat([-1.0, 1.0], 50)[:, None], np.repeat(["no", "yes"], 50)
    y[:10] = "yes"
    assert_allclose(parts(LinearSVC(), X, y, values=[1], n_resamples=40), [[0.1], [0.1], [0]], atol=1e-12)


def test_any_table_gives_one_result_and_a_rare_level_is_no_error(table):
    X, y = table
    columns = {"a": X["a"].to_numpy(), "team": ["rare"] + ["red", "blue"] * 39 + ["red"]}
    first, *others = (
        parts(riata.Lasso(), kind(columns), y, values=[1, 0.1])
        for kind in (pd.DataFrame, pl.DataFrame, pa.table)
    )
    assert_allclose(others, [first, first])


def test_what_cannot_be_guessed_or_resampled_is_named(table):
    X, y = table
    with pytest.raises(ValueError, match=r"KNeighborsRegressor has no usual knob; pass knob.*n_neighbors"):
        parts(KNeighborsRegressor(), X, y)
    with pytest.raises(ValueError, match=r"knob must name a parameter of KNeighborsRegressor.*got 'k'"):
        parts(KNeighborsRegressor(), X, y, knob="k")
    with pytest.raises(ValueError, match="values must list the values of n_neighbors"):
        parts(KNeighborsRegressor(), X, y, knob="n_neighbors")
    with pytest.raises(ValueError, match="offset"):
        parts(riata.Lasso().fit(X, y, offset=y / 2), X, y)
