"""`SearchCV` against `GridSearchCV` and against fits by hand."""

import io
import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import linear_model, svm
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import riata
from riata import SearchCV, Space
from riata.search import fitting, planning
from tests.support import data
from tests.support.storage import left_unchanged

X, Y = data.regression()
CLASSES = np.where(np.median(Y) < Y, "high", "low")
WEIGHT = np.arange(len(Y)) % 3 + 0.5
ALPHAS = {"alpha": [0.01, 0.3, 3.0]}
FOLDS = KFold(3)
EPOCHS = {"halving": 2, "resource": "max_iter"}


class Spy(RegressorMixin, BaseEstimator):
    """Scores best at a `level` of 3, and notes each fit as (level, epochs, the first column)."""

    fits = []  # noqa: RUF012

    def __init__(self, level=0, max_iter=8, warm_start=False):
        self.level, self.max_iter, self.warm_start = level, max_iter, warm_start

    def fit(self, X, y):
        if self.level < 0:
            raise OverflowError(f"level {self.level}")
        self.epochs_ = self.max_iter + self.warm_start * getattr(self, "epochs_", 0)
        Spy.fits.append((self.level, self.max_iter, X[:, 0]))
        return self

    def score(self, X, y):
        return self.epochs_ - abs(self.level - 3.1)


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


