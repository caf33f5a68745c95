"""Stored answers from glmnet, under the conversion between its penalty and riata's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

import riata
from tests import oracles

PATHS, CURVES = oracles.load("glmnet_gaussian"), oracles.load("cv_glmnet")
each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])


def converted(arguments, y, rows=slice(None)):
    """riata's options for a call of glmnet, which divides the ridge term by y's deviation on its rows."""
    weight = arguments.get("weights", np.ones(len(y)))
    target = y - arguments.get("offset", 0)
    deviation = np.sqrt(np.cov(target[rows], aweights=weight[rows], bias=True))
    lasso, ridge = arguments["alpha"], (1 - arguments["alpha"]) / deviation
    factor = arguments.get("penalty.factor", np.ones(1))
    return {
        "alphas": arguments["lambda"] * (lasso + ridge),
        "l1_ratio": lasso / (lasso + ridge),
        "penalty_factor": factor / factor.mean(),
        "bounds": (arguments.get("lower.limits"), arguments.get("upper.limits")),
        "standardize": arguments["standardize"],
        "tol": 1e-13,
    }


@each_container
@pytest.mark.parametrize("name", PATHS["cases"])
def test_the_path_is_glmnets(name, container):
    X, y, case = container(PATHS["X"]), PATHS["y"], PATHS["cases"][name]
    given = case["arguments"]
    rows = {"sample_weight": given.get("weights"), "offset": given.get("offset")}
    path = riata.fit_path(X, y, **rows, **converted(given, y))
    assert_allclose(path.coef, case["coef"], atol=1e-7)
    assert_allclose(path.intercept, case["intercept"], atol=1e-6)


def assert_is_the_curve(curve, case):
    assert_allclose(curve.mean, case["cvm"], rtol=1e-7)
    assert_allclose(curve.se, case["cvsd"], rtol=1e-6)
    assert (curve.best, curve.best_1se) == pytest.approx((case["lambda.min"], case["lambda.1se"]))


@each_container
@pytest.mark.parametrize("name", [name for name in CURVES["cases"] if name.endswith("lasso")])
def test_the_lassos_curve_and_choices_are_cv_glmnets(name, container):
    X, y, case = container(CURVES["X"]), CURVES["y"], CURVES["cases"][name]
    given = case["arguments"]
    model = riata.ElasticNetCV(cv=PredefinedSplit(given["foldid"]), **converted(given, y))
    assert_is_the_curve(model.fit(X, y, given.get("weights")).cv_, case)


@pytest.mark.parametrize("name", [name for name in CURVES["cases"] if name.endswith("enet")])
def test_the_elastic_nets_curve_is_cv_glmnets_once_each_fold_is_converted(name):
    # y's deviation differs from fold to fold, and so does glmnet's ridge term.
    X, y, case = CURVES["X"], CURVES["y"], CURVES["cases"][name]
    given = case["arguments"]
    weight = given.get("weights", np.ones(len(y)))
    losses, totals = [], []
    for train, test in PredefinedSplit(given["foldid"]).split():
        model = riata.ElasticNetCV(cv=[(train, test)], **converted(given, y, train)).fit(X, y, weight)
        losses.append(model.cv_.mean)
        totals.append(weight[test].sum())
    assert_is_the_curve(riata.CVCurve(given["lambda"], np.array(losses), np.array(totals)), case)
