import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.model_selection import KFold, LeaveOneGroupOut, TimeSeriesSplit, cross_val_score

import riata
from tests.support import data
from tests.support.ridge import (
    CONTAINERS,
    SHAPES,
    awkward,
    large_sparse,
    left_out_errors,
    penalty_scale,
    ridge,
)

each_container = pytest.mark.parametrize("container", CONTAINERS)
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
ALPHAS = [1e5, 1e3, 10, 0.1, 1e-3]


@given(
    n=st.integers(6, 20),
    p=st.integers(4, 30),
    seed=st.integers(0, 999),
    container=st.sampled_from(CONTAINERS),
    flags=st.tuples(*[st.booleans()] * 2),
)
def test_the_curve_equals_refitting_without_each_row(n, p, seed, container, flags):
    intercept, standardize = flags
    X, y, weight, factor = awkward(n, p, seed)
    model = riata.RidgeCV(
        ALPHAS,
        fit_intercept=intercept,
        standardize=standardize,
        penalty_factor=factor,
    ).fit(container(X), y, weight)
    factor = factor * penalty_scale(X, weight, standardize)
    errors = np.array([left_out_errors(X, y, alpha * factor, weight, intercept) for alpha in ALPHAS])
    assert_allclose(model.cv_.mean, np.average(errors**2, axis=1, weights=weight), rtol=1e-7)
    assert_allclose(model.coef_, ridge(X, y, model.alpha_ * factor, weight, intercept)[0], atol=1e-8)


@each_shape
@each_container
def test_unix_times_do_not_move_the_curve(shape, container):
    X, y = data.regression(*shape, noise=2)
    model = riata.RidgeCV(ALPHAS).fit(container(X + data.UNIX_TIME * np.eye(shape[1])[0]), y)
    assert_allclose(
        model.cv_.mean, [np.mean(left_out_errors(X, y, alpha) ** 2) for alpha in ALPHAS], rtol=1e-9
    )


@each_shape
@pytest.mark.parametrize("alpha", [0, 1e-14])
def test_a_vanishing_penalty_gives_the_errors_of_the_least_norm_fit(shape, alpha):
    X, y = data.regression(*shape)
    X[:, -1] = np.arange(len(y)) == 3
    assert_allclose(
        riata.RidgeCV([alpha]).fit(X, y).cv_.fold_losses[:, 0], left_out_errors(X, y, 0) ** 2, rtol=1e-6
    )


@each_shape
def test_a_weighted_row_is_left_out_like_all_of_its_repeats_together(shape):
    X, y = data.regression(*shape)
    weight, rows = data.counted_rows(len(y))
    weighted = riata.RidgeCV().fit(X, y, weight)
    repeated = riata.RidgeCV(cv="loo").fit(X[rows], y[rows], groups=rows)
    for name in ("values", "mean", "se"):
        assert_allclose(getattr(weighted.cv_, name), getattr(repeated.cv_, name), rtol=1e-6)
    assert weighted.df_ == pytest.approx(repeated.df_)


