from riata.cython_api cimport OK, Status, elastic_net

import numpy as np


def many_lassos(const double[:, :, ::1] X, const double[:, ::1] y, double alpha):
    """The coefficients and intercept of a lasso for each X[k] and y[k]."""
    cdef Py_ssize_t k, n_problems = X.shape[0], n_rows = X.shape[1], n_columns = X.shape[2]
    cdef double[:, ::1] coef = np.empty((n_problems, n_columns))
    cdef double[::1] intercept = np.empty(n_problems)
    cdef Status status = OK
    if y.shape[0] != n_problems or y.shape[1] != n_rows:
        raise ValueError("y must have a value for each row of each problem")
    with nogil:
        for k in range(n_problems):
            status = elastic_net(
                n_rows, n_columns, &X[k, 0, 0], by_column=False, y=&y[k, 0], weight=NULL,
                alpha=alpha, l1_ratio=1, standardize=False, tol=1e-6, max_iter=1000,
                coef=&coef[k, 0], intercept=&intercept[k], gap=NULL,
            )
            if status != OK:
                break
    if status != OK:
        raise ValueError(f"problem {k} ended with status {<int>status}")
    return np.asarray(coef), np.asarray(intercept)
