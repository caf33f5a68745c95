"""Medians, counts and several labels, against exhaustive search and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import xlogy
from sklearn import ensemble
from sklearn import tree as peer
from sklearn.metrics import mean_absolute_error, mean_poisson_deviance
from sklearn.model_selection import KFold

import riata

each_criterion = pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])


def problem(seed, n, width):
    random = np.random.default_rng(seed)
    X = random.standard_normal((n, 4)).astype(np.float32).astype(float)
    X[:, 1], X[:, 2] = np.round(2 * X[:, 1]), X[:, 2] * (random.random(n) < 0.2)
    y = random.poisson(np.exp(X @ random.normal(0, 0.4, (4, width)))) * random.uniform(0.5, 1, (n, width))
    y[0] += 1
    return X, y, random.exponential(size=n)


def costs(sides, y, weight, criterion):
    """For each row of `sides`, the weighted impurity of the rows that it marks."""
    weights = sides * weight
    if criterion == "absolute_error":
        return np.mean([(weights @ abs(target[:, None] - target)).min(1) for target in y.T], axis=0)
    sums = weights @ y
    deviance = weights @ xlogy(y, y) - xlogy(sums, sums / weights.sum(1, keepdims=True))
    return np.where((sums > 0).all(1), deviance.mean(1), np.inf)


@each_criterion
@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([7, 30, 150]),
    width=st.sampled_from([1, 2]),
    least=st.sampled_from([1, 3]),
    store=st.sampled_from([np.asarray, sparse.csc_array]),
)
def test_every_node_has_the_best_split(criterion, seed, n, width, least, store):
    X, y, weight = problem(seed, n, width)
    X[::5, 3] = np.nan
    model = riata.DecisionTreeRegressor(criterion=criterion, min_samples_leaf=least, max_depth=3)
    tree, path = model.fit(store(X), y, weight).tree_, model.decision_path(X).toarray().T > 0
    own = costs(path, y, weight, criterion)
    assert_allclose(tree.impurity * tree.weighted_n_node_samples, own, atol=1e-9)
    for node, (inside, left, depth) in enumerate(zip(path, tree.children_left, tree.depths(), strict=True)):
        columns = np.c_[np.nan_to_num(X[inside], nan=9), np.nan_to_num(X[inside], nan=-9)].T
        sides = np.vstack([column <= column[:, None] for column in columns])
        sides = sides[(sides.sum(1) >= least) & ((~sides).sum(1) >= least)]
        both = (costs(side, y[inside], weight[inside], criterion) for side in (sides, ~sides))
        best = sum(both).min(initial=np.inf)
        if left >= 0:
            assert own[left] + own[left + 1] == pytest.approx(best, abs=1e-9)
        else:
            assert depth == 3 or best == np.inf or own[node] < 1e-9


@each_criterion
@pytest.mark.parametrize("limit", [{}, {"ccp_alpha": 0.004}, {"monotonic_cst": [1, 0, 0, -1]}])
def test_the_tree_is_scikit_learns(criterion, limit):
    X, y, weight = problem(0, 3000, 1)
    settings = {"criterion": criterion, "max_depth": 4, "min_samples_leaf": 20, **limit}
    ours, theirs = (
        home.DecisionTreeRegressor(**settings).fit(X, y[:, 0] + 0.1 * weight, weight)
        for home in (riata, peer)
    )
    assert_allclose(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))
    assert_allclose(np.sort(ours.tree_.value.ravel()), np.sort(theirs.tree_.value.ravel()))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@each_criterion
def test_whole_weights_are_repeated_rows_in_any_units(criterion):
    X, y, weight = problem(1, 300, 1)
    counts, model = np.ceil(weight).astype(int), riata.DecisionTreeRegressor(criterion=criterion, max_depth=6)
    repeated = model.fit(X.repeat(counts, 0), y.repeat(counts, 0)).predict(X)
    assert_allclose(model.fit(X, 1e100 * y, 1e-9 * counts).predict(X), 1e100 * repeated, rtol=1e-9)


def test_huge_counts_that_barely_vary_split_as_by_squared_error():
    X, y, _ = problem(2, 300, 1)
    poisson = riata.DecisionTreeRegressor(criterion="poisson", max_depth=4).fit(X, 1e11 + y)
    assert_array_equal(poisson.apply(X), riata.DecisionTreeRegressor(max_depth=4).fit(X, 1e11 + y).apply(X))


@pytest.mark.parametrize("n", [50, 200_000])
def test_no_poisson_leaf_is_zero(n):
    X = np.arange(n)[:, None]
    assert (
        riata.DecisionTreeRegressor(criterion="poisson", max_depth=3)
        .fit(X, 0.3 * (0.9 * n < X))
        .predict(X)
        .min()
        > 0
    )


@pytest.mark.parametrize("y", [[0, 0], [-1, 3]])
def test_poisson_needs_counts(y):
    with pytest.raises(ValueError, match="needs counts"):
        riata.RandomForestRegressor(criterion="poisson").fit([[0], [1]], y)


def test_categories_are_cut_in_the_order_of_their_medians():
    table = pd.DataFrame({"kind": list("abcd") * 5})
    y = np.tile([0.0, 10, 1, 11], 5)
    y[0] = 1000
    model = riata.DecisionTreeRegressor(criterion="absolute_error", max_depth=1).fit(table, y)
    assert_allclose(model.predict(table[:4]), [1, 10.5, 1, 10.5])


@pytest.mark.parametrize(
    ("criterion", "loss"), [("absolute_error", mean_absolute_error), ("poisson", mean_poisson_deviance)]
)
def test_cv_scores_the_criterions_own_loss(criterion, loss):
    X, y, _ = problem(3, 120, 1)
    curve = riata.DecisionTreeRegressorCV(criterion=criterion, max_depth=3, cv=KFold(3)).fit(X, y).cv_
    for alpha, mean in zip(curve.values, curve.mean, strict=True):
        model = riata.DecisionTreeRegressor(criterion=criterion, max_depth=3, ccp_alpha=alpha)
        losses = [loss(y[b], model.fit(X[a], y[a]).predict(X[b])) for a, b in KFold(3).split(X)]
        assert mean == pytest.approx(np.mean(losses))


def labelled(n):
    X, y, weight = problem(4, n, 3)
    return X, np.minimum(y, [1, 2, 4]).astype(int) * 3, weight


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("more", [{}, {"ccp_alpha": 0.003}, {"class_weight": [{0: 2, 3: 1}] + [{0: 1}] * 2}])
def test_a_tree_of_several_labels_is_scikit_learns(criterion, more):
    X, y, weight = labelled(1000)
    settings = {"criterion": criterion, "max_depth": 4, "min_samples_leaf": 20, **more}
    ours, theirs = (home.DecisionTreeClassifier(**settings).fit(X, y, weight) for home in (riata, peer))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(np.hstack(ours.predict_proba(X)), np.hstack(theirs.predict_proba(X)))
    assert_allclose(ours.tree_.value[0], theirs.tree_.value[0])
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(theirs.tree_.impurity))
    assert ours.export_text(0).count("%") == 3


def test_a_forest_of_several_labels_votes_and_is_judged_by_label():
    X, y, _ = labelled(600)
    y, settings = np.where(y > 0, "yes", "no"), {"n_estimators": 30, "oob_score": True, "random_state": 0}
    ours = riata.RandomForestClassifier(voting="hard", **settings).fit(X, y)
    theirs = ensemble.RandomForestClassifier(**settings).fit(X, y == "yes")
    votes = np.mean([member.predict(X + 0.1) == "yes" for member in ours.estimators_], axis=0)
    assert_allclose(np.array(ours.predict_proba(X + 0.1))[:, :, 1].T, votes)
    assert ours.oob_decision_function_.shape == theirs.oob_decision_function_.shape
    right = ours.oob_decision_function_.argmax(1) == (y == "yes")
    assert ours.oob_score_ == pytest.approx(right.all(1).mean()) == pytest.approx(theirs.oob_score_, abs=0.05)


def test_a_label_of_no_weight_is_no_class():
    model = riata.DecisionTreeClassifier().fit([[0], [1], [2]], [[0, 5], [1, 6], [2, 5]], [1, 1, 0])
    assert [classes.tolist() for classes in model.classes_] == [[0, 1], [5, 6]]
