"""Which indicators a fit gets, and options that go by their names."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import riata
from riata.estimators.features import learn_features
from riata.estimators.linear.column_options import read_bounds, read_penalty_factor

TABLE = pd.DataFrame(
    {"Age": [3.0, 1, 4, 1, 5, 9], "Shelf": list("bcabca"), "Side": list("WEEEWW"), "Urban": [True, False] * 3}
)
SHELVES = ["Shelf[a]", "Shelf[b]", "Shelf[c]"]


def read(penalised=True, **options):
    return learn_features(TABLE, {"fit_intercept": True, **options}, penalised=penalised)[0]


@pytest.mark.parametrize(
    ("options", "indicators"),
    [
        ({}, [*SHELVES, "Side[W]"]),
        ({"fit_intercept": False}, [*SHELVES, "Side[E]", "Side[W]"]),
        ({"positive": True}, [*SHELVES, "Side[E]", "Side[W]"]),
        ({"bounds": {"Side": (0, None)}}, [*SHELVES, "Side[E]", "Side[W]"]),
        ({"bounds": {"Side[E]": (0, None)}}, [*SHELVES, "Side[E]"]),
        ({"penalty_factor": {"Side[E]": 0}}, [*SHELVES, "Side[E]"]),
        ({"penalty_factor": {"Shelf[a]": 0}}, [*SHELVES, "Side[W]"]),
        ({"penalty_factor": {"Shelf": 0}}, [*SHELVES[1:], "Side[W]"]),
        ({"penalty_factor": [1, 0, 1, 1]}, [*SHELVES[1:], "Side[W]"]),
        ({"penalty_factor": dict.fromkeys(SHELVES, 0)}, [*SHELVES[1:], "Side[W]"]),
        ({"penalised": False}, [*SHELVES[1:], "Side[W]"]),
        ({"penalised": False, "fit_intercept": False}, [*SHELVES, "Side[W]"]),
        ({"penalised": False, "bounds": {"Shelf[a]": (0, 1)}}, ["Shelf[a]", "Shelf[c]", "Side[W]"]),
    ],
)
def test_a_level_is_dropped_only_where_the_choice_changes_nothing(options, indicators):
    features = read(**options)
    assert features.names == ["Age", *indicators, "Urban"]
    assert_array_equal(features.matrix[:, -2], TABLE.Side == indicators[-1][-2])
    assert len(read_penalty_factor(features, options.get("penalty_factor"))) == len(features.names)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_unpenalised_design_has_full_rank_and_the_span_of_all_indicators(fit_intercept):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(list("pqrs"), 60) for name in "abc"})
    matrix = learn_features(table, {"fit_intercept": fit_intercept}, penalised=False)[0].matrix
    design = np.c_[matrix, np.ones((60, int(fit_intercept)))]
    every = pd.get_dummies(table).to_numpy(float)
    assert np.linalg.matrix_rank(design) == design.shape[1] == np.linalg.matrix_rank(np.c_[design, every])


@given(
    order=st.permutations("abcd"),
    options=st.fixed_dictionaries(dict.fromkeys(["fit_intercept", "standardize", "positive"], st.booleans())),
)
def test_a_penalised_fit_ignores_the_names_and_order_of_levels(order, options):
    rng = np.random.default_rng(0)
    codes, y = {"two": rng.integers(0, 2, 40), "four": rng.integers(0, 4, 40)}, rng.normal(size=40)

    def predictions(levels):
        table = pd.DataFrame({name: pd.Categorical.from_codes(codes[name], levels) for name in codes})
        model = riata.ElasticNet(0.02, tol=1e-13, unseen="ignore", **options).fit(table, y)
        return model.predict(table), model.predict(table.assign(two="new"))

    assert_allclose(predictions(order), predictions(list("abcd")), atol=1e-5)


def test_rows_of_weight_zero_bring_no_levels():
    weight = (TABLE.Shelf != "a").to_numpy(float)
    features, _ = learn_features(TABLE, {"fit_intercept": True}, penalised=False, sample_weight=weight)
    without, _ = learn_features(TABLE[weight > 0], {"fit_intercept": True}, penalised=False)
    assert features.names == without.names == ["Age", "Shelf[c]", "Side[W]", "Urban"]
    assert_array_equal(features.matrix[weight > 0], without.matrix)


def test_an_option_covers_a_column_and_an_indicator_overrides_it():
    named = {"Shelf[b]": 5, "Shelf": 2, "Age": 0}
    for given_as in named, pd.Series(named):
        assert_array_equal(read_penalty_factor(read(), given_as), [0, 2, 5, 2, 1, 1])
    assert_array_equal(read_penalty_factor(read(), [1, 2, 3, 4]), [1, 2, 2, 2, 3, 4])
    lower, upper = read_bounds(read(), {"Age": (None, 0), "Shelf[c]": (-1, 2)}, False)
    assert_array_equal(lower, [-np.inf, -np.inf, -np.inf, -1, -np.inf, -np.inf])
    assert_array_equal(upper, [0, np.inf, np.inf, 2, np.inf, np.inf])


def test_named_options_reach_the_fit():
    model = riata.Lasso(1e3, penalty_factor={"Age": 0}, bounds={"Age": (None, 1.5)}).fit(TABLE, 2 * TABLE.Age)
    assert_allclose(model.coef_, [1.5, 0, 0, 0, 0, 0])


def test_an_arrays_columns_go_by_number():
    features, _ = learn_features(np.ones((2, 3)), {})
    assert_array_equal(read_penalty_factor(features, {0: 0, "x2": 3}), [0, 1, 3])
    with pytest.raises(ValueError, match="names 'Age', but X is an array"):
        read_penalty_factor(features, {"Age": 0})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty_factor": {"age": 0}}, "penalty_factor names 'age'.*did you mean 'Age'"),
        ({"bounds": {"Shelf[B]": (0, 1)}}, r"bounds names 'Shelf\[B\]'.*did you mean 'Shelf\[b\]'"),
        ({"penalty_factor": {"zzz": 0}}, "choose from 'Age', 'Shelf'"),
        ({"penalty_factor": {"Age": "none"}}, "penalty_factor for 'Age' must be a number"),
        ({"penalty_factor": {"Urban": -1}}, "negative or infinite for column 'Urban'"),
        ({"penalty_factor": [1, 2]}, "one for each of X's 4 columns"),
        ({"bounds": {"Age": 0}}, "bounds for 'Age' must be a pair"),
        ({"bounds": {"Age": (1, 0)}}, "allow no value for column 'Age'"),
        ({"unseen": "skip"}, "unseen must be one of"),
    ],
)
def test_a_wrong_option_says_what_to_do(options, message):
    with pytest.raises(ValueError, match=message):
        riata.Lasso(**options).fit(TABLE, TABLE.Age)
