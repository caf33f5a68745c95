"""The properties that every loss must have."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from riata.linear.families import FAMILIES

each_family = pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name].loss])
seeds = st.integers(0, 10**6)

HALF_DEVIANCES = {
    "binomial": lambda y, link: np.logaddexp(0, (1 - 2 * y) * link)[0],
    "poisson": lambda y, link: special.kl_div(y, np.exp(link))[0],
    "multinomial": lambda y, link: -np.sum(y * special.log_softmax(link, axis=0), axis=0),
}


def draw(name, seed, n=37, spread=2):
    """Targets and a link as (outputs, rows), and weights that sum to one."""
    rng = np.random.default_rng(seed)
    if FAMILIES[name].coupled:
        y = np.eye(3)[:, rng.integers(3, size=n)].copy()
    else:
        y = rng.integers(2 if FAMILIES[name].classifies else 9, size=(1, n)).astype(float)
    weight = rng.integers(1, 4, n)
    return y, spread * rng.normal(size=y.shape), weight / weight.sum()


def probe(name, y, link, weight, dual=None):
    return FAMILIES[name].loss(y, weight).probe(link, np.zeros_like(link) if dual is None else dual)


@each_family
@given(seed=seeds, spread=st.sampled_from([1e-9, 1, 10, 100]))
def test_the_value_is_the_mean_half_deviance_to_rounding(name, seed, spread):
    y, link, weight = draw(name, seed, spread=spread)
    assert probe(name, y, link, weight)[0] == pytest.approx(HALF_DEVIANCES[name](y, link) @ weight, rel=1e-14)


@each_family
@given(seed=seeds)
def test_residual_and_curvature_are_the_numerical_derivatives(name, seed):
    y, link, weight = draw(name, seed)
    step = 1e-5 * draw(name, seed + 1)[1]
    _, residual, curvature, _ = probe(name, y, link, weight)
    above, below = probe(name, y, link + step, weight), probe(name, y, link - step, weight)
    assert (below[0] - above[0]) / 2 == pytest.approx(np.sum(residual * step), abs=1e-12)
    if FAMILIES[name].coupled:
        step = step - np.sum(curvature * step, axis=0) / weight
    assert_allclose((below[1] - above[1]) / 2, curvature * step, atol=1e-13, rtol=1e-6)


@each_family
@given(seed=seeds)
def test_weights_are_repeats(name, seed):
    y, link, _ = draw(name, seed)
    count = np.random.default_rng(seed).integers(4, size=y.shape[1])
    rows = np.arange(len(count)).repeat(count)
    weighted = probe(name, y, link, count / len(rows))
    repeated = probe(name, y[:, rows].copy(), link[:, rows].copy(), np.full(len(rows), 1 / len(rows)))
    assert weighted[0] == pytest.approx(repeated[0], rel=1e-13)
    for ours, theirs in zip(weighted[1:3], repeated[1:3], strict=True):
        assert_allclose(ours, [np.bincount(rows, part, len(count)) for part in theirs], atol=1e-15)


@each_family
@given(seed=seeds)
def test_the_conjugate_closes_fenchels_inequality_only_at_the_gradient(name, seed):
    y, link, weight = draw(name, seed)

    def gap(dual):
        value, _, _, conjugate = probe(name, y, link, weight, dual)
        return value + conjugate + np.sum(dual * link)

    assert gap(probe(name, y, link, weight)[1]) == pytest.approx(0, abs=1e-12)
    assert gap(probe(name, y, link + draw(name, seed + 1)[1], weight)[1]) > 1e-3


@each_family
def test_everything_is_finite_at_any_margin(name):
    y, link, weight = draw(name, 0, spread=1e12)
    assert all(np.isfinite(part).all() for part in probe(name, y, link, weight))
