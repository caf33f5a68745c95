"""Rows walked in groups end where each would, walked alone."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata
from riata.trees._walk import weighted_medians


def leaves_by_hand(tree, X):
    left, feature, threshold = tree.children_left, tree.feature, tree.threshold
    missing_left = tree.missing_go_to_left
    for row in X:
        node = 0
        while left[node] >= 0:
            x = row[feature[node]]
            node = left[node] + (not missing_left[node] if np.isnan(x) else x > threshold[node])
        yield node


def holed(random, n, p, density):
    X = random.standard_normal((n, p)).astype(np.float32) * (random.random((n, p)) < density)
    return np.where(random.random((n, p)) < 0.02, np.nan, X).astype(float)


def shuffled_halves(X):
    """Each entry twice, at half its size, in rows whose columns fall."""
    rows = sparse.csr_array(X[:, ::-1])
    parts = rows.data.repeat(2) / 2, X.shape[1] - 1 - rows.indices.repeat(2), 2 * rows.indptr
    return sparse.csr_array(parts, shape=X.shape)


@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([1, 63, 64, 65, 300]),
    p=st.sampled_from([1, 5, 200]),
    density=st.sampled_from([0.02, 0.5, 1]),
    depth=st.sampled_from([1, 2, None]),
)
def test_every_storage_reaches_the_leaf_found_by_hand(seed, n, p, density, depth):
    random = np.random.default_rng(seed)
    model = riata.DecisionTreeRegressor(max_depth=depth).fit(
        holed(random, 150, p, density), random.random(150)
    )
    X = holed(random, n, p, density)
    leaves = list(leaves_by_hand(model.tree_, X))
    for form in (
        np.asarray,
        np.asfortranarray,
        np.float32,
        sparse.csr_array,
        sparse.csc_array,
        shuffled_halves,
    ):
        assert_array_equal(model.apply(form(X)), leaves)


def test_sparse_columns_that_share_a_mark_are_told_apart():
    X = sparse.csr_array((np.ones(4), (np.arange(4), 1 + 2**15 * np.arange(4))))
    assert_array_equal(riata.DecisionTreeClassifier().fit(X, np.arange(4)).predict(X), np.arange(4))


@pytest.mark.parametrize(("part", "value"), [("indptr", 10**6), ("indptr", -5), ("indices", 10**6)])
def test_a_tree_refuses_a_malformed_sparse_matrix(part, value):
    tree, X = riata.DecisionTreeClassifier().fit(np.eye(4), np.arange(4)).tree_, sparse.csr_array(np.eye(4))
    getattr(X, part)[2] = value
    with pytest.raises(ValueError, match=r"ind(ptr|ex|ices)"):
        tree.apply(X)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "AdaBoostRegressor", "AdaBoostClassifier"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_threads_and_a_read_only_memory_map_predict_what_pieces_do(name, form, tmp_path):
    X = holed(np.random.default_rng(0), 6000, 5, 0.5)
    model = getattr(riata, name)(n_estimators=20, random_state=0).fit(X[:500], X[:500, 0] > X[:500, 1])
    expected = np.concatenate([model.predict(form(rows)) for rows in np.split(X, 20)])
    joblib.dump(model, tmp_path / "model")
    with ThreadPoolExecutor(4) as pool:
        for answer in pool.map(joblib.load(tmp_path / "model", "r").predict, [form(X)] * 8):
            assert_array_equal(answer, expected)


@given(seed=st.integers(0, 999), count=st.integers(1, 70))
def test_the_weighted_median_is_numpys(seed, count):
    random = np.random.default_rng(seed)
    answers, weights = random.integers(20, size=(30, 70)) * 1.0, random.integers(1, 4, count) * 1.0
    expected = np.quantile(answers[:, :count], 0.5, axis=1, weights=weights, method="inverted_cdf")
    assert_allclose(weighted_medians(answers, weights), expected)
