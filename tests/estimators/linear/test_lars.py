"""The LARS estimators against R, scikit-learn and the descent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import riata
from tests import oracles
from tests.support import data

LARS, ENET = oracles.load("lars"), oracles.load("elasticnet")


@pytest.mark.parametrize("method", LARS["cases"])
def test_the_diabetes_path_is_that_of_rs_lars(method):
    X, y, case = LARS["X"], LARS["y"], LARS["cases"][method]
    path = riata.lars_en_path(X, y, method=method)
    assert_allclose(path.coef, case["coef"], atol=1e-7)
    assert_allclose(np.sqrt(len(y)) * path.alphas[:-1], case["lambda"], rtol=1e-9)


@pytest.mark.parametrize("name", ENET["cases"])
def test_the_diabetes_path_is_that_of_rs_elasticnet(name):
    X, y, case = ENET["X"], ENET["y"], ENET["cases"][name]
    path = riata.lars_en_path(X, y, l2=case["arguments"]["lambda"])
    assert_allclose(path.coef, case["coef"], atol=1e-6)
    assert_allclose(2 * np.sqrt(len(y)) * path.alphas, case["penalty"], atol=1e-7)


@pytest.mark.parametrize("shape", [(80, 6), (30, 200)])
def test_lars_en_and_the_descent_agree_under_the_conversion(shape):
    X, y = data.regression(*shape, correlation=0.4)
    l1, l2 = 0.1, 0.3
    descent = riata.ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), standardize=True, tol=1e-14).fit(X, y)
    naive = riata.LarsEN(l2, alpha=l1, corrected=False).fit(X, y)
    corrected = riata.LarsEN(l2, alpha=l1).fit(X, y)
    assert_allclose(naive.coef_, descent.coef_, atol=1e-7)
    assert_allclose(corrected.coef_, (1 + l2) * naive.coef_)
    assert corrected.predict(X).mean() == pytest.approx(y.mean())
    assert naive.dual_gap_ < 1e-12


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LassoLars", {"alpha": 0.02}),
        ("Lars", {"n_nonzero_coefs": 4}),
    ],
)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_the_namesakes_have_the_same_paths(name, settings, n_targets):
    X, y = data.regression()
    y = y if n_targets == 1 else np.column_stack([y, y + X[:, 4]])
    ours, theirs = (getattr(module, name)(**settings).fit(X, y) for module in (riata, linear_model))
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-10)
    assert ours.active_ == theirs.active_
    for attribute in ["alphas_", "coef_path_"]:
        assert_allclose(
            np.hstack(getattr(ours, attribute)), np.hstack(getattr(theirs, attribute)), atol=1e-10
        )


def test_a_path_that_max_iter_cuts_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        riata.LassoLars(0.001, max_iter=1).fit(*data.regression())


def test_jitter_is_seeded_and_small():
    X, y = data.regression()
    first, second = (riata.Lars(jitter=0.01, random_state=0).fit(X, y).coef_ for _ in range(2))
    assert_array_equal(first, second)
    assert 0 < np.abs(first - riata.Lars().fit(X, y).coef_).max() < 0.01


@pytest.mark.parametrize("shape", [(60, 8), (30, 100)])
@pytest.mark.parametrize("rule", ["min", "1se"])
def test_cross_validation_equals_separate_fits(shape, rule):
    X, y = data.regression(*shape, noise=2, correlation=0.5)
    ridges, alphas, folds = [0, 0.1, 3], [1, 0.5, 0.2, 0.05], KFold(3)
    model = riata.LarsENCV(ridges, alphas=alphas, cv=folds, rule=rule).fit(X, y)

    def loss(l2, alpha, train, test):
        return np.mean(
            (riata.LarsEN(l2, alpha=alpha).fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
        )

    losses = np.array(
        [[[loss(l2, alpha, *split) for alpha in alphas] for split in folds.split(X)] for l2 in ridges]
    )
    best = losses.mean(axis=1).min(axis=1).argmin()
    assert model.l2_ == ridges[best]
    assert_allclose(model.cv_.fold_losses, losses[best])
    assert model.alpha_ == (model.cv_.best if rule == "min" else model.cv_.best_1se)
    assert_allclose(model.coef_, riata.LarsEN(model.l2_, alpha=model.alpha_).fit(X, y).coef_, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: riata.LarsEN(alpha=1, fraction=0.5).fit(X, y), "not both"),
        (lambda X, y: riata.LarsEN(fraction=1.5).fit(X, y), "fraction"),
        (lambda X, y: riata.LarsEN(l2=-1).fit(X, y), "l2"),
        (lambda X, y: riata.lars_en_path(X, y, method="lar", positive=True), "method"),
        (lambda X, y: riata.lars_en_path(X, X[:, :2]), "one target"),
        (lambda X, y: riata.lars_en_path(X, y, max_steps=2).predict(X, alpha=0), "alpha"),
    ],
)
def test_a_request_with_no_answer_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(*data.regression())
