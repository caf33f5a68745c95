"""Wide columns that nearly repeat each other cost the linear SVM no accuracy."""

from decimal import Decimal, localcontext
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import riata
from riata.svm import axes, linear

pytestmark = pytest.mark.filterwarnings("error")
KINDS = ["milliseconds", "nanoseconds", "repeated", "fifth powers", "eighth powers"]


def problem(kind, seed=0, n=60):
    rng = np.random.default_rng(seed)
    plain, noise = rng.normal(size=(n, 2)), rng.normal(size=n) / 2
    start, length = 1.7e12 + rng.integers(3 * 10**10, size=n), rng.exponential(1e3, n).round()
    year = rng.integers(1980, 2025, (n, 1)).astype(float)
    wide = {
        "milliseconds": np.c_[start, start + length],
        "nanoseconds": 1e6 * np.c_[start, start + length],
        "repeated": np.c_[2**20 * start, 2**20 * start, start + length],
        "fifth powers": year ** np.arange(1, 6),
        "eighth powers": year ** np.arange(1, 9),
    }[kind]
    signal = ((year[:, 0] - 2002) / 13) ** 2 if "powers" in kind else length / 1e3
    rare = rng.random(n) < 0.15
    return np.c_[plain, wide, rare], np.where(signal + plain[:, 0] + rare + noise > 1, 1, -1)


def whitened(X, intercept):
    """The rows and the penalty's rows, on columns made orthonormal in 100-digit arithmetic."""
    n, p = X.shape
    stacked = np.r_[X, np.eye(p)]
    stacked = np.c_[np.arange(n + p) < n, stacked] if intercept else stacked
    done = []
    with localcontext(prec=100):
        for column in np.vectorize(Decimal)(stacked.T):
            rest = column - sum((column @ other) * other for other in done)
            done.append(rest / (rest @ rest).sqrt())
    return np.split(np.array(done, float).T, [n])


@cache
def optimum(kind, squared, intercept=True, C=1.0, seed=0):
    """Of the primal with a slack variable for each row."""
    X, y = problem(kind, seed)
    rows, penalty = whitened(X, intercept)
    (n, p), power = rows.shape, 1 + squared
    margins = np.c_[y[:, None] * rows, np.eye(n)]

    def objective(point):
        w, slack = penalty @ point[:p], point[p:]
        return w @ w / 2 + C * np.sum(slack**power), np.r_[w @ penalty, C * power * slack ** (power - 1)]

    return optimize.minimize(
        objective,
        np.r_[np.zeros(p), np.ones(n)],
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * p + [(0, None)] * n,
        constraints={"type": "ineq", "fun": lambda point: margins @ point - 1, "jac": lambda _: margins},
        options={"maxiter": 1000, "ftol": 1e-10},
    ).fun


def reached(model, X, y, squared, C=1.0):
    slack = np.maximum(1 - y * model.decision_function(X), 0)
    return np.sum(model.coef_**2) / 2 + C * np.sum(slack ** (1 + squared))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_svc_reaches_the_optimum(kind, container, intercept, loss):
    (X, y), squared = problem(kind), loss != "hinge"
    model = riata.LinearSVC(loss=loss, fit_intercept=intercept).fit(container(X), y)
    assert reached(model, X, y, squared) == pytest.approx(optimum(kind, squared, intercept), rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_pegasos_and_the_linear_kernel_reach_the_optimum(kind):
    X, y = problem(kind)
    for model in riata.PegasosClassifier(alpha=1 / len(y)), riata.SVC(kernel="linear"):
        assert reached(model.fit(X, y), X, y, False) == pytest.approx(optimum(kind, False), rel=model.tol)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_cross_validation_finishes_every_fold_and_its_last_fit(kind, loss):
    (X, y), squared = problem(kind), loss != "hinge"
    model = riata.LinearSVCCV(loss=loss, cv=3).fit(X, y)
    best = optimum(kind, squared, C=model.C_)
    assert reached(model, X, y, squared, model.C_) == pytest.approx(best, rel=1e-3)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(KINDS), st.integers(0, 1000), st.booleans(), st.sampled_from([0.01, 1.0, 10.0]))
def test_any_such_problem_is_solved_within_tol(kind, seed, squared, C):
    X, y = problem(kind, seed)
    model = riata.LinearSVC(loss="squared_hinge" if squared else "hinge", C=C).fit(X, y)
    assert reached(model, X, y, squared, C) == pytest.approx(optimum(kind, squared, True, C, seed), rel=1e-3)


def test_the_rounding_between_a_time_in_two_units_is_not_fitted():
    X, y = problem("milliseconds")
    once, twice = np.c_[X, 2**20 * X[:, 2]], np.c_[X, 1e6 * X[:, 2], 3e6 * X[:, 2]]
    scores = [riata.LinearSVC().fit(rows, y).decision_function(rows) for rows in (once, twice)]
    assert_allclose(*scores, atol=1e-3)


