"""Tables in the parts of a fit that see the encoded matrix."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import riata

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"size": RNG.normal(size=60), "region": RNG.choice(list("enw"), 60)})
Y = (TABLE["size"] + (TABLE.region == "n") + RNG.normal(size=60)).to_numpy()


def test_a_path_names_its_coefficients():
    path, X = riata.fit_path(TABLE, Y), pd.get_dummies(TABLE).to_numpy(float)
    assert list(path.coef_names_) == ["size", "region[e]", "region[n]", "region[w]"]
    assert_allclose(path.predict(TABLE[["region", "size"]]), X @ path.coef.T + path.intercept)
    assert list(riata.fit_path(X, Y).coef_names_) == ["x0", "x1", "x2", "x3"]


def test_a_scorer_works_on_a_table_and_leaves_the_model_strict():
    scored = riata.LassoCV(alphas=5, scoring="neg_mean_squared_error").fit(TABLE, Y)
    assert_allclose(scored.cv_.mean, riata.LassoCV(alphas=5).fit(TABLE, Y).cv_.mean)
    for fitted in scored, scored.path_:
        with pytest.raises(ValueError, match="pass a DataFrame"):
            fitted.predict(np.ones((1, 4)))


def test_a_level_of_weight_zero_is_no_level():
    kept = (TABLE.region != "e").to_numpy()
    model = riata.ElasticNet(0.1).fit(TABLE, Y, sample_weight=kept)
    assert_array_equal(model.coef_, riata.ElasticNet(0.1).fit(TABLE[kept], Y[kept]).coef_)