@each_shape
@pytest.mark.parametrize("cv", ["loo", "gcv"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_scale_of_the_weights_moves_only_the_penalty(shape, cv, unit):
    X, y, weight, _ = awkward(*shape, seed=0)
    plain, scaled = (riata.RidgeCV(cv=cv).fit(X, y, size * weight) for size in (1, unit))
    assert scaled.alpha_ == pytest.approx(unit * plain.alpha_)
    assert_allclose(scaled.coef_, plain.coef_, atol=1e-9)


@each_shape
def test_generalised_validation_and_the_degrees_of_freedom_follow_the_hat_matrix(shape):
    X, y = data.regression(*shape)
    model, centred = riata.RidgeCV(ALPHAS, cv="gcv").fit(X, y), X - X.mean(axis=0)
    for alpha, loss in zip(ALPHAS, model.cv_.mean, strict=True):
        hat = centred @ np.linalg.solve(centred.T @ centred + alpha * np.eye(shape[1]), centred.T) + 1 / len(
            y
        )
        assert loss == pytest.approx(np.mean((y - hat @ y) ** 2) / (1 - hat.trace() / len(y)) ** 2)
        assert (model.df_ == pytest.approx(hat.trace())) == (alpha == model.alpha_)


@each_shape
@pytest.mark.parametrize("scoring", [None, "r2", "neg_mean_absolute_error"])
@pytest.mark.parametrize(("n_targets", "per_target"), [(1, False), (2, False), (2, True)])
def test_the_attributes_match_scikit_learns(shape, scoring, n_targets, per_target):
    X, y = data.regression(*shape)
    y = y if n_targets == 1 else np.column_stack([y, np.cos(np.arange(len(y)))])
    settings = {
        "alphas": [1, 100, 0.1, 10],
        "scoring": scoring,
        "alpha_per_target": per_target,
        "store_cv_results": True,
    }
    ours, theirs = riata.RidgeCV(**settings).fit(X, y), linear_model.RidgeCV(**settings).fit(X, y)
    for name in ("alpha_", "best_score_", "cv_results_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)


@each_container
@pytest.mark.parametrize("shape", [(90, 8), (20, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(2)], ids=["partition", "growing"])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_folds_equal_refitting_with_their_own_scaling(container, shape, cv, scoring):
    X, y, *_ = awkward(*shape, seed=0)
    model = riata.RidgeCV(ALPHAS, cv=cv, scoring=scoring, standardize=True).fit(container(X), y)
    for alpha, losses in zip(ALPHAS, model.cv_.fold_losses.T, strict=True):
        refit = riata.Ridge(alpha, standardize=True)
        assert_allclose(
            losses, -cross_val_score(refit, X, y, cv=cv, scoring=scoring or "neg_mean_squared_error")
        )


def test_groups_are_held_out_whole():
    X, y = data.regression()
    groups = np.arange(len(y)) % 5
    expected = riata.RidgeCV(cv=list(LeaveOneGroupOut().split(X, y, groups))).fit(X, y).cv_.mean
    for cv in (None, "loo"):
        assert_allclose(riata.RidgeCV(cv=cv).fit(X, y, groups=groups).cv_.mean, expected)


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_the_one_standard_error_rule_takes_a_larger_penalty(scoring):
    X, y = data.regression(noise=2)
    model = riata.RidgeCV(rule="1se", scoring=scoring, alphas=30).fit(X, y)
    assert model.alpha_ == model.cv_.best_1se > model.cv_.best


@each_container
@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("n_columns", [6, 20])
def test_the_path_holds_the_fit_at_each_penalty(container, cv, n_columns):
    X, y = data.regression(80, n_columns)
    y, weight = np.column_stack([y, np.cos(y)]), 3.0 * (np.arange(len(y)) % 4)
    settings = {"standardize": True, "penalty_factor": np.arange(X.shape[1])}
    path = riata.RidgeCV([1, 100, 0.1], cv=cv, **settings).fit(container(X), y, weight).path_
    assert_array_equal(path.alphas, [100, 1, 0.1])
    for place, alpha in enumerate(path.alphas):
        assert_allclose(
            path.predict(X)[:, place], riata.Ridge(alpha, **settings).fit(X, y, weight).predict(X)
        )


@pytest.mark.parametrize("cv", ["loo", "gcv"])
@pytest.mark.parametrize("shape", [(40, 3), (8, 20), (2100, 2)])
def test_many_targets_have_the_mean_of_their_own_errors(shape, cv):
    X, y = data.regression(*shape)
    rng = np.random.default_rng(0)
    y, weight = y[:, None] + rng.normal(size=(len(y), 25)), rng.integers(1, 4, len(y))
    each = riata.RidgeCV([0.01, 1, 100], cv=cv, store_cv_results=True).fit(X, y, weight).cv_
    together = riata.RidgeCV([0.01, 1, 100], cv=cv).fit(X, y, weight).cv_
    assert_allclose([together.mean, together.se], [each.mean, each.se], rtol=1e-10)


def test_wide_data_keeps_no_path():
    model = riata.RidgeCV().fit(*data.regression()).fit(*data.regression(20, 40))
    with pytest.raises(AttributeError, match="use fit_path"):
        _ = model.path_


def test_many_rows_are_pooled_without_changing_the_curve():
    X, y = data.regression(5000)
    model = riata.RidgeCV(store_cv_results=True).fit(X, y)
    assert len(model.cv_.fold_losses) < 100
    assert_allclose(model.cv_.mean, model.cv_results_.mean(axis=0))
    assert_allclose(model.cv_.se, model.cv_results_.std(axis=0, ddof=1) / np.sqrt(5000))


@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_the_automatic_grid_follows_the_units_of_x(unit):
    X, y = data.regression(noise=2)
    plain, scaled = riata.RidgeCV().fit(X, y), riata.RidgeCV().fit(unit * X, y)
    assert plain.alphas_[-1] < plain.alpha_ < plain.alphas_[0]
    assert scaled.alpha_ / unit**2 == pytest.approx(plain.alpha_)


@pytest.mark.parametrize("cv", [None, 5])
def test_the_automatic_grid_is_extended_for_a_nearly_exact_fit(cv):
    X, _ = data.regression()
    y = X.sum(axis=1) + 1e-6 * np.random.default_rng(3).normal(size=len(X))
    model = riata.RidgeCV(cv=cv).fit(X, y)
    assert len(model.alphas_) > 100
    assert -model.best_score_ < 2e-12


def test_a_row_that_only_a_free_column_fits_is_not_scored():
    X, y = data.regression(20)
    lone = np.column_stack([X, np.arange(20) == 0])
    model = riata.RidgeCV(ALPHAS, penalty_factor=[1] * 6 + [0], store_cv_results=True).fit(lone, y)
    assert_allclose(model.cv_.mean, riata.RidgeCV(ALPHAS).fit(X[1:], y[1:]).cv_.mean)
    assert_array_equal(np.isnan(model.cv_results_).all(axis=1), lone[:, -1])


def test_a_very_large_sparse_matrix_gets_five_folds():
    X, y = large_sparse(6000, 4200)
    alphas, cv = np.geomspace(100, 0.3, 10), KFold(5, shuffle=True, random_state=0)
    model = riata.RidgeCV(alphas).fit(X, y)
    expected = -cross_val_score(riata.Ridge(model.alpha_), X, y, cv=cv, scoring="neg_mean_squared_error")
    assert_allclose(model.cv_.fold_losses[:, model.cv_.index()], expected, rtol=1e-4)
    assert_array_equal(model.coef_, riata.Ridge(model.alpha_).fit(X, y).coef_)
    with pytest.raises(ValueError, match=r"cv='loo'.*4096.*use a number of folds"):
        riata.RidgeCV(cv="loo").fit(X, y)


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({"cv": 3, "alpha_per_target": True}, None, "alpha_per_target"),
        ({"cv": 3, "store_cv_results": True}, None, "store_cv_results"),
        ({"cv": "gcv"}, np.arange(80) % 4, "groups"),
    ],
)
def test_settings_that_need_one_pass_refuse_folds(settings, groups, message):
    with pytest.raises(ValueError, match=message):
        riata.RidgeCV(**settings).fit(*data.regression(), groups=groups)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "by leave-one-out"),
        ({"cv": "gcv", "scoring": "r2"}, "by generalised CV"),
        ({"cv": 4}, "in 4 folds"),
        ({"alpha_per_target": True}, "for each target"),
    ],
)
def test_the_summary_says_how_the_penalty_was_chosen(settings, words):
    X, y = data.regression()
    text = str(riata.RidgeCV(ALPHAS, **settings).fit(X, np.column_stack([y, -y])).summary())
    assert words in text
    assert "effective df" in text
    assert "nan" not in text.lower()
