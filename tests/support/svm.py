"""Independent truth for support vector machines: their objectives, and a general solver of their duals."""

import numpy as np
from scipy import optimize, sparse
from sklearn.metrics.pairwise import pairwise_kernels


def linear_objective(model, X, y, C, *, squared=False, weight=1):
    slack = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    return np.sum(model.coef_**2) / 2 + C * np.sum(weight * slack ** (1 + squared))


def kernel_objective(model, gram, y, C):
    coef = model.dual_coef_[0]
    scores = gram[:, model.support_] @ coef
    slack = np.maximum(1 - (2 * y - 1) * (scores + model.intercept_[0]), 0)
    return coef @ scores[model.support_] / 2 + C * slack.sum()


def gram_matrix(X, kernel, Y=None, **settings):
    return pairwise_kernels(X, Y, metric=kernel, filter_params=True, **settings)


def dual_optimum(gram, y, cost, *, squared=False, intercept=True):
    """The optimal objective, by sequential quadratic programming on the dual."""
    sign, cost = 2.0 * y - 1, np.broadcast_to(cost, len(y))
    hessian = gram * np.outer(sign, sign) + np.diag(squared / (2 * cost))
    result = optimize.minimize(
        lambda dual: (dual @ hessian @ dual / 2 - dual.sum(), hessian @ dual - 1),
        np.zeros(len(y)),
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(0, np.inf if squared else cost),
        constraints=[optimize.LinearConstraint(sign, 0, 0)] * intercept,
        options={"ftol": 1e-13, "maxiter": 2000},
    )
    return -result.fun


def least_hinge_loss(X, y):
    """With no penalty, by linear programming."""
    n, p = X.shape
    rows = sparse.hstack([-(2.0 * y - 1)[:, None] * np.c_[X, np.ones(n)], -sparse.eye_array(n)])
    bounds = [(None, None)] * (p + 1) + [(0, None)] * n
    return optimize.linprog(np.r_[np.zeros(p + 1), np.ones(n)], rows, -np.ones(n), bounds=bounds).fun
