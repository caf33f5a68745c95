"""AdaBoost, against rounds worked out here and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import riata

X = np.random.default_rng(0).standard_normal((900, 5)).astype(np.float32).astype(float)
RADIUS = np.square(X).sum(1)
TWO, THREE = (RADIUS > 4.35).astype(int), np.digitize(RADIUS, [3, 6])
WEIGHT = np.random.default_rng(1).uniform(0.5, 2, len(X))


def test_three_rounds_worked_by_hand():
    # x <= 1.5 misses the last row, whose weight goes to 1/2. Then x <= 3.5 misses two rows of 1/8 each.
    # They go to 1/4 each, the last to 1/3 and the other two to 1/12.
    model = riata.AdaBoostClassifier(n_estimators=3).fit(np.arange(5.0)[:, None], [0, 0, 1, 1, 0])
    assert [member.tree_.threshold[0] for member in model.estimators_[:2]] == [1.5, 3.5]
    assert_allclose(model.history_["error"], [1 / 5, 1 / 4, 1 / 6])
    assert_allclose(model.history_["weight"], np.log([4, 3, 5]))


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "error"])
@pytest.mark.parametrize("form", ["dense", "sparse", "table"])
def test_each_stump_is_as_good_as_one_fitted_afresh_to_the_rounds_weights(y, criterion, form):
    table = pd.DataFrame(X).assign(
        kind=pd.qcut(X[:, 0], 6, list("abcdef")), holes=np.where(X[:, 1] > 1, np.nan, X[:, 2])
    )
    rows = {"dense": X, "sparse": sparse.csr_array(X * (np.abs(X) > 1)), "table": table}[form]
    model = riata.AdaBoostClassifier(n_estimators=45, learning_rate=0.8, criterion=criterion).fit(
        rows, y, WEIGHT
    )
    weight = WEIGHT / WEIGHT.sum()
    for member, error, vote in zip(
        model.estimators_, model.estimator_errors_, model.estimator_weights_, strict=True
    ):
        fresh = riata.DecisionTreeClassifier(max_depth=1, criterion=criterion).fit(rows, y, weight)
        assert_array_equal(member.apply(rows), fresh.apply(rows))
        assert_allclose(member.tree_.value, fresh.tree_.value, atol=1e-9)
        wrong = member.predict(rows) != y
        assert error == pytest.approx(weight @ wrong)
        assert vote == pytest.approx(0.8 * np.log(y.max() * (1 - error) / error))
        weight = weight * np.exp(vote * wrong)
        weight /= weight.sum()


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    "estimator", [None, GaussianNB(), riata.DecisionTreeClassifier(max_depth=2)], ids=repr
)
def test_the_model_is_scikit_learns(y, estimator):
    ours, theirs = (
        home.AdaBoostClassifier(estimator, n_estimators=12).fit(X, y, WEIGHT) for home in (riata, ensemble)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(
        list(ours.staged_decision_function(X)), list(theirs.staged_decision_function(X)), atol=1e-12
    )
    assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))


@pytest.mark.parametrize("criterion", ["gini", "error"])
def test_training_error_stays_under_the_product_bound(criterion):
    model = riata.AdaBoostClassifier(n_estimators=300, criterion=criterion).fit(X, TWO)
    error = model.history_["error"]
    bound = np.cumprod(2 * np.sqrt(error * (1 - error)))
    assert_allclose(model.history_["exponential_loss"], bound)
    assert (np.array([np.mean(guess != TWO) for guess in model.staged_predict(X)]) <= bound).all()
    assert bound[-1] < 0.5


def test_boosting_cuts_bias():
    def bias(model):
        fits = [model.fit(X[part:600:4], TWO[part:600:4]).predict(X[600:]) for part in range(4)]
        return np.mean(np.square(np.mean(fits, axis=0) - TWO[600:]))

    assert (
        bias(riata.AdaBoostClassifier(n_estimators=100)) < bias(riata.DecisionTreeClassifier(max_depth=1)) / 2
    )


def test_row_weights_stay_sound_over_ten_thousand_rounds():
    rows, y = X[:40, :2], X[:40, 0] + X[:40, 1] > 0
    model = riata.AdaBoostClassifier(n_estimators=10_000).fit(rows, y)
    wrong = np.array([member.predict(rows) != y for member in model.estimators_])
    logs = np.cumsum(model.estimator_weights_[:, None] * wrong, axis=0)[:-1]
    assert np.ptp(logs[-1]) > 750
    weight = np.exp(logs - logs.max(1, keepdims=True))
    assert_allclose(model.estimator_errors_[1:], (weight * wrong[1:]).sum(1) / weight.sum(1), rtol=1e-7)
    assert (len(wrong), model.score(rows, y)) == (10_000, 1)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_a_reckless_learning_rate_leaves_everything_finite(y):
    model = riata.AdaBoostClassifier(n_estimators=100, learning_rate=5).fit(X, y)
    assert np.isfinite([*model.estimator_weights_, *model.feature_importances_]).all()
    assert_allclose(model.predict_proba(X).sum(1), 1)


def test_a_perfect_member_decides_the_vote():
    rows, y = X[:30], TWO[:30]
    model = riata.AdaBoostClassifier(
        riata.DecisionTreeClassifier(max_features=1, max_depth=5), n_estimators=999, random_state=0
    )
    model.fit(rows, y)
    assert 1 < len(model.estimators_) < 999
    assert model.estimator_errors_[-1] == 0
    assert_array_equal(model.predict(X), model.estimators_[-1].predict(X))
    assert "perfect" in str(model.summary())


def test_a_member_at_chance_ends_the_fit():
    side = np.arange(80) % 2
    model = riata.AdaBoostClassifier().fit(side[:, None], np.where(np.arange(80) < 10, 1 - side, side))
    assert_allclose(model.estimator_errors_, [1 / 8])
    assert_array_equal(model.predict(side[:, None]), side)
    with pytest.warns(ConvergenceWarning, match="chance"):
        model.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert_array_equal(model.estimator_weights_, [0])


def test_a_member_must_take_weights():
    with pytest.raises(ValueError, match="sample_weight"):
        riata.AdaBoostClassifier(KNeighborsClassifier()).fit(X, TWO)


@pytest.mark.parametrize(
    ("loss", "shape"), [("linear", abs), ("square", np.square), ("exponential", lambda e: 1 - np.exp(-e))]
)
def test_regression_follows_druckers_rounds(loss, shape):
    model = riata.AdaBoostRegressor(n_estimators=9, loss=loss, random_state=0).fit(X, RADIUS)
    answers, weight = np.array([member.predict(X) for member in model.estimators_]), np.ones(len(X))
    for size, vote in zip(np.abs(answers - RADIUS), model.estimator_weights_, strict=True):
        losses = shape(size / size.max())
        beta = weight @ losses / (weight @ (1 - losses))
        assert vote == pytest.approx(-np.log(beta))
        weight *= beta ** (1 - losses)
    for count, staged in enumerate(model.staged_predict(X), 1):
        votes = model.estimator_weights_[:count]
        assert_array_equal(
            staged, np.quantile(answers[:count], 0.5, axis=0, weights=votes, method="inverted_cdf")
        )
    assert_array_equal(model.predict(X), staged)


def test_regression_is_as_accurate_as_scikit_learns():
    rows, y = make_friedman1(1200, random_state=0)
    models = (home.AdaBoostRegressor(random_state=0).fit(rows[:600], y[:600]) for home in (riata, ensemble))
    ours, theirs = (model.score(rows[600:], y[600:]) for model in models)
    assert ours > theirs - 0.02


@pytest.mark.parametrize(
    ("name", "y", "scoring"),
    [
        ("Classifier", THREE, None),
        ("Classifier", TWO, "neg_log_loss"),
        ("Regressor", RADIUS, None),
        ("Regressor", RADIUS, "r2"),
    ],
)
def test_the_cv_curve_equals_refitting_at_every_number_of_rounds(name, y, scoring):
    folds, plain = list(KFold(2).split(X)), getattr(riata, f"AdaBoost{name}")
    model = getattr(riata, f"AdaBoost{name}CV")(
        n_estimators=8, cv=folds, scoring=scoring, random_state=0
    ).fit(X, y, WEIGHT)
    scorer = get_scorer(scoring or ("accuracy" if y is THREE else "neg_mean_squared_error"))
    for (train, test), losses in zip(folds, model.cv_.fold_losses, strict=True):
        fits = [
            plain(n_estimators=count, random_state=0).fit(X[train], y[train], WEIGHT[train])
            for count in range(1, 9)
        ]
        assert_allclose(
            losses, [(y is THREE) - scorer(fit, X[test], y[test], sample_weight=WEIGHT[test]) for fit in fits]
        )
    assert_array_equal(
        model.predict(X), plain(n_estimators=model.cv_.best, random_state=0).fit(X, y, WEIGHT).predict(X)
    )
