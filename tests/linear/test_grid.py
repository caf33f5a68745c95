"""Automatic grids reach the differences of columns that matter, and no others."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

import riata
from tests.support import data

SEARCHES = [
    riata.LassoCV(cv=3),
    riata.LassoCV(cv=3, standardize=True),
    riata.LassoCV(cv=3, fit_intercept=False),
    riata.ElasticNetCV(cv=3),
    riata.LarsENCV(cv=3),
    riata.LogisticRegressionCV(cv=3, l1_ratios=[1]),
    riata.LogisticRegressionCV(cv=3, standardize=True),
]


def times(n, n_others=0):
    rng = np.random.default_rng(0)
    start, duration = data.UNIX_TIME + 3e7 * rng.random(n), 60 * rng.random(n)
    return np.column_stack([start, start + duration, rng.normal(size=(n, n_others))]), duration


def target_for(model, values):
    return values > np.median(values) if is_classifier(model) else values


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", SEARCHES, ids=repr)
def test_a_search_finds_the_duration_between_start_and_end_times(model, container):
    X, duration = times(400)
    y = target_for(model, duration)
    assert clone(model).set_params(n_jobs=1).fit(container(X), y).score(X, y) > 0.97


def test_a_search_finds_the_duration_among_more_columns_than_rows():
    X, duration = times(60, 100)
    assert riata.LassoCV(cv=3).fit(X, duration).score(X, duration) > 0.97


def test_a_duration_counts_beside_a_far_stronger_trend():
    X, duration = times(400)
    y = (X[:, 0] - data.UNIX_TIME) / 1e4 + duration
    assert np.std(riata.LassoCV(cv=3).fit(X, y).predict(X) - y) < 0.1 * duration.std()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", SEARCHES, ids=repr)
def test_all_the_levels_of_a_category_lengthen_no_grid(model, container):
    rng = np.random.default_rng(0)
    X = np.eye(6)[rng.integers(6, size=300)]
    y = target_for(model, X[:, 0] - X[:, 1] + 2 * rng.normal(size=300))
    every, but_one = (clone(model).fit(container(part), y).cv_.values for part in (X, X[:, :-1]))
    assert len(every) <= len(but_one)


def test_a_difference_that_is_unrelated_to_the_target_lengthens_no_grid():
    X, _ = times(400)
    y = X[:, 0] / 1e7 + np.random.default_rng(1).normal(size=400)
    assert len(riata.LassoCV().fit(X, y).cv_.values) == len(riata.LassoCV().fit(X[:, :1], y).cv_.values)


@pytest.mark.parametrize("cv", [None, "gcv"])
def test_ridges_grid_is_extended_on_rows_that_are_pooled_into_folds(cv):
    X, duration = times(4000)
    assert riata.RidgeCV(cv=cv).fit(X, duration).score(X, duration) > 0.999


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_a_duration_is_found_in_any_units(unit):
    X, duration = times(400)
    X, y = X * unit, duration / unit**0.5
    assert riata.LassoCV(cv=3, alphas=20).fit(X, y).score(X, y) > 0.97
