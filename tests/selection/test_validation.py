"""The curve, its rules and the extension of a grid, on losses that are known in closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata import CVCurve
from riata.selection.validation import cross_validate, extend_geometric

GRID = np.geomspace(1, 0.1, 10)


def curve(mean, spread):
    """Two folds, whose standard error is `spread`."""
    losses = np.array(mean) + np.outer([-1, 1], spread)
    return CVCurve(np.arange(len(mean)), losses, np.ones(2))


def test_equal_folds_give_the_usual_standard_error_in_any_unit():
    losses = np.random.default_rng(0).random((5, 10))
    for unit in (1e-250, 1, 1e250):
        result = CVCurve(GRID, unit * losses, np.full(5, 3.0))
        assert_allclose(result.mean / unit, losses.mean(axis=0))
        assert_allclose(result.se / unit, losses.std(axis=0, ddof=1) / np.sqrt(5))


def test_the_rule_uses_the_standard_error_at_the_minimum():
    result = curve([9, 5, 3.5, 3, 4], [8, 8, 0, 1, 0])
    assert (result.best, result.best_1se) == (3, 2)


def test_ties_go_to_the_simpler_model():
    assert curve([2, 1, 1, 1], np.zeros(4)).best == 1


def test_a_value_without_a_loss_is_never_chosen():
    result = curve([np.nan, np.inf, 2, 1], [0, 0, 0, 2])
    assert (result.best, result.best_1se) == (3, 2)


def select(loss, grid=GRID):
    return cross_validate(lambda values: np.tile(loss(values), (2, 1)), grid, np.ones(2), extend_geometric)


@pytest.mark.parametrize("optimum", [0.003, 0.3, 30])
def test_the_grid_grows_towards_the_minimum_and_stays_in_order(optimum):
    result = select(lambda values: np.log(values / optimum) ** 2).curve
    assert optimum / 2 < result.best < 2 * optimum
    assert 0 < result.index() < len(result.values) - 1
    assert (np.diff(result.values) < 0).all()
    assert_allclose(result.mean, np.log(result.values / optimum) ** 2)
    assert (len(result.values) == len(GRID)) == (optimum == 0.3)


def test_a_loss_that_falls_for_ever_ends_the_search():
    assert len(GRID) < len(select(np.log).curve.values) < 200


def test_a_curve_that_has_levelled_out_is_not_extended():
    assert len(select(lambda values: 1 + values**12).curve.values) == len(GRID)


def test_losses_that_are_all_nan_are_an_error():
    with pytest.raises(ValueError, match=r"scoring.*NaN"):
        select(lambda values: values * np.nan)
