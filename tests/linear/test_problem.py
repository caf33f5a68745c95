"""Which form a problem takes, and what it costs in memory."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import riata
from riata.linear import problem
from tests.support import data
from tests.support.routes import ROUTES


@pytest.mark.parametrize(
    ("name", "on_rows", "sketched"),
    [
        ("whole gram", False, False),
        ("growing gram", True, True),
        ("sketch in blocks", True, True),
        ("rows", True, False),
        ("gram then rows", True, True),
        ("sparse screened", True, False),
    ],
)
def test_the_tests_routes_lead_where_they_say(name, on_rows, sketched, monkeypatch):
    kernels, make = [], problem.RowQuadratic
    monkeypatch.setattr(problem, "RowQuadratic", lambda *given: kernels.append(given[0]) or make(*given))
    route = ROUTES[name]
    X, y = data.regression(*route.shape)
    with route.taken():
        riata.fit_path(route.store(X), y, alphas=5)
    assert bool(kernels) == on_rows
    assert any(getattr(kernel, "sketch", None) for kernel in kernels) == sketched


def peak_bytes(model, X, y):
    # A first fit loads modules and fills caches.
    model.fit(X[:20, :5], y[:20])
    tracemalloc.start()
    try:
        model.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


MODELS = pytest.mark.parametrize(
    "model",
    [riata.Lasso(0.1, n_jobs=2), riata.LassoCV(alphas=[0.5, 0.2, 0.1], n_jobs=2)],
    ids=["one fit", "cv"],
)


@MODELS
@pytest.mark.parametrize("shape", [(40_000, 100), (1000, 10_000)], ids=["tall", "wide"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_dense_fit_needs_less_than_a_copy_of_x(model, shape, order, dtype):
    rng = np.random.default_rng(0)
    X = np.array(rng.random(shape, dtype) - 0.5, order=order)
    assert peak_bytes(model, X, 10 * X[:, :3].sum(axis=1) + rng.normal(size=len(X))) < X.nbytes


@MODELS
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_standardising_leaves_sparse_input_sparse(model, layout):
    rng = np.random.default_rng(0)
    n, p, entries = 5_000, 10_000, 100_000
    places = rng.integers(n, size=entries), rng.integers(p, size=entries)
    X = sparse.coo_array((rng.normal(size=entries), places), shape=(n, p)).asformat(layout)
    model = type(model)(**model.get_params() | {"standardize": True})
    assert peak_bytes(model, X, X[:, :5].sum(axis=1) + 0.01 * rng.normal(size=n)) < 8 * n * p / 10


def test_past_the_limit_no_gram_matrix_is_formed(monkeypatch):
    monkeypatch.setattr(problem, "GRAM_LIMIT", 64)
    X, y = data.regression(100, 2000)
    model = riata.ElasticNet(1.0, l1_ratio=0)
    assert peak_bytes(model, X, y) < 2 * X.nbytes
    assert np.count_nonzero(model.coef_) == 2000


def test_leave_one_out_does_not_list_every_folds_rows():
    X, y = data.regression(1000, 2)
    assert peak_bytes(riata.LassoCV(alphas=[0.1], cv="loo", n_jobs=1), X, y) < 8 * len(y) ** 2 / 4
