"""A logistic or Poisson fit on Dask data is the fit in memory, for one pass at each step."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from scipy import sparse, special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import riata
from tests.support.clusters import assert_same_fit

EXACT = {"tol": 1e-12}
FACTOR = [0, 1, 2, 1, 0.5, 1]


def lazy(array):
    return da.from_array(array, chunks=(330, *array.shape[1:]))


def target(kind, y):
    if kind == "counts":
        return np.random.default_rng(0).poisson(np.exp(y / 3))
    return np.array(["low", "mid", "top"])[np.digitize(y, [-0.5, 1] if kind == "three" else [1])]


CASES = [
    ("two", riata.LogisticRegression(**EXACT)),
    ("two", riata.LogisticRegression(C=np.inf, fit_intercept=False, **EXACT)),
    ("two", riata.LogisticRegression(C=0.05, l1_ratio=1, standardize=True, penalty_factor=FACTOR, **EXACT)),
    ("two", riata.LogisticRegression(C=0.02, l1_ratio=0.5, relax=0.5, class_weight="balanced", **EXACT)),
    ("two", riata.LogisticRegression(bounds=(0.1, 1), class_weight={"low": 3}, **EXACT)),
    ("three", riata.LogisticRegression(**EXACT)),
    ("three", riata.LogisticRegression(C=np.inf, **EXACT)),
    ("three", riata.LogisticRegression(C=0.1, l1_ratio=0.8, standardize=True, **EXACT)),
    ("three", riata.LogisticRegression(class_weight={"mid": 0}, **EXACT)),
    ("counts", riata.Lasso(0.05, family="poisson", **EXACT)),
    ("counts", riata.ElasticNet(0.1, family="poisson", standardize=True, penalty_factor=FACTOR, **EXACT)),
    ("counts", riata.LassoCV(family="poisson", alphas=4, cv=2, **EXACT)),
    ("two", riata.LogisticRegressionCV(Cs=4, cv=3, l1_ratios=1, class_weight="balanced", **EXACT)),
    ("three", riata.LogisticRegressionCV(Cs=[0.01, 1], cv=2, standardize=True, refit=False, **EXACT)),
]


@pytest.mark.parametrize("extras", [False, True], ids=["plain", "weights and offset"])
@pytest.mark.parametrize(("kind", "model"), CASES, ids=[kind for kind, _ in CASES])
def test_every_fitted_attribute_is_as_in_memory(kind, model, extras, data):
    X, y, *others = data
    arguments = X, target(kind, y), *(others if extras else ())
    found = clone(model).fit(*map(lazy, arguments))
    assert_same_fit(found, clone(model).fit(*arguments), 2e-5)
    assert found.dual_gap_ <= 1e-12


@pytest.mark.parametrize(
    ("kind", "family"), [("two", "binomial"), ("three", "multinomial"), ("counts", "poisson")]
)
def test_paths_are_as_in_memory(kind, family, data):
    X, y = data[0], target(kind, data[1])
    options = {"family": family, "alphas": 6, "l1_ratio": 0.9, **EXACT}
    found = riata.fit_path(lazy(X).map_blocks(sparse.csr_array), lazy(y), **options)
    assert_same_fit(found, riata.fit_path(X, y, **options), 2e-5)
    assert not found.coef[0].any()


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_the_gap_bounds_the_distance_from_the_optimum(tol, data):
    X, y = data[0], data[1] > 1

    def objective(model):
        losses = -special.log_expit((2 * y - 1) * model.decision_function(X))
        return (losses.sum() + np.abs(model.coef_).sum()) / len(y)

    best = objective(riata.LogisticRegression(l1_ratio=1, tol=1e-13).fit(X, y))
    found = riata.LogisticRegression(l1_ratio=1, tol=tol).fit(lazy(X), y)
    null_loss = special.entr([y.mean(), 1 - y.mean()]).sum()
    assert (objective(found) - best) / null_loss - 1e-13 <= found.dual_gap_ <= tol


def test_each_newton_step_takes_one_pass(data):
    reads = []

    def counted(block):
        reads.append(len(block))
        return block

    model = riata.LogisticRegression().fit(lazy(data[0]).map_blocks(counted, meta=data[0][:0]), data[1] > 1)
    # One pass measures the columns, and one expands the loss at the null model.
    assert sum(reads) == 600 * (2 + model.n_iter_[0])
    assert model.n_iter_[0] <= 7


def test_huge_offsets_cost_no_digits(data):
    X, y, offset = np.round(data[0] * 8), target("counts", data[1]), np.round(data[3] * 8) / 8
    model = riata.Lasso(0.1, family="poisson", **EXACT)
    expected = clone(model).fit(X, y, offset=offset).coef_
    np.testing.assert_allclose(model.fit(lazy(X + 1e13), y, offset=offset + 900).coef_, expected, atol=1e-7)


def test_steps_that_overshoot_are_shortened():
    random = np.random.default_rng(0)
    X = random.standard_t(2, size=(600, 2)).clip(-12, 12)
    y = random.poisson(np.exp(X @ [1, 0.2] - 2))
    model = riata.Lasso(0.01, family="poisson", **EXACT)
    assert_same_fit(clone(model).fit(lazy(X), y), model.fit(X, y), 1e-5)


def test_a_table_with_a_class_in_one_block_alone_fits(table):
    frame, y = table
    labels = (y > 1).map({True: "yes", False: "no"}).mask(y.index >= 595, "maybe")
    model = riata.LogisticRegression(**EXACT)
    found = clone(model).fit(dd.from_pandas(frame, 3), dd.from_pandas(labels, 3))
    assert_same_fit(found, model.fit(frame, labels), 2e-5)


def test_a_class_that_a_fold_never_trains_on_is_not_scored(data):
    X, y = data[0], target("three", data[1])
    y[7] = "one"
    model = riata.LogisticRegressionCV(Cs=[0.01, 0.1], cv=2, **EXACT)
    assert_same_fit(clone(model).fit(lazy(X), lazy(y)), model.fit(X, y), 2e-5)


def test_a_warm_start_saves_steps(data):
    X, y = lazy(data[0]), data[1] > 1
    model = riata.LogisticRegression(warm_start=True).fit(X, y)
    cold = model.n_iter_[0]
    assert model.set_params(C=1.1).fit(X, y).n_iter_[0] <= 2 < cold


def test_separation_and_too_few_steps_warn(data):
    X = data[0]
    with pytest.warns(ConvergenceWarning, match="Separation"):
        model = riata.LogisticRegression(C=np.inf).fit(lazy(X), X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) == 1
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        riata.LogisticRegression(max_iter=1).fit(lazy(X), data[1] > 1)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (riata.LogisticRegression(), np.ones(600), "only one class"),
        (riata.LogisticRegression(), np.linspace(0, 1, 600), "y is continuous"),
        (riata.LogisticRegression(), np.arange(600), "4,200 coefficients for 600 classes"),
        (riata.Lasso(family="poisson"), np.arange(600)[::-1] - 1, "y holds -1"),
        (riata.Lasso(family="poisson"), np.zeros(600), "y is 0 in every row"),
    ],
    ids=["one class", "continuous", "many classes", "negative", "no counts"],
)
def test_an_unusable_target_is_refused(model, y, message, data):
    with pytest.raises(ValueError, match=message):
        model.fit(lazy(data[0]), lazy(y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_nearly_collinear_classes_are_not_finished_on_the_rows_that_stand_in_for_the_blocks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(660, 3))
    y = target("three", 2 * X[:, 2] + rng.normal(size=660))
    X[:, 1] = X[:, 0] + 3e-6 * X[:, 1]
    found, truth = (riata.LogisticRegression(C=np.inf).fit(*given) for given in [(lazy(X), lazy(y)), (X, y)])
    np.testing.assert_allclose(found.predict_proba(X), truth.predict_proba(X), atol=0.02)


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("two", riata.LogisticRegression()),
        ("two", riata.LogisticRegression(C=np.inf, fit_intercept=False)),
        ("two", riata.LogisticRegression(l1_ratio=1)),
        ("two", riata.LogisticRegression(C=1e18, standardize=True, bounds={2: (0.5, 1)})),
        ("three", riata.LogisticRegression()),
        ("three", riata.LogisticRegression(C=np.inf)),
        ("counts", riata.ElasticNet(1e-3, family="poisson", penalty_factor=[1, 2, 0])),
    ],
)
def test_start_and_end_times_give_the_fit_in_memory(kind, model):
    random = np.random.default_rng(0)
    start, duration, other = 1.7e9 + 3e8 * random.random(1000), *random.random((2, 1000))
    X = np.column_stack([start, start + duration, other])
    y = target(kind, 8 * duration - 4 + random.normal(size=1000))
    given = {"sample_weight": random.integers(3, size=1000)}
    found, expected = (clone(model).fit(rows, y, **given) for rows in (lazy(X), X))
    assert np.abs(expected.coef_[..., 1]).max() > 1
    method = "predict" if kind == "counts" else "predict_proba"
    np.testing.assert_allclose(getattr(found, method)(X), getattr(expected, method)(X), atol=5e-3)


def test_separation_by_a_duration_is_reported():
    start, duration = np.random.default_rng(0).random((2, 400)) * [[3e8], [60]]
    X = np.column_stack([start, start + duration])
    with pytest.warns(ConvergenceWarning, match="Separation"):
        model = riata.LogisticRegression(C=np.inf).fit(lazy(X), duration > 30)
    assert model.score(X, duration > 30) == 1


@pytest.mark.filterwarnings("ignore:The descent stopped")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("count", "width"), [(1, 1), (20, 1), (1, 3)])
def test_a_huge_code_on_its_own_side_changes_no_fit(n_classes, count, width):
    random = np.random.default_rng(1)
    X = random.normal(size=(600, 3))
    y = np.digitize(2 * X[:, 0] + X[:, 1] + random.logistic(size=600), [-1, 1][: n_classes - 1])
    X[:count, :width], y[:count] = 99_999_999, n_classes - 1
    found, expected = (
        riata.LogisticRegression().fit(*rows) for rows in [(lazy(X), y), (X[count:], y[count:])]
    )
    np.testing.assert_allclose(found.coef_, expected.coef_, atol=1e-2)


@pytest.mark.parametrize("store", [lazy, np.asarray])
@pytest.mark.parametrize("code", [1e12, 1e13, 1e18])
def test_a_code_too_large_to_resolve_is_reported(store, code):
    X = np.random.default_rng(1).normal(size=(600, 3))
    y = X[:, 0] + X[:, 1] + np.random.default_rng(2).logistic(size=600) > 0
    X[0, 0], y[0] = code, True
    with pytest.warns(ConvergenceWarning):
        riata.LogisticRegression(max_iter=60).fit(store(X), y)
