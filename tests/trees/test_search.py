"""Every split is the one that exhaustive search finds."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import xlogy

import riata

CRITERIA = ["gini", "entropy", "error", "squared_error"]


def cost(sums, criterion):
    """Weight times impurity, from the sums of `moments` along the last axis."""
    if criterion == "squared_error":
        return (sums[..., 1] - np.square(sums[..., 2:]).sum(-1) / sums[..., 0]) / (sums.shape[-1] - 2)
    weight = sums.sum(-1)
    if criterion == "entropy":
        return (xlogy(weight, weight) - xlogy(sums, np.maximum(sums, 1e-300)).sum(-1)) / np.log(2)
    return weight - (sums.max(-1) if criterion == "error" else np.square(sums).sum(-1) / weight)


def moments(y, weight, criterion):
    if criterion == "squared_error":
        return weight[:, None] * np.c_[np.ones(len(y)), np.square(y).reshape(len(y), -1).sum(1), y]
    return weight[:, None] * (y[:, None] == np.unique(y))


def least_cost(X, rows, criterion, least=1):
    """Over every threshold of every column, with missing values on either side."""
    best = np.inf
    for column in X.T:
        for filled in (np.nan_to_num(column, nan=1e9), np.nan_to_num(column, nan=-1e9)):
            order, count = np.argsort(filled), np.arange(1, len(X))
            left, right = np.cumsum(rows[order], 0)[:-1], np.cumsum(rows[order[::-1]], 0)[-2::-1]
            valid = (np.diff(filled[order]) > 0) & (count >= least) & (len(X) - count >= least)
            best = min(best, (cost(left, criterion) + cost(right, criterion))[valid].min(initial=np.inf))
    return best


def tree_for(criterion, **settings):
    kind = riata.DecisionTreeRegressor if criterion == "squared_error" else riata.DecisionTreeClassifier
    return kind(criterion=criterion, **settings)


def problem(seed, n, criterion, width):
    random = np.random.default_rng(seed)
    X = random.standard_normal((n, 5))
    X[:, 1], X[:, 2] = np.round(2 * X[:, 1]), X[:, 2] * (random.random(n) < 0.2)
    X[random.random(n) < 0.15, 3] = np.nan
    score = np.nan_to_num(X, nan=1) @ random.normal(0, 0.3, (5, width)) + random.standard_normal((n, width))
    return X, score[:, 1:] if criterion == "squared_error" else score.argmax(1), random.exponential(size=n)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([7, 30, 200, 3000]),
    width=st.sampled_from([2, 3, 6]),
    least=st.sampled_from([1, 1, 3]),
    store=st.sampled_from([np.asarray, sparse.csc_array]),
)
def test_every_node_has_the_best_split(criterion, seed, n, width, least, store):
    X, y, weight = problem(seed, n, criterion, width)
    model = tree_for(criterion, min_samples_leaf=least, max_depth=5).fit(store(X), y, weight)
    tree, rows, path = model.tree_, moments(y, weight, criterion), model.decision_path(X).toarray().T > 0
    costs = np.array([cost(rows[inside].sum(0), criterion) for inside in path])
    assert_array_equal(tree.n_node_samples, path.sum(1))
    assert_allclose(tree.impurity * tree.weighted_n_node_samples, costs, atol=1e-8)
    for node, (inside, left, depth) in enumerate(zip(path, tree.children_left, tree.depths(), strict=True)):
        best = least_cost(X[inside], rows[inside], criterion, least)
        if left >= 0:
            assert costs[left] + costs[left + 1] == pytest.approx(best, abs=1e-8)
        else:
            assert depth == 5 or best == np.inf or costs[node] < 1e-9


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("width", [2, 4])
def test_the_best_split_of_noise_is_found_among_many_rows_and_columns(criterion, width):
    random = np.random.default_rng(0)
    for shape in [(70_000, 2), (900, 70)]:
        X, y = random.standard_normal(shape), random.integers(width, size=shape[0])
        tree = tree_for(criterion, max_depth=1).fit(X, y).tree_
        found = tree.impurity[1:] @ tree.weighted_n_node_samples[1:]
        assert found == pytest.approx(
            least_cost(X, moments(y, np.ones(len(y)), criterion), criterion), rel=1e-11
        )


@pytest.mark.parametrize("criterion", CRITERIA)
@given(seed=st.integers(0, 999), width=st.sampled_from([2, 3]), least=st.sampled_from([1, 25]))
def test_categories_are_split_into_the_best_two_sets(criterion, seed, width, least):
    _, y, weight = problem(seed, 80, criterion, width)
    codes = np.random.default_rng(seed).integers(-1, 6, 80)
    table = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, list("abcdef"))})
    model, rows = tree_for(criterion, max_depth=1, min_samples_leaf=least), moments(y, weight, criterion)

    def cost_of(left):
        return cost(rows[left].sum(0), criterion) + cost(rows[~left].sum(0), criterion)

    sides = [np.isin(codes, some) for size in (1, 2, 3) for some in combinations(np.unique(codes), size)]
    best = min(cost_of(left) for left in sides if least <= left.sum() <= 80 - least)
    assert cost_of(model.fit(table, y, weight).apply(table) == 1) == pytest.approx(best)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_hundreds_of_categories_take_one_split_for_each_further_class(n_classes):
    codes = np.arange(3000) % 700
    table, y = pd.DataFrame({"kind": [f"k{code}" for code in codes]}), codes % n_classes
    model = riata.DecisionTreeClassifier().fit(table, y)
    assert model.get_n_leaves() == n_classes
    assert_array_equal(model.predict(table), y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "settings", [{}, {"max_features": 2}, {"splitter": "random"}, {"max_leaf_nodes": 40}]
)
def test_sparse_and_dense_columns_grow_the_same_tree(criterion, settings):
    X, y, weight = problem(0, 600, criterion, 3)
    X = np.c_[X, sparse.random_array((600, 30), density=0.03, rng=0).toarray()]
    dense, packed = (
        tree_for(criterion, random_state=0, **settings).fit(rows, y, weight)
        for rows in (X, sparse.csr_array(X))
    )
    assert_array_equal(packed.tree_.feature, dense.tree_.feature)
    assert_array_equal(packed.tree_.threshold, dense.tree_.threshold)
    assert_array_equal(
        np.bincount(packed.apply(sparse.coo_array(X)))[~dense.tree_.is_split],
        dense.tree_.n_node_samples[~dense.tree_.is_split],
    )


def test_equal_splits_go_to_the_first_column_and_the_lowest_threshold():
    X = np.arange(4.0)[:, None] * [1, 1, -1]
    tree = riata.DecisionTreeClassifier(max_depth=1).fit(X, [0, 1, 1, 0], [0.1] * 4).tree_
    assert (tree.feature[0], tree.threshold[0]) == (0, 0.5)


@pytest.mark.parametrize(
    ("start", "step"), [(1.7e9, 1), (0, 1e-10), (1, 2.0**-52), (1e308, 1e306), (0, 5e-324)]
)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_any_two_distinct_values_can_be_told_apart(start, step, splitter):
    X, y = start + step * np.arange(60.0)[:, None], np.random.default_rng(0).choice(["no", "yes"], 60)
    assert_array_equal(
        riata.DecisionTreeClassifier(splitter=splitter, random_state=0).fit(X, y).predict(X), y
    )


@pytest.mark.parametrize(
    ("offset", "unit", "mass"), [(2.0**31, 1, 1), (0, 1e-140, 1e-200), (0, 1e140, 1e200)]
)
def test_splits_ignore_the_offset_of_y_and_the_units_of_y_and_the_weights(offset, unit, mass):
    X, y, weight = problem(0, 500, "squared_error", 2)
    y = np.round(1024 * y[:, 0]) / 1024
    plain = riata.DecisionTreeRegressor().fit(X, y, weight)
    moved = riata.DecisionTreeRegressor().fit(X, offset + unit * y, mass * weight)
    assert_array_equal(moved.tree_.threshold, plain.tree_.threshold)
    assert_allclose(moved.feature_importances_, plain.feature_importances_)
    assert_array_equal(moved.predict(X), offset + unit * y)
