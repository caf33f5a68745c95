import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import riata
from riata.svm._rows import DenseRows
from riata.svm._steps import Steps
from riata.svm.objective import Objective
from tests.support import data
from tests.support.svm import gram_matrix, kernel_objective, linear_objective


def excess(model, X, y, weight=None):
    """Over LIBSVM's objective, as a share of it."""
    counts = np.ones(len(y)) if weight is None else weight
    C = 1 / (model.alpha * counts.sum())
    peer = svm.SVC(kernel="linear", C=C, tol=1e-5).fit(X - X.mean(axis=0), y, counts)
    optimum = linear_objective(peer, X - X.mean(axis=0), y, C, weight=counts)
    return linear_objective(model, X, y, C, weight=counts) / optimum - 1


@pytest.mark.parametrize(
    "settings",
    [{}, {"batch_size": 16}, {"project": True}, {"average": False}, {"shrinking": False}, {"tol": None}],
    ids=str,
)
@pytest.mark.parametrize("rare", [0.5, 0.03])
def test_the_steps_alone_get_within_two_percent_on_uncentred_columns(settings, rare):
    X, score = data.regression(2000, 10, noise=1.5)
    X, y = X + 50, (score > np.quantile(score, 1 - rare)).astype(int)
    model = riata.PegasosClassifier(1e-2, max_iter=200, **settings).fit(X, y)
    assert not model.finished_exactly_
    assert excess(model, X, y) <= np.fmin(model.dual_gap_ + 1e-6, 0.02)


@given(st.integers(0, 999), st.floats(-4, 1), st.booleans())
def test_the_default_stop_is_within_two_percent(seed, exponent, weighted):
    X, y = data.classification(100, 5, seed=seed)
    weight = data.counted_rows(100, seed=seed)[0] if weighted else None
    model = riata.PegasosClassifier(10**exponent, random_state=seed).fit(X, y, weight)
    assert excess(model, X, y, weight) <= 0.02


def test_the_objective_is_reported_by_epoch_and_ends_at_the_models():
    X, y = data.classification(500)
    model = riata.PegasosClassifier(1e-3, max_iter=30, tol=None).fit(X, y)
    assert model.objective_.shape == (30,) == (model.n_iter_,)
    assert model.objective_[-1] == pytest.approx(1e-3 * linear_objective(model, X, y, 2))
    assert model.objective_[0] > model.objective_[-2] > 0.99 * model.objective_[-1]


def test_full_batches_follow_the_textbook_while_no_step_reaches_its_margin():
    X, y = data.classification(50)
    sign, w = 2 * y - 1, np.zeros(4)
    model = riata.PegasosClassifier(5.0, batch_size=50, average=False, fit_intercept=False)
    for t in range(1, 4):
        w -= 50 / (5 * (50 * t + 1)) * (5 * w - (sign * (sign * (X @ w) < 1)) @ X / 50)
        assert_allclose(model.partial_fit(X, y, [0, 1]).coef_[0], w)


@pytest.mark.parametrize(("project", "length"), [(False, 30), (True, 10)])
def test_a_step_ends_past_its_margin_or_at_the_edge_of_the_ball(project, length):
    rows, vector = DenseRows(np.array([[0.03, 0.04]]), np.zeros(2)), np.zeros(4)
    facts = np.array([[1, 100, 0.05**2]])
    Steps(0.01, 0, 1, project, 0).run(rows, np.arange(1), facts, 1, vector, np.empty(1), np.empty(1))
    assert_allclose(vector[:2], length * np.array([0.6, 0.8]))


def test_sparse_rows_take_the_same_steps():
    X, y = data.classification(300, 40, density=0.2)
    model = riata.PegasosClassifier(1e-2, max_iter=5, tol=None, project=True)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(sparse.csr_array(X), y).decision_function(X), expected, atol=1e-6)


