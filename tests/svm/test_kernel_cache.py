import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from riata.svm.cache import KernelCache
from riata.svm.kernels import KINDS, NamedKernel
from tests.support import data
from tests.support.svm import gram_matrix


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_blocks_and_expansions_equal_scikit_learns_kernels(name, container):
    X, _ = data.regression(600, 7, density=0.6)
    kernel = NamedKernel(name, 0.2, 0.5, 5, None)
    points, coef = kernel.points(container(X)), np.cos(np.arange(450.0)).reshape(3, 150)
    expected = gram_matrix(X[:150], name, X, gamma=0.2, coef0=0.5, degree=5)
    assert_allclose(kernel.block(points[:150], points), expected, rtol=1e-12, atol=1e-13)
    assert_allclose(kernel.expand(points[:150], coef, points), coef @ expected, atol=1e-9)
    assert_allclose(kernel.expand(points[:150], coef[0], points), coef[0] @ expected, atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_near_points_in_far_clusters_keep_their_distances(container):
    X, _ = data.regression(40, 3)
    X[::2] += data.UNIX_TIME
    kernel = NamedKernel("rbf", 0.3, 0, 3, None)
    points = kernel.points(container(X))
    assert_allclose(kernel.expand(points, np.eye(40), points), np.exp(-0.3 * cdist(X, X) ** 2), atol=1e-12)


@pytest.mark.parametrize("n_rows", [0, 3, 20, 50])
def test_a_cache_of_any_size_stays_within_it_and_gives_the_same_values(n_rows):
    X, _ = data.regression(50, 1300)
    kernel, gram, rng = (
        NamedKernel("rbf", 1e-3, 0, 3, None),
        gram_matrix(X, "rbf", gamma=1e-3),
        np.random.default_rng(0),
    )
    cache = KernelCache(kernel, kernel.points(X), 8 * 50 * n_rows)
    assert cache.values.shape == (n_rows, 50)
    for _ in range(20):
        rows, coef = rng.permutation(50)[:9], rng.normal(size=9)
        assert_allclose(cache.square(rows), gram[np.ix_(rows, rows)], atol=1e-12)
        assert_allclose(cache.expand(rows, coef), coef @ gram[rows], atol=1e-12)
