import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import riata
from tests.support import data
from tests.support.svm import dual_optimum, least_hinge_loss, linear_objective

each_loss = pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


@given(st.integers(0, 999), st.integers(1, 30), st.floats(-3, 2), st.booleans(), st.booleans())
def test_the_objective_is_a_general_solvers(seed, p, exponent, squared, intercept):
    X, y = data.classification(30, p, seed=seed)
    C, loss = 10**exponent, "squared_hinge" if squared else "hinge"
    model = riata.LinearSVC(loss=loss, C=C, fit_intercept=intercept, tol=1e-9).fit(X, y)
    optimum = dual_optimum(X @ X.T, y, C, squared=squared, intercept=intercept)
    assert linear_objective(model, X, y, C, squared=squared) == pytest.approx(optimum, rel=1e-5)


@each_loss
@each_container
@pytest.mark.parametrize("shape", [(2000, 10), (300, 600)])
def test_the_gap_bounds_the_excess_over_liblinears_objective(loss, container, shape):
    X, y = data.classification(*shape, density=0.3)
    settings = {"loss": loss, "C": 0.1, "fit_intercept": False}
    model = riata.LinearSVC(**settings).fit(container(X), y)
    peer = svm.LinearSVC(**settings, tol=1e-8, max_iter=100_000, random_state=0).fit(X, y)
    ours, theirs = (linear_objective(m, X, y, 0.1, squared=loss != "hinge") for m in (model, peer))
    assert -1e-7 <= ours / theirs - 1 <= model.dual_gap_ + 1e-12 <= 1e-3


@each_loss
@each_container
@pytest.mark.parametrize("shift", [100, data.UNIX_TIME])
def test_moving_every_column_moves_only_the_intercept(loss, container, shift):
    X, y = data.classification()
    plain, moved = (riata.LinearSVC(loss=loss, tol=1e-10).fit(rows, y) for rows in (X, container(X + shift)))
    assert_allclose(moved.coef_, plain.coef_, atol=1e-5)
    assert_allclose(moved.decision_function(X + shift), plain.decision_function(X), atol=1e-4)


@each_container
@pytest.mark.parametrize(
    "model", [riata.LinearSVC(loss="hinge"), riata.SVC(kernel="linear")], ids=["primal", "svc"]
)
def test_huge_columns_reach_the_least_hinge_loss(container, model):
    X, y = data.classification(200, 3)
    scaled = container(X * [1e4, 1e5, 1e6])
    assert linear_objective(model.fit(scaled, y), scaled, y, 1) <= 1.001 * least_hinge_loss(X, y)


@each_loss
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_hard_margin_is_the_distance_between_the_hulls(loss, unit):
    X, y = data.classification(300, 3)
    X[:, 0] = np.where(y, 1, -1) * (0.05 + np.abs(X[:, 0]))
    X[np.argmax(y)], X[np.argmin(y)] = [0.01, 0, 0], [-0.02, 0, 0]
    model = riata.LinearSVC(loss=loss, C=np.inf).fit(unit * X, y)
    assert model.margin_ == pytest.approx(0.03 * unit, rel=1e-3)
    assert np.min((2 * y - 1) * model.decision_function(unit * X)) == pytest.approx(1)


@each_container
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("X", [data.classification(500)[0], np.zeros((500, 2)), np.ones((500, 2))])
def test_classes_that_overlap_have_no_hard_margin(container, fit_intercept, X):
    labels = np.array(["no", "yes"])[data.classification(500)[1]]
    with pytest.raises(ValueError, match="class 'yes' is not separable from class 'no'; use a finite C"):
        riata.LinearSVC(C=np.inf, fit_intercept=fit_intercept).fit(container(X), labels)


def test_each_of_several_classes_faces_the_rest():
    X, y = data.classification(n_classes=3)
    model = riata.LinearSVC().fit(X, y)
    for k in range(3):
        assert_allclose(
            model.decision_function(X)[:, k], riata.LinearSVC().fit(X, y == k).decision_function(X)
        )
    assert_allclose(model.margin_, 2 / np.linalg.norm(model.coef_, axis=1))
    assert "squared hinge loss" in str(model.summary())


def test_a_flat_stretch_of_intercepts_gives_its_middle():
    X, y = np.array([[0.0], [1], [5], [10]]), np.array([0, 0, 1, 1])
    model = riata.LinearSVC(loss="hinge", C=1e-3).fit(X, y)
    assert model.decision_function([[5]]) == pytest.approx(0, abs=1e-9)


def test_too_few_rounds_warn():
    X, y = data.classification(2000, 20)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        riata.LinearSVC(loss="hinge", C=100, max_iter=1).fit(X, y)


@pytest.mark.parametrize(
    "setting", [{"penalty": "l1", "loss": "hinge"}, {"multi_class": "crammer_singer"}, {"loss": "log"}]
)
def test_other_objectives_are_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        riata.LinearSVC(**setting).fit(*data.classification())


