"""Proximal Newton against the optimality conditions, glmnet and the baseline."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning

import riata
from benchmarks.baselines.glm import glm_path
from tests import oracles
from tests.support import data

FAMILIES = ["binomial", "multinomial", "poisson"]
each_family = pytest.mark.parametrize("family", FAMILIES)


def sample(family, n, p, seed=0, **options):
    if family != "poisson":
        return data.classification(
            n, p, n_classes=2 if family == "binomial" else 3, noise=4, seed=seed, **options
        )
    X, score = data.regression(n, p, seed=seed, **options)
    return X, np.random.default_rng(seed).poisson(np.exp(score / 3)).astype(float)


def residual_and_loss(family, y, link):
    """For a link of (rows, outputs): each row's y less its mean, and its half-deviance."""
    if family == "multinomial":
        marks = np.eye(link.shape[1])[y]
        return marks - special.softmax(link, 1), -np.sum(marks * special.log_softmax(link, 1), axis=1)
    if family == "binomial":
        return y[:, None] - special.expit(link), np.logaddexp(0, (1 - 2 * y) * link[:, 0])
    return y[:, None] - np.exp(link), special.kl_div(y, np.exp(link[:, 0]))


def judge(family, X, y, path, options):
    """At each penalty, the objective and the steepest descent that any coordinate has left."""
    weight = options["sample_weight"] / options["sample_weight"].sum()
    deviation = np.sqrt(weight @ (X - weight @ X) ** 2)
    scale = np.where(options["standardize"] & (deviation > 0), deviation, 1)
    l1 = options["l1_ratio"] * options["penalty_factor"] * scale
    l2 = (1 - options["l1_ratio"]) * options["penalty_factor"] * scale**2
    lower, upper = options["bounds"]
    for alpha, coef, intercept in zip(path.alphas, path.coef, path.intercept, strict=True):
        coef = np.atleast_2d(coef)
        assert ((lower <= coef) & (coef <= upper)).all()
        residual, loss = residual_and_loss(family, y, X @ coef.T + intercept + options["offset"])
        pull = (weight * residual.T) @ X - alpha * l2 * coef
        up = np.where(coef < upper, pull - alpha * l1 * np.where(coef >= 0, 1, -1), 0)
        down = np.where(coef > lower, -pull - alpha * l1 * np.where(coef <= 0, 1, -1), 0)
        slope = max(up.max(), down.max(), options["fit_intercept"] * np.abs(weight @ residual).max())
        yield weight @ loss + alpha * np.sum(l1 * np.abs(coef) + l2 * coef**2 / 2), slope


@each_family
@given(
    seed=st.integers(0, 10**6),
    options=st.fixed_dictionaries(
        {
            "l1_ratio": st.sampled_from([1.0, 0.5, 0.0]),
            "standardize": st.booleans(),
            "fit_intercept": st.booleans(),
            "bounds": st.sampled_from([(-np.inf, np.inf), (0, np.inf), (-0.2, 0.3)]),
        }
    ),
)
def test_paths_are_optimal_and_their_gaps_true_on_every_route(route, family, seed, options):
    rng = np.random.default_rng(seed)
    n, p = route.shape
    X, y = sample(family, n, p, seed, density=0.6, correlation=0.3)
    options |= {
        "sample_weight": rng.integers(4, size=n).astype(float),
        "offset": rng.normal(0, 0.3, (n, 3 if family == "multinomial" else 1)),
        "penalty_factor": np.r_[rng.uniform(0.5, 2, p - 1), seed % 2],
    }
    exact = riata.fit_path(route.store(X), y, family=family, alphas=4, eps=0.05, tol=1e-13, **options)
    optimum, slope = np.transpose(list(judge(family, X, y, exact, options)))
    assert slope.max() < 1e-5

    rough = riata.fit_path(route.store(X), y, family=family, alphas=exact.alphas, tol=1e-3, **options)
    null = options | {"bounds": (0, 0)}
    [(null_loss, _)] = judge(family, X, y, riata.fit_path(X, y, family=family, alphas=[1], **null), null)
    excess = (np.array([value for value, _ in judge(family, X, y, rough, options)]) - optimum) / null_loss
    assert (excess <= rough.dual_gap + 1e-11).all()
    assert rough.dual_gap.max() <= 1e-3


