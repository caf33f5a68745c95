import numpy as np
import pytest
from numpy.testing import assert_allclose

import riata
from tests.support import data


@pytest.mark.parametrize(
    ("kind", "values"), [(riata.RidgeCV, [1e4, 100, 1]), (riata.KNeighborsRegressorCV, [300, 30, 3])]
)
def test_a_pooled_scores_standard_error_is_near_that_of_its_rows(kind, values):
    X, y = data.regression(400, noise=2)
    order = np.argsort(y)
    own, pooled = (
        kind(values, rule="1se", scoring=name).fit(X[order], y[order]).cv_
        for name in (None, "neg_mean_squared_error")
    )
    assert_allclose(pooled.mean, own.mean)
    assert_allclose(np.log2(pooled.se / own.se), 0, atol=1)
