"""A stored tree is small, and is checked before it is trusted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

import riata

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RANDOM.random(60), "kind": RANDOM.choice(list("abcde"), 60)})
Y = RANDOM.integers(3, size=60)
CODED = np.c_[RANDOM.random(60), RANDOM.integers(5, size=60)]
TREES = [kind().fit(TABLE, Y).tree_ for kind in (riata.DecisionTreeClassifier, riata.DecisionTreeRegressor)]


def loaded(state):
    tree = object.__new__(riata.Tree)
    tree.__setstate__(state)
    return tree


def spoilt(tree, name, field, place, value):
    state = tree.__getstate__()
    state[name] = state[name].copy()
    (state[name][field] if field else state[name])[place] = value
    return state


@pytest.mark.parametrize(
    ("name", "field", "place", "value"),
    [
        ("nodes", "link", 0, 10**6),
        ("nodes", "link", 0, 0),
        ("nodes", "link", -1, -(10**6)),
        ("nodes", "test", 0, 8),
        ("nodes", "test", 0, -4),
        ("nodes", "threshold", slice(None), 1e9),
        ("nodes", "threshold", slice(None), np.nan),
        ("codes", None, slice(None), 2**31 - 1),
        ("leaf_starts", None, 1, 10**6),
        ("leaf_classes", None, 0, 3),
        ("leaf_classes", None, 0, -1),
    ],
)
def test_a_corrupt_entry_is_refused(name, field, place, value):
    with pytest.raises(ValueError, match="corrupt"):
        loaded(spoilt(TREES[0], name, field, place, value))


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("name", ["nodes", "impurity", "leaf_rows", "leaf_values"])
def test_a_short_missing_or_mistyped_array_is_refused(tree, name):
    state = tree.__getstate__()
    for value in (state[name][:-1], state[name][:0], None, np.zeros(len(state[name]), "i2")):
        with pytest.raises(ValueError, match="corrupt"):
            loaded(state | {name: value})


@settings(max_examples=200)
@given(
    tree=st.sampled_from(TREES),
    field=st.sampled_from(["link", "test"]),
    place=st.integers(0, 40),
    value=st.integers(-70, 70),
)
def test_a_changed_node_is_refused_or_still_leads_to_leaves(tree, field, place, value):
    try:
        changed = loaded(spoilt(tree, "nodes", field, place, value))
    except ValueError:
        return
    assert not changed.is_split[changed.apply(CODED)].any()


def test_a_tree_that_does_not_fit_its_model_raises():
    model = riata.RandomForestClassifier(2).fit(CODED, Y > 0)
    model.estimators_[0].tree_ = TREES[0]
    with pytest.raises(ValueError, match="3 outputs"):
        model.predict(CODED)
    with pytest.raises(ValueError, match="expecting 2"):
        TREES[0].apply(CODED[:, :1])


def test_the_arrays_cannot_be_written():
    for tree in (TREES[0], pickle.loads(pickle.dumps(TREES[0]))):
        assert not any(array.flags.writeable for array in tree.arrays().values())


def test_each_node_has_the_mean_of_its_rows():
    model = riata.DecisionTreeRegressor().fit(TABLE, Y)
    path = model.decision_path(TABLE).toarray()
    assert_allclose(model.tree_.value[:, 0, 0], Y @ path / path.sum(0), atol=1e-12)


def test_a_tree_thousands_deep_grows_prunes_prints_and_loads():
    X, y = np.arange(6000.0)[:, None], np.arange(6000) % 2
    model = pickle.loads(pickle.dumps(riata.DecisionTreeClassifier(ccp_alpha=1e-12).fit(X, y)))
    assert model.get_depth() == 5999
    assert_array_equal(model.predict(X), y)
    assert model.export_text(2000).count("\n") == 4000


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_stored_forest_is_at_most_half_the_size_of_scikit_learns(name):
    random = np.random.default_rng(0)
    X, y = random.random((1000, 5)), random.integers(2, size=1000)
    ours, theirs = (
        len(pickle.dumps(getattr(home, name)(10, random_state=0).fit(X, y))) for home in (riata, ensemble)
    )
    assert ours < theirs / 2


@pytest.mark.parametrize("name", [*TREES[0].arrays(), "n_features", "width"])
def test_nothing_in_a_tree_can_be_replaced(name):
    with pytest.raises(AttributeError):
        setattr(TREES[0], name, 1)


def test_a_view_of_a_tree_cannot_be_turned_against_it():
    tree = riata.DecisionTreeClassifier(ccp_alpha=0.005).fit(TABLE, Y).tree_
    before = tree.apply(CODED)
    with pytest.raises(ValueError, match="WRITEABLE"):
        tree.nodes.flags.writeable = True
    tree.leaf_values.shape = -1, 1
    assert tree.leaf_values.ndim == 1
    assert_array_equal(tree.apply(CODED), before)