@each_family
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_paths_are_glmnets(family, container):
    stored = oracles.load(f"glmnet_{family}")
    for name, case in stored["cases"].items():
        given = case["arguments"]
        factor = given.get("penalty.factor", np.ones(1))
        path = riata.fit_path(
            container(stored["X"]),
            stored["y"],
            family=family,
            alphas=given["lambda"],
            l1_ratio=given["alpha"],
            standardize=given["standardize"],
            sample_weight=given.get("weights"),
            offset=given.get("offset"),
            penalty_factor=factor / factor.mean(),
            bounds=(given.get("lower.limits"), given.get("upper.limits")),
            tol=1e-14,
        )
        assert_allclose(path.coef, case["coef"], atol=1e-5, err_msg=name)
        assert_allclose(path.intercept, case["intercept"], atol=5e-5, err_msg=name)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_path_is_the_baselines(family):
    X, y = sample(family, 60, 5)
    path = riata.fit_path(X, y, family=family, alphas=4, l1_ratio=0.5, tol=1e-13)
    coef, intercept = glm_path(X, y, path.alphas, family=family, l1_ratio=0.5)
    assert_allclose(path.coef, coef, atol=1e-4)
    assert_allclose(path.intercept, intercept, atol=1e-4)


@each_family
@pytest.mark.parametrize("shape", [(80, 6), (40, 150)])
def test_the_first_penalty_is_the_smallest_that_zeroes_everything(family, shape):
    X, y = sample(family, *shape)
    path = riata.fit_path(X, y, family=family, l1_ratio=0.5, alphas=2, eps=0.999, tol=1e-13)
    assert_array_equal(path.coef[0], 0)
    assert path.coef[1].any()


@each_family
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_units_and_offsets_of_columns_change_nothing(family, container):
    X, y = sample(family, 100, 4)
    moved = container(X * [1e-8, 1, 1e8, 1] + [0, data.UNIX_TIME, 0, 0])
    for options in [{"alphas": [0.01], "standardize": True}, {"alphas": [0.0]}]:
        clean = riata.fit_path(X, y, family=family, tol=1e-12, **options).predict(X)
        assert_allclose(
            riata.fit_path(moved, y, family=family, tol=1e-12, **options).predict(moved), clean, atol=1e-4
        )


@each_family
def test_relaxing_fully_is_the_unpenalised_fit_on_the_support(family):
    X, y = sample(family, 200, 6)
    options = {"family": family, "alphas": 2, "eps": 0.4, "tol": 1e-13}
    [_, coef], relaxed = riata.fit_path(X, y, **options).coef, riata.fit_path(X, y, relax=1, **options)
    assert 0 < np.count_nonzero(coef) < coef.size
    assert_array_equal(relaxed.coef[1] != 0, coef != 0)
    residual, _ = residual_and_loss(family, y, X @ np.atleast_2d(relaxed.coef[1]).T + relaxed.intercept[1])
    assert_allclose((residual.T @ X)[np.atleast_2d(coef != 0)], 0, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_poisson_counts_of_any_size_only_shift_the_intercept(scale):
    X, y = sample("poisson", 100, 4)
    clean, scaled = (
        riata.fit_path(X, unit * y, family="poisson", alphas=5, tol=1e-11) for unit in (1, scale)
    )
    assert_allclose(scaled.coef, clean.coef, atol=1e-4)
    assert_allclose(scaled.intercept, clean.intercept + np.log(scale), atol=1e-4)


@each_family
@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-12])
def test_a_column_that_marks_only_some_rows_apart_is_called_separation(family, tol):
    X, y = sample(family, 200, 3)
    marked = np.column_stack([X, (y == 0) & (np.arange(200) % 4 == 0)])
    with pytest.warns(ConvergenceWarning, match="Separation"):
        path = riata.fit_path(marked, y, family=family, alphas=[0.0], tol=tol)
    assert np.isfinite(path.coef).all()
    riata.fit_path(marked, y, family=family, alphas=[1e-4], tol=tol)
    riata.fit_path(X, y, family=family, alphas=[0.0], tol=tol)


def test_heavy_tailed_nearly_separable_classes_need_few_steps():
    rng = np.random.default_rng(0)
    X = np.exp(1.5 * np.clip(rng.normal(size=(150, 120)) + 3 * rng.normal(size=(150, 1)), -5, 5))
    y = np.digitize((X - X.mean(axis=0)) / X.std(axis=0) @ rng.normal(size=120), [-2, 0, 1, 4])
    path = riata.fit_path(X, y, family="multinomial", standardize=True, alphas=12, eps=1e-4, max_iter=40)
    assert path.dual_gap.max() <= 1e-6


@pytest.mark.parametrize("store", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
def test_many_classes_on_many_rows_reach_the_optimum_on_any_number_of_threads(store):
    X, y = data.classification(12_000, 40, n_classes=12, correlation=0.7)
    one, two = (riata.LogisticRegression(tol=1e-12, n_jobs=count).fit(store(X), y) for count in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
    assert_allclose((np.eye(12)[y] - one.predict_proba(X)).T @ X, one.coef_, atol=1e-3)
