"""On a real cluster: fits on Dask data, a worker's death, and joblib's Dask backend."""

import gc
import os
import time
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pytest
from distributed import get_task_stream
from scipy import sparse
from sklearn.base import clone, is_classifier

import riata
from riata._core.cluster import Parcel
from tests.support.clusters import Tracked, Traveller, assert_same_fit, die_once, local_cluster
from tests.support.processes import PATIENCE


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as client:
        yield client


@pytest.fixture
def client(cluster):
    """The shared cluster, as Dask's scheduler."""
    with dask.config.set(scheduler="distributed"):
        yield cluster


def on_dask(client):
    return joblib.parallel_config(backend="dask", client=client)


def tasks_by_worker(stream, name):
    return Counter(task["worker"] for task in stream.data if name in str(task["key"]))


@pytest.mark.parametrize(
    ("model", "width"), [(riata.Lasso(), 4095), (riata.Ridge(), 2600), (riata.LogisticRegression(), 2600)]
)
def test_a_fit_that_would_kill_a_worker_is_refused_before_x_is_read(client, model, width):
    X = da.zeros((40, width), chunks=(10, width)).map_blocks(lambda _: 1 / 0, meta=np.empty((0, 0)))
    with pytest.raises(MemoryError, match=r"would need about [\d.]+ GiB of a Dask worker that has 0.93"):
        model.fit(X, da.arange(40, chunks=10) % 2)


def test_fits_on_workers_are_as_in_memory(client, table):
    frame, y = table
    X = dd.from_pandas(frame, 6)
    for model, target in (riata.LassoCV(tol=1e-13), y), (riata.LogisticRegression(tol=1e-12), y > 1):
        with get_task_stream(client) as stream:
            found = clone(model).fit(X, dd.from_pandas(target, 4))
        assert sum(tasks_by_worker(stream, "riata_block").values()) >= 6
        assert_same_fit(found, model.fit(frame, target), 2e-5)
        assert found.score(X, target) == pytest.approx(model.score(frame, target))


def test_an_error_on_a_worker_reaches_the_user(client, data):
    X, y, *_ = data
    X[599, 2] = np.nan
    with pytest.raises(ValueError, match="X contains NaN in column 2; drop or impute"):
        riata.Lasso().fit(da.from_array(X, 100), y)


def test_the_model_reaches_each_worker_once(client, data, tmp_path):
    X, y, *_ = data
    model = riata.Ridge().fit(X, y)
    expected, model.marker = model.predict(X), Traveller(tmp_path)
    np.testing.assert_allclose(model.predict(da.from_array(X, 20)).compute(), expected)
    assert set(model.marker.arrivals().values()) == {1}


SPREAD = [
    riata.LassoCV(),
    riata.ElasticNetCV(l1_ratio=[0.5, 1], scoring="neg_mean_absolute_error", alphas=9, eps=0.3),
    riata.RidgeCV(cv=5),
    riata.LarsENCV(),
    riata.LogisticRegressionCV(refit=False),
    riata.LinearSVCCV(Cs=4),
    riata.KNeighborsClassifierCV(cv=5),
    riata.LocalRegressionCV(cv=5),
    riata.DecisionTreeRegressorCV(max_depth=5),
    riata.AdaBoostClassifierCV(n_estimators=10, random_state=0),
    riata.RandomForestClassifier(20, oob_score=True, random_state=0, class_weight="balanced"),
    riata.BaggingRegressor(n_estimators=8, max_features=0.5, random_state=0),
    riata.BaggingRegressor(riata.LassoCV(alphas=5), n_estimators=8, random_state=0),
]


@pytest.mark.parametrize("model", SPREAD, ids=lambda model: type(model).__name__)
def test_folds_and_members_run_on_the_workers_with_the_same_result(model, client, data, monkeypatch):
    X, y = data[0], data[1] > 0 if is_classifier(model) else data[1]
    expected, sent, send = clone(model).fit(X, y), [], client.register_plugin
    monkeypatch.setattr(
        client, "register_plugin", lambda what, name: sent.append(what.parcel) or send(what, name)
    )
    with get_task_stream(client) as stream, on_dask(client):
        found = clone(model).fit(X, y)
    assert_same_fit(found, expected, 0)
    np.testing.assert_array_equal(found.predict(X), expected.predict(X))
    assert sum(tasks_by_worker(stream, "riata_job").values()) >= 5
    assert [type(what) for what in sent] == [Parcel]
    assert sent[0].content.count(X[:3].tobytes()) == 1


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array], ids=["wide", "sparse"])
def test_folds_on_the_rows_give_the_same_result(store, client):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 150)) * (random.random((60, 150)) < 0.5)
    X[:, 0] += 1e6
    X, y = store(X), X[:, 1] + random.normal(size=60)
    for model, target in (riata.LassoCV(alphas=9), y), (riata.LogisticRegressionCV(Cs=4, l1_ratios=1), y > 0):
        with on_dask(client):
            found = clone(model).fit(X, target)
        assert_same_fit(found, model.fit(X, target), 0)


