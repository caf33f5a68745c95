"""One path in each fold gives the scores that GridSearchCV gets from separate fits."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning
from sklearn.metrics import check_scoring, make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, TimeSeriesSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import riata
from riata.search.along import fold_scores, knobs, scores

N = 90
TIGHT = {"tol": 1e-11}
NEIGHBOURS = {"n_neighbors": [4, 1, 9], "weights": ["distance", "uniform", "tricube"]}
CASES = {
    "elastic net": (riata.ElasticNet(**TIGHT), {"alpha": [0.1, 0, 1, 0.01], "l1_ratio": [0, 0.5, 1]}),
    "relaxed lasso": (riata.Lasso(relax=0.5, standardize=True, **TIGHT), {"alpha": [0.3, 0.02, 0.3, 50]}),
    "ridge, few": (riata.Ridge(), {"alpha": [3, 0, 0.1]}),
    "ridge, many": (riata.Ridge(standardize=True), {"alpha": [3, 0.01, 0.1, 1, 30, 1e4]}),
    "LARS-EN by alpha": (riata.LarsEN(), {"alpha": [0.1, None, 0.6, 90], "l2": [0, 1]}),
    "LARS-EN by fraction": (riata.LarsEN(), {"fraction": [0.3, 0, 0.8], "l2": [0, 1]}),
    "LARS-EN cut short": (riata.LarsEN(max_steps=2), [{"fraction": [0.2, 1]}, {"alpha": [0.01, 1]}]),
    "lasso by LARS": (riata.LassoLars(positive=True), {"alpha": [0.1, 0, 0.01, 1]}),
    "LARS": (riata.Lars(), {"n_nonzero_coefs": [2, 1, 500, 3, None]}),
    "neighbours' mean": (riata.KNeighborsRegressor(standardize=True), NEIGHBOURS),
    "loess": (
        riata.LocalRegression(),
        [{"span": [0.4, 1]}, {"n_neighbors": [30, 20]}, {"bandwidth": [3, 9]}],
    ),
    "regression tree": (riata.DecisionTreeRegressor(), {"ccp_alpha": [0.1, 0, 0.01, 100]}),
    "boosted median": (riata.AdaBoostRegressor(random_state=0), {"n_estimators": [3, 1, 6]}),
    "regression forest": (riata.RandomForestRegressor(random_state=0), {"n_estimators": [3, 1, 6]}),
    "bagged ridge": (
        riata.BaggingRegressor(riata.Ridge(), max_features=0.6, random_state=np.random.RandomState(0)),
        {"n_estimators": [3, 1]},
    ),
    "logistic": (riata.LogisticRegression(**TIGHT), {"C": [1, 0.01, 5], "l1_ratio": [0, 1]}),
    "balanced logistic": (riata.LogisticRegression("l2", class_weight="balanced", **TIGHT), {"C": [1, 0.01]}),
    "linear SVM": (riata.LinearSVC(class_weight="balanced", tol=1e-9), {"C": [1, 0.01, 5]}),
    "neighbours' vote": (riata.KNeighborsClassifier(), NEIGHBOURS),
    "tree": (riata.DecisionTreeClassifier(max_features=2, random_state=0), {"ccp_alpha": [0.03, 0, 0.01, 1]}),
    "boosted vote": (riata.AdaBoostClassifier(random_state=0), {"n_estimators": [3, 1, 8]}),
    "forest": (riata.RandomForestClassifier(random_state=0), {"n_estimators": [4, 1, 6]}),
    "bagged vote": (riata.BaggingClassifier(voting="hard", random_state=0), {"n_estimators": [4, 2]}),
}
each_case = pytest.mark.parametrize(("model", "grid"), CASES.values(), ids=CASES)


def problem(model, n_classes=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(N, 4)) * [1, 2, 0.5, 1] + [0, 3, 0, -1]
    y = X @ [1, -0.5, 2, 0] + random.normal(size=N)
    if is_classifier(model):
        y = np.array(["low", "mid", "high"])[y.argsort().argsort() * n_classes // N]
    return X, y


def scorers_for(model):
    if not is_classifier(model):
        squared = ["neg_mean_squared_error", "neg_root_mean_squared_error"]
        return [None, *squared, "neg_mean_absolute_error", "explained_variance"]
    return [None, "f1_macro", *["neg_log_loss"] * hasattr(model, "predict_proba")]


def shared(model, grid, X, y, scorers=(None,), cv=None, params=None, score_params=None, train=False):
    folds = list((cv or KFold(2)).split(np.arange(len(y))))
    candidates = list(ParameterGrid(grid))
    return fold_scores(
        model, candidates, X, y, folds, scorers, params or {}, score_params or {}, train_scores=train
    )


def separate(model, grid, X, y, scorers=(None,), cv=None, params=None, train=False):
    cv = cv or KFold(2)
    scoring = {str(place): check_scoring(model, one) for place, one in enumerate(scorers)}
    scoring = scoring if len(scoring) > 1 else scorers[0]
    search = GridSearchCV(
        model, grid, scoring=scoring, cv=cv, refit=False, return_train_score=train, error_score="raise"
    )
    results = search.fit(X, y, **(params or {})).cv_results_
    names = scoring if len(scorers) > 1 else ["score"]
    table = [
        [[results[f"split{fold}_{side}_{name}"] for side in ("test", "train")[: 1 + train]] for name in names]
        for fold in range(cv.get_n_splits())
    ]
    return np.moveaxis(table, -1, 0)


def assert_same(model, grid, X, y, scorers=(None,), cv=None, params=None, train=False, score_params=None):
    score_params = params if score_params is None else score_params
    ours = shared(model, grid, X, y, scorers, cv, params, score_params, train)
    theirs = separate(model, grid, X, y, scorers, cv, params, train)
    assert ours.shape == theirs.shape
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)


@each_case
def test_every_score_is_that_of_separate_fits(model, grid):
    assert_same(model, grid, *problem(model), scorers_for(model), train=True)


@each_case
def test_weights_count_in_the_fit_and_the_score(model, grid):
    if "KNeighbors" in type(model).__name__:
        params = {"sample_weight": np.ones(N)}
        assert shared(model, grid, *problem(model), params=params) is None
        return
    weight = np.random.default_rng(1).integers(0, 4, N) * 1.5
    assert_same(model, grid, *problem(model, 2), scorers_for(model)[::2], params={"sample_weight": weight})


@each_case
def test_a_fold_knows_only_the_categories_of_its_training_rows(model, grid):
    X, y = problem(model)
    table = pd.DataFrame(X, columns=list("abcd"), index=np.arange(N)[::-1])
    # The first fold trains on two levels, which need one indicator, and the second on three.
    table["kind"] = np.where(np.arange(N) < 6, "rare", np.where(X[:, 2] > 0.2, "up", "down"))
    y = pd.Series(y, table.index)
    with pytest.raises(ValueError, match="rare"):
        shared(model, grid, table, y)
    assert_same(sklearn.clone(model).set_params(unseen="ignore"), grid, table, y)


@each_case
def test_a_scorer_is_handed_the_model_that_fit_would_make(model, grid):
    def describe(fitted, X, y):
        assert type(fitted) is type(model)
        seen.append(
            (str(fitted.summary()).splitlines()[:2], sorted(name for name in vars(fitted) if name[0] != "_"))
        )
        sizes = [np.size(getattr(fitted, name, ())) for name in ("alphas_", "estimator_weights_")]
        return fitted.score(X, y) + sum(sizes) + len(getattr(fitted, "estimators_", ()))

    seen = []
    ours = shared(model, grid, *problem(model), [describe])
    described, seen = seen, []
    assert_allclose(ours, separate(model, grid, *problem(model), [describe]), atol=1e-6)
    assert sorted(described) == sorted(seen)


@pytest.mark.parametrize(
    "name", [name for name, (model, _) in CASES.items() if not is_classifier(model) and "boosted" not in name]
)
def test_several_targets_are_averaged(name):
    model, grid = CASES[name]
    X, y = problem(model)
    assert_same(model, grid, X, np.column_stack([y, 100 * np.cos(y), np.ones(N)]), scorers_for(model)[:3])


def test_neighbours_vote_on_several_outputs():
    model, grid = CASES["neighbours' vote"]
    X, _ = problem(model)
    assert_same(model, grid, X, (X[:, [0, 2]] > 0).astype(int), [None, "f1_macro"])


@pytest.mark.parametrize(
    "name", ["logistic", "linear SVM", "neighbours' vote", "tree", "boosted vote", "forest"]
)
def test_a_class_that_a_fold_never_saw_is_never_predicted(name):
    model, grid = CASES[name]
    X, y = problem(model)
    y[-7:] = "a"
    assert_same(model, grid, X, y, cv=TimeSeriesSplit(2))


@pytest.mark.parametrize("name", ["elastic net", "ridge, few", "ridge, many", "neighbours' mean"])
@pytest.mark.parametrize(
    "container",
    [
        sparse.coo_array,
        np.ndarray.tolist,
        lambda X: np.asfortranarray(X, np.float32),
        lambda X: pl.DataFrame(X, orient="row"),
        lambda X: pa.table(dict(zip("abcd", X.T, strict=True))),
    ],
    ids=["sparse", "list", "float32", "polars", "arrow"],
)
def test_any_container_gives_the_same_scores(name, container):
    model, grid = CASES[name]
    X, y = problem(model)
    X = X.astype(np.float32).astype(float)
    assert_allclose(shared(model, grid, container(X), y.tolist()), shared(model, grid, X, y), atol=1e-6)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(["neighbours' vote", "neighbours' mean"]))
def test_tied_neighbours_and_tied_votes_fall_as_in_separate_fits(seed, name):
    random, (model, _) = np.random.default_rng(seed), CASES[name]
    X, y = random.integers(0, 3, (40, 2)), random.integers(0, 3, 40)
    grid = {"n_neighbors": random.integers(1, 20, 3).tolist(), "weights": ["uniform", "distance"]}
    assert_same(model, grid, X, y, [None, "f1_macro" if is_classifier(model) else "explained_variance"])


@pytest.mark.parametrize("name", ["elastic net", "ridge, many", "lasso by LARS", "LARS"])
def test_more_columns_than_rows_change_nothing(name):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 70))
    assert_same(*CASES[name], X, X[:, :3].sum(axis=1) + random.normal(size=30))


@pytest.mark.parametrize("name", ["elastic net", "neighbours' vote"])
def test_threads_change_no_score(name, monkeypatch):
    monkeypatch.setattr("riata.search.along.folds._WORK", 1e6)
    model, grid = CASES[name]
    found = [
        shared(sklearn.clone(model).set_params(n_jobs=n), grid, *problem(model), scorers_for(model))
        for n in (1, 2)
    ]
    assert_array_equal(*found)


def test_equal_predictions_tie_exactly():
    model = riata.Lasso()
    found = shared(model, {"alpha": np.arange(100.0, 119)}, *problem(model), scorers_for(model)[:4])
    assert_array_equal(found, np.broadcast_to(found[0], found.shape))


@pytest.mark.parametrize("name", ["elastic net", "logistic", "neighbours' vote"])
def test_rows_are_scored_in_blocks_without_changing_the_scores(name, monkeypatch):
    model, grid = CASES[name]
    expected = shared(model, grid, *problem(model), scorers_for(model))
    monkeypatch.setattr(scores, "_HELD", 100)
    assert_allclose(shared(model, grid, *problem(model), scorers_for(model)), expected)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_offsets_reach_the_fit_and_the_models_own_score(family):
    X, _ = problem(riata.Lasso())
    offset = np.linspace(-1, 1, N)
    y = np.random.default_rng(0).poisson(np.exp(X[:, 2] + offset))
    model, grid = riata.Lasso(family=family, **TIGHT), {"alpha": [0.01, 0.2]}
    assert_same(model, grid, X, y, [None, "neg_mean_squared_error"])
    with pytest.raises(ValueError, match="fitted with an offset"):
        shared(model, grid, X, y, ["r2"], params={"offset": offset})
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(offset=True).set_score_request(offset=True)
        assert_same(model, grid, X, y, params={"offset": offset})


@pytest.mark.parametrize("model", [riata.LassoLars(), riata.Ridge()])
@pytest.mark.parametrize("scoring", [None, "explained_variance"])
def test_no_score_leaves_out_an_offset_in_silence(model, scoring):
    with pytest.raises(ValueError, match="fitted with an offset"):
        shared(model, {"alpha": [0.1, 1]}, *problem(model), [scoring], params={"offset": np.ones(N)})


def test_a_pipelines_earlier_steps_are_fitted_once_in_each_fold():
    class Counting(StandardScaler):
        def fit(self, X, y=None, sample_weight=None):
            fits.append(len(X))
            return super().fit(X, y, sample_weight)

    fits, (X, y) = [], problem(riata.Lasso())
    inner = Pipeline([("skip", "passthrough"), ("model", riata.Lasso(**TIGHT))])
    model, grid = Pipeline([("scale", Counting()), ("rest", inner)]), {"rest__model__alpha": [0.1, 1, 0.01]}
    assert knobs(model) == tuple(grid)
    shared(model, grid, X, y)
    assert fits == [N // 2] * 2
    assert not hasattr(model[0], "mean_")
    weight = np.linspace(0.1, 3, N)
    params = {"scale__sample_weight": weight[::-1], "rest__model__sample_weight": weight}
    scorers = [None, "explained_variance", make_scorer(r2_score)]
    assert_same(model, grid, X, y, scorers, params=params, score_params={}, train=True)


def test_training_rows_are_transformed_anew_for_their_score():
    X, y = problem(riata.Lasso())
    encoder = TargetEncoder(target_type="continuous", cv=KFold(3))
    model = Pipeline([("encode", encoder), ("model", riata.Ridge())])
    assert_same(model, {"model__alpha": [0.1, 10]}, X.round(), y, train=True)


def test_a_fit_with_no_optimum_is_made_alone_and_warns():
    X, _ = problem(riata.Lasso())
    model, grid = riata.LogisticRegression(penalty_factor=[0, 1, 1, 1]), {"C": [1, 0.1, np.inf]}
    with pytest.warns(ConvergenceWarning, match="Separation"):
        ours = shared(model, grid, X, X[:, 0] > 0, ["neg_log_loss"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_allclose(ours, separate(model, grid, X, X[:, 0] > 0, ["neg_log_loss"]), atol=1e-15)


def test_boosting_that_ends_early_serves_every_longer_run():
    X, _ = problem(riata.Lasso())
    assert_same(riata.AdaBoostClassifier(), {"n_estimators": [1, 5]}, X, X[:, 0] > 0, [None, "neg_log_loss"])


def test_a_score_that_is_undefined_is_left_to_the_scorer():
    X, y = problem(riata.Lasso())
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(shared(riata.Lasso(), {"alpha": [1]}, X[:4], y[:4], cv=KFold(4))).all()


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (riata.Lasso(), {"alpha": [1, -1]}),
        (riata.Ridge(), {"alpha": [1, -1]}),
        (riata.KNeighborsRegressor(), {"n_neighbors": [1, N]}),
        (riata.KNeighborsRegressor(), {"weights": ["uniform", "even"]}),
        (riata.LocalRegression(), {"span": [0.5, 2]}),
        (riata.DecisionTreeRegressor(), {"ccp_alpha": [0, -1]}),
        (riata.AdaBoostRegressor(), {"n_estimators": [2, 0]}),
    ],
)
def test_one_bad_setting_raises(model, grid):
    with pytest.raises(ValueError, match=next(iter(grid))):
        shared(model, grid, *problem(model))


def test_only_riatas_own_classes_have_knobs():
    class Lasso(riata.Lasso):
        pass

    class Resampling(Pipeline):
        pass

    assert knobs(riata.ElasticNet()) == ("alpha", "l1_ratio")
    for model in (Lasso(), linear_model.Lasso(), riata.LassoCV(), Resampling([("model", riata.Lasso())])):
        assert knobs(model) == ()
        assert shared(model, {"alpha": [1]}, *problem(model)) is None


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (riata.Lasso(max_iter=2), {"alpha": [1, 2]}),
        (riata.Lasso(), {"tol": [1e-3, 1e-4]}),
        (riata.LassoLars(jitter=0.1), {"alpha": [1, 2]}),
        (riata.LocalRegression(robust_iterations=1), {"span": [0.5, 1]}),
    ],
)
def test_fits_that_a_path_would_change_are_not_shared(model, grid):
    assert shared(model, grid, *problem(model)) is None
