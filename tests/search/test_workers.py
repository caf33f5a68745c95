"""When a search without `n_jobs` starts worker processes, and that they change nothing."""

import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from riata import SearchCV, Space
from riata.search import evaluation, workers
from tests.support import data
from tests.support.processes import PATIENCE

X, Y = data.regression()
SPACE = {"alpha": Space.grid(1e-3, 1, 8, log=True)}
HAVE_STARTED = workers.IdleCores.have_started


@pytest.fixture
def pools(monkeypatch):
    """The size of each pool that is used, on a machine of two cores where a trial seems to take 3 seconds."""
    sizes, now = [], [0.0]

    class Pool(evaluation.Parallel):
        def __call__(self, tasks):
            sizes.append(self.n_jobs)
            return super().__call__(tasks)

    def thread_time():
        now[0] += 3
        return now[0]

    def have_started(cores, *arguments):
        HAVE_STARTED(cores, *arguments)
        cores._starter.join()
        return HAVE_STARTED(cores, *arguments)

    monkeypatch.setattr(workers.IdleCores, "have_started", have_started)
    monkeypatch.setattr(workers, "thread_time", thread_time)
    monkeypatch.setattr(workers, "process_time", lambda: now[0])
    monkeypatch.setattr(workers, "granted_threads", lambda: 2)
    monkeypatch.setattr(evaluation.CrossValidator, "parallel", Pool)
    return sizes


def scores(estimator=None, space=SPACE, **settings):
    """The model is unseeded, so its fits draw from NumPy's global stream."""
    settings = {"cv": 2, "refit": False, "random_state": 0} | settings
    search = SearchCV(estimator or SGDRegressor(max_iter=8, tol=None), space, **settings)
    return search.fit(X, Y).cv_results_["mean_test_score"]


@pytest.mark.parametrize("settings", [{}, {"halving": 2, "resource": "max_iter"}], ids=["plain", "halving"])
def test_a_long_search_moves_to_workers_with_the_same_result(settings, pools):
    expected = scores(n_jobs=1, **settings)
    assert not pools
    assert_array_equal(scores(**settings), expected)
    assert set(pools) == {2}


def test_numpys_global_seed_fixes_an_unseeded_search(pools):
    def run(seed, n_jobs):
        np.random.seed(seed)  # noqa: NPY002
        return scores(random_state=None, n_jobs=n_jobs).tolist()

    assert run(1, None) == run(1, 1) != run(2, 1)


def test_a_search_does_not_wait_for_workers_that_are_slow_to_start(pools, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(workers.IdleCores, "have_started", HAVE_STARTED)
    monkeypatch.setattr(joblib, "Parallel", lambda *_, **__: lambda tasks: released.wait(PATIENCE))
    try:
        assert len(scores()) == 8
    finally:
        released.set()
    assert not pools


def test_a_short_search_stays_here(pools):
    scores(space={"alpha": [0.1, 1]})
    scores(time_limit=5)
    assert not pools


def test_fits_that_use_threads_stay_here(pools, monkeypatch):
    monkeypatch.setattr(workers, "process_time", iter(range(0, 9999, 6)).__next__)
    scores()
    assert not pools


def test_a_users_own_code_and_own_backend_stay_here(pools):
    calls = []
    scores(scoring=lambda model, X, y: calls.append(model) or 0)
    assert len(calls) == 16
    pipeline = make_pipeline(FunctionTransformer(lambda X: X), SGDRegressor())
    scores(pipeline, {"sgdregressor__alpha": SPACE["alpha"]})
    with joblib.parallel_config(backend="sequential"):
        scores()
    assert not pools


def test_no_more_workers_start_than_memory_holds(pools, monkeypatch):
    monkeypatch.setattr(workers, "_WORKER_COPIES", 10**15)
    scores()
    assert not pools


def test_workers_that_cannot_start_fail_no_search(pools, monkeypatch):
    def refuse(*_, **__):
        pools.append("refused")
        raise OSError("no semaphores")

    monkeypatch.setattr(evaluation.CrossValidator, "parallel", refuse)
    assert_array_equal(scores(), scores(n_jobs=1))
    assert pools == ["refused"]
