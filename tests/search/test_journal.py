"""Journals: resuming, sharing and refusing."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from textwrap import dedent

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import KFold

import riata
from riata import SearchCV, Space, Study, minimize
from riata.search.data import fingerprint
from tests.search.objective import SPEC, loss
from tests.support import data
from tests.support.processes import PATIENCE, ROOT, posix_only, run_code
from tests.support.storage import FORMS


def record(result):
    return [(trial.params, repr(trial.value), trial.error, trial.rung) for trial in result.trials]


def rows(path, query):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query).fetchall()


def files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def stopping(function, every):
    """`function`, with Ctrl-C at each `every`th call; and the list of the calls that finished."""
    calls, finished = [], []

    def wrapped(*arguments):
        calls.append(None)
        if len(calls) % every == 0:
            raise KeyboardInterrupt
        finished.append(arguments)
        return function(*arguments)

    return wrapped, finished


def persist(call):
    for _ in range(99):
        try:
            return call()
        except KeyboardInterrupt:
            pass
    pytest.fail("the search makes no progress")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a log?#%.db"


@pytest.mark.parametrize("method", ["grid", "random", "refine", "tpe", "gp"])
@pytest.mark.parametrize(
    "more",
    [{}, {"batch_size": 3, "halving": 3, "resource": "epochs", "max_resources": 9}],
    ids=["plain", "halving"],
)
def test_a_search_interrupted_again_and_again_ends_as_an_unbroken_one(method, more, path):
    space = SPEC if method == "grid" else SPEC | {"z": Space.real(0, 1)}
    settings = {"method": method, "n_trials": 45 if method == "grid" else 20, "random_state": 5} | more
    interrupted, finished = stopping(loss, 5)
    result = persist(lambda: minimize(interrupted, space, journal=path, **settings))
    assert record(result) == record(minimize(loss, space, **settings))
    assert [params for (params,) in finished] == [trial.params for trial in result.trials]
    assert list(files(path.parent)) == [path.name]


def test_without_a_seed_the_journal_keeps_its_own(path):
    interrupted, _ = stopping(loss, 4)
    result = persist(lambda: minimize(interrupted, SPEC, method="tpe", n_trials=15, journal=path))
    [(seed,)] = rows(path, "SELECT value FROM facts WHERE name = 'seed'")
    assert record(result) == record(minimize(loss, SPEC, method="tpe", n_trials=15, random_state=int(seed)))


@pytest.mark.parametrize("method", ["grid", "tpe"])
def test_n_trials_counts_the_journals_trials(method, path):
    counted, finished = stopping(loss, 999)
    for n_trials, total in [(12, 12), (12, 12), (5, 12), (20, 20)]:
        result = minimize(counted, SPEC, method=method, n_trials=n_trials, journal=path)
        assert len({str(params) for params in finished}) == len(finished) == len(result.trials) == total


SCRIPT = """
    import os, signal, sys, time
    from pathlib import Path
    import riata
    from tests.search.objective import SPEC, loss

    journal, log, role = sys.argv[1:]
    calls = []

    def f(params):
        calls.append(params)
        if role == "dies" and len(calls) == 14:
            os.kill(os.getpid(), signal.SIGKILL)
        with open(log, "a") as file:
            print(os.getpid(), params, file=file)
        # Neither of two that share goes on until the other has a trial too.
        while role == "shares" and len({line.split()[0] for line in Path(log).read_text().splitlines()}) < 2:
            time.sleep(0.01)
        return loss(params)

    print(len(riata.minimize(f, SPEC, method="tpe", n_trials=30, random_state=0, journal=journal).trials))
