"""A space's points, against listing them all."""

import itertools
import pickle
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import ParameterGrid

import riata
from riata import Space
from tests.support.processes import run_code

KERNELS = {"linear": {}, "rbf": {"gamma": [0.001, 0.01, 0.1, 1]}, "poly": {"degree": [2, 3, 4]}}


def listed(spec):
    """Every point, by brute force, with repeats."""
    if isinstance(spec, list):
        return [point for item in spec for point in listed(item)]
    parts = [
        [{name: value} | below for value in values for below in listed(values[value])]
        if isinstance(values, dict)
        else [{name: value} for value in values]
        for name, values in spec.items()
    ]
    return [
        {name: value for part in some for name, value in part.items()} for some in itertools.product(*parts)
    ]


def keys(points):
    return sorted(tuple(sorted(point.items())) for point in points)


def drawn(space, n_trials=400, method="random"):
    result = riata.minimize(lambda params: 0, space, method=method, n_trials=n_trials, random_state=0)
    return [trial.params for trial in result.trials]


@st.composite
def specs(draw, depth=2):
    """Names differ between depths and repeat between branches, and the dicts of a list overlap."""
    values = st.lists(st.integers(0, 3), min_size=1, max_size=3) | st.just(range(1, 4))

    def one():
        spec = {f"{name}{depth}": draw(values) for name in draw(st.sets(st.sampled_from("ab")))}
        if depth and draw(st.booleans()):
            spec[f"a{depth}"] = {
                level: draw(specs(depth - 1))
                for level in sorted(draw(st.sets(st.integers(0, 2), min_size=1)))
            }
        return spec

    return [one(), one()] if draw(st.booleans()) else one()


@settings(max_examples=150)
@given(specs(), st.data())
def test_the_points_are_those_of_brute_force(spec, data):
    points = [dict(key) for key in sorted(set(keys(listed(spec))))]
    forbid = []
    for point in data.draw(st.lists(st.sampled_from(points), max_size=4)):
        if point:
            names = data.draw(st.sets(st.sampled_from(sorted(point)), min_size=1, max_size=3))
            also = data.draw(st.sampled_from(points))
            forbid.append({name: [point[name], also.get(name, point[name])] for name in sorted(names)})
    allowed = [p for p in points if not any(all(p.get(name) in ban[name] for name in ban) for ban in forbid)]
    if not allowed or not any(points):
        with pytest.raises(ValueError, match="empty"):
            Space(spec, forbid)
        return
    space = Space(spec, forbid)
    assert space.size == len(allowed)
    assert keys(space) == keys(allowed)
    if len(allowed) < 60:
        assert keys(drawn(space)) == keys(allowed)


def test_branches_add_where_parameters_multiply():
    assert Space({"C": [0.1, 1, 10, 100], "kernel": KERNELS}).size == 32
    assert (
        Space({"a": range(7), "b": Space.integer(1, 12), "c": Space.grid(1, 1000, 4, log=True)}).size == 336
    )


def test_a_vast_space_with_many_overlapping_bans_is_counted_exactly():
    # Strings of 60 digits with no two zeros in a row obey a two-term recurrence.
    space = Space(
        {f"x{i:02}": range(10) for i in range(60)}, [{f"x{i:02}": 0, f"x{i + 1:02}": 0} for i in range(59)]
    )
    before, count = 1, 10
    for _ in range(59):
        before, count = count, 9 * (count + before)
    assert space.size == count
    wide = Space(
        {"a": range(10**12), "b": range(10**12)}, [{"a": range(10), "b": range(5, 10**11)}, {"a": 3}]
    )
    assert wide.size == 10**24 - 9 * (10**11 - 5) - 10**12


def test_a_grid_has_scikit_learns_order():
    spec = [{"z": [3, 1, 2], "a": ["x", "y"]}, {"b": [None, 1.5]}, {}]
    assert list(Space(spec)) == list(ParameterGrid(spec))


def test_a_repeated_choice_counts_once_and_types_stay_apart():
    values = [point["x"] for point in Space({"x": [1, 1.0, True, np.int64(1), (1, 2), (1, 2)]})]
    assert list(map(type, values)) == [int, float, bool, tuple]


def test_a_ban_finds_a_rounded_grid_value_a_tuple_and_an_equal_estimator():
    assert Space({"x": np.linspace(0, 1, 11)}, [{"x": 0.3}]).size == 10
    assert list(Space({"x": [(1, 2), 1, 2]}, [{"x": (1, 2)}])) == [{"x": 1}, {"x": 2}]
    assert Space({"m": [riata.Ridge(1), riata.Ridge(2)]}, [{"m": riata.Ridge(2)}]).size == 1


