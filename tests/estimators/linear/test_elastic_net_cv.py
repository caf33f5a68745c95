"""Cross-validation of the elastic net against separate fits on each fold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection as splitters

import riata
from tests.support import data

ALPHAS = [1.0, 0.3, 0.1]
each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])


def separate_losses(X, y, folds, weight=None, offset=None, error=np.square, **options):
    """Each fold's loss at each of `ALPHAS`, from fits that never see its held-out rows."""
    weight = np.ones(len(y)) if weight is None else weight
    y = y if offset is None else y - offset

    def loss(alpha, train, test):
        model = riata.ElasticNet(alpha, tol=1e-13, **options).fit(X[train], y[train], weight[train])
        return np.average(error(model.predict(X[test]) - y[test]), axis=0, weights=weight[test]).mean()

    return np.array([[loss(alpha, *fold) for alpha in ALPHAS] for fold in folds])


def searcher(cv, **options):
    return riata.ElasticNetCV(alphas=ALPHAS, cv=cv, tol=1e-13, **options)


def thirds(X):
    return list(splitters.KFold(3).split(X))


@pytest.mark.parametrize(
    "options",
    [{}, {"standardize": True}, {"fit_intercept": False, "bounds": (-1, 1)}, {"l1_ratio": 1, "relax": 0.5}],
    ids=str,
)
def test_each_folds_loss_is_that_of_a_separate_fit(route, options):
    X, y = data.regression(*route.shape)
    weight, offset = data.counted_rows(len(y))[0], np.cos(np.arange(len(y)))
    model = searcher(thirds(X), **options).fit(route.store(X), y, weight, offset)
    assert_allclose(model.cv_.fold_losses, separate_losses(X, y, thirds(X), weight, offset, **options), 1e-5)


@pytest.mark.parametrize("row", [0, 5])
@pytest.mark.parametrize("spoilt", ["X", "y"])
def test_a_huge_outlier_does_not_reach_the_fit_that_holds_it_out(route, spoilt, row):
    X, y = data.regression(*route.shape)
    (X[:, 0] if spoilt == "X" else y)[row] = 1e12
    # The outlier's own error would hide a spoilt fit, so the scorer looks at the coefficients.
    (train, test), *_ = folds = thirds(X)
    models = []

    def record(model, X, y):
        models.append(model.coef_)
        return 0.0

    options = {"standardize": True, "scoring": record, "n_jobs": 1, "tol": 1e-10}
    riata.ElasticNetCV(alphas=[0.3], cv=folds, **options).fit(route.store(X), y)
    alone = riata.ElasticNet(0.3, standardize=True, tol=1e-13).fit(X[train], y[train])
    assert row in test
    assert_allclose(models[0], alone.coef_, atol=1e-4)


def test_a_column_that_is_constant_on_a_folds_training_rows_gets_no_weight_there(route):
    X, y = data.regression(*route.shape)
    X[:, 4] = 0.1
    X[:3, 4] = 7
    model = searcher(thirds(X), standardize=True).fit(route.store(X), y)
    assert_allclose(model.cv_.fold_losses, separate_losses(X, y, thirds(X), standardize=True), 1e-5)


