import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import riata
from tests.support.neighbors import surface

X, Y = surface(60, 1)


def test_the_data_the_curve_and_the_band_are_drawn():
    model = riata.LocalRegressionCV().fit(X, Y)
    ax = riata.plot.smooth(model, X, Y, level=0.9)
    dots, band = ax.collections
    assert_array_equal(dots.get_offsets(), np.c_[X, Y])
    grid, curve = ax.lines[0].get_data()
    assert (grid[0], grid[-1]) == (X.min(), X.max())
    assert_allclose(curve, model.predict(grid[:, None]))
    edge = band.get_paths()[0].vertices
    values, errors = model.predict(edge[:, :1], return_std=True)
    assert_allclose(np.abs(edge[:, 1] - values), stats.t.ppf(0.95, model.residual_df_) * errors)


@pytest.mark.parametrize(
    ("model", "level"),
    [(riata.KNeighborsRegressor(), 0.95), (riata.LocalRegression(), None), (riata.LocalRegression(1), 0.95)],
)
def test_no_band_is_drawn_without_standard_errors_or_a_level(model, level):
    assert len(riata.plot.smooth(model.fit(X, Y), X, Y, level=level).collections) == 1


def test_names_label_the_axes_as_text():
    table, y = pd.DataFrame({r"$\bad$": X[:, 0]}), pd.Series(Y, name="cost")
    ax = riata.plot.smooth(riata.LocalRegression().fit(table, y), table, y)
    ax.figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"$\bad$", "cost")


@pytest.mark.parametrize(
    ("model", "rows", "y", "message"),
    [
        (riata.LocalRegression(), np.c_[X, X], Y, "one numeric column"),
        (riata.LocalRegression(), X, np.c_[Y, Y], "one target"),
        (riata.KNeighborsClassifier(), X, Y > 0, "must be a regressor"),
    ],
)
def test_a_model_without_one_curve_is_refused_before_anything_is_drawn(model, rows, y, message):
    with pytest.raises(ValueError, match=message):
        riata.plot.smooth(model.fit(rows, y), rows, y)
    assert not pyplot.get_fignums()
