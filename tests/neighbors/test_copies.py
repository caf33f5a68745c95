"""Equal and nearly equal rows are fitted quickly, and get the answers of fits made one by one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

from riata import LocalRegression, LocalRegressionCV
from riata.neighbors import line, local
from riata.neighbors.copies import kinds_of
from tests.support.neighbors import KERNELS


@pytest.fixture
def direct_fits(monkeypatch):
    """The number of queries in each direct fit."""
    sizes, fit_directly = [], local.Smoother._fit_directly

    def counted(self, X, queries, *rest):
        sizes.append(len(queries))
        fit_directly(self, X, queries, *rest)

    monkeypatch.setattr(local.Smoother, "_fit_directly", counted)
    return sizes


@given(width=st.integers(1, 5), levels=st.integers(1, 30), seed=st.integers(0, 99))
def test_only_equal_rows_are_of_one_kind(width, levels, seed):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(60, width)) * random.choice([-1.0, 1.0], (60, width))
    with_stored_zeros = sparse.csr_array(X + 100)
    with_stored_zeros.data -= 100
    for kinds in kinds_of(X), kinds_of(with_stored_zeros):
        assert_array_equal(kinds[:, None] == kinds, (X[:, None] == X).all(axis=2))
        assert kinds.max() + 1 == len(set(kinds))


@given(
    levels=st.integers(1, 6),
    degree=st.integers(0, 2),
    kernel=st.sampled_from(list(KERNELS)),
    kind=st.sampled_from(["span", "n_neighbors", "bandwidth"]),
    share=st.floats(0.03, 0.99),
    weights=st.sampled_from([[1], [1, 2, 5], [1e-6, 0.7, 1.5]]),
    seed=st.integers(0, 99),
)
def test_a_discrete_column_gets_the_fits_of_each_row_alone(
    levels, degree, kernel, kind, share, weights, seed
):
    random = np.random.default_rng(seed)
    X, y = 1.0 + random.integers(levels, size=(90, 1)), random.normal(size=(90, 2))
    X[:3] += random.random((3, 1))
    size = {"span": share, "n_neighbors": int(89 * share), "bandwidth": 3 * share}[kind]
    options, weight = {kind.rstrip("s") + "s": [size]}, random.choice(weights, 90)
    # Sparse rows never slide, and each gets a fit of its own.
    shared, alone = (
        LocalRegressionCV(degree=degree, kernel=kernel, **options).fit(rows, y, weight)
        for rows in (X, sparse.csr_array(X))
    )
    assert_allclose(shared.cv_.fold_losses, alone.cv_.fold_losses, rtol=1e-6, atol=1e-9)
    assert_allclose([shared.df_, shared.residual_df_], [alone.df_, alone.residual_df_], rtol=1e-6)


def test_leave_one_out_on_a_discrete_column_makes_few_direct_fits(direct_fits):
    random = np.random.default_rng(0)
    model = LocalRegressionCV().fit(random.integers(5, size=(3000, 1)), random.normal(size=3000))
    assert model.df_ > 0
    # Two for the copies that fit in their window, and two for the rest.
    assert 0 < max(direct_fits) <= 4 * 5


def test_copies_of_a_query_along_one_column_share_their_direct_fit(direct_fits):
    random = np.random.default_rng(0)
    X, y = random.integers(0, 2, (300, 1)).astype(float), random.normal(size=300)
    found = LocalRegression(robust_iterations=2).fit(X, y).predict(X)
    assert direct_fits == [2, 2, 2]
    expected = LocalRegression(robust_iterations=2).fit(sparse.csr_array(X), y).predict(X)
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_equal_queries_share_a_wide_fit(store, direct_fits):
    random = np.random.default_rng(0)
    X, y = store(random.integers(3, size=(2000, 2)) * 1.0), random.normal(size=2000)
    model = LocalRegression().fit(X, y)
    together = model.predict(X)
    assert direct_fits == [9]
    assert_allclose(together[:20], [model.predict(X[[row]])[0] for row in range(20)], atol=1e-12)


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("heaviest", [3, 60])
def test_whole_weights_get_the_grid_and_the_losses_of_the_repeated_rows(width, heaviest):
    random = np.random.default_rng(0)
    X, weight, fold = random.random((60, width)), random.integers(1, heaviest, 60), np.arange(60) % 3
    y, rows = np.sin(5 * X[:, 0]) + random.normal(0, 0.2, 60), np.arange(60).repeat(weight)
    weighted = LocalRegressionCV(cv=PredefinedSplit(fold)).fit(X, y, weight)
    repeated = LocalRegressionCV(cv=PredefinedSplit(fold[rows])).fit(X[rows], y[rows])
    assert_array_equal(weighted.cv_.values, repeated.cv_.values)
    assert_allclose(weighted.cv_.mean, repeated.cv_.mean, rtol=1e-6)


@given(
    n=st.integers(20, 500),
    levels=st.integers(1, 6),
    jitter=st.sampled_from([0, 1e-9, 1e-5, 1e-2]),
    offset=st.sampled_from([1, 1.7e9]),
    degree=st.integers(0, 2),
    kernel=st.sampled_from(["tricube", "epanechnikov"]),
    kind=st.sampled_from(["span", "n_neighbors", "bandwidth"]),
    share=st.floats(0.1, 0.99),
    heaviest=st.sampled_from([1, 4]),
    seed=st.integers(0, 99),
)
def test_proxies_of_tight_clusters_give_the_direct_fits(
    n, levels, jitter, offset, degree, kernel, kind, share, heaviest, seed, monkeypatch
):
    monkeypatch.setattr(line.Line, "_repays_proxies", lambda *_: True)
    random = np.random.default_rng(seed)
    X, new = np.split(
        offset + random.integers(levels, size=(n + 30, 1)) + random.normal(0, jitter, (n + 30, 1)), [n]
    )
    y, weight = 1e3 + random.normal(size=(n, 2)), random.integers(heaviest, size=n) + 1
    size = {"span": share, "n_neighbors": int((n - 1) * share), "bandwidth": 3 * share}[kind]
    fast, direct = (
        LocalRegressionCV(degree=degree, kernel=kernel, **{kind.rstrip("s") + "s": [size]}).fit(
            rows, y, weight
        )
        for rows in (X, sparse.csr_array(X))
    )
    assert_allclose(fast.cv_.fold_losses, direct.cv_.fold_losses, rtol=1e-6, atol=1e-8)
    assert_allclose(fast.df_, direct.df_, rtol=1e-6)
    assert_allclose(fast.predict(new), direct.predict(sparse.csr_array(new)), rtol=1e-9)
    assert_allclose(fast.residual_df_, direct.residual_df_, rtol=1e-6, atol=1e-6)
    assert_allclose(fast.slopes(new), direct.slopes(sparse.csr_array(new)), rtol=1e-5, atol=1e-6)


def test_leave_one_out_on_tight_clusters_makes_few_direct_fits(direct_fits):
    random = np.random.default_rng(0)
    X = random.integers(5, size=(4000, 1)) + random.normal(0, 1e-3, (4000, 1))
    LocalRegressionCV([0.25, 0.3, 0.35]).fit(X, random.normal(size=4000))
    assert sum(direct_fits) < 40
