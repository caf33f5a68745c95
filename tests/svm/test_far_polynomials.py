"""A polynomial kernel loses no accuracy on rows so far from zero that its values are mostly rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import riata
from riata.svm import polynomial
from tests.support import data
from tests.support.svm import dual_optimum, least_hinge_loss


@pytest.mark.parametrize("offset", [2000, 1e6, 1.7e9])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_polynomial_kernel_far_from_zero_leaves_the_least_loss_of_its_free_terms(offset, container):
    """Next to the cubic terms, those of lower degree are then as good as unpenalised."""
    X, y = data.classification(200, 3)
    far = container(X + np.eye(3)[0] * offset)
    model = riata.SVC(kernel="poly").fit(far, y)
    loss = np.maximum(1 - (2 * y - 1) * model.decision_function(far), 0).sum()
    quadratic = np.c_[X, X[:, 1:] ** 2, X[:, 1] * X[:, 2]]
    assert model.dual_gap_ <= 1e-3
    assert loss + 2 / model.margin_**2 <= 1.002 * least_hinge_loss(quadratic, y)


@pytest.mark.parametrize(("degree", "coef0", "n_classes"), [(1, 0, 2), (2, 1.5, 2), (3, 0, 3), (4, 1, 3)])
@pytest.mark.parametrize(("p", "few_features"), [(3, 2500), (15, 5), (120, 5)])
def test_monomials_give_the_model_of_the_kernel(degree, coef0, n_classes, p, few_features, monkeypatch):
    X, y = data.classification(90, p, n_classes=n_classes)
    X += np.resize([2, -3, 0.5], p)
    model = riata.SVC(kernel="poly", degree=degree, coef0=coef0, tol=1e-10, decision_function_shape="ovo")
    expected, intercept = model.fit(X, y).decision_function(X), model.intercept_
    monkeypatch.setattr(polynomial, "_FAR", 1)
    monkeypatch.setattr(polynomial, "_BLURRING", 1e-9)
    monkeypatch.setattr(polynomial, "_FEW_FEATURES", few_features)
    assert model.fit(X, y)._monomials is not None
    assert_allclose(model.decision_function(X), expected, atol=1e-3)
    assert_allclose(model.intercept_, intercept, atol=1e-3)


def test_a_kernel_that_is_all_rounding_is_never_certified():
    X, y = data.classification(200, 4)
    X[:, 0] += 1e8
    with pytest.warns(ConvergenceWarning, match="Scale the columns"):
        riata.SVC(kernel="poly", coef0=-1, max_iter=20_000).fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_pegasos_reaches_the_same_least_loss(n_classes):
    X, y = data.classification(200, 3, n_classes=n_classes)
    far = X + np.eye(3)[0] * 1e6
    model = riata.PegasosClassifier(1 / 200, kernel="poly").fit(far, y)
    last, scores = y == n_classes - 1, model.decision_function(far).reshape(200, -1)[:, -1]
    loss = np.maximum(1 - (2 * last - 1) * scores, 0).sum()
    assert model.finished_exactly_
    assert loss <= 1.02 * least_hinge_loss(np.c_[X, X[:, 1:] ** 2, X[:, 1] * X[:, 2]], last)
    assert np.ravel(model.objective_)[-1] == pytest.approx(loss / 200, rel=0.01)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_thousands_of_monomials_get_the_margin_of_the_quadratic_ones(container):
    """The linear terms are as good as free, and the cubic ones too dear."""
    X, offset = data.regression(100, 25)[0], 1e7
    y, far = np.random.default_rng(0).integers(2, size=100), container(X + np.eye(25)[0] * offset)
    model = riata.SVC(kernel="poly", gamma=1).fit(far, y)
    quadratic = (X[:, 1:] @ X[:, 1:].T) ** 2
    optimum = dual_optimum(quadratic + 1e3 * X @ X.T, y, 1e3) / (3 * offset**2)
    assert np.min((2 * y - 1) * model.decision_function(far)) == pytest.approx(1, abs=1e-3)
    assert 2 / model.margin_**2 / optimum == pytest.approx(1, rel=0.01)


def test_many_columns_of_zeros_change_nothing():
    X, y = data.classification(100, 1)
    narrow, wide = X + 1e6, np.c_[X + 1e6, np.zeros((100, 200))]
    scores = [riata.SVC(kernel="poly").fit(rows, y).decision_function(rows) for rows in (narrow, wide)]
    assert_allclose(*scores, atol=1e-4)


def test_a_small_gamma_on_many_columns_keeps_the_kernel():
    X, y = data.classification(100, 100)
    assert riata.SVC(kernel="poly", gamma=1e-6, coef0=1).fit(X, y)._monomials is None
