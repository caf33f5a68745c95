"""LARS paths against the optimality conditions, on the inputs that break naive implementations."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata
from benchmarks.baselines import lars as baseline
from riata.linear import lars, problem
from tests.support import data
from tests.support.optimality import Objective


def factorial(rng):
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
    return X, X @ rng.choice([-1.0, 1.0], 4)


def indicators(rng, n=8, p=6):
    return rng.integers(0, 2, (n, p)).astype(float), rng.permutation(n) % 3.0


def normal(rng, n=30, p=8):
    X = rng.normal(size=(n, p))
    return X, X[:, :8] @ rng.normal(size=8) + rng.normal(size=n)


def duplicates(rng):
    X, y = normal(rng)
    return np.column_stack([X, X[:, :3], -X[:, 3], X[:, :2].mean(axis=1), np.full(len(y), 0.1)]), y


def low_rank(rng, p=40):
    X = rng.normal(size=(30, 3)) @ rng.normal(size=(3, p)) + 0.2 * rng.normal(size=(30, p))
    return X, X[:, :8] @ rng.normal(size=8) + rng.normal(size=30)


def in_units(rng):
    X, y = normal(rng)
    return X * 10.0 ** rng.integers(-6, 6, 8), 1e-6 * y


HARD = {
    "equal effects": factorial,
    "tied indicators": indicators,
    "wide tied indicators": lambda rng: indicators(rng, 9, 120),
    "duplicate and constant columns": duplicates,
    "sign drops": low_rank,
    "far more columns than rows": lambda rng: low_rank(rng, 300),
    "any units": in_units,
}


def assert_optimal(X, y, path, l2, **options):
    """At every knot and halfway between them."""
    assert (np.diff(path.alphas) < 0).all()
    for alpha in np.r_[path.alphas, (path.alphas[1:] + path.alphas[:-1]) / 2]:
        coef, intercept = path.coef_at(alpha)
        objective = Objective(X, y, l1_ratio=alpha / (alpha + l2) if alpha else 0.0, **options)
        assert objective.violation(alpha + l2, coef) < 1e-9
        assert intercept == pytest.approx(objective.intercept(coef), abs=1e-9 * np.abs(y).max())


@pytest.mark.parametrize("kind", HARD)
@given(
    seed=st.integers(0, 10**6),
    l2=st.sampled_from([0.0, 0.0, 0.01, 5.0]),
    container=st.sampled_from([np.asarray, sparse.csr_array]),
    options=st.fixed_dictionaries(
        {"standardize": st.booleans(), "positive": st.booleans(), "fit_intercept": st.booleans()}
    ),
    weighted=st.booleans(),
)
def test_the_naive_path_is_optimal_throughout(kind, seed, l2, container, options, weighted):
    rng = np.random.default_rng(seed)
    X, y = HARD[kind](rng)
    options["sample_weight"] = rng.integers(1, 4, len(y)).astype(float) if weighted else None
    steps = 40 if l2 and X.shape[1] > 100 else None
    path = riata.lars_en_path(container(X), y, l2=l2, corrected=False, max_steps=steps, **options)
    assert path.alphas[-1] == 0 or len(path.alphas) == 41
    assert_optimal(X, y, path, l2, **options)


@pytest.mark.parametrize("kind", HARD)
def test_lasso_lars_is_optimal_at_its_penalty(kind):
    for seed, share in itertools.product(range(5), [0.5, 0.05, 0.001]):
        X, y = HARD[kind](np.random.default_rng(seed))
        objective = Objective(X, y)
        alpha = share * np.abs(objective.pull(np.zeros(X.shape[1]))).max()
        assert objective.violation(alpha, riata.LassoLars(alpha).fit(X, y).coef_) < 1e-9


@pytest.mark.parametrize(("l2", "method"), [(0, "lasso"), (0.3, "lasso"), (0, "lar")])
def test_the_knots_are_the_baselines(l2, method):
    X, y = low_rank(np.random.default_rng(0), 20)
    alphas, coef, intercept = baseline.lars_en_path(X, y, l2=l2, lasso=method == "lasso")
    path = riata.lars_en_path(X, y, l2=l2, method=method)
    assert_allclose(path.alphas, alphas, atol=1e-10)
    assert_allclose(path.coef, coef, atol=1e-8)
    assert_allclose(path.intercept, intercept, atol=1e-8)


@pytest.mark.parametrize("kind", HARD)
def test_least_angle_keeps_every_active_correlation_level_with_the_largest(kind):
    X, y = HARD[kind](np.random.default_rng(0))
    path = riata.lars_en_path(X, y, method="lar", standardize=False)
    objective = Objective(X, y)
    noise = 1e-9 * np.linalg.norm(objective.X, axis=0) * np.linalg.norm(objective.y)
    for alpha, coef in zip(path.alphas, path.coef, strict=True):
        excess = np.abs(objective.pull(coef)) - alpha
        assert (np.where(coef != 0, np.abs(excess), excess) <= noise).all()


def test_a_ridge_penalty_selects_more_columns_than_there_are_rows():
    X, y = data.regression(20, 100)
    assert np.count_nonzero(riata.lars_en_path(X, y).coef, axis=1).max() == 19
    assert np.count_nonzero(riata.lars_en_path(X, y, l2=0.1).coef[-1]) == 100


def test_identical_columns_enter_together_under_a_ridge_penalty():
    X, y = data.regression()
    coef = riata.lars_en_path(np.hstack([X, X]), y, l2=0.5).coef
    assert_allclose(coef[:, :6], coef[:, 6:], atol=1e-12)


@pytest.mark.parametrize("shape", [(80, 6), (30, 120)])
@pytest.mark.parametrize("l2", [0, 0.2])
def test_each_stop_is_a_point_on_the_whole_path(shape, l2):
    X, y = data.regression(*shape, correlation=0.3)
    whole = riata.lars_en_path(X, y, l2=l2)

    def last(**stop):
        return riata.lars_en_path(X, y, l2=l2, **stop).coef[-1]

    assert_allclose(last(max_steps=3), whole.coef[3], atol=1e-10)
    assert_allclose(last(max_features=2), whole.coef[2], atol=1e-10)
    assert_allclose(last(alpha=0.3), whole.coef_at(0.3)[0], atol=1e-10)
    assert_allclose(last(fraction=0.4), whole.coef_at(fraction=0.4)[0], atol=1e-7)
    assert np.abs(last(fraction=0.4)) @ X.std(axis=0) == pytest.approx(0.4 * whole.l1_norm[-1])
    for stop in [{"max_steps": 0}, {"max_features": 0}, {"fraction": 0}, {"alpha": 1e3}]:
        assert_array_equal(last(**stop), 0)


@pytest.mark.parametrize("fraction", [1e-18, 5e-324])
def test_a_fraction_within_rounding_of_zero_ends_the_path_at_its_first_knot(fraction):
    model = riata.LarsEN(fraction=fraction).fit(*data.regression())
    assert_array_equal(model.path_.coef, np.zeros((1, 6)))
    assert len(model.active_) <= 1


def test_a_constant_target_has_one_knot():
    path = riata.lars_en_path(data.regression()[0], np.full(80, 0.1))
    assert_array_equal(path.coef, np.zeros((1, 6)))
    assert_array_equal(path.intercept, [0.1])


@pytest.mark.parametrize("stop", [{}, {"fraction": 0.5}, {"max_steps": 90}, {"max_features": 81}])
def test_a_path_that_must_pass_the_limit_is_refused_before_its_first_step(stop, monkeypatch):
    X, y = data.regression(100, 90)
    monkeypatch.setattr(problem, "GRAM_LIMIT", 80)
    monkeypatch.delattr(problem.RowSample, "start")
    with pytest.raises(ValueError, match=r"80 columns.*max_steps"):
        riata.LarsEN(**stop).fit(X, y)


@pytest.mark.parametrize("stop", [{}, {"alpha": 1e-9}])
def test_a_path_past_the_limit_is_refused_with_the_way_out(stop, monkeypatch):
    monkeypatch.setattr(problem, "GRAM_LIMIT", 80)
    with pytest.raises(ValueError, match=r"80 columns.*max_steps"):
        riata.lars_en_path(*data.regression(20, 200), l2=1, **stop)


@pytest.fixture
def few_columns(monkeypatch):
    """Lowers the limit to 80 columns, and gives the most that any path has reached."""
    reached, follow = [0], lars._follow

    def recorded(*arguments):
        knots = follow(*arguments)
        reached.append(80 if knots is None else len(knots.active))
        return knots

    monkeypatch.setattr(problem, "GRAM_LIMIT", 80)
    monkeypatch.setattr(lars, "_follow", recorded)
    return lambda: max(reached)


def identifiers():
    rng = np.random.default_rng(0)
    level = np.arange(900) % 300
    return sparse.csr_array(np.eye(300)[level]), rng.normal(size=(300, 2))[level] + rng.normal(size=(900, 2))


@pytest.mark.parametrize("stop", [{"alpha": 1e-4}, {"fraction": 0.9}])
def test_a_path_that_will_pass_the_limit_is_refused_long_before_it(stop, few_columns):
    X, y = identifiers()
    with pytest.raises(ValueError, match=r"80 columns.*max_steps"):
        riata.lars_en_path(X, y[:, 0], l2=0.1, **stop)
    assert few_columns() <= 10


@pytest.mark.parametrize("options", [{"l2": 0}, {"l2": 0.5}, {"l2": 0.5, "positive": True}])
@pytest.mark.parametrize(("alpha", "skipped"), [(0.005, True), (0.105, False)])
def test_the_limit_changes_no_model_at_one_penalty(options, alpha, skipped, request):
    X, y = identifiers()
    expected = riata.LarsEN(alpha=alpha, **options).fit(X, y)
    reached = request.getfixturevalue("few_columns")
    model = riata.LarsEN(alpha=alpha, **options).fit(X, y)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-5)
    assert (reached() <= 10) == (len(model.alphas_[0]) == 1) == skipped
    assert_allclose(model.path_[1].predict(X, alpha), model.predict(X)[:, 1])
    assert max(model.dual_gap_) < 1e-9


@pytest.mark.parametrize(
    ("kind", "seed", "l2", "options"),
    [
        ("wide tied indicators", 145, 0.01, {"standardize": True, "fit_intercept": False}),
        ("any units", 1264, 5.0, {"standardize": False, "positive": True}),
    ],
    ids=["two leave at one knot", "the ridge outweighs a column"],
)
def test_coefficients_are_zero_just_where_they_should_be(kind, seed, l2, options):
    X, y = HARD[kind](np.random.default_rng(seed))
    assert_optimal(
        X, y, riata.lars_en_path(X, y, l2=l2, corrected=False, max_steps=40, **options), l2, **options
    )