@parametrize_with_checks(
    [
        SearchCV(riata.Ridge(), {"alpha": [0.1, 1.0]}, cv=2, error_score="raise"),
        SearchCV(riata.LogisticRegression(), {"C": Space.real(1, 9)}, n_trials=2, cv=2, random_state=0),
    ]
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


CASES = {
    "foreign": (linear_model.Ridge(), ALPHAS, X, Y, {}, {}),
    "path": (
        riata.ElasticNet(tol=1e-12),
        ALPHAS | {"l1_ratio": [0.2, 1.0], "positive": [False, True]},
        X,
        Y,
        {},
        {},
    ),
    "neighbours": (riata.KNeighborsClassifier(), {"n_neighbors": [1, 4, 9], "p": [1, 2]}, X, CLASSES, {}, {}),
    "sparse": (riata.Lasso(tol=1e-12), ALPHAS, sparse.coo_array(X), Y, {}, {}),
    "pandas": (
        scaled(riata.Ridge()),
        {"model__alpha": [1, 9]},
        pd.DataFrame(X)[::-1],
        pd.Series(Y)[::-1],
        {},
        {},
    ),
    "polars": (linear_model.Ridge(), ALPHAS, pl.DataFrame(X), pl.Series(Y), {}, {}),
    "text": (
        make_pipeline(CountVectorizer(), linear_model.LogisticRegression()),
        {"logisticregression__C": [0.1, 1]},
        [f"word{round(x)} other" for x in X[:, 0] + 9],
        list(CLASSES),
        {},
        {},
    ),
    "weights": (linear_model.Ridge(), ALPHAS, X, Y, {}, {"sample_weight": WEIGHT}),
    "weights on a path": (riata.Ridge(), ALPHAS, X, Y, {"scoring": "r2"}, {"sample_weight": list(WEIGHT)}),
    "a step's weights": (
        scaled(riata.Ridge()),
        {"model__alpha": [1, 9]},
        X,
        Y,
        {},
        {"model__sample_weight": WEIGHT},
    ),
    "groups": (riata.Ridge(), ALPHAS, X, Y, {"cv": GroupKFold(4)}, {"groups": np.arange(len(Y)) // 7}),
    "row order": (
        linear_model.SGDRegressor(shuffle=False),
        ALPHAS,
        X,
        Y,
        {"cv": ShuffleSplit(2, random_state=0)},
        {},
    ),
    "kernel": (svm.SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T, CLASSES, {}, {}),
    "no target": (PCA(), {"n_components": [1, 3]}, X, None, {}, {}),
    "two targets": (riata.Ridge(), ALPHAS, X, np.c_[Y, X[:, 0]], {}, {}),
    "models": (
        scaled(riata.Ridge()),
        [
            {"model": [riata.Ridge(), svm.SVR()]},
            {"model": [riata.Lasso(tol=1e-12)], "model__alpha": [0.1, 1]},
        ],
        X,
        Y,
        {},
        {},
    ),
    "metrics": (
        riata.LogisticRegression(tol=1e-12),
        {"C": [0.01, 1]},
        X,
        CLASSES,
        {"scoring": ["accuracy", "neg_log_loss", "roc_auc"], "refit": "neg_log_loss"},
        {},
    ),
    "a dict from a callable": (
        riata.Ridge(),
        ALPHAS,
        X,
        Y,
        {"scoring": lambda model, X, y: {"fit": model.score(X, y), "size": model.alpha}, "refit": "size"},
        {},
    ),
    "refit's choice": (riata.Ridge(), ALPHAS, X, Y, {"refit": lambda results: 2}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_results_are_those_of_grid_search_cv(case):
    estimator, space, X, y, settings, params = CASES[case]
    settings = {"cv": FOLDS, "return_train_score": True} | settings
    theirs = GridSearchCV(estimator, space, **settings).fit(X, y, **params)
    ours = SearchCV(estimator, space, **settings).fit(X, y, **params)
    assert set(ours.cv_results_) == {*theirs.cv_results_, "error"}
    for name, column in theirs.cv_results_.items():
        if name.startswith("param"):
            assert list(map(str, ours.cv_results_[name])) == list(map(str, column))
        elif not name.endswith("time"):
            assert_allclose(ours.cv_results_[name], column, atol=1e-5, err_msg=name)
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    assert (ours.multimetric_, ours.n_splits_) == (theirs.multimetric_, theirs.n_splits_)
    assert ours.score(X, y) == pytest.approx(
        theirs.best_estimator_.alpha if "dict" in case else theirs.score(X, y)
    )
    for name in ("predict", "predict_proba", "decision_function", "transform", "classes_", "n_features_in_"):
        assert hasattr(ours, name) == hasattr(theirs, name), name


def test_a_knobs_values_share_their_fits_and_make_a_large_grid_cheap(monkeypatch):
    monkeypatch.setattr(riata.search.evaluation, "fit_fold", None)
    space = {"model__alpha": Space.grid(0.01, 10, 80, log=True), "scale__with_std": [False, True]}
    search = SearchCV(scaled(riata.Lasso()), space, cv=2).fit(X, Y)
    assert (search.method_, len(search.cv_results_["params"])) == ("grid", 160)


def test_one_bad_value_of_a_knob_fails_alone():
    with pytest.warns(FitFailedWarning, match="1 of 3 trials.*n_neighbors=999"):
        search = SearchCV(riata.KNeighborsRegressor(), {"n_neighbors": [999, 3, 5]}).fit(X, Y)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False, False]
    assert search.cv_results_["rank_test_score"][0] == 3


def test_error_score_fills_in_or_raises():
    with pytest.warns(FitFailedWarning):
        search = SearchCV(Spy(), {"level": [-1, 0]}, error_score=99).fit(X, Y)
    assert (search.cv_results_["mean_test_score"][0], search.best_index_) == (99, 1)
    for space, error_score in [([0, -2], "raise"), ([-2, -1], np.nan)]:
        with pytest.raises(OverflowError, match="level -2"):
            SearchCV(Spy(), {"level": space}, error_score=error_score).fit(X, Y)


@pytest.mark.parametrize("space", [{"model__alpha": [1, 9]}, {"model__alpha": [9]}], ids=["shared", "alone"])
def test_plain_weights_and_offsets_reach_a_pipelines_last_step_and_its_scores(space):
    offset, pipeline = np.cos(np.arange(len(Y))), scaled(riata.Ridge())
    search = SearchCV(pipeline, space, cv=FOLDS, scoring="neg_mean_squared_error")
    search.fit(X, Y, sample_weight=WEIGHT, offset=offset)
    train, test = next(FOLDS.split(X))
    pipeline.set_params(model__alpha=9).fit(X[train], (Y - offset)[train], model__sample_weight=WEIGHT[train])
    error = np.average((pipeline.predict(X[test]) + offset[test] - Y[test]) ** 2, weights=WEIGHT[test])
    assert search.cv_results_["split0_test_score"][-1] == pytest.approx(-error)


def test_a_scorer_that_takes_no_weights_says_so():
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        SearchCV(riata.Ridge(), ALPHAS, scoring="neg_max_error").fit(X, Y, sample_weight=WEIGHT)


def test_a_count_of_folds_keeps_groups_whole_and_skips_rows_of_no_weight(fits):
    groups = np.arange(len(Y)) // 8
    SearchCV(Spy(), {"level": [1]}, refit=False).fit(groups[:, None], Y, groups=groups)
    assert [set(np.unique(seen, return_counts=True)[1]) for *_, seen in fits] == [{8}] * 5
    kept = WEIGHT > 1
    spoilt = SearchCV(riata.Ridge(), ALPHAS).fit(X, np.where(kept, Y, 1e9), sample_weight=kept * 1.0)
    assert spoilt.best_score_ == pytest.approx(
        SearchCV(riata.Ridge(), ALPHAS).fit(X[kept], Y[kept]).best_score_
    )


def test_the_whole_estimator_can_be_a_branch():
    ridge, tree = riata.Ridge(), riata.DecisionTreeRegressor()
    search = SearchCV(tree, {"estimator": {tree: {"max_depth": [1, 2]}, ridge: ALPHAS}}, cv=FOLDS)
    with left_unchanged(X, Y):
        search = clone(search).fit(X, Y)
    best = riata.Ridge(search.best_params_["alpha"])
    assert search.best_score_ == pytest.approx(cross_val_score(best, X, Y, cv=FOLDS).mean())
    assert not hasattr(search.best_params_["estimator"], "coef_")
    assert "best alpha" in str(search.summary())


@pytest.mark.parametrize(
    ("estimator", "space", "settings", "message"),
    [
        (Spy(), {"levle": [1]}, {}, "'levle'.*did you mean 'level'"),
        (scaled(Spy()), {"level": [1]}, {}, "did you mean 'model__level'"),
        (scaled(Spy()), {"modle": [Spy()], "modle__level": [1]}, {}, "'modle'.*did you mean 'model'"),
        (scaled(Spy()), {"model": {Spy(): {}, svm.SVR(): {"model__c": [1]}}}, {}, "did you mean 'model__C'"),
        (scaled(Spy()), {"model": [Spy(), svm.SVR()], "model__level": [1]}, {}, "SVR.*branch"),
        (Spy(), {"estimator": [3]}, {}, "must list estimators"),
        (Spy(), {}, {}, "empty"),
        (3, {"level": [1]}, {}, "estimator must be"),
        (Spy(), {"level": [1]}, {"scoring": "acuracy"}, "did you mean 'accuracy'"),
        (Spy(), {"level": [1]}, {"scoring": ["r2"], "refit": "r3"}, "refit='r3'"),
        (Spy(), {"level": [1]}, {"halving": 2, "resource": "maxiter"}, "did you mean 'max_iter'"),
        (Spy(), {"level": [1]}, {"halving": 2, "max_resources": 999}, "max_resources=999"),
        (Spy(), {"level": [1]}, {"halving": 2, "min_resources": 999}, "min_resources=999 exceeds"),
        (Spy(), {"level": [1]}, {"resource": "max_iter"}, "add halving=2"),
        (Spy(max_iter=-1), {"level": [1]}, EPOCHS, "needs max_resources"),
        (Spy(), {"estimator": [Spy(), Spy(max_iter=4)]}, EPOCHS, "needs max_resources"),
        (Spy(), {"estimator": [PCA(), Spy(), Spy(1)]}, EPOCHS, "resource names 'max_iter'.*PCA"),
        (Spy(), {"level": [1]}, {"error_score": "skip"}, "error_score"),
        (Spy(), {"level": [1]}, {"cv": [([0], [999])]}, "cv"),
        (Spy(), {"level": range(10**9)}, {"method": "grid"}, "1,000,000,000 points"),
    ],
)
def test_a_fault_is_named_before_any_fit(estimator, space, settings, message, fits):
    with pytest.raises(ValueError, match=message):
        SearchCV(estimator, space, **settings).fit(X, Y)
    assert not fits


def test_halving_on_rows_grows_nested_samples_that_keep_a_rare_class(fits):
    class Classifier(Spy):
        def __sklearn_tags__(self):
            return linear_model.LogisticRegression().__sklearn_tags__()

    rows = np.arange(1000)
    split = [(rows[:800], rows[800:])]
    search = SearchCV(
        Classifier(), {"level": range(100)}, halving=2, min_resources=250, cv=split, refit=False
    )
    assert is_classifier(search)
    results = search.fit(rows[:, None], rows == 7).cv_results_
    assert np.bincount(results["iter"]).tolist() == [100, 50, 25]
    assert np.unique(results["n_resources"]).tolist() == [250, 500, 1000]
    small, middle, whole = (set(fits[number][2]) for number in (0, 100, 150))
    assert {7} < small < middle < whole == set(rows[:800])
    assert (len(small), len(middle)) == (201, 401)
    assert (search.best_params_, results["iter"][search.best_index_]) == ({"level": 3}, 2)


def test_survivors_run_only_the_epochs_that_they_lack(fits):
    search = SearchCV(Spy(), {"level": range(8)}, halving=2, resource="max_iter", cv=2).fit(X, Y)
    assert [epochs for level, epochs, _ in fits if level == 3] == [2, 2, 2, 2, 4, 4, 8]
    assert search.best_params_ == {"level": 3, "max_iter": 8}
    assert search.best_score_ == pytest.approx(7.9)


@pytest.mark.parametrize(
    ("model", "resource"),
    [
        (GradientBoostingRegressor(n_estimators=8, random_state=0), "n_estimators"),
        (HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=3), "max_iter"),
        (riata.RandomForestRegressor(8, random_state=0), "n_estimators"),
        (riata.AdaBoostRegressor(n_estimators=8, random_state=0), "n_estimators"),
    ],
)
@threadpool_limits.wrap(1, "openmp")
def test_a_continued_ensemble_scores_as_one_fitted_at_once(model, resource):
    space = {"scale__with_mean": [False, True], "scale__with_std": [False, True]}
    search = SearchCV(scaled(model), space, halving=2, resource=f"model__{resource}", cv=KFold(2)).fit(X, Y)
    assert search.cv_results_["n_resources"].tolist() == [4] * 4 + [8] * 2
    direct = cross_val_score(scaled(clone(model)).set_params(**search.best_params_), X, Y, cv=KFold(2))
    assert search.best_score_ == pytest.approx(direct.mean())


@pytest.mark.parametrize("method", ["grid", "random", "refine", "tpe", "gp"])
def test_a_continued_network_scores_as_one_trained_at_once_and_no_round_warns(method):
    model = riata.MLPRegressor(hidden_layer_sizes=(4,), max_iter=8, random_state=0)
    space = {"learning_rate_init": Space.grid(1e-3, 0.1, 8, log=True)}
    search = SearchCV(model, space, method=method, cv=KFold(2), refit=False, random_state=0, **EPOCHS)
    assert search.fit(X, Y).cv_results_["n_resources"].tolist() == [2] * 8 + [4] * 4 + [8] * 2
    with pytest.warns(ConvergenceWarning):
        direct = cross_val_score(model.set_params(**search.best_params_), X, Y, cv=KFold(2))
    assert search.best_score_ == pytest.approx(direct.mean())


@pytest.mark.parametrize("space", [{"alpha": [1, 9]}, {"alpha": [9]}], ids=["shared", "alone"])
def test_a_level_that_only_held_out_rows_have_fails_no_trial(space):
    table = pd.DataFrame({"size": X[:, 0], "town": ["York", *np.where(X[1:, 1] > 0, "Ayr", "Bath")]})
    search = SearchCV(riata.Ridge(), space, cv=FOLDS).fit(table, Y)
    direct = cross_val_score(riata.Ridge(9, unseen="ignore"), table, Y, cv=FOLDS)
    assert search.cv_results_["mean_test_score"][-1] == pytest.approx(direct.mean())
    with pytest.raises(ValueError, match="Hull"):
        search.predict(table.assign(town="Hull"))


def test_a_scorer_that_returns_no_number_is_named():
    with pytest.raises(ValueError, match=r"scoring must return a number.*None"):
        SearchCV(Spy(), {"level": [1]}, scoring=lambda model, X, y: None).fit(X, Y)


def test_a_pipeline_whose_earlier_step_is_unseeded_starts_afresh():
    assert fitting.can_continue(make_pipeline(PCA(random_state=0), Spy()), "spy__max_iter")
    assert not fitting.can_continue(make_pipeline(PCA(), Spy()), "spy__max_iter")


@pytest.mark.parametrize("estimator", [linear_model.Ridge(), riata.Ridge()], ids=["processes", "threads"])
def test_the_number_of_workers_changes_no_result(estimator):
    space = {"alpha": Space.real(0.01, 100, log=True), "fit_intercept": [False, True]}
    serial, parallel = (
        SearchCV(estimator, space, n_trials=14, random_state=0, n_jobs=n_jobs).fit(X, Y).cv_results_
        for n_jobs in (1, 2)
    )
    assert serial["params"] == parallel["params"]
    assert_array_equal(serial["mean_test_score"], parallel["mean_test_score"])


def test_a_time_limit_leaves_whole_trials_and_a_fitted_model():
    search = SearchCV(Spy(), {"level": range(8)}, time_limit=1e-9, halving=2, resource="max_iter").fit(X, Y)
    assert search.cv_results_["params"] == [{"level": 0, "max_iter": 2}]
    assert search.best_estimator_.epochs_ == 8


def test_a_pickle_holds_only_arrays_built_ins_and_public_names():
    class Plain(pickle.Unpickler):
        def find_class(self, module, name):
            assert module == "riata" or module.partition(".")[0] in ("builtins", "numpy"), module
            return super().find_class(module, name)

    search = SearchCV(riata.Ridge(), Space({"alpha": Space.real(1, 9)}), n_trials=3, scoring="r2").fit(X, Y)
    assert Plain(io.BytesIO(pickle.dumps(search))).load().score(X, Y) == search.score(X, Y)


def test_verbose_prints_each_trial(capsys):
    SearchCV(Spy(), {"level": [3, 4]}, verbose=1).fit(X, Y)
    assert capsys.readouterr().out.splitlines()[1] == "SearchCV: trial 1, score 7.1 at level=4"


@pytest.mark.parametrize(
    "settings",
    [{}, {"method": "random", "n_trials": 30}, {"halving": 2, "resource": "max_iter", "min_resources": 2}],
)
def test_a_plan_counts_the_fits_and_their_cost(settings, fits, monkeypatch, tmp_path):
    # The clock advances only with the epochs fitted, which cost up to twenty times more at some levels.
    def clock():
        return sum(epochs * (1 + level // 5) for level, epochs, _ in fits)

    monkeypatch.setattr(planning, "perf_counter", clock)
    search = SearchCV(Spy(), {"level": range(100)}, journal=tmp_path / "log", random_state=0, **settings)
    search.set_params(scoring=lambda model, X, y: np.sin(model.level))
    plan, cost_of_planning = search.plan(X, Y), clock()
    assert not list(tmp_path.iterdir())
    fits.clear()
    results = search.fit(X, Y).cv_results_
    assert plan.n_fits == 5 * len(results["params"])
    assert plan.n_candidates == len({params["level"] for params in results["params"]})
    assert 0.5 < plan.seconds / clock() < 2
    assert cost_of_planning < clock() / 5
    if "halving" in settings:
        assert plan.schedule == [(100, 2), (50, 4), (25, 8)]
        assert "50 with 4 max_iter\n" in str(plan)


def test_a_plan_runs_its_probes_on_the_workers(fits):
    with joblib.parallel_config(backend="threading", n_jobs=2):
        plan = SearchCV(Spy(), {"level": range(3)}).plan(X, Y)
    assert plan.n_fits == 15
    assert {level for level, *_ in fits} == {0, 1, 2}


@pytest.mark.parametrize("settings", [{}, {"halving": 2}, {"method": "random", "time_limit": 100}])
@pytest.mark.parametrize("name", ["alpha", "tol"], ids=["shared", "alone"])
def test_a_plan_raises_the_first_error_if_every_candidate_fails(name, settings):
    space = {name: stats.uniform(-2, 1) if "time_limit" in settings else [-1, -2, -3, -4]}
    with pytest.raises(ValueError, match=f"{name} must be a number"):
        SearchCV(riata.Lasso(), space, **settings).plan(X, Y)


def test_a_plan_needs_one_candidate_with_a_score():
    assert SearchCV(riata.Lasso(), {"tol": [*range(-20, 0), 0.1]}).plan(X, Y).n_candidates == 21
    with pytest.raises(ValueError, match="gave NaN"):
        SearchCV(riata.Lasso(), ALPHAS, scoring=lambda *_: np.nan).plan(X, Y)
