"""The limits, options and pruning of single trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer
from sklearn.datasets import make_friedman1
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold

import riata

X, Y = make_friedman1(400, 6, noise=1, random_state=0)
X = X.astype(np.float32).astype(float)
CLASSES = np.digitize(Y, [11, 17])
WEIGHT = np.random.default_rng(0).uniform(0.5, 2, len(Y))
TASKS = [("DecisionTreeRegressor", Y), ("DecisionTreeClassifier", CLASSES)]
each_task = pytest.mark.parametrize(("name", "y"), TASKS, ids=["regressor", "classifier"])


@each_task
@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"min_samples_split": 0.2},
        {"min_samples_leaf": 15},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 11},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=lambda limit: next(iter(limit)),
)
def test_a_limit_gives_scikit_learns_tree(name, y, limit):
    ours, theirs = (getattr(home, name)(random_state=0, **limit).fit(X, y, WEIGHT) for home in (riata, peer))
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.predict(X), theirs.predict(X))


def test_importances_and_several_targets_are_scikit_learns():
    ours, theirs = (
        home.DecisionTreeRegressor(max_depth=3).fit(X, np.c_[Y, 9 * X[:, 5]]) for home in (riata, peer)
    )
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_class_weights_multiply_row_weights():
    weighted = riata.DecisionTreeClassifier(max_depth=3, class_weight={0: 5}).fit(X, CLASSES, WEIGHT)
    plain = riata.DecisionTreeClassifier(max_depth=3).fit(X, CLASSES, WEIGHT * np.where(CLASSES, 1, 5))
    assert_allclose(weighted.predict_proba(X), plain.predict_proba(X))
    assert_allclose(
        riata.DecisionTreeClassifier(class_weight="balanced").fit(X, CLASSES).tree_.value[0], 1 / 3
    )


@pytest.mark.parametrize("y", [Y, Y > 14], ids=["regressor", "classifier"])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_monotonic_constraint_holds_everywhere(y, splitter):
    kind = riata.DecisionTreeClassifier if y.dtype == bool else riata.DecisionTreeRegressor
    model = kind(monotonic_cst=[1, 0, -1, 0, 0, 0], splitter=splitter, random_state=0).fit(X, y)
    answer = (lambda rows: model.predict_proba(rows)[:, 1]) if y.dtype == bool else model.predict
    for column, sign in [(0, 1), (2, -1)]:
        rise = sign * (answer(X + 0.2 * np.eye(6)[column]) - answer(X))
        assert rise.min() == 0 < rise.max()


@pytest.mark.parametrize(("name", "y"), [("DecisionTreeRegressor", Y), ("DecisionTreeClassifier", Y > 14)])
@pytest.mark.parametrize("alpha", [0, 0.005])
def test_a_monotonic_tree_is_scikit_learns(name, y, alpha):
    settings = {"monotonic_cst": [1, 1, 0, 1, 0, 0], "min_samples_leaf": 12, "ccp_alpha": alpha}
    ours, theirs = (
        getattr(home, name)(random_state=0, **settings).fit(X, y, WEIGHT) for home in (riata, peer)
    )
    assert_allclose(ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)], atol=1e-12)


def test_a_missing_value_that_the_fit_never_saw_goes_to_the_heavier_side():
    model = riata.DecisionTreeRegressor()
    assert model.fit([[0], [1], [2]], [5, 7, 7]).predict([[np.nan]]) == 7
    assert model.fit([[0], [1], [2]], [5, 7, 7], [3, 1, 1]).predict([[np.nan]]) == 5


def test_the_text_has_the_users_names_and_levels():
    table = pd.DataFrame({"shelf": list("aabbcc"), "time": [np.nan, 1, 2, 3, 4, 5]})
    table["time"] += 1.7e9
    model = riata.DecisionTreeRegressor().fit(table, [0, 0, 20, 21, 0, 0])
    assert model.export_text().splitlines() == [
        "all rows: 6.833, 6 rows",
        "  shelf not in {b}: 0, 4 rows *",
        "  shelf in {b}: 20.5, 2 rows",
        "    time <= 1700000002.5: 20, 1 row *",
        "    time > 1700000002.5 or missing: 21, 1 row *",
    ]
    assert "3 leaves, depth 2" in str(model.summary())
    new = table.assign(shelf="z")
    with pytest.raises(ValueError, match="never saw"):
        model.predict(new)
    assert_array_equal(model.set_params(unseen="ignore").predict(new), 0)


@each_task
def test_the_pruning_path_and_its_trees_are_scikit_learns(name, y):
    ours, theirs = (getattr(home, name)(min_samples_leaf=8, random_state=0) for home in (riata, peer))
    found, expected = (model.cost_complexity_pruning_path(X, y, WEIGHT) for model in (ours, theirs))
    # scikit-learn lists a value once for each branch that it cuts.
    last = np.append(np.diff(expected.ccp_alphas) > 1e-12, True)
    assert last.sum() > 8
    assert_allclose(found.ccp_alphas, expected.ccp_alphas[last], atol=1e-12)
    assert_allclose(found.impurities, expected.impurities[last])
    for alpha in (found.ccp_alphas[1:] + found.ccp_alphas[:-1]) / 2:
        assert_allclose(
            *(model.set_params(ccp_alpha=alpha).fit(X, y, WEIGHT).predict(X) for model in (ours, theirs))
        )


@each_task
def test_each_pruned_tree_is_the_cheapest_subtree(name, y):
    kind = getattr(riata, name)
    full, path = kind().fit(X[:90], y[:90]).tree_, kind().cost_complexity_pruning_path(X[:90], y[:90])
    own, left = full.impurity * full.weighted_n_node_samples / 90, full.children_left

    def cheapest(node, alpha):
        below = np.inf if left[node] < 0 else cheapest(left[node], alpha) + cheapest(left[node] + 1, alpha)
        return min(own[node] + alpha, below)

    sizes = []
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        model = kind(ccp_alpha=alpha).fit(X[:90], y[:90])
        sizes.append(model.get_n_leaves())
        assert model.tree_.impurity[model.apply(X[:90])].mean() == pytest.approx(impurity)
        assert impurity + alpha * sizes[-1] == pytest.approx(cheapest(0, alpha))
    assert (np.diff(sizes) < 0).all()
    assert sizes[-1] == 1


@each_task
@pytest.mark.parametrize("scored", [False, True])
def test_the_cv_curve_equals_refitting_at_every_alpha(name, y, scored):
    scoring, folds = ("neg_mean_squared_error" if y is Y else "accuracy"), list(KFold(3).split(X[:90]))
    model = getattr(riata, name + "CV")(cv=folds, scoring=scoring if scored else None, rule="1se")
    model.fit(X[:90], y[:90], WEIGHT[:90])
    for (train, test), losses in zip(folds, model.cv_.fold_losses, strict=True):
        for alpha, loss in list(zip(model.cv_.values, losses, strict=True))[::3]:
            refit = getattr(riata, name)(ccp_alpha=alpha).fit(X[train], y[train], WEIGHT[train])
            score = get_scorer(scoring)(refit, X[test], y[test], sample_weight=WEIGHT[test])
            assert loss == pytest.approx((y is CLASSES and not scored) - score)
    assert model.ccp_alpha_ == model.cv_.best_1se
    assert model.get_n_leaves() == model.cv_leaves_[model.cv_.index("1se")]


def test_a_scorer_sees_few_subtrees_from_the_root_to_the_whole_tree():
    whole = riata.DecisionTreeRegressorCV(cv=2).fit(X, Y)
    scored = riata.DecisionTreeRegressorCV(cv=2, scoring="neg_mean_squared_error").fit(X, Y)
    assert len(scored.cv_.values) <= 128 < len(whole.cv_.values)
    assert_array_equal(scored.cv_leaves_[[0, 1, 2, -1]], whole.cv_leaves_[[0, 1, 2, -1]])
    assert_allclose(scored.cv_.mean, whole.cv_.mean[np.isin(whole.cv_.values, scored.cv_.values)])


def test_cv_prunes_away_the_splits_of_noise():
    y = (X[:, 0] > 0.5) ^ (np.random.default_rng(0).random(len(X)) < 0.15)
    assert riata.DecisionTreeClassifier().fit(X, y).get_n_leaves() > 40
    assert riata.DecisionTreeClassifierCV(rule="1se").fit(X, y).get_n_leaves() == 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "gini"),
        ("splitter", "worst"),
        ("max_depth", 0),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1.5),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "half"),
        ("max_leaf_nodes", 1),
        ("ccp_alpha", -1),
        ("monotonic_cst", [2] * 6),
        ("random_state", "seed"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        riata.DecisionTreeRegressor(**{name: value}).fit(X, Y)


@pytest.mark.parametrize("kind", [riata.DecisionTreeRegressor, riata.RandomForestRegressor])
def test_a_model_says_which_columns_hold_categories(kind):
    table = pd.DataFrame({"x": [1.0, 2, 3], "town": ["a", "b", "a"], "code": pd.Categorical([7, 7, 9])})
    assert kind().fit(table, [0, 1, 2]).is_categorical_.tolist() == [False, True, True]
    assert kind().fit(table[["x"]], [0, 1, 2]).is_categorical_ is None