def test_the_data_reach_each_worker_once_however_often_the_grid_grows(client, data, tmp_path):
    X, y, *_ = data
    scorer = Traveller(tmp_path)
    with on_dask(client):
        model = riata.LassoCV(alphas=6, eps=0.5, cv=16, scoring=scorer).fit(X, y)
    assert len(model.alphas_) > 8
    assert scorer.arrivals() == dict.fromkeys(client.run(os.getpid).values(), 1)


SEARCHES = {
    "one path": riata.SearchCV(riata.Lasso(), {"alpha": [0.01, 0.1, 1]}, cv=12),
    "batches": riata.SearchCV(riata.Ridge(), {"alpha": riata.Space.real(1, 99)}, n_trials=15, random_state=0),
    "survivors": riata.SearchCV(
        riata.RandomForestRegressor(8, random_state=0),
        {"min_samples_leaf": range(1, 9)},
        halving=2,
        resource="n_estimators",
    ),
}


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_a_search_spreads_with_the_same_result_and_sends_its_data_once(search, client, data, tmp_path):
    X, y, weight, _ = data
    X = X.view(Tracked)
    X.marker = Traveller(tmp_path)
    expected = clone(search).fit(X, y, weight).cv_results_
    with get_task_stream(client) as stream, on_dask(client):
        found = clone(search).set_params(refit=False).fit(X, y, weight).cv_results_
    assert found["params"] == expected["params"]
    np.testing.assert_array_equal(found["mean_test_score"], expected["mean_test_score"])
    assert len(tasks_by_worker(stream, "riata_trial")) == 2
    assert X.marker.arrivals() == dict.fromkeys(client.run(os.getpid).values(), 1)


def test_a_function_reaches_each_worker_once(client, tmp_path):
    marker, space = Traveller(tmp_path), {"x": riata.Space.real(0, 1)}

    def loss(params, marker=marker):
        return abs(params["x"] - 0.3)

    settings = {"method": "tpe", "n_trials": 30, "batch_size": 4, "random_state": 0}
    with on_dask(client):
        found = riata.minimize(loss, space, **settings)
    assert found.best_params == riata.minimize(loss, space, **settings).best_params
    assert set(marker.arrivals().values()) == {1}


def test_the_workers_let_go_of_the_data_after_a_fit(client, data):
    plugins = client.cluster.scheduler.worker_plugins
    others = set(plugins.copy())
    with on_dask(client):
        riata.RandomForestRegressor(4).fit(*data[:2])
    deadline = time.monotonic() + PATIENCE
    while set(plugins.copy()) - others:
        gc.collect()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_what_folds_note_on_a_worker_comes_back(client, data, monkeypatch):
    gaps = []
    monkeypatch.setattr(
        "riata.estimators.linear.training.Training.warn_if_unfinished", lambda _, gap, __: gaps.append(gap)
    )
    model = riata.LogisticRegressionCV(Cs=[9], max_iter=1, cv=20)
    model.fit(data[0], data[1] > 0)
    with on_dask(client):
        model.fit(data[0], data[1] > 0)
    assert gaps[0] == gaps[1] > model.dual_gap_


def test_a_member_that_fails_on_a_worker_fails_the_fit(client, data):
    with on_dask(client), pytest.raises(ValueError, match="alpha must be a number"):
        riata.BaggingRegressor(riata.Lasso(-1)).fit(*data[:2])


def test_dask_data_fit_under_the_backend_too(client, data):
    X, y, model = data[0], data[1] > 0, riata.LogisticRegressionCV(Cs=[0.1], cv=2, tol=1e-12)
    with on_dask(client):
        found = clone(model).fit(da.from_array(X, 300), y)
    assert_same_fit(found, model.fit(X, y), 2e-5)


def test_a_worker_that_dies_midway_changes_nothing(client, data, tmp_path):
    X, y, weight, _ = (da.from_array(array, 20) for array in data)
    expected = riata.LassoCV(cv=10).fit(X, y, weight)
    found = riata.LassoCV(cv=10).fit(
        X.map_blocks(die_once, tmp_path, os.getpid(), meta=data[0][:0]), y, weight
    )
    client.wait_for_workers(2, PATIENCE)
    assert int((tmp_path / "died").read_text()) not in client.run(os.getpid).values()
    assert_same_fit(found, expected, 0)
