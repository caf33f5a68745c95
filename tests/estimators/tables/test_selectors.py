"""scikit-learn's feature selectors around a linear model, on a table with categories."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel

import riata

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "idle": RANDOM.choice(list("pqr"), 300).tolist(),
    "town": RANDOM.choice(list("abcd"), 300).tolist(),
    "noise": RANDOM.normal(size=300),
    "x": RANDOM.normal(size=300),
    "flag": RANDOM.choice(list("uv"), 300).tolist(),
}
Y = -3 * COLUMNS["x"] + np.array([{"a": 1, "b": -1, "c": 0, "d": 3}[town] for town in COLUMNS["town"]])
each_library = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


@each_library
@pytest.mark.parametrize(
    ("model", "y"),
    [(riata.Lasso(0.05), Y), (riata.LogisticRegression(C=0.1, l1_ratio=1), np.digitize(Y, [-1, 2]))],
    ids=["lasso", "three classes"],
)
def test_column_effects_select_whole_columns(library, model, y):
    table = library.DataFrame(COLUMNS)
    selector = SelectFromModel(model, importance_getter="column_effects_", threshold=0.5).fit(table, y)
    assert selector.get_feature_names_out().tolist() == ["town", "x"]
    assert selector.transform(table).shape == (300, 2)


@pytest.mark.parametrize("order", ["abcd", "dcba", "bcad"])
def test_a_columns_effect_does_not_depend_on_its_reference_level(order):
    table = pd.DataFrame(COLUMNS).astype({"town": pd.CategoricalDtype(list(order))})
    assert_allclose(riata.LinearRegression().fit(table, Y).column_effects_, [0, 4, 0, 3, 0], atol=1e-9)


def test_the_effects_of_an_arrays_columns_are_the_sizes_of_coef():
    model = riata.Ridge().fit(np.c_[COLUMNS["x"], COLUMNS["noise"]], Y)
    assert_array_equal(model.column_effects_, np.abs(model.coef_))


@each_library
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_selecting_by_coef_never_returns_other_columns(library, output):
    # The one coefficient in use is the fourth, and the table's fourth column is another.
    table = library.DataFrame({name: COLUMNS[name] for name in ("idle", "x", "flag", "noise")})
    selector = SelectFromModel(riata.Lasso(1.0)).set_output(transform=output).fit(table, Y)
    assert selector.estimator_.coef_names_[selector.get_support()].tolist() == ["x"]
    with pytest.raises((IndexError, ValueError)):
        selector.transform(table)
    with pytest.raises(IndexError):
        selector.get_feature_names_out()
