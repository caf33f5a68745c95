import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import riata
from riata.estimators.base import Estimator
from riata.estimators.linear.lars import Lars, LarsEN
from riata.estimators.linear.logistic import LogisticRegression
from riata.estimators.linear.logistic_cv import LogisticRegressionCV
from riata.estimators.linear_base import LinearModel
from riata.estimators.summary import figure
from tests.support.data import regression

X, Y = regression(p=3)
COLUMNS = {"age": 10 * X[:, 0], "dose": X[:, 1], "side": np.where(X[:, 2] > 0, "W", "E").tolist()}
TABLE = pd.DataFrame(COLUMNS)
MODELS = [
    kind
    for kind in map(riata.__getattr__, riata.__all__)
    if isinstance(kind, type) and issubclass(kind, LinearModel)
]


def numbers_in(text):
    return [float(word.replace(",", "")) for word in re.findall(r"-?\d[\d,]*\.?\d*(?:e[-+]\d+)?", text)]


def stored(kind=LinearModel, *, coef, intercept=0.0, **fitted):
    model, width = kind(), np.shape(coef)[-1]
    model._store(n_features_in_=width, coef_=coef, intercept_=intercept, _deviation=np.ones(width), **fitted)
    return model


@pytest.mark.parametrize("kind", MODELS)
def test_every_linear_model_summarises_a_table(kind):
    model = kind().fit(TABLE, (Y > 1).astype(int))
    summary = model.summary()
    frame, coef = summary.to_frame(), np.ravel(model.coef_)
    assert frame["term"].tolist() == ["(intercept)", "age", "dose", "side[W]"]
    assert_allclose(frame["coefficient"], np.r_[model.intercept_, coef])
    deviation = np.c_[TABLE.age, TABLE.dose, TABLE.side == "W"].std(axis=0)
    assert_allclose(frame["standardized"][1:], coef * deviation)
    assert "solved to" in summary.facts
    assert ("CV error" in summary.facts) == hasattr(model, "cv_")
    assert "knob" not in summary.facts
    assert not re.search("p.?val|P>", str(summary))


def test_the_text_holds_the_coefficients():
    model = riata.Lasso(0.01).fit(TABLE, Y)
    lines = {line.split()[0]: line for line in str(model.summary()).splitlines() if line}
    assert_allclose(
        numbers_in(lines["age"]), model.coef_[0] * np.array([1, np.std(COLUMNS["age"])]), rtol=1e-3
    )
    assert "0.01, as given" in lines["alpha"]
    assert "side[E]" in lines["reference"]
    assert "l1_ratio" not in lines


@pytest.mark.parametrize(("rule", "words"), [("min", "least CV error"), ("1se", "within one standard error")])
def test_the_cv_error_is_that_of_the_chosen_penalty(rule, words):
    model = riata.ElasticNetCV(l1_ratio=[0.5, 1], rule=rule, cv=4).fit(TABLE, Y)
    facts, [index] = model.summary().facts, np.flatnonzero(model.cv_.values == model.alpha_)
    assert_allclose(numbers_in(facts["alpha"]), [model.alpha_], rtol=1e-3)
    assert_allclose(numbers_in(facts["CV error"]), [model.cv_.mean[index], model.cv_.se[index]], rtol=1e-3)
    assert words in facts["alpha"]
    assert "4 folds" in facts["tried"]
    assert facts["l1_ratio"] == f"{model.l1_ratio_:g}, chosen by least CV error"


@pytest.mark.parametrize(
    ("scoring", "label", "sign"), [("r2", "CV score", -1), ("neg_mean_absolute_error", "CV error", 1)]
)
def test_a_score_keeps_its_own_sign(scoring, label, sign):
    model = riata.LassoCV(alphas=4, scoring=scoring).fit(X, Y)
    assert_allclose(numbers_in(model.summary().facts[label])[0], sign * model.cv_.mean.min(), rtol=1e-3)


def test_the_loss_and_the_knob_are_the_models_own():
    model = LogisticRegressionCV().fit(TABLE, np.arange(len(Y)) % 3)
    facts = model.summary().facts
    assert_allclose(numbers_in(facts["C"]), model.C_, rtol=1e-3)
    assert facts["l1_ratio"] == "0"
    assert "(log-loss)" in facts["CV error"]
    assert "Poisson deviance" in riata.LassoCV(family="poisson").fit(X, Y**2).summary().facts["CV error"]
    assert LarsEN(fraction=0.5).fit(X, Y).summary().facts["fraction"] == "0.5, as given"


@pytest.mark.parametrize(
    "model", [LogisticRegression(penalty=None), LogisticRegression(C=np.inf), riata.Lasso(0)]
)
def test_a_fit_without_a_penalty_shows_no_knob(model):
    facts = model.fit(X, np.arange(len(Y)) % 2).summary().facts
    assert facts["penalty"] == "none"
    assert not {"C", "alpha", "l1_ratio"} & set(facts)


def test_a_named_penalty_overrides_the_ratio():
    assert LogisticRegression(penalty="l1").fit(X, Y > 1).summary().facts["l1_ratio"].startswith("1,")


@pytest.mark.parametrize("y", [Y, np.c_[Y, 2 * Y]])
def test_lars_says_where_it_stopped(y):
    model = Lars(n_nonzero_coefs=2).fit(X, y)
    expected = np.r_[model.n_iter_, np.atleast_2d(model.alphas_)[:, -1]]
    assert_allclose(numbers_in(model.summary().facts["steps"]), expected, rtol=1e-3)


