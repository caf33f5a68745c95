"""Pictures of trees and of boosting."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_circles

import riata
from riata import plot

X, Y = make_circles(101, noise=0.1, factor=0.5, random_state=0)


def test_a_tree_has_a_box_for_each_node_and_none_overlap(table):
    frame, y = table
    model = riata.DecisionTreeRegressor(max_depth=3).fit(frame.rename(columns={"a": r"$\bad{$"}), y)
    ax = plot.tree(model)
    ax.figure.canvas.draw()
    boxes = [text for text in ax.texts if text.get_bbox_patch()]
    assert len(boxes) == model.tree_.node_count
    assert r"$\bad{$ <=" in boxes[0].get_text()
    assert not any(a.overlaps(b) for a, b in combinations([box.get_window_extent() for box in boxes], 2))


def test_the_curves_end_at_the_models_errors_and_lie_under_the_bound():
    model = riata.AdaBoostClassifier().fit(X[:60], Y[:60])
    training, test, bound = (
        line.get_ydata() for line in plot.boosting(model, X[:60], Y[:60], X[60:], Y[60:]).lines
    )
    assert test[-1] == 1 - model.score(X[60:], Y[60:])
    assert (training <= bound).all()


def test_the_rows_that_a_round_misses_have_half_the_next_ones_ink():
    model = riata.AdaBoostClassifier().fit(X, Y)
    drawn = plot.boosting(model, X, Y, round=4).collections[-2:]
    wrong = [
        model.estimators_[2].predict(np.array(dots.get_offsets())) != k
        for k, dots in zip((1, 0), drawn, strict=True)
    ]
    assert_allclose(
        np.average(np.concatenate(wrong), weights=np.concatenate([d.get_sizes() for d in drawn])), 0.5
    )
    with pytest.raises(ValueError, match="round=99"):
        plot.boosting(model, X, Y, round=99)
