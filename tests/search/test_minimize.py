"""`minimize`, ask and tell, and halving."""

import pickle
import time
from collections import Counter

import joblib
import numpy as np
import pytest
from scipy import stats

import riata
from riata import Space, Study, minimize

METHODS = ["grid", "random", "refine", "tpe", "gp"]
ADAPTIVE = METHODS[2:]
PLANE = {"x": Space.real(0, 1), "y": Space.real(0, 1)}


def bowl(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.8) ** 2


def tried(result):
    return [trial.params for trial in result.trials]


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("batch_size", [1, 5])
def test_a_finite_space_is_exhausted_without_a_repeat_or_a_banned_point(method, batch_size):
    kernels = {"linear": {}, "rbf": {"gamma": [0.01, 0.1, 1]}, "poly": {"degree": range(2, 5)}}
    space = Space({"C": [10, 0.1, 1], "kernel": kernels}, [{"C": 10, "kernel": "poly"}, {"degree": 4}])
    result = minimize(
        lambda p: p["C"] + p.get("gamma", 2),
        space,
        method=method,
        n_trials=99,
        random_state=0,
        batch_size=batch_size,
    )
    assert len(result.trials) == 16
    assert sorted(map(str, tried(result))) == sorted(map(str, space))
    assert result.best_params == {"C": 0.1, "kernel": "rbf", "gamma": 0.01}


@pytest.mark.parametrize("method", ADAPTIVE)
def test_an_optimum_inside_a_ban_is_approached_from_outside(method):
    space = Space(PLANE, [{"x": Space.real(0, 0.5), "y": Space.real(0.5, 1)}])
    result = minimize(bowl, space, method=method, n_trials=60, random_state=0)
    assert not any(p["x"] < 0.5 <= p["y"] for p in tried(result))
    assert result.best_value < 0.05


@pytest.mark.parametrize("method", ADAPTIVE)
def test_a_method_beats_as_many_blind_draws_by_far(method):
    def median(method):
        runs = (minimize(bowl, PLANE, method=method, n_trials=45, random_state=seed) for seed in range(3))
        return np.median([run.best_value for run in runs])

    assert median(method) < median("random") / 10


@pytest.mark.parametrize("method", ["tpe", "gp"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_the_units_of_the_objective_do_not_matter(method, scale, shift):
    result = minimize(lambda p: scale * bowl(p) + shift, PLANE, method=method, n_trials=30, random_state=0)
    assert bowl(result.best_params) < 3e-3


@pytest.mark.parametrize("method", ADAPTIVE)
@pytest.mark.parametrize("bad", [lambda: np.nan, lambda: 1 / 0, lambda: np.inf], ids=["nan", "raises", "inf"])
def test_failures_are_recorded_and_steered_away_from(method, bad):
    def loss(params):
        return bad() if params["x"] > 0.5 else (params["x"] - 0.35) ** 2

    result = minimize(loss, {"x": stats.uniform()}, method=method, n_trials=35, random_state=0)
    assert len(result.trials) == 35
    assert all((trial.error is not None) == np.isnan(trial.value) for trial in result.trials)
    assert sum(params["x"] > 0.5 for params in tried(result)[-15:]) <= 3
    assert result.best_value < 1e-3


@pytest.mark.parametrize("method", ADAPTIVE)
def test_a_flat_objective_still_gets_new_points(method):
    assert len({str(p) for p in tried(minimize(lambda p: 1, PLANE, method=method, n_trials=150))}) == 150


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_if_all_fail_the_first_error_is_raised(n_jobs):
    def broken(params):
        raise KeyError(params["x"])

    with pytest.raises(KeyError) as caught:
        minimize(broken, {"x": [7, 8, 9]}, n_jobs=n_jobs)
    assert caught.value.args == (7,)
    with pytest.raises(ValueError, match="all 3 trials gave NaN"):
        minimize(lambda params: np.nan, {"x": [7, 8, 9]}, n_jobs=n_jobs)


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_number_of_workers_changes_no_trial(method):
    def run(n_jobs):
        with joblib.parallel_config(backend="threading"):
            return tried(
                minimize(bowl, PLANE, method=method, n_trials=22, random_state=3, batch_size=4, n_jobs=n_jobs)
            )

    assert run(1) == run(3)


def test_seeds_differ_and_no_seed_is_a_new_one():
    runs = [tried(minimize(bowl, PLANE, n_trials=2, random_state=seed)) for seed in (0, 1, None, None)]
    assert len(set(map(str, runs))) == 4


@pytest.mark.parametrize(
    ("space", "n_trials", "method"),
    [
        ({"x": range(100)}, None, "grid"),
        ({"x": range(300)}, 300, "grid"),
        ({"x": range(300)}, 40, "gp"),
        (PLANE, 500, "tpe"),
        ({f"x{i}": [0, 1] for i in range(30)}, 40, "tpe"),
    ],
)
def test_auto_picks_by_the_space_and_the_budget(space, n_trials, method):
    assert Study(space, n_trials=n_trials).method == method


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": {f"x{i}": range(10) for i in range(12)}, "method": "grid"}, "1,000,000,000,000 points"),
        ({"space": {"x": range(30)}, "method": "grid", "n_trials": 10}, "30 points.*n_trials=10"),
        ({"method": "grid"}, "finite space"),
        ({"method": "bayes"}, "method"),
        ({"n_trials": 0}, "n_trials"),
        ({"random_state": -1}, "random_state"),
        ({"time_limit": 0}, "time_limit"),
        ({"batch_size": 0}, "batch_size"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"halving": 1}, "halving"),
        ({"halving": 2}, "resource"),
        ({"halving": 2, "resource": "x", "max_resources": 4}, "'x' is in the space"),
        ({"halving": 2, "resource": "epochs"}, "max_resources"),
        ({"journal": 3}, "journal"),
    ],
)
def test_bad_arguments_are_refused_before_any_trial(settings, message):
    calls = []
    with pytest.raises(ValueError, match=message):
        minimize(calls.append, **{"space": PLANE} | settings)
    assert not calls


