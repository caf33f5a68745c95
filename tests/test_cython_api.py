"""Extensions built against the installed package get right answers, and statuses, from its C functions."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import riata
from riata._core.cpu import available_levels
from tests.support import data
from tests.support.kernels import boosted, full_batch_step, local_polynomial
from tests.support.optimality import Objective
from tests.support.processes import PATIENCE, ROOT, posix_only, run_code

# For a solver from the pool, one made for the call, and the estimators' working sets.
SHAPES = {"pooled": (50, 10), "own solver": (150, 70), "wide": (30, 90)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The manual's example and the probe, compiled by the manual's build file."""
    folder = tmp_path_factory.mktemp("downstream")
    shutil.copytree(ROOT / "docs" / "downstream", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests" / "kernels" / "probe.pyx", folder)
    environment = os.environ | {"CFLAGS": "-O0"}
    # An editable install is not on sys.path, where Cython looks. A wheel must be found with no help.
    if Path(riata.__file__).is_relative_to(ROOT / "src"):
        environment["PYTHONPATH"] = str(ROOT / "src")
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        modules = {name: importlib.import_module(name) for name in ("probe", "many_lassos")}
    return SimpleNamespace(folder=folder, **modules)


def arguments(name, shape=SHAPES["pooled"]):
    """Sound arguments by name, in the function's order."""
    n, p = shape
    X, y = data.regression(n, p, correlation=0.5)
    weight, size = np.linspace(1, 2, n), {"n_rows": n, "n_columns": p}
    rows = {**size, "X": np.array(X, order="C"), "by_column": 0, "y": y, "weight": weight}
    penalty, stop = {"alpha": 0.1, "l1_ratio": 0.7}, {"tol": 1e-10, "max_iter": 1000}

    def outputs(**shapes):
        return {output: np.zeros(size) for output, size in shapes.items()}

    return {
        "elastic_net": {**rows, **penalty, "standardize": 0, **stop, **outputs(coef=p, intercept=1, gap=1)},
        "elastic_net_gram": {"n_columns": p, "gram": X.T @ X / n, "Xy": X.T @ y / n, "yy": y @ y / n}
        | {**penalty, **stop, **outputs(coef=p, gap=1)},
        "lars_en_path": {**rows, "l2": 0.1, "least_alpha": 0.01, "standardize": 0, "max_knots": 3 * p}
        | {**outputs(alphas=3 * p, coefs=(3 * p, p), intercepts=3 * p), "n_knots": np.zeros(1, np.intp)},
        "pegasos_epoch": {**size, "X": rows["X"], "y": np.sign(y), "weight": weight, "alpha": 0.1}
        | {"batch_size": 1, "seed": 0, **outputs(coef=p, intercept=1, time=1)},
        "local_fit": {**size, "X": rows["X"], "y": y, "query": X.mean(axis=0), "n_neighbors": n - 5}
        | {"degree": 1, "kernel": 1, **outputs(value=1, slopes=p)},
        "adaboost_update": {"n_rows": n, "loss": 1.0 * (np.arange(n) % 3 == 0), "n_classes": 3}
        | {"learning_rate": 0.5, "weight": weight, **outputs(error=1, vote=1)},
    }[name]


@pytest.fixture
def call(built, capfd):
    def call(name, shape=SHAPES["pooled"], patience=0, **changes):
        given = arguments(name, shape)
        assert changes.keys() <= given.keys()
        status, in_time = built.probe.call_elsewhere(name, (given | changes).values(), patience)
        assert capfd.readouterr() == ("", "")
        return SimpleNamespace(**given | changes, status=status, in_time=in_time)

    return call


def test_soft_threshold_shrinks_towards_zero(built):
    assert [built.probe.shrink(value, 1) for value in (-3, -0.5, 1, 2.5, np.inf)] == [-2, 0, 0, 1.5, np.inf]
    assert np.isnan([built.probe.shrink(*given) for given in [(1, -1), (1, np.nan), (np.nan, 1)]]).all()


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("by_column", [0, 1])
def test_the_elastic_net_is_optimal(call, shape, by_column):
    X = np.array(arguments("elastic_net", shape)["X"], order="CF"[by_column])
    done = call("elastic_net", shape, X=X, by_column=by_column)
    objective = Objective(X, done.y, l1_ratio=0.7, sample_weight=done.weight)
    assert done.status == "OK"
    assert objective.violation(0.1, done.coef) < 1e-7
    assert_allclose(done.intercept, objective.intercept(done.coef))
    assert done.gap <= 1e-10


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_gram_matrix_gives_the_fit_of_its_rows(call, shape):
    gram = call("elastic_net_gram", shape, gap=None)
    rows = call("elastic_net", shape, weight=None, intercept=None, gap=None)
    objective = Objective(rows.X, rows.y, l1_ratio=0.7, fit_intercept=False)
    assert gram.status == rows.status == "OK"
    assert max(objective.violation(0.1, done.coef) for done in (gram, rows)) < 1e-7


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_path_is_optimal_at_and_between_its_knots(call, shape):
    done = call("lars_en_path", shape)
    alphas, coefs = done.alphas[: done.n_knots[0]], done.coefs[: done.n_knots[0]]
    assert (done.status, alphas[-1], coefs[0].any()) == ("OK", 0.01, False)
    for alpha, coef in zip((alphas[1:] + alphas[:-1]) / 2, (coefs[1:] + coefs[:-1]) / 2, strict=True):
        objective = Objective(done.X, done.y, l1_ratio=alpha / (alpha + 0.1), sample_weight=done.weight)
        assert objective.violation(alpha + 0.1, coef) < 1e-9
    assert_allclose(done.intercepts[: len(coefs)], list(map(objective.intercept, coefs)))


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("room", [1, 4])
def test_a_path_stops_at_the_end_of_its_room(call, shape, room):
    done = call("lars_en_path", shape, max_knots=room)
    assert (done.status, done.n_knots[0]) == ("NOT_CONVERGED", room)
    assert_allclose(done.alphas[:room], call("lars_en_path", shape).alphas[:room])
    assert not any(output[room:].any() for output in (done.alphas, done.coefs, done.intercepts))


def test_pegasos_takes_the_step_of_its_formula(call):
    start = {"coef": np.full(10, 0.1), "time": np.array([200.0])}
    done = call("pegasos_epoch", weight=None, batch_size=2**62, intercept=None, **start)
    assert (done.status, done.time[0]) == ("OK", 250)
    assert_allclose(done.coef, full_batch_step(done.X, done.y, 0.1, np.full(10, 0.1), 200))


def test_a_local_fit_is_weighted_least_squares(call):
    done = call("local_fit")
    assert done.status == "OK"
    assert_allclose(
        [*done.value, *done.slopes], np.hstack(local_polynomial(done.X, done.y, done.query, 45, 1))
    )
    assert call("local_fit", slopes=None).value == done.value


def test_boosting_follows_samme(call):
    done = call("adaboost_update")
    assert done.status == "OK"
    expected = np.hstack(boosted(np.linspace(1, 2, 50), done.loss, 3, 0.5))
    assert_allclose([*done.weight, *done.error, *done.vote], expected)


FAULTS = {
    "elastic_net": (
        {"n_rows": 0, "n_columns": 2**62, "max_iter": 0},
        {"X": None, "y": None, "coef": None, "alpha": -1, "l1_ratio": 2, "tol": -1, "weight": np.zeros(50)},
    ),
    "elastic_net_gram": (
        {"n_columns": -1, "max_iter": -1},
        {"gram": np.tri(10), "Xy": None, "yy": 0, "alpha": np.inf, "coef": None},
    ),
    "lars_en_path": (
        {"n_rows": -1, "n_columns": 0, "max_knots": 0},
        {"l2": -1, "least_alpha": -1, "alphas": None, "coefs": None, "n_knots": None, "weight": -np.ones(50)},
    ),
    "pegasos_epoch": (
        {"n_rows": 0, "n_columns": 0, "batch_size": 0},
        {"y": np.zeros(50), "alpha": 0, "time": -np.ones(1), "coef": np.full(10, np.inf), "X": None},
    ),
    "local_fit": (
        {"n_rows": 44, "n_columns": 0, "n_neighbors": 0},
        {"degree": 3, "kernel": 4, "query": None, "value": None},
    ),
    "adaboost_update": (
        {"n_rows": 0, "n_classes": 1},
        {"loss": np.full(50, 2.0), "learning_rate": 0, "weight": None, "vote": None},
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_has_its_status(call, name):
    for status, faults in zip(["BAD_SIZE", "BAD_VALUE"], FAULTS[name], strict=True):
        for argument, value in faults.items():
            assert call(name, **{argument: value}).status == status, argument


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_no_input_may_be_nan_or_infinite(call, name, shape, poison):
    for argument, value in arguments(name, shape).items():
        if isinstance(value, float):
            assert call(name, shape, **{argument: poison}).status == "BAD_VALUE", argument
        elif isinstance(value, np.ndarray) and value.any():
            value.flat[-2] = poison
            assert call(name, shape, **{argument: value}).status == "BAD_VALUE", argument


@pytest.mark.parametrize("name", ["elastic_net", "elastic_net_gram"])
def test_running_out_of_rounds_is_reported_with_the_gap(call, name):
    done = call(name, (12, 20), alpha=1e-4, l1_ratio=1, max_iter=1)
    assert done.status == "NOT_CONVERGED"
    assert done.gap > 1e-10
    assert done.coef.any()


def test_lack_of_memory_is_a_status(call, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    for name in ("pegasos_epoch", "local_fit"):
        assert call(
            name, n_rows=1, n_columns=2**59, **{"n_neighbors": 1} if "local" in name else {}
        ).status == ("NO_MEMORY")
    monkeypatch.setattr("riata.cython_api.plain_sample", exhausted)
    assert call("elastic_net", SHAPES["wide"]).status == "NO_MEMORY"


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("shape", [(50, 10), (300, 64)])
def test_a_small_problem_is_solved_while_another_thread_keeps_the_gil(call, name, shape):
    done = call(name, shape, patience=PATIENCE)
    assert (done.status, done.in_time) == ("OK", True)


def test_a_wide_problem_waits_for_the_gil(call):
    done = call("elastic_net", SHAPES["wide"], patience=0.1)
    assert (done.status, done.in_time) == ("OK", False)


@posix_only
def test_a_signal_ends_a_long_call_and_its_exception_arrives_afterwards(built):
    def handler(*_):
        raise TimeoutError

    given, statuses = arguments("local_fit", (4000, 80)) | {"degree": 2}, []
    previous = signal.signal(signal.SIGVTALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(TimeoutError):
            built.probe.call_here("local_fit", given.values(), statuses)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert statuses == ["INTERRUPTED"]


def test_the_manuals_example_gives_each_thread_the_same_optimal_fits(built):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(2000, 50, 10)), random.normal(size=(2000, 50))
    coef, intercept = built.many_lassos.many_lassos(X, y, 0.1)
    for k in range(0, 2000, 100):
        assert Objective(X[k], y[k]).violation(0.1, coef[k]) < 1e-3
        assert_allclose(intercept[k], Objective(X[k], y[k]).intercept(coef[k]))
    # More threads than the pool has solvers, on a small machine.
    with ThreadPoolExecutor(24) as pool:
        for other, _ in pool.map(lambda _: built.many_lassos.many_lassos(X, y, 0.1), range(24)):
            assert_array_equal(other, coef)


@pytest.mark.parametrize("level", available_levels())
def test_an_extension_runs_the_kernels_of_the_chosen_level_without_scikit_learn(built, level):
    code = f"""
        import sys
        sys.path.append({str(built.folder)!r})
        import numpy as np
        from many_lassos import many_lassos

        assert np.allclose(many_lassos(np.array([[[0.0], [1], [2]]]), np.array([[0.0, 1, 2]]), 0.1)[0], 0.85)
        assert "sklearn" not in sys.modules
        for name in "linear._direct", "svm._epoch", "neighbors._single", "trees._boost":
            print(sys.modules["riata." + name].__file__)
    """
    files = run_code(code, RIATA_CPU=level).splitlines()
    assert [f"_{level}." in Path(file).name for file in files] == [True] * 4
