"""Units and mistakes that the elastic net's defaults must cope with."""

import numpy as np
import pytest

import riata
from tests.support import data


@pytest.mark.parametrize("unit", [1e7, 1e9, 1e15])
def test_the_signal_is_found_in_very_large_units_of_y(unit):
    X, y = data.regression()
    assert riata.ElasticNetCV().fit(X, unit * y).score(X, unit * y) > 0.9


@pytest.mark.parametrize(("column", "unit"), [(0, 1e3), (0, 1e5), (3, 1e5)])
def test_one_column_in_large_units_does_not_hide_the_others(column, unit):
    X, y = data.regression()
    X[:, column] *= unit
    assert riata.LassoCV().fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    "model",
    [riata.Lasso(), riata.Ridge(), riata.Ridge(positive=True), riata.RidgeCV(), riata.BayesianRidge()],
    ids=repr,
)
def test_an_offset_too_large_to_square_is_refused(model):
    X, y = data.regression()
    with pytest.raises(ValueError, match="offset"):
        model.fit(X, y, offset=1e200 * X[:, 0])


@pytest.mark.parametrize(("name", "value"), [("cv", [1, 2, 3]), ("random_state", "a")])
def test_a_malformed_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        riata.LassoCV(**{name: value}).fit(*data.regression())


def test_a_missing_group_is_named():
    with pytest.raises(ValueError, match="groups"):
        riata.LassoCV().fit(*data.regression(), groups=[None, *"abcdefg"] * 10)


def test_coef_at_refuses_several_penalties():
    with pytest.raises(ValueError, match="alpha"):
        riata.fit_path(*data.regression()).coef_at(np.array([0.5, 0.1]))


def test_coefficients_that_were_replaced_are_used_or_refused():
    model = riata.Ridge().fit(np.eye(3), [1, 2, 3])
    model.coef_, model.intercept_ = [1, 0, 2], 1
    assert model.predict([[1, 1, 1]]) == [4]
    model.coef_ = np.ones(2)
    with pytest.raises(ValueError, match=r"coef_ of shape \(2,\)"):
        model.predict(np.eye(3))
