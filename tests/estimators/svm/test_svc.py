import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

import riata
from riata._core import threads
from riata.estimators.features import Features
from tests.support import data
from tests.support.processes import posix_only, run_code
from tests.support.svm import dual_optimum, gram_matrix, kernel_objective

KERNELS = ["linear", "rbf", "poly"]


@given(st.integers(0, 999), st.sampled_from(KERNELS), st.floats(-2, 2))
def test_the_objective_is_a_general_solvers(seed, kernel, exponent):
    X, y = data.classification(30, 3, seed=seed)
    settings, C = {"gamma": 0.3, "coef0": 1}, 10**exponent
    gram, model = (
        gram_matrix(X, kernel, **settings),
        riata.SVC(C=C, kernel=kernel, tol=1e-9, **settings).fit(X, y),
    )
    assert kernel_objective(model, gram, y, C) == pytest.approx(dual_optimum(gram, y, C), rel=1e-5)


@pytest.mark.parametrize("settings", [{}, {"shrinking": False}, {"cache_size": 0.5}], ids=str)
@pytest.mark.parametrize("p", [3, 60])
def test_the_gap_bounds_the_excess_over_libsvms_objective(settings, p):
    X, y = data.classification(1800, p, noise=0.5)
    gram = gram_matrix(X, "rbf", gamma=0.2 / p)
    model = riata.SVC(C=10, gamma=0.2 / p, **settings).fit(X, y)
    peer = svm.SVC(C=10, kernel="precomputed", tol=1e-6).fit(gram, y)
    excess = kernel_objective(model, gram, y, 10) / kernel_objective(peer, gram, y, 10) - 1
    assert -1e-5 <= excess <= model.dual_gap_ <= 1e-3


