"""Judges of support vector machines: by the primal objective, or by the error on held-out rows."""

from types import SimpleNamespace

import numpy as np
from sklearn.svm import SVC

import riata
from benchmarks.baselines.elastic_net import Array, Matrix

# The test error may pass LIBSVM's by this much.
ERROR_ALLOWANCE = 0.01
MINIATURE_ROWS = 60


def miniature_rows(sign: Array) -> Array:
    return np.r_[
        np.flatnonzero(sign > 0)[: MINIATURE_ROWS // 2], np.flatnonzero(sign < 0)[: MINIATURE_ROWS // 2]
    ]


class Hinge:
    """The linear hinge objective, at `C` or `alpha`, must be within `allowance` of its optimum."""

    folds = ()

    def __init__(self, X: Matrix, sign: Array, allowance: float, *, C: float = 0, alpha: float = 0) -> None:
        C, rows = C or 1 / (alpha * len(sign)), miniature_rows(sign)
        self.task = SimpleNamespace(family="svm", X=X, y=sign, C=C, alpha=1 / (C * len(sign)))
        self.miniature = SimpleNamespace(**vars(self.task) | {"X": X[rows], "y": sign[rows]})
        self.allowance = allowance
        # Any feasible dual point bounds the optimum from below, so this one need not be trusted.
        model = riata.SVC(kernel="linear", C=C, tol=1e-6).fit(X, sign)
        coef, support = model.dual_coef_[0], model.support_
        dual = coef * sign[support]
        if dual.min() < 0 or dual.max() > C * (1 + 1e-12) or abs(coef.sum()) > 1e-10 * dual.sum():
            raise RuntimeError("the reference's dual point is not feasible")
        self.bound = dual.sum() - np.sum((coef @ X[support]) ** 2) / 2

    def error(self, answer: SimpleNamespace) -> float:
        task, w = self.task, answer.coef.ravel()
        loss = np.maximum(1 - task.y * (task.X @ w + answer.intercept), 0).sum()
        return float(((w @ w / 2 + task.C * loss) / self.bound - 1) / self.allowance)


class HeldOut:
    """An RBF machine is fitted on four fifths of the rows, and predicts the rest about as LIBSVM does."""

    folds = ()

    def __init__(self, X: Array, sign: Array, C: float) -> None:
        cut = len(sign) * 4 // 5
        rows, self.truth = miniature_rows(sign), sign[cut:]
        self.task = SimpleNamespace(
            family="svm", X=X[:cut], y=sign[:cut], new=X[cut:], C=C, gamma=1 / X.var(axis=0).sum()
        )
        self.miniature = SimpleNamespace(**vars(self.task) | {"X": X[rows], "y": sign[rows], "new": X[rows]})
        reference = SVC(C=C, gamma=self.task.gamma).fit(X[:cut], sign[:cut])
        self.reference_error = 1 - reference.score(X[cut:], self.truth)

    def error(self, answer: SimpleNamespace) -> float:
        return float((np.mean(answer.predicted != self.truth) - self.reference_error) / ERROR_ALLOWANCE)
