"""Bagging and forests."""

import signal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import load_digits, make_friedman1
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import riata
from riata.ensembles import members

X, Y = make_friedman1(300, 8, noise=1, random_state=0)
CLASSES = np.array(["low", "middle", "top"])[np.digitize(Y, [11, 17])]
WEIGHT = np.random.default_rng(0).integers(0, 3, len(Y))


def test_bagging_cuts_variance():
    def variance(model):
        fits = [
            model.fit(*make_friedman1(150, 8, noise=1, random_state=seed)).predict(X) for seed in range(1, 13)
        ]
        return np.var(fits, axis=0).mean()

    assert (
        variance(riata.BaggingRegressor(n_estimators=30, random_state=0))
        < variance(riata.DecisionTreeRegressor()) / 3
    )


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor", "BaggingClassifier"])
def test_accuracy_is_scikit_learns(name):
    rows, y = load_digits(return_X_y=True) if "Class" in name else make_friedman1(1200, random_state=0)
    models = (getattr(home, name)(n_estimators=40, random_state=0) for home in (riata, ensemble))
    ours, theirs = (model.fit(rows[::2], y[::2]).score(rows[1::2], y[1::2]) for model in models)
    assert ours > theirs - 0.015


@pytest.mark.parametrize("estimator", [None, KNeighborsRegressor(), riata.Lasso(0.01)], ids=repr)
@pytest.mark.parametrize("features", [{}, {"max_features": 5, "bootstrap_features": True}])
def test_out_of_bag_answers_come_from_the_members_that_left_the_row_out(estimator, features):
    model = riata.BaggingRegressor(estimator, 4, oob_score=True, random_state=0, **features).fit(X, Y, WEIGHT)
    answers = np.array(
        [m.predict(X[:, seen]) for m, seen in zip(model.estimators_, model.estimators_features_, strict=True)]
    )
    assert_allclose(model.predict(X), answers.mean(0))
    assert all(len(rows) == WEIGHT.sum() and WEIGHT[rows].all() for rows in model.estimators_samples_)
    unusable = [np.isin(np.arange(len(Y)), rows) | (WEIGHT == 0) for rows in model.estimators_samples_]
    for count in range(1, 5):
        expected = np.ma.array(answers, mask=unusable)[:count].mean(0)
        assert model.oob_errors_[count - 1] == pytest.approx(
            np.ma.average((expected - Y) ** 2, weights=WEIGHT)
        )
    assert expected.mask[WEIGHT > 0].any()
    assert_allclose(model.oob_prediction_, expected.filled(np.nan))


def test_rows_that_no_tree_left_out_stay_out_of_the_score():
    model = riata.RandomForestRegressor(3, oob_score=True, random_state=0).fit(X[:, :1], 1000 + X[:, 0])
    assert np.isnan(model.oob_prediction_).sum() > 30
    assert model.oob_score_ > 0.99


def test_out_of_bag_classes_are_scored_by_accuracy_or_as_asked():
    model = riata.RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, CLASSES)
    right = model.classes_[model.oob_decision_function_.argmax(1)] == CLASSES
    assert model.oob_score_ == pytest.approx(right.mean())
    assert (
        model.set_params(oob_score=lambda y, guess: sum(y == guess)).fit(X, CLASSES).oob_score_ == right.sum()
    )


def test_permutation_importance_is_twice_a_columns_variance_in_an_additive_model():
    y = 2 * X[:, 0] + X[:, 1]
    model = riata.BaggingRegressor(riata.Lasso(1e-6), 30, oob_importance=True, random_state=0)
    assert_allclose(model.fit(X, y).oob_importances_, np.r_[8, 2, [0] * 6] * X.var(0), rtol=0.1, atol=1e-6)


def test_permutation_importance_finds_the_signal_in_dense_and_sparse_columns():
    rows, model = X * (X > 0.3), riata.RandomForestRegressor(20, oob_importance=True, random_state=0)
    dense = model.fit(rows, Y).oob_importances_
    assert dense[:5].min() > 3 * np.abs(dense[5:]).max()
    assert_allclose(model.fit(sparse.csr_array(rows), Y).oob_importances_, dense)
    assert "rise in OOB error" in str(model.summary())


def test_features_are_drawn_for_each_tree_and_each_split():
    model = riata.RandomForestRegressor(30, max_features_per_tree=3, max_features=1, random_state=0).fit(X, Y)
    for member, drawn in zip(model.estimators_, model.estimators_features_, strict=True):
        assert_array_equal(np.flatnonzero(member.feature_importances_), drawn)
        assert len(drawn) == 3
    assert {member.tree_.feature[0] for member in model.estimators_} == set(range(8))