def test_a_seed_fixes_the_order():
    X, y = data.classification(300)
    first, again, other = (
        riata.PegasosClassifier(0.01, random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).all()


def test_badly_scaled_columns_go_to_the_exact_solver_unless_the_epochs_are_set():
    X, y = data.classification(300)
    X = X * [1, 1, 30, 100]
    model = riata.PegasosClassifier(0.01).fit(X, y)
    assert model.finished_exactly_
    assert excess(model, X, y) <= 0.02
    assert "then the exact solver" in model.summary().facts["epochs"]
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not model.set_params(max_iter=3).fit(X, y).finished_exactly_


@pytest.mark.parametrize("settings", [{}, {"batch_size": 8, "project": True}], ids=str)
def test_the_kernel_form_gets_within_two_percent_of_libsvm(settings):
    X, y = data.classification(400, 2)
    gram = gram_matrix(X, "rbf", gamma=0.5)
    model = riata.PegasosClassifier(0.01, kernel="rbf", gamma=0.5, max_iter=200, **settings).fit(X, y)
    peer = svm.SVC(C=0.25, kernel="precomputed", tol=1e-6).fit(gram, y)
    assert kernel_objective(model, gram, y, 0.25) <= 1.02 * kernel_objective(peer, gram, y, 0.25)
    assert_allclose(
        model.decision_function(X), gram[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    )
    assert not hasattr(model, "coef_")
    assert not hasattr(model, "partial_fit")
    assert model.summary().facts["kernel"] == "rbf, gamma=0.5"


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("height", [7, 500])
def test_a_stream_of_unix_times_nears_the_optimum(container, height):
    X, y = data.classification(1500, 5)
    X, model = X + data.UNIX_TIME * np.eye(5)[0], riata.PegasosClassifier(0.05)
    for _ in range(2):
        model = pickle.loads(pickle.dumps(model))
        for top in range(0, 1500, height):
            model.partial_fit(container(X[top : top + height]), y[top : top + height], [0, 1])
    assert excess(model, X, y) <= 0.02


def test_a_stream_goes_on_from_a_fit_with_its_table():
    X, y = data.classification(600, n_classes=3)
    table = pd.DataFrame(X, columns=list("abcd")).assign(kind=["x", "y"] * 300)
    model = riata.PegasosClassifier(0.01).fit(table, y)
    before, epochs = model.coef_, model.n_iter_
    model.partial_fit(table[table.columns[::-1]][:1], y[:1])
    assert_allclose(model.coef_, before, atol=0.01)
    assert model.objective_.shape == (3, epochs + 1)
    assert "kind[y]" in str(model.summary())


def test_a_stream_names_what_is_wrong_with_its_classes():
    X, y = data.classification()
    model = riata.PegasosClassifier()
    with pytest.raises(ValueError, match="classes must list"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match=r"y holds \[2\]"):
        model.partial_fit(X, y, [0, 1]).partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="class_weight must be a dict"):
        model.set_params(class_weight="balanced").partial_fit(X, y)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_stream_learns_narrow_columns_beside_wide_ones(container):
    X, y = data.classification(10_000, 6)
    X = container(X * np.geomspace(0.1, 1000, 6))
    stream = riata.PegasosClassifier()
    for top in range(0, len(y), 500):
        stream.partial_fit(X[top : top + 500], y[top : top + 500], classes=[0, 1])
    assert stream.score(X, y) > riata.LinearSVC(loss="hinge").fit(X, y).score(X, y) - 0.02


def test_a_handover_still_tells_apart_the_classes_that_lie_between_others():
    """The exact optimum of those classes is w = 0, and scores 0.4."""
    X, score = data.regression(20_000, 3, noise=0.5)
    X, y = X / X.std(axis=0), np.digitize(score, np.quantile(score, np.arange(1, 8) / 8))
    model = riata.PegasosClassifier(3e-5).fit(X, y)
    assert model.finished_exactly_
    assert model.dual_gap_ <= 0.02
    assert model.score(X, y) > 0.43


def test_a_model_whose_square_is_negative_as_under_a_sigmoid_is_not_stretched():
    sign = np.array([-1.0, 1.0])
    value, stretch, _ = Objective(sign, np.ones(2), 1).calibrate(2 * sign, -3, 0, 1e-4)
    assert (value, stretch) == (-1.5, 1)
