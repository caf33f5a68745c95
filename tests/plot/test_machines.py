import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import riata
from riata import plot
from tests.support import data


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("machine", [riata.SVC(), riata.SVC(kernel="linear"), riata.LinearSVC(loss="hinge")])
def test_margins_lie_where_the_score_is_one_and_support_vectors_are_ringed(machine):
    X, y = data.classification(60, 2, noise=0.5)
    model = make_pipeline(StandardScaler(), machine).fit(X, y)
    ax = plot.boundary(model, X, y, resolution=30)
    *_, margins, rings = ax.collections
    for level, path in zip((-1, 1), margins.get_paths(), strict=True):
        assert_allclose(model.decision_function(path.vertices), level, atol=0.01)
    inside = X[(2 * y - 1) * model.decision_function(X) < 1.001]
    assert_allclose(np.sort(rings.get_offsets(), axis=0), np.sort(inside, axis=0))
    assert labels(ax)[-2:] == ["margins", "support vectors"]


def test_several_classes_get_rings_alone_and_other_models_neither():
    X, y = data.classification(60, 2, n_classes=3)
    assert labels(plot.boundary(riata.SVC().fit(X, y), X, y, resolution=30))[3:] == ["support vectors"]
    assert labels(plot.boundary(riata.LogisticRegression().fit(X, y), X, y, resolution=30))[3:] == []


def test_other_rows_are_ringed_by_their_own_margins():
    X, y = data.classification(60, 2, noise=0.5)
    model = riata.SVC().fit(X[::-1], y[::-1])
    rings = plot.boundary(model, X, y, resolution=30).collections[-1].get_offsets()
    assert_allclose(rings, X[(2 * y - 1) * model.decision_function(X) <= 1.01])