def test_an_unfinished_fit_says_so():
    model = riata.Lasso(1e-4, max_iter=1, tol=1e-12)
    with pytest.warns(ConvergenceWarning):
        model.fit(*regression(60, 200, correlation=0.9))
    assert "above tol=1e-12" in model.summary().facts["solved to"]


def test_a_summary_describes_the_fit_whatever_was_set_since():
    for model, later in [
        (riata.LassoCV(alphas=9), {"rule": "1se", "scoring": "r2", "standardize": True}),
        (riata.ElasticNet(0.1), {"alpha": 5, "l1_ratio": 0, "tol": 0, "fit_intercept": False}),
    ]:
        before = str(model.fit(TABLE, Y).summary())
        assert str(pickle.loads(pickle.dumps(model.set_params(**later))).summary()) == before
        assert str(model.set_params(tol=1e-6).fit(X, Y).summary()) != before


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_frame_is_of_the_users_kind(make):
    table = make(COLUMNS)
    frame = riata.Lasso(0.01).fit(table, Y).summary().to_frame()
    assert type(frame) is type(table)
    assert frame.shape == (4, 3)


def test_a_fit_on_an_array_without_intercept_lists_its_columns_alone():
    frame = riata.Lasso(0.01, fit_intercept=False).fit(X, Y).summary().to_frame()
    assert frame["term"].tolist() == ["x0", "x1", "x2"]


def test_a_column_that_names_the_rows_is_pointed_out():
    table = TABLE.assign(who=[f"p{row}" for row in range(len(Y))])
    assert "own in who;" in riata.Lasso().fit(table, Y).summary().facts["note"]
    assert "note" not in riata.Lasso().fit(TABLE, Y).summary().facts


def test_of_many_coefficients_the_largest_are_printed():
    coef = np.zeros(100_000)
    coef[::100] = np.arange(1, 1001) * (-1) ** np.arange(1000)
    summary = stored(coef=coef).summary(max_rows=3)
    assert re.findall(r"^x\d+", str(summary), re.MULTILINE) == ["x99900", "x99800", "x99700"]
    assert "997 smaller and 99,000 zero" in str(summary)
    assert len(summary.to_frame()) == 100_001


def test_an_empty_model_prints():
    model = riata.Lasso(fit_intercept=False).fit(sparse.eye_array(50), np.ones(50))
    assert "Not shown: 50 zero" in str(model.summary())


def test_several_targets_get_a_table_each_up_to_a_limit():
    model = riata.Lasso(0.01).fit(TABLE, np.outer(Y, np.arange(1, 41)))
    frame, text = model.summary().to_frame(), str(model.summary())
    assert_allclose(frame.query("target == 7").coefficient, [model.intercept_[7], *model.coef_[7]])
    assert "34 more of these tables" in text
    assert len(text.splitlines()) < 50


@pytest.mark.parametrize(("classes", "shown"), [("ab", "b"), ("abc", "abc")])
def test_coefficients_are_labelled_by_their_class(classes, shown):
    model = stored(
        coef=np.ones((len(shown), 2)), intercept=np.zeros(len(shown)), classes_=np.array(list(classes))
    )
    assert re.findall(r"^class (\w)", str(model.summary()), re.MULTILINE) == list(shown)
    assert model.summary().to_frame()["class"].tolist() == [label for label in shown for _ in range(3)]


def test_a_model_may_add_columns():
    class WithErrors(LinearModel):
        def _summary_columns(self):
            return super()._summary_columns() | {"std. error": (7.0, [8.0, 9.0])}

    summary = stored(WithErrors, coef=np.ones(2)).summary()
    assert summary.to_frame()["std. error"].tolist() == [7, 8, 9]
    assert str(summary).endswith("9")


def test_a_model_without_coefficients_has_its_facts():
    model = Estimator()
    model.C = 2.0
    model._store(n_features_in_=1)
    assert str(model.summary()) == "Estimator\n  C  2, as given"
    assert model.summary().to_frame().to_numpy().tolist() == [["C", "2, as given"]]


HOSTILE = ["<script>alert(1)</script>", "a\nb", "\x1b[2J", "$x$ & \u202e", "名前", "z" * 999]


@given(name=st.sampled_from(HOSTILE) | st.text(max_size=20))
def test_names_stay_text(name):
    table = pd.DataFrame({name: pd.Categorical([name, f"{name}!"] * 2)})
    summary = riata.Lasso(0.01).fit(table, [1, 2, 1, 2]).summary()
    lines = str(summary).split("\n")
    assert len(lines) == 10
    assert all(line.isprintable() and len(line) < 100 for line in lines)
    page = ElementTree.fromstring(summary._repr_html_())
    assert {node.tag for node in page.iter()} == {
        "div",
        "p",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert summary.to_frame()["term"][1] == f"{name}[{name}!]"


@given(st.floats(allow_nan=False, allow_infinity=False, width=32))
def test_a_figure_keeps_four_digits(value):
    assert_allclose(numbers_in(figure(value)), [value], rtol=5.1e-4)


def test_a_summary_needs_a_fit_and_a_count():
    with pytest.raises(NotFittedError):
        riata.Lasso().summary()
    with pytest.raises(ValueError, match="max_rows"):
        riata.Lasso().fit(X, Y).summary(max_rows=0)
