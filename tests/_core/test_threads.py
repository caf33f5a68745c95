"""Threads keep to the user's limits, stop on Ctrl-C and survive a fork."""

import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import riata
from riata._core import threads
from tests.support import data
from tests.support.processes import posix_only, run_code


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def pool_size(monkeypatch, n_jobs):
    """The most threads that a cross-validation asks for, on a machine that seems to have six cores."""
    sizes = [1]

    def pool(count, *arguments):
        sizes.append(count)
        return ThreadPoolExecutor(count, *arguments)

    monkeypatch.setattr(threads, "ThreadPoolExecutor", pool)
    monkeypatch.setattr(threads, "_usable_cores", lambda: 6)
    monkeypatch.setattr(threads, "_SMALLEST_PIECE", 1)
    riata.LassoCV(cv=10, alphas=5, n_jobs=n_jobs).fit(*data.regression())
    return max(sizes)


@pytest.mark.parametrize(("n_jobs", "expected"), [(1, 1), (3, 3), (-1, 6), (-2, 5), (-99, 1)])
def test_n_jobs_counts_as_in_joblib(monkeypatch, n_jobs, expected):
    assert pool_size(monkeypatch, n_jobs) == expected


@pytest.mark.skipif(not blas_threads(), reason="threadpoolctl cannot control this BLAS")
@pytest.mark.parametrize(("blas", "jobs", "expected"), [(8, None, 6), (1, None, 1), (8, 2, 2), (3, 4, 3)])
def test_the_default_keeps_to_the_limits_of_threadpoolctl_and_joblib(monkeypatch, blas, jobs, expected):
    with threadpool_limits(blas), joblib.parallel_config(n_jobs=jobs):
        assert pool_size(monkeypatch, None) == expected


def test_work_really_runs_side_by_side_and_returns_in_order():
    barrier = threading.Barrier(2, timeout=60)
    with threads.using_threads(2):
        assert threads.thread_map(lambda item: (barrier.wait(), item)[1], range(6)) == list(range(6))


def test_a_fit_leaves_the_blas_limit_and_no_thread_behind_even_when_it_fails():
    X, y = data.regression()
    with threadpool_limits(2):
        before = blas_threads(), threading.active_count()
        riata.LassoCV(n_jobs=2).fit(X, y)
        with pytest.raises(ZeroDivisionError):
            riata.LassoCV(n_jobs=2, scoring=lambda *_: 1 / 0).fit(X, y)
        assert (blas_threads(), threading.active_count()) == before


def test_fits_on_the_users_own_threads_do_not_disturb_each_other():
    X, y = data.regression(40, 150)

    def fit(_):
        return riata.LassoCV(alphas=20, n_jobs=2).fit(X, y).cv_.fold_losses

    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before, expected = blas_threads(), fit(None)
        for result in pool.map(fit, range(8)):
            assert_array_equal(result, expected)
        assert blas_threads() == before


def test_any_thread_can_hold_blas_and_the_last_to_finish_restores_it():
    def hold():
        with threads.using_threads(1):
            seen.append(blas_threads())
            barrier.wait()
            barrier.wait()

    barrier, seen = threading.Barrier(2, timeout=60), []
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        before, held = blas_threads(), pool.submit(hold)
        barrier.wait()
        riata.Lasso().fit(*data.regression())
        seen.append(blas_threads())
        barrier.wait()
        held.result()
        assert (seen, blas_threads()) == ([[1] * len(before)] * 2, before)


def test_threads_change_no_bit_of_any_folds_loss(route, monkeypatch):
    monkeypatch.setattr(threads, "_SMALLEST_PIECE", 100)
    X, y = data.regression(*route.shape)
    targets = np.column_stack([y, X[:, 4] - y])
    serial, threaded = (riata.LassoCV(alphas=10, n_jobs=n).fit(route.store(X), targets) for n in (1, 3))
    assert_array_equal(threaded.cv_.fold_losses, serial.cv_.fold_losses)
    assert_array_equal(threaded.path_.coef, serial.path_.coef)


@posix_only
def test_ctrl_c_stops_a_serial_or_threaded_fit_inside_its_kernel():
    # Left alone, each of these fits would far outlast the patience of `run_code`.
    output = run_code("""
        import os, signal, threading

        import numpy as np

        import riata
        from riata.linear import problem
        from tests.support import data

        signal.signal(signal.SIGINT, signal.default_int_handler)
        problem.GRAM_LIMIT = 1
        X, y = data.regression(600, 600, correlation=0.999)
        for n_jobs in (1, 2):
            model = riata.LassoCV(alphas=np.geomspace(1e-3, 1e-9, 20_000), tol=0, n_jobs=n_jobs)
            threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                model.fit(X, y)
            except KeyboardInterrupt:
                workers = [thread for thread in threading.enumerate() if thread.name.startswith("riata")]
                print(n_jobs, len(workers), hasattr(model, "coef_"))
        print(riata.Lasso(0.1).fit(*data.regression()).dual_gap_ < 1e-6)
    """)
    assert output.splitlines() == ["1 0 False", "2 0 False", "True"]


def test_ctrl_c_does_not_wait_for_a_long_call_and_its_thread_then_stops(monkeypatch):
    inside, released, workers, reached = threading.Event(), threading.Event(), [], []

    def work():
        workers.append(threading.current_thread())
        inside.set()
        released.wait(60)
        threads.checkpoint()
        reached.append(True)

    def press_ctrl_c():
        inside.wait(60)
        raise KeyboardInterrupt

    monkeypatch.setattr(threads, "tick", press_ctrl_c)
    with threadpool_limits(2):
        before = blas_threads()
        with pytest.raises(KeyboardInterrupt), threads.using_threads(2):
            threads.interruptible(work, 1e12)
        assert workers[0].is_alive()
        released.set()
        workers[0].join()
        assert (blas_threads(), reached) == (before, [])


@pytest.mark.parametrize("kind", [riata.Ridge, riata.RidgeCV, riata.LinearRegression, riata.BayesianRidge])
def test_a_decomposition_on_its_own_thread_gives_the_same_bits(kind, monkeypatch):
    X, y = data.regression()
    expected = kind().fit(X, y).coef_
    monkeypatch.setattr(threads, "_LONGEST_CALL", 0)
    assert_array_equal(kind().fit(X, y).coef_, expected)


@posix_only
def test_a_child_forked_after_or_during_a_fit_can_fit():
    output = run_code("""
        import multiprocessing, threading

        from numpy.testing import assert_array_equal

        import riata
        from tests.support import data

        X, y = data.regression(40, 150)
        inside, released = threading.Event(), threading.Event()

        def fit(**options):
            return riata.LassoCV(alphas=10, n_jobs=2, **options).fit(X, y).coef_

        def fork():
            child = multiprocessing.get_context("fork").Process(
                target=lambda: assert_array_equal(fit(), expected)
            )
            child.start()
            child.join(50)
            child.kill()
            print(child.exitcode)

        def wait(*_):
            inside.set()
            return released.wait()

        expected = fit()
        fork()
        threading.Thread(target=fit, kwargs={"scoring": wait}).start()
        inside.wait()
        fork()
        released.set()
    """)
    assert output.split() == ["0", "0"]
