import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal

import riata


def test_the_trials_are_drawn_in_order_under_the_best_so_far():
    result = riata.minimize(lambda params: params["x"], {"x": [5, 7, np.nan, 2, 3]})
    ax = riata.plot.search(result)
    assert_array_equal(ax.collections[0].get_offsets(), [[0, 5], [1, 7], [3, 2], [4, 3]])
    so_far, failed, best = ax.lines
    assert list(so_far.get_ydata()) == [5, 5, 2, 2]
    assert (list(failed.get_xdata()), best.get_xydata().tolist()) == ([2], [[3, 2]])


def test_a_score_rises_and_each_round_of_halving_is_its_own(table):
    space = {"alpha": riata.Space.grid(1e-3, 1e3, 8, log=True)[::-1]}
    search = riata.SearchCV(riata.Ridge(), space, halving=2, min_resources=40, scoring="r2").fit(*table)
    ax = riata.plot.search(search)
    assert [len(dots.get_offsets()) for dots in ax.collections] == [8, 4]
    assert ax.lines[1].get_ydata()[-1] == search.best_score_
    assert ax.get_ylabel() == "cross-validated r2"
    assert riata.plot.search(search, "alpha").get_xscale() == "log"


def test_a_parameter_of_one_branch_shows_its_trials_and_names_stay_text():
    result = riata.minimize(len, {"kind": {"a": {"$x^$": ["$\\bad{$", None]}, "b": {}}})
    ax = riata.plot.search(result, "$x^$")
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$\\bad{$", "None"]
    assert len(ax.collections[0].get_offsets()) == 2


def test_bad_arguments_leave_no_figure():
    with pytest.raises(ValueError, match="fitted SearchCV"):
        riata.plot.search(riata.SearchCV(riata.Ridge(), {"alpha": [1]}))
    with pytest.raises(ValueError, match="param must be one of 'x'"):
        riata.plot.search(riata.minimize(len, {"x": [1]}), "y")
    assert not pyplot.get_fignums()
