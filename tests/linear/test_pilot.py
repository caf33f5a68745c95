import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import riata

N = 20_000


def rows():
    rng = np.random.default_rng(0)
    return rng.normal(size=(N, 4)) * [1, 10, 0.1, 1] + [0, 1e6, 0, 0], rng


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tall_fit_is_stationary_after_few_steps(n_classes):
    X, rng = rows()
    centred = X - X.mean(axis=0)
    y = np.argmax(centred[:, :n_classes] * [3, 0.3, 30][:n_classes] + rng.gumbel(size=(N, n_classes)), axis=1)
    model = riata.LogisticRegression().fit(X, y)
    residual = (np.eye(n_classes)[y] - model.predict_proba(X))[:, -len(model.coef_) :]
    assert_allclose((residual.T @ centred - model.coef_) / X.std(axis=0) / N, 0, atol=2e-4)
    assert model.n_iter_[0] <= 4


def test_a_class_or_column_that_the_sample_misses_does_no_harm():
    X, rng = rows()
    X[:, 3], y = 0, (rng.random(N) < special.expit(X[:, 0])).astype(int)
    X[:2, 3], y[:2] = 1, [0, 1]
    for labels in y, np.where(np.arange(N) == 5, 2, y):
        fitted = riata.LogisticRegression(tol=1e-10).fit(X, labels)
        cold = riata.fit_path(
            X,
            labels,
            family="multinomial" if labels.max() > 1 else "binomial",
            l1_ratio=0,
            alphas=[1 / N],
            tol=1e-10,
        )
        assert_allclose(fitted.coef_ * X.std(axis=0), np.atleast_2d(cold.coef[0]) * X.std(axis=0), atol=1e-2)
