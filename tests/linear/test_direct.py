"""The estimators' short way through small dense problems."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from riata.linear.direct import small_solution
from riata.linear.problem import Problem, Settings
from tests.support import data
from tests.support.optimality import Objective


def solved(X, y, weight, factor, bounds, l1_ratio=1.0, fit_intercept=True, standardize=False):
    lower, upper = (np.full(X.shape[1], float(bound)) for bound in bounds)
    settings = Settings(fit_intercept, standardize, factor, lower, upper, 1e-12, 1000)
    return small_solution(Problem(X, y[:, None], weight, settings, thorough=False), 0.05, l1_ratio)


@given(
    st.sampled_from([(50, 10), (300, 40), (20, 30)]),
    st.sampled_from([(-np.inf, np.inf), (0, np.inf), (0.1, 1), (-1, -0.2)]),
    st.sampled_from([np.asarray, np.asfortranarray, np.float32]),
    st.fixed_dictionaries(
        {
            "l1_ratio": st.sampled_from([0, 0.5, 1]),
            "fit_intercept": st.booleans(),
            "standardize": st.booleans(),
        }
    ),
)
def test_every_option_is_honoured(shape, bounds, store, options):
    X, y = data.regression(*shape, correlation=0.5)
    X[:, 1] = 3
    X, weight, factor = store(X), np.linspace(0.1, 1, len(y)), np.arange(shape[1]) % 7 / 2
    solution = solved(X, y, weight, factor, bounds, **options)
    objective = Objective(
        np.float64(X), y, sample_weight=weight, penalty_factor=factor, bounds=bounds, **options
    )
    [coef] = solution.coef(0, shape[1])
    assert objective.violation(0.05, coef) < 2e-6
    assert_allclose(solution.intercept, objective.intercept(coef), atol=1e-10)
    assert_allclose(solution.deviation**2, np.cov(X.T, aweights=weight, ddof=0).diagonal(), atol=1e-12)


def test_what_it_cannot_settle_is_declined():
    X, y = data.regression(50, 3)
    alike = np.column_stack([X[:, :2], X[:, 1] + 1e-7 * y])
    for matrix in (sparse.csc_array(X), X * np.nan, alike):
        assert solved(matrix, y, np.ones(50), np.zeros(3), (-np.inf, np.inf)) is None