def test_a_hard_vote_counts_trees_and_a_soft_one_averages_them():
    model = riata.RandomForestClassifier(9, max_depth=2, random_state=0).fit(X, CLASSES)
    shares = np.array([member.predict_proba(X) for member in model.estimators_])
    assert_allclose(model.predict_proba(X), shares.mean(0))
    assert_allclose(
        model.set_params(voting="hard").fit(X, CLASSES).predict_proba(X), np.eye(3)[shares.argmax(2)].mean(0)
    )


def test_a_member_that_never_saw_a_class_gives_it_no_probability():
    y = np.where(np.arange(len(Y)) == 0, "a rarity", CLASSES)
    model = riata.BaggingClassifier(KNeighborsClassifier(1), 20, random_state=0).fit(X, y)
    assert model.predict_proba(X[:1])[0, 0] == pytest.approx(
        np.mean([0 in rows for rows in model.estimators_samples_])
    )


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_balancing_evens_the_classes_at_the_root(class_weight):
    model = riata.RandomForestClassifier(20, class_weight=class_weight, random_state=0).fit(X, Y > 20)
    roots = np.array([member.tree_.value[0, 0, 1] for member in model.estimators_])
    assert roots.mean() == pytest.approx(0.5, abs=0.03)
    assert (roots.std() < 1e-12) == (class_weight == "balanced_subsample")


def test_whole_weights_equal_repeated_rows_in_distribution():
    model, rows = (
        riata.RandomForestRegressor(600, max_depth=4, random_state=0),
        np.repeat(np.arange(len(Y)), WEIGHT),
    )
    weighted, repeated = model.fit(X, Y, WEIGHT).predict(X), model.fit(X[rows], Y[rows]).predict(X)
    assert np.std(weighted - repeated) < 0.2 < np.std(weighted - model.fit(X, Y).predict(X)) / 3


def test_pasting_draws_distinct_rows_of_positive_weight():
    model = riata.BaggingRegressor(bootstrap=False, max_samples=50, random_state=0).fit(
        X, np.where(WEIGHT, Y, 1e6), WEIGHT
    )
    assert {len(set(rows)) for rows in model.estimators_samples_} == {50}
    assert model.predict(X).max() <= Y.max()


def test_a_warm_start_ends_where_one_fit_would():
    model = riata.RandomForestRegressor(4, warm_start=True, oob_score=True, random_state=0).fit(X, Y)
    first = model.estimators_[0]
    model.set_params(n_estimators=9).fit(X, Y)
    direct = riata.RandomForestRegressor(9, oob_score=True, random_state=0).fit(X, Y)
    assert model.estimators_[0] is first
    assert_array_equal(model.oob_prediction_, direct.oob_prediction_)
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :3], Y)


@pytest.mark.parametrize(
    "model",
    [
        riata.RandomForestRegressor(10),
        riata.BaggingRegressor(max_features=2),
        riata.BaggingRegressor(riata.Lasso(0.001)),
    ],
    ids=repr,
)
def test_a_table_with_text_needs_no_encoding(model):
    table = pd.DataFrame({"x": X[:, 0], "level": CLASSES, "again": CLASSES})
    assert (
        model.fit(table, CLASSES == "middle").score(table[["again", "level", "x"]], CLASSES == "middle")
        > 0.95
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_forest_and_leaves_it_unfitted(n_jobs, monkeypatch, request):
    # A background job inherits a handler that ignores the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    started, fit = [], members.TreeLearner.fit

    def interrupting(*arguments):
        started.append(None)
        if len(started) == 5:
            signal.raise_signal(signal.SIGINT)
        return fit(*arguments)

    monkeypatch.setattr(members.TreeLearner, "fit", interrupting)
    model = riata.RandomForestRegressor(2000, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert len(started) < 2000
    assert not hasattr(model, "estimators_")


def test_class_weights_set_the_chances_of_the_draw():
    X, y = np.random.default_rng(0).random((400, 2)), np.arange(400) < 20
    model = riata.RandomForestClassifier(50, class_weight="balanced", random_state=0).fit(X, y)
    assert {len(rows) for rows in model.estimators_samples_} == {400}
    assert y[np.concatenate(model.estimators_samples_)].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "BaggingRegressor", "AdaBoostRegressorCV"])
@pytest.mark.parametrize("count", [10**12, 2**62])
def test_more_members_than_memory_holds_are_refused_at_once(name, count):
    with pytest.raises(MemoryError, match=f"n_estimators={count:,} would need about .* GiB"):
        getattr(riata, name)(n_estimators=count).fit(np.eye(6), np.arange(6))


def test_a_huge_draw_takes_no_memory():
    model = riata.RandomForestRegressor(1, max_samples=10**14).fit(np.eye(6), np.arange(6))
    assert model.estimators_[0].tree_.weighted_n_node_samples[0] == 10**14