@pytest.mark.parametrize(
    ("values", "truth"),
    [
        (Space.real(-2, 3), stats.uniform(-2, 5)),
        (Space.real(1e-4, 10, log=True), stats.loguniform(1e-4, 10)),
        *(
            (law, law)
            for law in (stats.loguniform(1, 99), stats.loguniform(1, 99, loc=5), stats.expon(scale=3))
        ),
        (stats.uniform(4, 2), stats.uniform(4, 2)),
        (Space.integer(1000, 10**9, log=True), stats.loguniform(1000, 10**9)),
        (stats.randint(-(10**6), 10**6), stats.uniform(-(10**6), 2 * 10**6)),
    ],
)
def test_draws_follow_the_distribution(values, truth):
    assert stats.kstest([params["x"] for params in drawn({"x": values})], truth.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "law", [stats.poisson(2), stats.binom(4, 0.2), stats.rv_discrete(values=([1, 5, 9], [0.7, 0.2, 0.1]))]
)
def test_a_discrete_distribution_gives_whole_numbers_at_their_odds(law):
    values = [params["k"] for params in drawn({"k": law, "x": Space.real(0, 1)}, 1000)]
    assert {type(value) for value in values} == {int}
    assert abs(np.mean(np.equal(values, 1)) - law.pmf(1)) < 0.05


def test_only_ranges_without_end_make_the_size_infinite():
    assert Space({"k": stats.binom(4, 0.5), "n": stats.randint(2, 5)}).size == 15
    assert Space({"k": stats.poisson(2)}).size == Space({"x": stats.norm()}).size == inf
    assert Space({"kind": {"a": {"x": stats.norm()}, "b": {}}}, [{"kind": "a"}]).size == 1


def test_a_log_range_of_integers_reaches_both_ends():
    assert sorted(params["n"] for params in drawn({"n": Space.integer(1, 40, log=True)})) == list(
        range(1, 41)
    )


@pytest.mark.parametrize("method", ["random", "refine", "tpe", "gp"])
def test_a_sliver_that_the_bans_leave_is_found(method):
    space = Space({"x": Space.real(0, 1)}, [{"x": Space.real(0, 0.5)}, {"x": Space.real(0.500001, 1)}])
    values = {params["x"] for params in drawn(space, 15, method)}
    assert len(values) == 15
    assert 0.5 <= min(values) < max(values) <= 0.500001


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Space({}), "empty"),
        (lambda: Space([]), "empty"),
        (lambda: Space({"x": []}), "'x'.*empty"),
        (lambda: Space({"x": range(0)}), "'x'.*empty"),
        (lambda: Space({"x": {}}), "'x'.*empty"),
        (lambda: Space({"x": "rbf"}), "'x'.*in a list"),
        (lambda: Space({"x": 3}), "'x'.*in a list"),
        (lambda: Space({"weight": {0: 1, 1: 5}}), "dict as a value"),
        (lambda: Space({"x": stats.uniform(0, -1)}), "'x'.*invalid"),
        (lambda: Space({"x": stats.loguniform}), "'x'.*invalid"),
        (lambda: Space({"x": [1], "k": {"a": {"x": [2]}}}), "'x' appears twice"),
        (lambda: Space({"gamma": [1]}, [{"gama": 1}]), "'gama'.*did you mean 'gamma'"),
        (lambda: Space({"k": ["a", "b"]}, [{"k": ["a", "c"]}]), "k='c'"),
        (lambda: Space({"x": stats.norm()}, [{"x": 0}]), "x=0.*interval"),
        (lambda: Space({"x": [1]}, [len]), "forbid must be"),
        (lambda: Space.real(1, 1), "high"),
        (lambda: Space.real(0, 1, log=True), "low"),
        (lambda: Space.integer(1.5, 3), "low"),
        (lambda: Space.grid(0, 1, 0), "count"),
    ],
)
def test_a_faulty_space_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_pickle_holds_only_what_was_given():
    space = Space({"n": Space.integer(1, 5), "kernel": KERNELS}, [{"n": 2, "degree": 3}])
    stored = pickle.dumps(space)
    assert b"riata." not in stored
    assert list(pickle.loads(stored)) == list(space)


def test_functions_are_searched_without_scikit_learn():
    code = """
        import sys, riata
        riata.minimize(lambda p: p["x"], {"x": riata.Space.real(0, 1)}, n_trials=9)
        print("sklearn" in sys.modules)
    """
    assert run_code(code).strip() == "False"