def test_a_value_that_is_no_number_stops_the_search():
    with pytest.raises(ValueError, match="one number; got None"):
        minimize(lambda params: None, PLANE)


def test_no_trial_starts_after_the_time_limit(monkeypatch):
    clock = [time.monotonic()]
    for module in (riata.search.running, riata.search.function):
        monkeypatch.setattr(module, "monotonic", lambda: clock[0])

    def slow(params):
        clock[0] += 10
        return 0

    assert len(minimize(slow, PLANE, method="random", time_limit=695).trials) == 70
    assert len(minimize(slow, PLANE, time_limit=1e-9).trials) == 1


def test_the_objective_may_change_its_dict():
    result = minimize(lambda params: params.pop("x"), {"x": [2, 1]})
    assert pickle.loads(pickle.dumps(result)).best_params == {"x": 1}


def test_ask_and_tell_equal_minimize():
    study = Study(PLANE, n_trials=15, random_state=0)
    while trial := study.ask():
        study.tell(trial, bowl(trial.params))
    assert tried(study) == tried(minimize(bowl, PLANE, n_trials=15, random_state=0))


@pytest.mark.parametrize("method", METHODS)
def test_trials_may_be_asked_for_ahead_and_told_in_any_order(method):
    study = Study({"x": range(30)}, method=method, random_state=0)
    for _ in range(2):
        trials = [study.ask() for _ in range(15)]
        for trial in reversed(trials):
            study.tell(trial, OSError("lost") if trial.params["x"] == 0 else trial.params["x"])
    assert study.ask() is None
    assert sorted(p["x"] for p in tried(study)) == list(range(30))
    assert study.best_value == 1
    assert [trial.error for trial in study.trials if trial.error] == ["OSError: lost"]
    with pytest.raises(ValueError, match="already"):
        study.tell(trials[0], 0)


@pytest.mark.parametrize("method", METHODS)
def test_halving_promotes_the_best_of_each_round(method):
    result = minimize(
        lambda p: np.sin(p["x"] * p["epochs"]) + p["epochs"],
        {"x": range(100 if method == "grid" else 500)},
        method=method,
        n_trials=100,
        random_state=0,
        batch_size=20,
        halving=2,
        resource="epochs",
        min_resources=10,
        max_resources=40,
    )
    assert Counter(p["epochs"] for p in tried(result)) == {10: 100, 20: 50, 40: 25}
    for rung in (0, 1):
        ranked = sorted(
            (trial for trial in result.trials if trial.rung == rung), key=lambda trial: trial.value
        )
        promoted = [trial.params["x"] for trial in result.trials if trial.rung == rung + 1]
        assert promoted == [trial.params["x"] for trial in ranked[: len(promoted)]]
    assert result.best_params["epochs"] == 40


@pytest.mark.parametrize(
    ("factor", "n_trials", "most", "rounds"),
    [
        (3, 81, 270, {10: 81, 30: 27, 90: 9, 270: 3}),
        (1.5, 9, 81, {16: 9, 24: 6, 36: 4, 54: 3, 81: 2}),
        (True, 2, 64, {64: 2}),
        (2, 50, 2, {1: 50, 2: 25}),
    ],
)
def test_any_factor_ends_at_the_whole_resource(factor, n_trials, most, rounds):
    settings = {"halving": factor, "resource": "trees", "max_resources": most}
    result = minimize(bowl, PLANE, method="random", n_trials=n_trials, **settings)
    assert Counter(p["trees"] for p in tried(result)) == rounds