@each_loss
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_warm_path_scores_as_separate_fits_do(loss, class_weight, n_classes):
    X, y = data.classification(150, n_classes=4)
    y, Cs = np.minimum(y, n_classes - 1), [0.03, 0.3, 3]
    settings = {"loss": loss, "class_weight": class_weight, "tol": 1e-10}

    def score(model, X, y):
        return -np.mean(model.decision_function(X) ** 2)

    folds = {"cv": StratifiedKFold(3), "scoring": score}
    model = riata.LinearSVCCV(Cs=Cs, **folds, **settings).fit(X, y)
    search = GridSearchCV(riata.LinearSVC(**settings), {"C": Cs}, **folds).fit(X, y)
    expected = [search.cv_results_[f"split{fold}_test_score"] for fold in range(3)]
    assert_allclose(-model.cv_.fold_losses, expected, rtol=1e-4)
    assert_allclose(model.coef_, search.best_estimator_.coef_, atol=1e-6)


def test_the_default_loss_is_the_held_out_squared_hinge():
    X, y = data.classification()
    train, test = np.arange(80), np.arange(80, 120)
    model = riata.LinearSVCCV(Cs=[0.5], cv=[(train, test)], tol=1e-10).fit(X, y)
    scores = riata.LinearSVC(C=0.5, tol=1e-10).fit(X[train], y[train]).decision_function(X[test])
    assert model.cv_.mean == pytest.approx(
        np.mean(np.maximum(1 - (2 * y[test] - 1) * scores, 0) ** 2), rel=1e-4
    )


def test_the_automatic_grid_follows_the_units():
    X, y = data.classification(200, 30)
    plain, scaled = (riata.LinearSVCCV(tol=1e-8).fit(rows, y) for rows in (X, 1e4 * X))
    assert plain.Cs_[0] < plain.C_ < plain.Cs_[-1]
    assert pytest.approx(plain.C_) == scaled.C_ * 1e8


def test_a_class_with_one_row_does_not_stop_cross_validation():
    X, y = data.classification()
    y[0] = 2
    with warnings.catch_warnings(action="error"):
        assert np.isfinite(riata.LinearSVCCV(loss="hinge").fit(X, y).cv_.mean).all()


def test_the_grid_ends_at_the_hard_margin():
    X, y = data.classification(100, 2)
    X[:, 0] += 100 * y
    model = riata.LinearSVCCV(scoring=lambda model, X, y: -model.margin_).fit(X, y)
    assert model.Cs_[-1] == model.C_
    assert len(model.Cs_) == 16


@each_container
@pytest.mark.parametrize(("shape", "C"), [((300, 20), 0.02), ((40, 100), 1), ((40, 100), 100)])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_l1_penalty_meets_its_optimality_conditions(container, shape, C, fit_intercept):
    X, y = data.classification(*shape, density=0.5)
    model = riata.LinearSVC("l1", C=C, fit_intercept=fit_intercept, tol=1e-5).fit(container(X), y)
    pull = 2 * C * (2 * y - 1) * np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    used = model.coef_[0] != 0
    assert 0 < used.sum() < shape[1]
    assert_allclose(pull @ X[:, used], np.sign(model.coef_[0, used]), atol=1e-3)
    assert np.abs(pull @ X).max() <= 1.001
    assert pull.sum() * fit_intercept == pytest.approx(0, abs=1e-4)


@each_container
@each_loss
@pytest.mark.parametrize("unit", [1, 1e3])
def test_a_column_of_times_does_not_hide_the_others_from_the_automatic_grid(container, loss, unit):
    X, y = data.classification(200, 4)
    times = unit * np.random.default_rng(0).uniform(1.7e9, 1.73e9, len(y))
    wide = container(np.c_[X, times])
    plain, model = riata.LinearSVCCV(loss=loss).fit(X, y), riata.LinearSVCCV(loss=loss).fit(wide, y)
    assert model.cv_.mean.min() < 1.1 * plain.cv_.mean.min()


@pytest.mark.parametrize("C", [1e-5, 1e-3, 0.1])
def test_a_column_of_milliseconds_does_not_raise_the_optimum(C):
    X, y = data.classification(200, 4)
    wide = np.c_[X, 1e3 * np.random.default_rng(0).uniform(1.7e9, 1.73e9, len(y))]

    def objective(rows):
        model = riata.LinearSVC(loss="hinge", C=C).fit(rows, y)
        slack = np.maximum(1 - (2 * y - 1) * model.decision_function(rows), 0)
        return np.sum(model.coef_**2) / 2 + C * slack.sum()

    assert objective(wide) <= 1.001 * objective(X)


@each_container
@pytest.mark.parametrize("seed", range(4))
def test_the_l1_penalty_on_huge_separable_columns_reaches_the_linear_program(container, seed):
    X, y = data.classification(30, 60, seed=seed, density=0.3)
    X, sign = X * np.geomspace(1e2, 1e6, 60), 2.0 * y - 1
    margins = sign[:, None] * np.c_[X / 1e4, -X / 1e4, np.ones(30)]
    bounds = [(0, None)] * 120 + [(None, None)]
    least = optimize.linprog(np.r_[np.ones(120), 0], -margins, -np.ones(30), bounds=bounds).fun / 1e4
    with warnings.catch_warnings(action="error"):
        model = riata.LinearSVC("l1").fit(container(X), y)
    loss = np.sum(np.maximum(1 - sign * model.decision_function(X), 0) ** 2)
    assert np.abs(model.coef_).sum() + loss == pytest.approx(least, rel=2e-3)
