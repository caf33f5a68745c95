"""The CV models of neighbours against refitting for every fold and value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_val_score

import riata
from riata.neighbors.index import Index
from tests.support.neighbors import surface

X, Y = surface(40, 2)
FOLDS = KFold(4, shuffle=True, random_state=0)
PAIRS = {
    "regressor": (riata.KNeighborsRegressorCV, riata.KNeighborsRegressor, Y),
    "classifier": (riata.KNeighborsClassifierCV, riata.KNeighborsClassifier, np.digitize(Y, [-0.5, 0.5])),
}


def left_out(model, X, y, **options):
    return cross_val_predict(model, X, y, cv=LeaveOneOut(), **options)


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize(
    "weights", ["uniform", "distance", "tricube", lambda d: 1 / (1 + d / d.max(1)[:, None].clip(1))]
)
def test_leave_one_out_equals_refits_even_with_duplicates(pair, weights):
    (tuned, plain, y), rows = PAIRS[pair], X.round()
    curve = tuned([1, 2, 39], weights=weights).fit(rows, y).cv_
    assert curve.values.tolist() == [39, 2, 1]
    predictions = np.array([left_out(plain(k, weights=weights), rows, y) for k in curve.values])
    losses = (predictions - y) ** 2 if pair == "regressor" else predictions != y
    assert_allclose(curve.fold_losses, losses.T, atol=1e-12)
    assert_allclose(curve.se, losses.std(axis=1) / np.sqrt(39))


@pytest.mark.parametrize(
    ("pair", "scoring"),
    [("regressor", None), ("regressor", "r2"), ("classifier", None), ("classifier", "neg_log_loss")],
)
def test_folds_equal_refits_with_their_own_scaling(pair, scoring):
    tuned, plain, y = PAIRS[pair]
    curve = tuned(6, standardize=True, cv=FOLDS, scoring=scoring).fit(X, y).cv_
    name = scoring or ("neg_mean_squared_error" if pair == "regressor" else "accuracy")
    scores = [cross_val_score(plain(k, standardize=True), X, y, cv=FOLDS, scoring=name) for k in curve.values]
    assert_allclose(curve.fold_losses, (name == "accuracy") - np.transpose(scores), atol=1e-12)


def test_a_scorer_sees_all_left_out_predictions_together():
    curve = riata.KNeighborsRegressorCV([4], scoring="r2").fit(X, Y).cv_
    assert -curve.mean[0] == pytest.approx(r2_score(Y, left_out(riata.KNeighborsRegressor(4), X, Y)))
    assert curve.se[0] > 0
    curve = riata.KNeighborsClassifierCV([4], scoring="roc_auc").fit(X, Y > 0).cv_
    shares = left_out(riata.KNeighborsClassifier(4), X, Y > 0, method="predict_proba")
    assert -curve.mean[0] == pytest.approx(roc_auc_score(Y > 0, shares[:, 1]))


@pytest.mark.parametrize("width", [2, 256], ids=["tree", "projection"])
def test_pooling_many_rows_keeps_their_mean_and_standard_error(width):
    X, y = surface(5000, 2)
    X = X @ np.random.default_rng(0).normal(size=(2, width))
    curve = riata.KNeighborsRegressorCV([3, 40]).fit(X, y).cv_
    losses = np.array([(riata.KNeighborsRegressor(k).fit(X, y).predict(None) - y) ** 2 for k in (40, 3)])
    assert len(curve.fold_losses) < 5000
    assert_allclose([curve.mean, curve.se], [losses.mean(axis=1), losses.std(axis=1) / np.sqrt(4999)])


@pytest.mark.parametrize("model", [riata.KNeighborsRegressorCV(30), riata.LocalRegressionCV([0.2, 0.5, 0.9])])
def test_all_values_share_one_search(model, monkeypatch):
    searches, nearest = [], Index.nearest
    monkeypatch.setattr(Index, "nearest", lambda *given: searches.append(nearest(*given)))
    model.fit(X, Y)
    assert len(searches) == 1


def test_an_automatic_grid_widens_while_its_end_is_best():
    X, noise = surface(3000, 2)[0], np.random.default_rng(1).normal(size=3000)
    assert riata.KNeighborsRegressorCV().fit(X, noise).n_neighbors_ > 50
    assert riata.KNeighborsRegressorCV(50).fit(X, noise).cv_.values.max() == 50
    assert riata.LocalRegressionCV().fit(X[:900], noise[:900]).span_ > 500 / 900


def test_the_rule_picks_the_model_that_predicts():
    X, y = surface(300, 1)
    model = riata.KNeighborsRegressorCV(rule="1se").fit(X, y)
    assert model.n_neighbors_ == model.cv_.best_1se > model.cv_.best
    assert_array_equal(model.predict(X), riata.KNeighborsRegressor(model.n_neighbors_).fit(X, y).predict(X))
    model = riata.LocalRegressionCV(rule="1se").fit(X, y)
    assert model.span_ == model.cv_.best_1se > model.cv_.best
    assert_array_equal(model.predict(X), riata.LocalRegression(span=model.span_).fit(X, y).predict(X))
    assert "within one standard error" in model.summary().facts["span"]


def test_groups_are_held_out_whole():
    rows, y, groups = np.repeat(X, 2, axis=0), np.repeat(Y, 2), np.arange(80) // 2
    assert riata.KNeighborsRegressorCV([1]).fit(rows, y).cv_.mean[0] == 0
    grouped = riata.KNeighborsRegressorCV([1]).fit(rows, y, groups=groups).cv_
    assert_allclose(grouped.mean, riata.KNeighborsRegressorCV([1]).fit(X, Y).cv_.mean)


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("kernel", ["tricube", "uniform"])
@pytest.mark.parametrize("weight", [np.ones(40), 1.0 + np.arange(40) % 3], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "kind", "sizes"),
    [
        ("spans", "span", [1, 0.3]),
        ("n_neighbors", "n_neighbors", [39, 9]),
        ("bandwidths", "bandwidth", [2, 0.1]),
    ],
)
def test_local_leave_one_out_equals_refits(width, kernel, weight, name, kind, sizes):
    rows = X[:, :width].round(1)
    model = riata.LocalRegressionCV(kernel=kernel, **{name: sizes}).fit(rows, Y, sample_weight=weight)
    for size, mean in zip(sizes, model.cv_.mean, strict=True):
        plain = riata.LocalRegression(kernel=kernel, **{kind: size})
        errors = left_out(plain, rows, Y, params={"sample_weight": weight}) - Y
        assert mean == pytest.approx(np.average(errors**2, weights=weight), rel=1e-8)
    assert getattr(model, f"{kind}_") == model.cv_.best


@pytest.mark.parametrize("cv", [FOLDS, LeaveOneOut()], ids=["folds", "loo"])
def test_robustness_is_learnt_inside_each_fold(cv):
    curve = riata.LocalRegressionCV([0.6], robust_iterations=2, cv=cv).fit(X, Y).cv_
    errors = cross_val_predict(riata.LocalRegression(span=0.6, robust_iterations=2), X, Y, cv=cv) - Y
    assert curve.mean[0] == pytest.approx(np.mean(errors**2))


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("cv", [None, 5])
def test_weights_as_large_as_populations_get_useful_spans(width, cv):
    random = np.random.default_rng(0)
    X = random.random((200, width))
    y, weight = X[:, 0] + random.normal(0, 0.3, 200), random.integers(10**6, 2 * 10**6, 200)
    model = riata.LocalRegressionCV(cv=cv).fit(X, y, sample_weight=weight)
    assert model.span_ > 0.1
    assert np.mean((model.predict(X) - X[:, 0]) ** 2) < 0.01
