# riata's kernels as C functions. The manual's page "Kernels for other libraries" is their reference.
#
# Any thread may call them, with or without the GIL. They neither raise nor print. Arrays are contiguous, and
# X is stored row by row unless `by_column` says otherwise. No output may overlap another argument.

from libc.stdint cimport uint64_t


# Outputs are written on OK and NOT_CONVERGED, and mean nothing otherwise.
cdef enum Status:
    OK = 0
    NOT_CONVERGED = 1
    BAD_SIZE = 2
    BAD_VALUE = 3
    NO_MEMORY = 4
    INTERRUPTED = 5


cdef enum Kernel:
    UNIFORM = 0
    TRICUBE = 1
    EPANECHNIKOV = 2
    GAUSSIAN = 3


# sign(value)·max(|value| − threshold, 0). NaN for a threshold that is negative or NaN.
cdef double soft_threshold(double value, double threshold) noexcept nogil

# Minimise mean squared error / 2 + alpha·(l1_ratio·‖coef‖₁ + (1 − l1_ratio)/2·‖coef‖²).
# `weight` and `gap` may be NULL. With a NULL `intercept`, none is fitted.
cdef Status elastic_net(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, bint by_column, const double* y,
    const double* weight, double alpha, double l1_ratio, bint standardize, double tol, Py_ssize_t max_iter,
    double* coef, double* intercept, double* gap,
) noexcept nogil

# The same from gram = XᵀX/n, Xy = Xᵀy/n and yy = yᵀy/n, with no intercept. `gap` may be NULL.
cdef Status elastic_net_gram(
    Py_ssize_t n_columns, const double* gram, const double* Xy, double yy, double alpha, double l1_ratio,
    double tol, Py_ssize_t max_iter, double* coef, double* gap,
) noexcept nogil

# The knots of mean squared error / 2 + alpha·‖coef‖₁ + l2/2·‖coef‖², from the null model to `least_alpha`.
# The outputs have room for `max_knots` knots, and NOT_CONVERGED says that the path goes on beyond them.
# `weight` may be NULL. With NULL `intercepts`, none is fitted.
cdef Status lars_en_path(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, bint by_column, const double* y,
    const double* weight, double l2, double least_alpha, bint standardize, Py_ssize_t max_knots,
    double* alphas, double* coefs, double* intercepts, Py_ssize_t* n_knots,
) noexcept nogil

# One pass of Pegasos on mean hinge loss + alpha/2·‖coef‖², for y of −1 and 1. It updates `coef`, `intercept`
# and `time`, which start at zero. `weight` may be NULL. With a NULL `intercept`, none is fitted.
cdef Status pegasos_epoch(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, const double* y, const double* weight,
    double alpha, Py_ssize_t batch_size, uint64_t seed, double* coef, double* intercept, double* time,
) noexcept nogil

# The value at `query` of a polynomial fitted to its nearest rows. `slopes` may be NULL.
cdef Status local_fit(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, const double* y, const double* query,
    Py_ssize_t n_neighbors, int degree, Kernel kernel, double* value, double* slopes,
) noexcept nogil

# One round of AdaBoost, given each row's loss from 0 to 1. It updates `weight`, to a sum of 1.
cdef Status adaboost_update(
    Py_ssize_t n_rows, const double* loss, Py_ssize_t n_classes, double learning_rate,
    double* weight, double* error, double* vote,
) noexcept nogil
