"""The factorisations rebuild their matrices, and leave the GIL to other threads."""

import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riata.linear import _eigen, _lapack


@given(st.integers(0, 2**32 - 1), st.integers(1, 70), st.sampled_from("CF"))
def test_each_factorisation_rebuilds_its_matrix(seed, n, order):
    rows = np.random.default_rng(seed).normal(size=(2 * n + 2, n))
    gram, identity = np.array(rows.T @ rows, order=order), np.eye(n)
    upper = np.array(_lapack.cholesky(gram.copy()), order=order)
    assert_allclose(upper, np.linalg.cholesky(gram, upper=True), atol=1e-10)
    assert _lapack.cholesky(-gram) is None
    factor, pivots, rank = _lapack.pivoted_cholesky(gram, 0)
    assert rank == n
    assert_allclose(np.triu(factor).T @ np.triu(factor), gram[np.ix_(pivots, pivots)], atol=1e-10)
    assert_allclose(_lapack.invert_triangle(upper) @ upper, identity, atol=1e-10)
    assert_allclose(_lapack.solve_triangle(upper, upper), identity, atol=1e-10)
    assert_allclose(_lapack.solve_triangle(upper, gram, transposed=True), upper, atol=1e-10)
    least, largest = np.linalg.eigvalsh(gram)[[0, -1]]
    assert _lapack.least_eigenvalue_exceeds(gram, 0, 0.99 * least / largest)
    assert not _lapack.least_eigenvalue_exceeds(gram, 2 * largest, 0.51 * least / largest)


@pytest.mark.parametrize("function", [_lapack.cholesky, _eigen.eigenpairs, _lapack.invert_triangle])
def test_another_thread_runs_during_a_factorisation(function):
    # NumPy keeps the GIL while it copies so few numbers, and this interval forces no thread to yield it.
    matrix, begun, seen, usual = np.eye(20, order="F"), threading.Event(), [], sys.getswitchinterval()
    watcher = threading.Thread(target=lambda: seen.append(begun.wait()))
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        begun.set()
        assert any(function(matrix) is not None and seen for _ in range(200_000))
    finally:
        sys.setswitchinterval(usual)
        watcher.join()
