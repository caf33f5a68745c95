from libc.string cimport memset


cdef enum Verdict:
    FITTED
    # The data hold NaN or infinity, vary on a scale that cannot be squared, or are no Gram matrix.
    UNUSABLE
    # Only the rows can settle it: they are too many columns wide, or too nearly dependent.
    NEEDS_ROWS
    # It takes a solver of its own, and so the GIL.
    NEEDS_SOLVER


cdef struct Request:
    # X and y, or else with `is_gram` XᵀX/n and Xᵀy/n, and yᵀy/n in `y_square`.
    const double* X
    const double* y
    double y_square
    Py_ssize_t n_rows, n_columns
    bint is_gram, by_column, fit_intercept, standardize
    # Each of these may be NULL. The caller has checked them.
    const double* weight
    const double* factor
    const double* lower
    const double* upper
    # One solution at `alpha`, or with `alphas` the knots of LARS-EN down to it, at most `max_iter` steps.
    double alpha, l1_ratio, l2, tol
    Py_ssize_t max_iter
    # The results, for each solution. `intercept` and `deviation` may be NULL.
    double* alphas
    double* coef
    double* intercept
    double* deviation
    double gap
    Py_ssize_t n_solved, n_sweeps


cdef inline Request blank_request(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, const double* y, double alpha, double* coef
) noexcept nogil:
    cdef Request request
    memset(&request, 0, sizeof(Request))
    request.n_rows, request.n_columns, request.X, request.y = n_rows, n_columns, X, y
    request.alpha, request.coef = alpha, coef
    return request


cdef Verdict solve_pooled(Request* request) noexcept nogil
cdef int solve_alone(Request* request) except -1