@each_container
@pytest.mark.parametrize(
    "splitter",
    [
        splitters.ShuffleSplit(3, train_size=0.5, test_size=0.4, random_state=0),
        splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        splitters.TimeSeriesSplit(3, gap=2),
        splitters.LeaveOneOut(),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_any_splitter_gives_the_losses_of_separate_fits(splitter, container):
    X, y = data.regression(36)
    model = searcher(splitter).fit(container(X), y)
    assert_allclose(model.cv_.fold_losses, separate_losses(X, y, splitter.split(X)), 1e-6)


@each_container
def test_listed_rows_may_repeat_and_overlap(container):
    X, y = data.regression(40)
    rng = np.random.default_rng(0)
    folds = [(rng.integers(40, size=40), rng.integers(40, size=15)) for _ in range(3)]
    assert_allclose(searcher(folds).fit(container(X), y).cv_.fold_losses, separate_losses(X, y, folds), 1e-6)


@each_container
def test_loo_leaves_out_each_row_or_each_group(container):
    X, y = data.regression(24)
    for groups in (None, np.arange(24) % 5):
        folds = splitters.LeaveOneGroupOut().split(X, y, np.arange(24) if groups is None else groups)
        model = searcher("loo").fit(container(X), y, groups=groups)
        assert_allclose(model.cv_.fold_losses, separate_losses(X, y, folds), 1e-6)


def test_a_splitter_is_given_the_groups():
    X, y = data.regression()
    splitter, groups = splitters.GroupKFold(3), np.arange(len(y)) // 7
    model = searcher(splitter).fit(X, y, groups=groups)
    assert_allclose(model.cv_.fold_losses, separate_losses(X, y, splitter.split(X, y, groups)), 1e-6)


@each_container
@pytest.mark.parametrize("weighted", [False, True])
def test_a_scorer_sees_the_held_out_rows_with_their_weights_and_offset(container, weighted):
    X, y = data.regression()
    weight, offset = data.counted_rows(len(y))[0] if weighted else None, np.cos(np.arange(len(y)))
    model = searcher(thirds(X), scoring="neg_mean_absolute_error").fit(container(X), y, weight, offset)
    assert_allclose(model.cv_.fold_losses, separate_losses(X, y, thirds(X), weight, offset, np.abs), 1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_several_targets_share_the_penalty_of_their_mean_loss(route, scoring):
    X, y = data.regression(*route.shape)
    targets = np.column_stack([y, X[:, 5] - y / 2])
    model = searcher(thirds(X), scoring=scoring).fit(route.store(X), targets)
    assert_allclose(model.cv_.fold_losses, separate_losses(X, targets, thirds(X)), 1e-5)
    assert_allclose(model.coef_, riata.ElasticNet(model.alpha_, tol=1e-13).fit(X, targets).coef_, atol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_weights_give_the_grid_and_curve_of_repeated_rows(standardize):
    X, y = data.regression(p=12, noise=2)
    weight, rows = data.counted_rows(len(y))
    X[weight == 0], y[weight == 0] = 1e6, -1e6
    fold = np.arange(len(y)) % 4
    weighted, repeated = (
        riata.LassoCV(cv=splitters.PredefinedSplit(labels), standardize=standardize, tol=1e-13)
        for labels in (fold, fold[rows])
    )
    weighted.fit(X, y, weight)
    repeated.fit(X[rows], y[rows])
    for name in ("values", "mean", "se"):
        assert_allclose(getattr(weighted.cv_, name), getattr(repeated.cv_, name), rtol=1e-7)
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


# What is chosen


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_the_model_is_the_fit_on_all_rows_at_the_rules_penalty(route, rule):
    X, y = data.regression(*route.shape, noise=1.5)
    model = riata.LassoCV(alphas=25, eps=0.02, cv=3, rule=rule, tol=1e-12).fit(route.store(X), y)
    assert model.cv_.best_1se > model.cv_.best
    assert model.alpha_ == {"min": model.cv_.best, "1se": model.cv_.best_1se}[rule]
    assert_allclose(model.coef_, riata.Lasso(model.alpha_, tol=1e-13).fit(X, y).coef_, atol=1e-5)
    assert_allclose(model.path_.predict(X, alpha=model.alpha_), model.predict(X), atol=1e-9)


@pytest.mark.parametrize(("name", "values"), [("l1_ratio", [0.1, 1.0, 0.5]), ("relax", [0.0, 1.0, 0.5])])
def test_a_second_setting_is_chosen_by_the_minimum_and_the_rule_then_applies(name, values):
    X, y = data.regression(60, 30, noise=1.5)
    options = {"rule": "1se", "alphas": 30, "tol": 1e-13}
    singles = [riata.ElasticNetCV(**options, **{name: value}).fit(X, y) for value in values]
    best = min(singles, key=lambda single: single.cv_.mean.min())
    model = riata.ElasticNetCV(**options, **{name: values}).fit(X, y)
    assert best is not singles[0]
    assert (model.l1_ratio_, model.relax_) == (best.l1_ratio_, best.relax_)
    assert model.alpha_ == pytest.approx(best.alpha_)
    assert_allclose(model.cv_.mean, best.cv_.mean)
    assert_allclose(model.coef_, best.coef_, atol=1e-7)


def test_each_l1_ratio_has_its_own_grid_and_losses():
    X, y = data.regression(60, 30, noise=1.5)
    model = riata.ElasticNetCV(l1_ratio=[0.2, 1], alphas=10, cv=3).fit(X, y)
    for ratio, alphas, losses in zip([0.2, 1], model.alphas_, model.mse_path_, strict=True):
        alone = riata.ElasticNetCV(l1_ratio=ratio, alphas=10, cv=3).fit(X, y)
        assert_allclose(alphas, alone.alphas_)
        assert_allclose(losses, alone.cv_.fold_losses.T, rtol=1e-4)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e3, 1e5])
def test_the_signal_is_found_in_any_unit_of_y(unit, l1_ratio):
    X, y = data.regression()
    assert riata.ElasticNetCV(l1_ratio=l1_ratio).fit(X, unit * y).score(X, unit * y) > 0.95


def test_an_automatic_grid_that_ends_too_soon_is_extended():
    X, y = data.regression(60, 20)
    model = riata.LassoCV(alphas=10, eps=0.5, tol=1e-13).fit(X, y)
    assert model.alphas_[-1] < model.alpha_ < model.alphas_[0] / 10
    given = riata.LassoCV(alphas=model.alphas_, tol=1e-13).fit(X, y)
    assert_allclose(model.cv_.fold_losses, given.cv_.fold_losses, rtol=1e-7)
    assert_array_equal(model.path_.alphas, model.alphas_)


def test_a_given_grid_is_never_extended():
    model = riata.LassoCV(alphas=[0.8, 1, 0.9]).fit(*data.regression())
    assert_array_equal(model.alphas_, [1, 0.9, 0.8])
    assert model.alpha_ == 0.8


def test_pure_noise_gets_the_null_model_under_the_one_standard_error_rule():
    X, y = data.regression(200, 20)
    model = riata.LassoCV(rule="1se").fit(X[:, 3:], y)
    assert_array_equal(model.coef_, 0)
    assert len(model.alphas_) == 100


def test_a_lengthened_grid_counts_weights_as_repeats():
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(60, 2)) * [1e6, 1], np.where(np.arange(60) < 6, 9, 1)
    y = X[:, 1] + random.normal(size=60) * counts
    groups, model = np.arange(60) % 3, riata.LassoCV(cv=3, alphas=10)
    repeated = model.fit(X.repeat(counts, 0), y.repeat(counts), groups=groups.repeat(counts)).alphas_
    assert len(repeated) > 10
    np.testing.assert_allclose(model.fit(X, y, counts, groups=groups).alphas_, repeated)
