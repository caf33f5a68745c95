import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from riata._core.design import DesignMatrix
from riata._core.threads import using_threads


@pytest.mark.parametrize(
    ("shape", "density"), [((1, 1), 1), ((7, 3), 0), ((5, 900), 0.01), ((3000, 400), 0.2)]
)
def test_sparse_rows_become_the_columns_that_scipy_gives(shape, density):
    X = sparse.csr_array(sparse.random(*shape, density, random_state=0))
    with using_threads(3):
        columns = DesignMatrix(X, centred=False).X
    for part in "data", "indices", "indptr":
        assert_array_equal(getattr(columns, part), getattr(X.tocsc(), part))


@pytest.mark.parametrize("order", "CF")
def test_a_wide_matrix_has_the_same_moments_on_any_number_of_threads(order):
    X = np.asarray(1e6 + np.random.default_rng(0).normal(size=(101, 9001)), order=order)
    views = []
    for n_jobs in 1, 3:
        with using_threads(n_jobs):
            views.append(DesignMatrix(X, centred=True).view(np.full(101, 1 / 101)))
    assert_allclose(views[0].centre, X.mean(axis=0), rtol=1e-14)
    assert_allclose(views[0].variance, X.var(axis=0), rtol=1e-9)
    assert_array_equal(views[0].variance, views[1].variance)