def test_columns_past_the_widest_still_take_part(monkeypatch):
    monkeypatch.setattr(axes, "_MOST_TURNED", 2)
    X, y = problem("nanoseconds")
    model = riata.LinearSVC().fit(X, y)
    assert reached(model, X, y, True) == pytest.approx(optimum("nanoseconds", True), rel=1e-3)


def test_a_fit_that_converges_turns_nothing(monkeypatch):
    monkeypatch.delattr(linear, "Turned")
    X, y = problem("milliseconds")
    assert riata.LinearSVC().fit(X[:, :3], y).dual_gap_ <= 1e-3


@pytest.mark.parametrize("plain", [0, 200])
@pytest.mark.parametrize("kind", ["nanoseconds", "eighth powers"])
def test_no_rounds_are_spent_on_columns_that_need_turning(kind, plain):
    X, y = problem(kind)
    X = np.c_[X, np.random.default_rng(0).normal(size=(len(y), plain))]
    assert riata.LinearSVC().fit(X, y).n_iter_ < 25


def test_rarely_filled_sparse_columns_are_turned_too():
    X, y = problem("nanoseconds", n=300)
    X[30:, 2:4] = 0
    dense, compressed = (riata.LinearSVC().fit(rows, y) for rows in (X, sparse.csr_array(X)))
    assert reached(compressed, X, y, True) == pytest.approx(reached(dense, X, y, True), rel=1e-3)


@cache
def l1_optimum(kind, intercept):
    """With a bound on each |w| as a further variable."""
    X, y = problem(kind)
    rows, to_w = whitened(X, intercept)
    p, count = X.shape[1], rows.shape[1]
    limits = np.block([[to_w, np.eye(p)], [-to_w, np.eye(p)]])

    def objective(point):
        slack = np.maximum(1 - y * (rows @ point[:count]), 0)
        return point[count:].sum() + slack @ slack, np.r_[-2 * (y * slack) @ rows, np.ones(p)]

    constraints = {"type": "ineq", "fun": lambda point: limits @ point, "jac": lambda _: limits}
    options = {"maxiter": 1000, "ftol": 1e-10}
    return optimize.minimize(
        objective, np.zeros(count + p), jac=True, method="SLSQP", constraints=constraints, options=options
    ).fun


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_l1_penalty_reaches_the_optimum(kind, container, intercept):
    X, y = problem(kind)
    model = riata.LinearSVC("l1", fit_intercept=intercept).fit(container(X), y)
    value = np.abs(model.coef_).sum() + np.sum(np.maximum(1 - y * model.decision_function(X), 0) ** 2)
    assert value == pytest.approx(l1_optimum(kind, intercept), rel=1e-3)


def least_hard_square(X, y):
    """‖w‖² of the hard margin, by trying every set of support vectors in 150-digit arithmetic."""
    squares = []
    with localcontext(prec=150):
        X, y = np.vectorize(Decimal)(X), y.astype(object)
        for size in range(2, len(y) + 1):
            for first, *others in combinations(range(len(y)), size):
                w, done = 0 * X[0], []
                for row in others:
                    step = X[row] - X[first]
                    new = step - sum((step @ other) / (other @ other) * other for other in done)
                    w = w + (y[row] - y[first] - step @ w) / (new @ new) * new
                    done.append(new)
                if min(y * ((X - X[first]) @ w + y[first])) > 1 - 1e-9:
                    squares.append(w @ w)
    return float(min(squares))


@pytest.mark.parametrize("C", [1e4, np.inf])
def test_classes_that_the_wide_columns_separate_get_the_widest_margin(C):
    X, y = problem("eighth powers", n=8)
    model = riata.LinearSVC(C=C).fit(X, y)
    assert (y * model.decision_function(X)).min() > 1 - 1e-3
    assert np.sum(model.coef_**2) / least_hard_square(X, y) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_automatic_grid_reaches_the_plain_columns_beside_them(kind):
    X, y = problem(kind, n=200)
    assert riata.LinearSVCCV().fit(X, y).cv_.mean.min() < riata.LinearSVCCV().fit(X[:, :2], y).cv_.mean.min()


def spans(unit):
    random = np.random.default_rng(0)
    start, length = 1.7e9 + random.integers(3 * 10**7, size=300), random.exponential(1e3, 300)
    return np.c_[unit * start, unit * start + length], length


@pytest.mark.parametrize("unit", [1, 1e3])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_automatic_grid_reaches_the_difference_of_two_columns(unit, container, intercept):
    X, length = spans(unit)
    y = length + np.random.default_rng(1).normal(0, 100, len(X)) > 700
    assert riata.LinearSVCCV(fit_intercept=intercept).fit(container(X), y).score(X, y) > 0.9


def test_a_difference_that_is_unrelated_to_the_classes_adds_nothing_to_the_grid():
    X, _ = spans(1)
    y = X[:, 0] + np.random.default_rng(1).normal(0, 1e7, len(X)) > X[:, 0].mean()
    assert len(riata.LinearSVCCV().fit(X, y).Cs_) == 16
