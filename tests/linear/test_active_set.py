"""The small exact lasso meets the optimality conditions from any start."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riata.linear.active_set import minimise


@given(st.integers(0, 2**32 - 1), st.integers(1, 8), st.integers(1, 12))
def test_the_minimum_is_stationary_and_gains_what_it_says(seed, n, p):
    rng = np.random.default_rng(seed)
    # Small integers make ties, repeated columns and columns of zeros.
    matrix, target = rng.integers(-1, 2, (n, p)).astype(float), rng.normal(size=n)
    lasso = rng.choice([0, 0.1, 0.1, 1], p)
    lower, upper = rng.choice([-np.inf, -np.inf, -0.5, 0, 0.1], p), rng.choice([np.inf, np.inf, 0.1, 0.5], p)
    start = np.clip(rng.normal(size=p) * rng.integers(2, size=p) * matrix.any(axis=0), lower, upper)
    coef, gain, reached = minimise(matrix, target, start, lasso, lower, upper)
    residual = target - matrix @ (coef - start)
    moved = coef + residual @ matrix
    assert reached
    np.testing.assert_allclose(coef, np.clip(moved - np.clip(moved, -lasso, lasso), lower, upper), atol=1e-9)
    fall = (target @ target - residual @ residual) / 2 + lasso @ (np.abs(start) - np.abs(coef))
    assert abs(gain - fall) < 1e-9
