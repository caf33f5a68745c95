"""The one pass that checks and copies a fit's rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import riata
from riata._core.threads import using_threads
from riata.neighbors.storage import copied


@given(
    shape=st.sampled_from([(1, 1), (1, 9), (9, 1), (130, 8), (300, 21), (40_001, 21)]),
    dtype=st.sampled_from([np.float32, np.float64]),
    order=st.sampled_from("CF"),
    odd=st.sampled_from([-99, np.nan, -np.inf]),
    place=st.floats(0, 1),
)
def test_a_copy_is_exact_and_misses_no_value(shape, dtype, order, odd, place):
    X = np.random.default_rng(0).random(shape, dtype).copy(order)
    X.flat[int(place * (X.size - 1))] = odd
    with using_threads(2):
        rows, size = copied(X)
    assert_array_equal(rows, X)
    assert_array_equal(size, abs(odd))
    assert rows.flags.c_contiguous
    assert not np.shares_memory(rows, X)


def test_a_fit_names_a_missing_value_although_it_prepares_no_search():
    X = np.ones((50, 30), order="F")
    X[49, 27] = np.nan
    with pytest.raises(ValueError, match=r"NaN in column 27"):
        riata.NearestNeighbors().fit(X)


def test_repeated_sparse_entries_whose_sum_overflows_are_refused():
    X = sparse.csr_array(([1e308, 1e308, 1], [0, 0, 1], [0, 2, 3]), (2, 2))
    with pytest.raises(ValueError, match="infinity in column 0"):
        riata.NearestNeighbors().fit(X)
