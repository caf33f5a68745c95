import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import riata
from tests import oracles
from tests.support import data
from tests.support.ridge import CONTAINERS, SHAPES, awkward, large_sparse, penalty_scale


def restricted_evidence(X, y, factor, noise_precision, prior_precision):
    """The density of y with every coefficient and the intercept integrated out."""
    fixed, random = np.column_stack([np.ones(len(y)), X[:, factor == 0]]), X[:, factor > 0]
    covariance = np.eye(len(y)) / noise_precision + random / factor[factor > 0] @ random.T / prior_precision
    weighted = np.linalg.solve(covariance, fixed)
    information = weighted.T @ fixed
    mean = fixed @ np.linalg.solve(information, weighted.T @ y)
    volume = np.linalg.slogdet(information / (2 * np.pi))[1] / 2
    return stats.multivariate_normal.logpdf(y, mean, covariance) - volume


@pytest.mark.parametrize("form", ["dense", "sparse", "table"])
def test_penalised_indicators_give_lme4s_random_intercept_model(form):
    stored = oracles.load("lme4")
    expected = stored["cases"]["sleepstudy"]
    if form == "table":
        X, factor = (
            pd.DataFrame({"Days": stored["X"][:, 0], "Subject": pd.Categorical(stored["groups"])}),
            {"Days": 0},
        )
    else:
        X = CONTAINERS[form == "sparse"](np.column_stack([stored["X"], np.eye(18)[stored["groups"]]]))
        factor = [0] + [1] * 18
    model = riata.BayesianRidge(penalty_factor=factor).fit(X, stored["y"])
    assert model.lambda_**-0.5 == pytest.approx(expected["group_deviation"])
    assert model.alpha_**-0.5 == pytest.approx(expected["residual_deviation"])
    assert_allclose([model.intercept_, model.coef_[0]], [expected["intercept"], expected["slope"]])
    assert_allclose([model.intercept_std_, model.coef_std_[0]], expected["standard_errors"], rtol=1e-6)
    assert_allclose(model.coef_[1:], expected["group_effects"], rtol=1e-6)


@given(n=st.integers(8, 25), p=st.integers(4, 40), seed=st.integers(0, 999))
def test_no_variances_have_more_evidence(n, p, seed):
    X, y, _, factor = awkward(n, p, seed)
    model = riata.BayesianRidge(penalty_factor=factor).fit(X, y)
    assert model.log_evidence_ == pytest.approx(
        restricted_evidence(X, y, factor, model.alpha_, model.lambda_)
    )
    rival = optimize.minimize(
        lambda logs: -restricted_evidence(X, y, factor, *np.exp(logs)), [0, 0], bounds=[(-6, 6)] * 2
    )
    assert model.log_evidence_ > -rival.fun - 1e-6


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shift", [0, data.UNIX_TIME])
def test_the_posterior_is_the_gaussian_one(shape, container, standardize, shift):
    X, y, weight, factor = awkward(*shape, seed=1)
    moved = shift * np.eye(shape[1])[2]
    model = riata.BayesianRidge(penalty_factor=factor, standardize=standardize).fit(
        container(X + moved), y, weight
    )
    model = pickle.loads(pickle.dumps(model))
    design = np.column_stack([X, np.ones(len(y))])
    prior = np.diag(np.r_[model.lambda_ * factor * penalty_scale(X, weight, standardize), 0])
    covariance = np.linalg.inv(model.alpha_ * (design.T * weight) @ design + prior)
    mean, deviation = model.alpha_ * covariance @ design.T @ (weight * y), np.sqrt(covariance.diagonal())
    assert_allclose(model.coef_, mean[:-1], atol=1e-8)
    assert_allclose(model.sigma_, covariance[:-1, :-1], atol=1e-8)
    assert_allclose(
        model.coef_interval(0.9).T, stats.norm.interval(0.9, mean[:-1], deviation[:-1]), atol=1e-8
    )
    new = np.column_stack([data.regression(7, shape[1], seed=9)[0], np.ones(7)])
    expected = np.sqrt(np.diag(new @ covariance @ new.T) + 1 / model.alpha_)
    assert_allclose(model.predict(container(new[:, :-1] + moved), return_std=True)[1], expected, rtol=1e-6)


@pytest.mark.parametrize("priors", [(1e-6,) * 4, (3, 2, 5, 0.5), (1, 1, 1e9, 1e-9)])
def test_without_an_intercept_it_matches_scikit_learn_under_the_same_hyperpriors(priors):
    X, y = data.regression()
    settings = dict(zip(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], priors, strict=True))
    settings |= {
        "fit_intercept": False,
        "compute_score": True,
        "tol": 1e-13,
        "lambda_init": priors[2] / priors[3],
    }
    ours, theirs = riata.BayesianRidge(**settings).fit(X, y), linear_model.BayesianRidge(**settings).fit(X, y)
    assert_allclose(
        [ours.alpha_, ours.lambda_, ours.scores_[-1]], [theirs.alpha_, theirs.lambda_, theirs.scores_[-1]]
    )
    assert len(ours.scores_) == ours.n_iter_ + 1


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_fit_is_the_same_in_any_units(unit):
    X, y = data.regression()
    plain, scaled = riata.BayesianRidge().fit(X, y), riata.BayesianRidge().fit(X * unit, y / unit)
    assert_allclose(scaled.coef_interval() * unit**2, plain.coef_interval())


def test_faint_noise_is_measured():
    X, _ = data.regression(400)
    model = riata.BayesianRidge().fit(X, X.sum(axis=1) + 1e-9 * np.random.default_rng(3).normal(size=400))
    assert 1e9 * model.alpha_**-0.5 == pytest.approx(1, abs=0.1)


def test_the_highest_of_two_peaks_is_taken_unless_a_start_is_given():
    X, y = data.regression(p=3)
    X[:, 0] *= 1e6
    best, local = (riata.BayesianRidge(lambda_init=start).fit(X, y) for start in (None, 1e12))
    assert best.log_evidence_ > local.log_evidence_ + 10
    assert best.score(X, y) > 0.9 > local.score(X, y)


def test_a_wide_sparse_posterior_is_stored_without_filling_x_in():
    X, y = large_sparse(100, 50_000)
    assert len(pickle.dumps(riata.BayesianRidge().fit(X, y))) < 8 * 50_000 * 10


def test_dependent_free_columns_have_no_interval():
    X, y = data.regression(p=3)
    model = riata.BayesianRidge(penalty_factor=[0, 0, 1, 0]).fit(X[:, [0, 1, 2, 1]], y)
    assert np.isnan(model.coef_std_).tolist() == [False, True, False, True]


def test_an_unfinished_search_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        riata.BayesianRidge(max_iter=1).fit(*data.regression())


def test_what_has_no_posterior_is_refused():
    X, y = data.regression()
    with pytest.raises(ValueError, match=r"count for 1 observations.*sample_weight"):
        riata.BayesianRidge().fit(X[:64], y[:64], np.full(64, 1 / 64))
    with pytest.raises(ValueError, match=r"penalty_factor is 0 for 6 columns"):
        riata.BayesianRidge(penalty_factor=0).fit(X[:4], y[:4])
    with pytest.raises(ValueError, match=r"4096.*RidgeCV"):
        riata.BayesianRidge().fit(*large_sparse(5000, 5000))


def test_the_summary_shows_the_posterior_deviations():
    model = riata.BayesianRidge().fit(*data.regression())
    assert_allclose(model.summary().to_frame()["posterior std"], np.r_[model.intercept_std_, model.coef_std_])
