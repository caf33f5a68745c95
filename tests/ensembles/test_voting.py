"""Voting over different kinds of estimator."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import riata

X, Y = load_wine(return_X_y=True)
CLASSIFIERS = [
    ("tree", riata.DecisionTreeClassifier(max_depth=1)),
    ("bayes", GaussianNB()),
    ("near", KNeighborsClassifier()),
]
REGRESSORS = [("tree", riata.DecisionTreeRegressor(max_depth=3)), ("line", riata.Lasso(0.01, tol=1e-14))]
TREES = [("small", riata.DecisionTreeClassifier(max_depth=2)), ("full", riata.DecisionTreeClassifier())]


@parametrize_with_checks(
    [
        riata.VotingClassifier(TREES),
        riata.VotingClassifier(TREES, voting="soft"),
        riata.VotingRegressor(REGRESSORS),
    ]
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("weights", [None, [3, 1, 2]])
def test_the_vote_is_scikit_learns(voting, weights):
    y = np.array(["c", "a", "b"])[Y]
    ours, theirs = (
        home.VotingClassifier(CLASSIFIERS, voting=voting, weights=weights).fit(X, y)
        for home in (riata, ensemble)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert hasattr(ours, "predict_proba") == (voting == "soft")


def test_a_regressor_is_the_weighted_mean_of_members_that_read_the_table():
    table = pd.DataFrame({"x": X[:, 0], "kind": np.array(list("abc"))[Y]})
    model = pickle.loads(pickle.dumps(riata.VotingRegressor(REGRESSORS, weights=[1, 3]).fit(table, X[:, 1])))
    members = model.named_estimators_
    assert_allclose(model.predict(table), (members.tree.predict(table) + 3 * members.line.predict(table)) / 4)
    assert "Lasso, with 75%" in str(model.summary())


def test_a_search_can_tune_and_drop_members():
    grid = {"tree__max_depth": [4], "near": ["drop"], "bayes": ["drop"]}
    search = GridSearchCV(riata.VotingClassifier(CLASSIFIERS, weights=[1, 5, 5]), grid, cv=2).fit(X, Y)
    assert_array_equal(search.predict(X), riata.DecisionTreeClassifier(max_depth=4).fit(X, Y).predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimators": []}, "pairs"),
        ({"estimators": TREES * 2}, "distinct"),
        ({"estimators": REGRESSORS}, "must be a classifier"),
        ({"weights": [1]}, "weights has 1"),
        ({"weights": [0, 0]}, "weights of zero"),
        ({"voting": "loud"}, "voting"),
        ({"estimators": CLASSIFIERS}, "'near' takes none"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        riata.VotingClassifier(**{"estimators": TREES} | settings).fit(X, Y, np.ones(len(Y)))


@pytest.mark.parametrize(
    ("n_rows", "n_jobs", "threaded"), [(50, None, False), (50, 2, True), (9000, None, True)]
)
def test_members_get_threads_if_the_data_repay_them_or_the_user_asks(n_rows, n_jobs, threaded, monkeypatch):
    class Witness(riata.Ridge):
        def fit(self, X, y):
            self.thread_ = threading.current_thread()
            return self

    monkeypatch.setattr("riata._core.threads._thread_count", lambda _: 2)
    model = riata.VotingRegressor([("a", Witness()), ("b", Witness())], n_jobs=n_jobs)
    model.fit(np.zeros((n_rows, 5)), np.zeros(n_rows))
    assert (model.estimators_[0].thread_ is not threading.current_thread()) == threaded
