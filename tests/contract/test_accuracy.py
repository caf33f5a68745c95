"""Every solver with a duality gap reports it, meets it by default, and warns when it does not."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from tests.support import data
from tests.test_contract import NETWORKS, RESAMPLING, build, each_estimator, output, task

each_solver = each_estimator(
    "tol", "max_iter", where=lambda kind: hasattr(build(kind, tol=1e-3).fit(*task(kind)), "dual_gap_")
)


@each_solver
def test_the_default_fit_is_within_its_tolerance_and_near_a_tight_one(kind):
    X, y = task(kind)
    model, tight = build(kind, tol=kind().tol).fit(X, y), output(build(kind).fit(X, y), X)
    assert 0 <= np.max(model.dual_gap_) <= model.tol
    # The objective is quadratic around its optimum, so answers are within about the root of the gap.
    assert np.std(output(model, X) - tight) <= 2 * np.sqrt(model.tol) * np.std(tight)


@each_solver
def test_a_fit_that_runs_out_of_iterations_warns_and_reports_its_gap(kind):
    X, y = task(kind, data.regression, 60, 90)
    with pytest.warns(ConvergenceWarning):
        model = build(kind, max_iter=1, alpha=1e-3, l1_ratio=1, l1_ratios=[1]).fit(X, y)
    # A CV model also warns of its folds, whose gaps it does not keep.
    assert np.max(model.dual_gap_) > model.tol or hasattr(model, "cv_")


@each_estimator(where=lambda kind: kind in RESAMPLING)
def test_whole_weights_equal_repeated_rows_in_distribution(kind):
    random = np.random.default_rng(0)
    # Each place holds both answers, so only the weights tell which is the likelier.
    X, y = np.tile(np.arange(4.0), 10)[:, None], np.arange(40) // 4 % 2
    weight = np.where(y == X[:, 0] % 2, 4, 1)
    rows = random.permutation(np.arange(40).repeat(weight))

    def mean_answer(*arguments):
        settings = {"solver": "lbfgs", "tol": 1e-6} if kind in NETWORKS else {"n_estimators": 30}
        models = (build(kind, random_state=seed, **settings).fit(*arguments) for seed in range(4))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return np.mean([output(model, X[:4]) for model in models], axis=0)

    weighted = mean_answer(X, y, weight)
    assert_allclose(weighted, mean_answer(X[rows], y[rows]), atol=0.08)
    assert np.ptp(weighted, axis=0).max() > 0.1
