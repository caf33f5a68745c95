import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from riata._core._affine import affine
from riata._core._buffer import Order, sparse_order
from riata.linear._chances import both_sides, softmax_in_place


def with_long_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


FORMS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "C32": lambda X: X.astype(np.float32, order="C"),
    "F32": lambda X: X.astype(np.float32, order="F"),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "csr64": lambda X: with_long_indices(sparse.csr_array(X)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (300, 17), (5, 9000), (40_000, 30)])
@pytest.mark.parametrize("outputs", [(), (1,), (5,)])
def test_the_link_is_the_plain_product_for_any_storage_and_threads(form, shape, outputs):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, shape).astype(float)
    coef = rng.normal(size=(*outputs, shape[1]))
    intercept = rng.normal(size=outputs) if outputs else 0.25
    stored = FORMS[form](X)
    link = affine(stored, coef, intercept, 1)
    assert_allclose(link, X @ coef.T + intercept, atol=1e-10, strict=True)
    assert_array_equal(affine(stored, coef, intercept, 3), link)
    assert_allclose(affine(stored, np.asfortranarray(coef), intercept), link, atol=1e-10)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(sorted(FORMS)), st.integers(1, 300), st.integers(1, 140), st.integers(1, 18))
def test_rows_and_outputs_of_every_length_are_summed_in_float64(form, n, p, n_outputs):
    rng = np.random.default_rng([n, p])
    X = rng.integers(-9, 10, (n, p)) * (rng.random((n, p)) < rng.random((n, 1)))
    coef = rng.integers(-(2**30), 2**30, (n_outputs, p)) * 1.0
    for chosen in (coef, coef[0]):
        assert_array_equal(affine(FORMS[form](X * 1.0), chosen, 0.5), X @ chosen.T + 0.5)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_missing_value_is_seen_even_under_a_zero_coefficient(form, value):
    X = np.ones((20_000, 7))
    X[-1, 3] = value
    assert affine(FORMS[form](X), np.zeros(7), 0.0) is None


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.data())
def test_sparse_indices_are_judged_as_by_their_definition(data):
    matrix = sparse.csr_array((3, 4))
    indices = data.draw(st.lists(st.integers(-1, 4) | st.integers(0, 3), max_size=5))
    inner = data.draw(st.lists(st.integers(-1, 6) | st.integers(0, 2), min_size=2, max_size=2))
    starts = [0, *inner, len(indices)]
    matrix.data, matrix.indices, matrix.indptr = np.ones(len(indices)), np.int32(indices), np.int32(starts)
    sound = starts == sorted(starts) and all(0 <= index < 4 for index in indices)
    rows = [indices[starts[i] : starts[i + 1]] for i in range(3)]
    rising = all(row == sorted(set(row)) for row in rows)
    assert sparse_order(matrix) == (Order.CANONICAL if rising else Order.UNORDERED) * sound
    assert (affine(matrix, np.ones(4), 0.0) is not None) == sound


def test_probabilities_are_exact_in_both_tails():
    link = np.array([-np.inf, -800, -600, -30, -1, 0, 1e-9, 2, 40, 650, np.inf])
    assert_allclose(both_sides(link), special.expit(np.outer(link, [-1, 1])), rtol=1e-14)
    scores = np.random.default_rng(0).normal(size=(3000, 7)) * 60
    expected = special.softmax(scores, axis=1)
    softmax_in_place(scores)
    assert_allclose(scores, expected, rtol=1e-13)
    infinite = np.array([[np.inf, np.inf, -np.inf]])
    softmax_in_place(infinite)
    assert_array_equal(infinite, [[0.5, 0.5, 0]])