@pytest.mark.parametrize("kernel", [*KERNELS, "sigmoid"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_and_votes_are_laid_out_as_scikit_learns(kernel, n_classes):
    X, y = data.classification(n_classes=n_classes)
    settings = {"kernel": kernel, "gamma": 0.02 if kernel == "sigmoid" else 0.3, "tol": 1e-9}
    ours, theirs = (kind(**settings, class_weight={0: 1.37}).fit(X, y) for kind in (riata.SVC, svm.SVC))
    for name in ("support_", "n_support_", "support_vectors_", "class_weight_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for name in ["dual_coef_", "intercept_"] + ["coef_"] * (kernel == "linear"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    grid = data.classification(500, seed=1)[0]
    for options in ({}, {"break_ties": True}, {"break_ties": False, "decision_function_shape": "ovo"}):
        ours.set_params(**options), theirs.set_params(**options)
        assert np.mean(ours.predict(grid) == theirs.predict(grid)) > 0.995
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("kind", [riata.SVC, riata.PegasosClassifier])
def test_named_precomputed_and_callable_kernels_agree(kind):
    (X, y), new = data.classification(n_classes=3), data.classification(30, seed=1)[0]
    weight, _ = data.counted_rows(len(y))

    def rbf(A, B):
        return gram_matrix(A, "rbf", B, gamma=0.3)

    def scores(kernel, train, test):
        model = kind(kernel=kernel, gamma=0.3, tol=1e-10).fit(train, y, weight)
        assert (weight[model.support_] > 0).all()
        return model.decision_function(test)

    expected = scores("rbf", X, new)
    assert_allclose(scores(rbf, X, new), expected, atol=1e-4)
    assert_allclose(scores("precomputed", rbf(X, X), rbf(new, X)), expected, atol=1e-4)


def test_a_precomputed_kernel_is_split_on_both_axes():
    X, y = data.classification()
    expected = cross_val_score(riata.SVC(kernel="linear", tol=1e-9), X, y)
    assert_allclose(cross_val_score(riata.SVC(kernel="precomputed", tol=1e-9), X @ X.T, y), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "precomputed"}, "square matrix"),
        ({"kernel": "gauss"}, "kernel must be"),
        ({"kernel": lambda A, B: A}, "a value for each pair"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, "kernel returned NaN"),
        ({"kernel": "poly", "gamma": 1e200}, "overflow"),
        ({"kernel": "sigmoid", "C": np.inf}, "finite C"),
        ({"gamma": -1}, "gamma"),
        ({"degree": 1.5}, "degree"),
        ({"cache_size": 0}, "cache_size"),
        ({"decision_function_shape": "all"}, "decision_function_shape"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        riata.SVC(**settings).fit(*data.classification())


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_rbf_kernel_and_its_width_ignore_unix_times(container):
    X, y = data.classification()
    shifted = container(X + data.UNIX_TIME * np.eye(4)[0])
    model = riata.SVC().fit(shifted, y)
    plain = riata.SVC(gamma=1 / X.var(axis=0).sum()).fit(X, y)
    assert_allclose(model.decision_function(shifted), plain.decision_function(X), atol=1e-3)
    assert (model.support_vectors_ != shifted[model.support_]).sum() == 0


def test_the_hard_margin_of_two_points_is_their_distance_under_the_kernel():
    model = riata.SVC(C=np.inf, gamma=0.5).fit([[0], [2]], [0, 1])
    assert model.margin_ == pytest.approx(np.sqrt(2 - 2 * np.exp(-2)))


def test_a_hard_margin_holds_every_row():
    X, _ = data.regression(900, 2)
    y = (np.hypot(*X.T) > 1.2).astype(int)
    model = riata.SVC(C=np.inf, kernel="poly", degree=2, coef0=1).fit(X, y)
    assert np.min((2 * y - 1) * model.decision_function(X)) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [40, 3000])
def test_classes_that_overlap_have_no_hard_margin(kernel, n):
    X, y = data.classification(n, 2)
    X[np.argmax(y)] = X[np.argmin(y)]
    with pytest.raises(ValueError, match="class 0 is not separable from class 1"):
        riata.SVC(C=np.inf, kernel=kernel).fit(X, y)


def test_a_polynomial_kernel_on_unscaled_columns_reaches_its_optimum():
    X, y = data.classification(300, 3)
    assert riata.SVC(kernel="poly", degree=2, gamma=1, coef0=1).fit(X * [1, 10, 100], y).dual_gap_ <= 1e-3


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model = riata.SVC(max_iter=5).fit(*data.classification())
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [5])


def test_threads_change_no_bit_of_a_fit_by_working_sets(monkeypatch):
    monkeypatch.setattr(threads, "_SMALLEST_PIECE", 100)
    X, y = data.classification(1500)
    assert_array_equal(*(riata.SVC(n_jobs=count).fit(X, y).decision_function(X) for count in (1, 3)))


def test_calibration_gives_probabilities():
    X, y = data.classification(300)
    chance = CalibratedClassifierCV(riata.SVC(), ensemble=False).fit(X, y).predict_proba(X)[:, 1]
    assert chance[y == 1].mean() > 0.7 > 0.3 > chance[y == 0].mean()


def test_a_summary_names_the_kernel_and_counts_the_support():
    X, y = data.classification(n_classes=3)
    model = riata.SVC(gamma=0.25).fit(X, y)
    assert model.summary().facts["kernel"] == "rbf, gamma=0.25"
    assert model.summary().to_frame()["support vectors"].tolist() == model.n_support_.tolist()
    assert "class 0 against 2" in str(riata.SVC(kernel="linear").fit(X, y).summary())


@posix_only
def test_ctrl_c_stops_long_fits():
    stopped = run_code("""
        import signal, numpy as np, riata
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(200_000, 20)), rng.integers(2, size=200_000)
        for model in riata.SVC(C=1000), riata.PegasosClassifier(tol=None, max_iter=10**9):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                model.fit(X, y)
            except KeyboardInterrupt:
                print(hasattr(model, "classes_"))
    """)
    assert stopped.split() == ["False", "False"]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_worker_whose_fit_was_abandoned_stops_at_its_next_round(kernel):
    X, y = data.classification(50, 3)
    abandoned = threading.Event()
    abandoned.set()
    token = threads._cancelled.set(abandoned)
    try:
        with pytest.raises(CancelledError):
            riata.SVC(kernel=kernel).fit(X[:, :1] + 10 * y[:, None], y)
    finally:
        threads._cancelled.reset(token)


def test_a_dense_fit_predicts_sparse_rows_without_filling_them_in():
    X, y = data.classification(100, 30, density=0.1)
    X[:, 0] += data.UNIX_TIME
    model, rows = riata.SVC().fit(X, y), sparse.csr_array(X)
    assert_allclose(model.decision_function(rows), model.decision_function(X), atol=1e-9)
    assert model._against_support(Features(rows, None))[2].X.nnz <= rows.nnz


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_hard_margin_of_unscaled_breast_cancer_is_certified(kernel):
    X, y = load_breast_cancer(return_X_y=True)
    model = riata.SVC(C=np.inf, kernel=kernel).fit(X, y)
    assert model.dual_gap_ <= 1e-3
    assert np.min((2 * y - 1) * model.decision_function(X)) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_row_scores_the_same_alone_and_among_many(kernel, container):
    X, y = data.classification(300, 20, n_classes=4, density=0.5)
    model = riata.SVC(kernel=kernel, decision_function_shape="ovo").fit(container(X), y)
    assert_allclose(model.decision_function(X[:1]), model.decision_function(X)[:1], atol=1e-10)


@pytest.mark.parametrize("cache_size", [200, 1e-3])
def test_each_pair_of_small_classes_gets_libsvms_machine(cache_size):
    random = np.random.default_rng(0)
    X, y, weight = random.normal(size=(500, 3)), random.integers(0, 4, 500), random.uniform(0.5, 2, 500)
    settings = {"gamma": 0.5, "tol": 1e-9, "decision_function_shape": "ovo"}
    model = riata.SVC(cache_size=cache_size, **settings).fit(X, y, weight)
    peer = svm.SVC(**settings).fit(X, y, weight)
    assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-3)
