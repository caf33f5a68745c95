"""The formulas of docs/priors.md."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import riata
from tests.support import data

NOISE, DEVIATION, SCALE = 1.5, 0.4, 0.1


@pytest.mark.parametrize("prior", ["gaussian", "laplace", "product"])
def test_each_penalty_gives_the_mode_of_its_posterior(prior):
    X, y = data.regression(40, 4)
    weight, factor = data.counted_rows(40)[0], np.array([1, 2, 0.5, 1])
    n, both = weight.sum(), 1 / SCALE + 1 / DEVIATION**2
    model = {
        "gaussian": riata.Ridge(NOISE**2 / DEVIATION**2),
        "laplace": riata.Lasso(NOISE**2 / (n * SCALE)),
        "product": riata.ElasticNet(NOISE**2 / n * both, l1_ratio=1 / SCALE / both),
    }[prior]
    model.set_params(penalty_factor=factor, tol=1e-12).fit(X, y, weight)

    def surprise(point):
        # Positive and negative parts make the Laplace density smooth.
        level, above, below = point[0], point[1:5], point[5:]
        density = weight @ stats.norm.logpdf(y, level + X @ (above - below), NOISE)
        if prior != "laplace":
            density += stats.norm.logpdf(above - below, scale=DEVIATION / np.sqrt(factor)).sum()
        if prior != "gaussian":
            density += stats.laplace.logpdf(above + below, scale=SCALE / factor).sum()
        return -density

    mode = optimize.minimize(surprise, np.zeros(9), bounds=[(None, None)] + [(0, None)] * 8, tol=1e-13).x
    assert_allclose(np.r_[model.intercept_, model.coef_], np.r_[mode[0], mode[1:5] - mode[5:]], atol=1e-5)
