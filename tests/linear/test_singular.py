"""Eigenpairs and singular values, against matrices that were built from their own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riata.linear._eigen import eigenpairs
from riata.linear.singular import least_norm_inverse, principal_axes, singular


def orthonormal(rng, n_rows, n_columns):
    return np.linalg.qr(rng.normal(size=(n_rows, n_columns)))[0]


SPECTRA = {
    "spread": lambda rng, n: rng.normal(size=n),
    "graded": lambda rng, n: np.geomspace(1, 1e-200, n),
    "repeated": lambda rng, n: rng.integers(0, 3, n) * 1.0,
    "clustered": lambda rng, n: 1 + 1e-14 * rng.normal(size=n),
    "zero": lambda rng, n: np.zeros(n),
}


@given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 40) | st.sampled_from([129, 200, 201]),
    st.sampled_from(sorted(SPECTRA)),
    st.sampled_from([1e-250, 1, 1e250]),
    st.booleans(),
)
def test_eigenpairs_rebuild_their_matrix(seed, n, kind, unit, diagonal):
    rng = np.random.default_rng(seed)
    truth, basis = SPECTRA[kind](rng, n), np.eye(n) if diagonal else orthonormal(rng, n, n)
    matrix = basis * truth @ basis.T
    values, vectors, failed = eigenpairs(unit * matrix)
    assert not failed
    assert_allclose(values / unit, np.sort(truth), atol=1e-13)
    assert_allclose(vectors.T @ vectors, np.eye(n), atol=1e-13)
    assert_allclose(vectors * (values / unit) @ vectors.T, matrix, atol=1e-13)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_has_no_axes(value):
    matrix = np.eye(5) + 1
    matrix[2, 2] = value
    assert eigenpairs(matrix)[2]
    assert principal_axes(matrix, 1) is None


def test_axes_are_refused_where_they_would_lose_digits():
    basis = orthonormal(np.random.default_rng(0), 8, 8)
    values, _, growth = principal_axes(basis * np.geomspace(1, 1e-5, 8) @ basis.T, 0)
    assert_allclose([values[0], growth], [1e-5, 1e5], rtol=1e-9)
    assert principal_axes(basis * np.geomspace(1, 1e-7, 8) @ basis.T, 0) is None
    assert principal_axes(np.eye(8), 1e7) is None


@given(st.integers(0, 2**32 - 1), st.integers(2, 50), st.floats(0, 5.9))
def test_weak_directions_keep_their_own_digits(seed, n, decades):
    rng = np.random.default_rng(seed)
    truth = np.logspace(0, -decades, n)
    matrix = np.linalg.qr(orthonormal(rng, n, n) * truth @ orthonormal(rng, n + 3, n).T, mode="r")
    left, values, right, _ = singular(matrix, np.arange(n))
    assert_allclose(np.sort(values)[::-1], truth, rtol=1e-9)
    assert_allclose(matrix @ (right / values), left, atol=1e-8)
    assert_allclose(right.T @ right, np.eye(n), atol=1e-9)


@given(st.integers(0, 2**32 - 1), st.integers(2, 30), st.floats(0, 100))
def test_columns_in_any_units_give_directions_with_orthonormal_images(seed, n, decades):
    rng = np.random.default_rng(seed)
    balanced, units = np.linalg.qr(rng.normal(size=(3 * n, n)), mode="r"), np.logspace(0, -decades, n)
    left, values, right, _ = singular(balanced * units, np.arange(n))
    assert_allclose(balanced * units @ (right / values), left, atol=1e-8)
    assert_allclose(np.log(values).sum(), np.log(np.abs(balanced.diagonal()) * units).sum(), atol=1e-8)
    for vectors in (left, right):
        assert_allclose(vectors.T @ vectors, np.eye(n), atol=1e-9)


@given(st.integers(0, 2**32 - 1), st.integers(1, 12), st.integers(1, 12), st.sampled_from([1, 1e4]))
def test_the_least_norm_inverse_is_the_pseudo_inverse(seed, rank, n_dependent, unit):
    rng = np.random.default_rng(seed)
    upper = np.linalg.qr(rng.normal(size=(3 * rank, rank)), mode="r")
    order = rng.permutation(rank + n_dependent)
    matrix = np.hstack([upper, rng.normal(size=(rank, n_dependent)) / unit])[:, order]
    found = least_norm_inverse(matrix, order.argsort()[:rank], np.linalg.inv(upper))
    assert_allclose(found, np.linalg.pinv(matrix), atol=1e-9)