"""


def start(path, role):
    command = [sys.executable, "-c", dedent(SCRIPT), path, path.with_name("calls"), role]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


@posix_only
def test_after_kill_9_only_the_interrupted_trial_is_run_again(path):
    with start(path, "dies") as process:
        assert process.wait(PATIENCE) == -9
    counted, finished = stopping(loss, 999)
    settings = {"method": "tpe", "n_trials": 30, "random_state": 0}
    result = minimize(counted, SPEC, journal=path, **settings)
    assert record(result) == record(minimize(loss, SPEC, **settings))
    assert [params for (params,) in finished] == [trial.params for trial in result.trials[13:]]
    assert set(files(path.parent)) == {path.name, "calls"}


def test_two_processes_share_the_trials_and_both_see_them_all(path):
    with start(path, "shares") as first, start(path, "shares") as second:
        try:
            assert [process.communicate(timeout=PATIENCE)[0].strip() for process in (first, second)] == [
                "30"
            ] * 2
        finally:
            first.kill()
            second.kill()
    who, what = zip(
        *(line.split(" ", 1) for line in path.with_name("calls").read_text().splitlines()), strict=True
    )
    assert len(set(who)) == 2
    assert len(set(what)) == len(what) == 30


def test_threads_that_create_one_journal_at_once_share_a_halving_search(path):
    counted, finished = stopping(loss, 999)
    settings = {"halving": 3, "resource": "epochs", "max_resources": 9}
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: minimize(counted, SPEC, journal=path, **settings), range(4)))
    expected = record(minimize(loss, SPEC, **settings))
    assert all(record(result) == expected for result in results)
    assert len(finished) == len(expected)


def test_a_trial_stays_with_its_study_until_that_closes(path):
    with Study({"x": [0, 1, 2]}, journal=path) as study:
        held = study.ask()
        assert [
            trial.value for trial in minimize(lambda p: p["x"], {"x": [0, 1, 2]}, journal=path).trials
        ] == [1, 2]
    with pytest.raises(ValueError, match="closed"):
        study.ask()
    with Study({"x": [0, 1, 2]}, journal=path) as study:
        assert study.ask().params == held.params
        study.tell(held, -1)
        with pytest.raises(ValueError, match="already"):
            study.tell(held, -2)
        assert study.best_value == -1


def test_trials_that_all_failed_are_tried_again(path):
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            minimize(lambda params: 1 / 0, {"x": [1, 2]}, journal=path)
    assert minimize(lambda params: params["x"], {"x": [1, 2]}, journal=path).best_value == 1


def test_text_and_objects_are_stored_as_data(path):
    name, model = "x'); DROP TABLE trials; --", riata.Ridge(2.0)

    def f(params):
        if params[name] is model:
            return -np.inf
        raise ValueError(f"{name}\0\udc80")

    for _ in range(2):
        result = minimize(f, {name: [name, model]}, journal=path)
        assert result.best_params[name] is model
        assert result.best_value == -np.inf
        assert name in result.trials[0].error
    assert json.loads(rows(path, "SELECT params FROM trials")[0][0]) == {name: name}
    assert not any(isinstance(cell, bytes) for row in rows(path, "SELECT * FROM trials") for cell in row)


@pytest.mark.parametrize(
    "kind", ["text", "one byte", "database", "write-ahead database", "newer", "cut short"]
)
def test_a_file_that_is_not_our_journal_is_refused_and_untouched(kind, path):
    if kind in ("text", "one byte"):
        path.write_text("notes\n" * 999 if kind == "text" else "\n")
    elif kind.endswith("database"):
        rows(path, f"PRAGMA journal_mode = {'DELETE' if kind == 'database' else 'WAL'}")
        rows(path, "CREATE TABLE trials (x)")
    else:
        minimize(loss, SPEC, n_trials=3, journal=path)
        os.truncate(path, 5000) if kind == "cut short" else rows(path, "PRAGMA user_version = 2")
    before = files(path.parent)
    with pytest.raises(
        ValueError, match="format 2.*upgrade riata" if kind == "newer" else "name another file"
    ):
        minimize(loss, SPEC, n_trials=3, journal=path)
    assert files(path.parent) == before


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM trials WHERE number = 1",
        "DELETE FROM facts WHERE name = 'seed'",
        "DROP TABLE trials",
        "DROP TABLE runs",
        *(
            f"UPDATE trials SET {change}"
            for change in ("point = '[0, 0, 99]'", "point = '['", "details = '{'", "rung = 3", "value = 'x'")
        ),
    ],
)
def test_a_damaged_journal_is_refused_and_untouched(damage, path):
    minimize(loss, SPEC, method="random", n_trials=3, journal=path)
    rows(path, damage)
    before = files(path.parent)
    with pytest.raises(ValueError, match=r"cannot be used .* name another file"):
        minimize(loss, SPEC, n_trials=3, journal=path)
    assert files(path.parent) == before


X, Y = data.small_integers()


def fit(path, X=X, y=Y, params=None, **settings):
    settings = {"estimator": riata.Ridge(), "space": {"alpha": [1.0, 2.0]}, "cv": 3} | settings
    return SearchCV(journal=path, **settings).fit(X, y, **params or {})


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"X": X + 1e-9 * np.eye(*X.shape)}, "data"),
        ({"y": Y[::-1]}, "data"),
        ({"params": {"sample_weight": np.arange(len(Y)) + 1}}, "data"),
        ({"space": {"alpha": [1.0, 3.0]}}, "space"),
        ({"space": Space({"alpha": [1.0, 2.0]}, [{"alpha": 2}])}, "space"),
        ({"estimator": riata.Lasso()}, "estimator"),
        ({"estimator": riata.Ridge(fit_intercept=False)}, "estimator"),
        ({"cv": KFold(3)}, "folds"),
        ({"scoring": "neg_mean_absolute_error"}, "scoring"),
        ({"halving": 2}, "halving"),
    ],
)
def test_a_journal_of_another_search_is_refused_and_untouched(change, what, path):
    fit(path)
    before = files(path.parent)
    with pytest.raises(ValueError, match=f"differs in {what}"):
        fit(path, **change)
    assert files(path.parent) == before


def test_storage_and_the_number_of_threads_do_not_make_another_search(path):
    times = fit(path).cv_results_["mean_fit_time"]
    for stored in (sparse.csc_array(X), pd.DataFrame(X.astype(np.float32))):
        again = fit(path, stored, list(Y), estimator=riata.Ridge(n_jobs=1))
        assert list(again.cv_results_["mean_fit_time"]) == list(times)


@pytest.mark.parametrize("form", [*FORMS.values(), np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_a_fingerprint_ignores_storage(form):
    assert fingerprint(form(X)) == fingerprint(X) != fingerprint(form(X[::-1].copy()))


def test_a_fingerprint_reads_text_and_gaps_alike_in_any_table():
    columns = {"n": [1.0, None, 3.0], "t": ["a", None, "b"]}
    tables = [pd.DataFrame(columns), pl.DataFrame(columns), pd.DataFrame(columns).astype({"t": "category"})]
    assert len({fingerprint(table) for table in tables}) == 1
    assert fingerprint(tables[0].replace("b", "c")) != fingerprint(tables[0])
    assert fingerprint(["ab", "c"]) != fingerprint(["a", "bc"])


def test_the_same_call_is_recognised_in_another_process(path):
    code = f"""
        import numpy as np, riata
        from scipy import stats
        from sklearn.metrics import make_scorer, max_error
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import FunctionTransformer
        from tests.support.data import regression

        steps = [("f", FunctionTransformer(lambda X: X * ("a" in {{"a", "b", "c"}}))), ("m", riata.Ridge())]
        models = {{riata.Lasso(random_state=np.random.RandomState(0)): {{"m__alpha": stats.expon()}}}}
        space = {{"m": models, "f__inverse_func": [np.exp, None], "f__check_inverse": [False]}}
        scoring = make_scorer(max_error, greater_is_better=False)
        search = riata.SearchCV(Pipeline(steps), space, n_trials=3, scoring=scoring, journal={str(path)!r})
        print(search.fit(*regression()).cv_results_["mean_fit_time"].tolist())
    """
    assert run_code(code, PYTHONHASHSEED="1") == run_code(code, PYTHONHASHSEED="2")


@pytest.mark.parametrize(
    ("estimator", "space", "settings"),
    [
        (riata.Ridge(), {"alpha": Space.real(0.1, 99)}, {"n_trials": 10, "method": "gp"}),
        (
            SGDRegressor(tol=None, random_state=0, max_iter=8),
            {"alpha": Space.grid(1e-4, 1, 8, log=True)},
            {"halving": 2, "resource": "max_iter"},
        ),
        (
            GradientBoostingRegressor(subsample=0.5, random_state=0, n_estimators=8),
            {"max_depth": range(1, 7)},
            {"halving": 2, "resource": "n_estimators"},
        ),
    ],
    ids=["shared fits", "epochs", "trees"],
)
def test_a_resumed_search_cv_ends_as_an_unbroken_one(estimator, space, settings, path):
    def scorer(model, X, y):
        return model.score(X, y)

    settings |= {"cv": 2, "random_state": 0}
    interrupted, _ = stopping(scorer, 11)
    resumed = persist(
        lambda: SearchCV(estimator, space, scoring=interrupted, journal=path, **settings).fit(X, Y)
    )
    whole = SearchCV(estimator, space, scoring=scorer, **settings).fit(X, Y)
    assert resumed.cv_results_["params"] == whole.cv_results_["params"]
    assert list(resumed.cv_results_["mean_test_score"]) == list(whole.cv_results_["mean_test_score"])
