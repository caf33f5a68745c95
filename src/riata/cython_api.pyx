"""riata's kernels as C functions for other compiled libraries: ``from riata.cython_api cimport ...``.

This module checks arguments and reports statuses. It is built once, and the kernels that it cimports load at
the chosen CPU level. Whatever may raise runs inside `guarded`.
"""

from cpython.buffer cimport PyBUF_WRITE
from cpython.exc cimport PyErr_SetObject
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.math cimport INFINITY, NAN, fabs, isfinite
from libc.stdint cimport UINT32_MAX
from libc.string cimport memset

from riata._core cimport vector
from riata.linear._direct cimport (
    FITTED, NEEDS_ROWS, NEEDS_SOLVER, UNUSABLE, Request, blank_request, solve_alone, solve_pooled,
)
from riata.neighbors._single cimport Single, fit_single, single_scratch
from riata.svm._epoch cimport Epoch, epoch_scratch, run_epoch
from riata.trees._boost cimport boost_once

import threading

import numpy as np

from riata.linear.direct import plain_knots, plain_sample, plain_solution
from riata.linear.lars import Stop


cdef extern from "Python.h":
    int Py_AddPendingCall(int (*function)(void*) noexcept, void* argument)

# Returns a status.
ctypedef int (*Work)(void* job) except -1

# A gap this small is rounding, so it counts as converged whatever `tol` asks.
cdef double ROUNDING_GAP = 1e-12
# A path with a larger gap than this at any knot has not converged.
cdef double PATH_GAP = 1e-6
# Squares of y must neither overflow nor underflow.
cdef double LARGEST_TARGET = 1e150
# A local fit of more multiplications than this takes long enough to need a look at Ctrl-C.
cdef double LONG_FIT = 1e7


cdef int raise_now(void* error) noexcept:
    PyErr_SetObject(type(<object>error), <object>error)
    Py_DECREF(<object>error)
    return -1


cdef Status guarded(Work work, void* job) noexcept with gil:
    """Run work that releases the GIL for its loops, and turn its exception into a status."""
    try:
        return <Status>work(job)
    except MemoryError:
        return NO_MEMORY
    except BaseException as error:
        # A signal handler's exception belongs to the Python code above the caller, which gets it on return.
        # Its traceback goes, since those frames hold views of the caller's memory.
        if threading.current_thread() is threading.main_thread():
            error.__traceback__ = None
            if Py_AddPendingCall(raise_now, <void*>error) == 0:
                Py_INCREF(error)
        return INTERRUPTED


cdef bint is_shape(Py_ssize_t n_rows, Py_ssize_t n_columns) noexcept nogil:
    """Whether a matrix of this shape has entries, and could be addressed."""
    return n_rows > 0 and 0 < n_columns <= PY_SSIZE_T_MAX // <Py_ssize_t>sizeof(double) // n_rows


cdef bint are_within(const double* values, Py_ssize_t n, double low, double high) noexcept nogil:
    """Whether all are finite, and in the closed interval."""
    cdef Py_ssize_t i
    for i in range(n):
        if not (low <= values[i] <= high and isfinite(values[i])):
            return False
    return True


cdef bint are_weights(const double* weight, Py_ssize_t n) noexcept nogil:
    return weight == NULL or (are_within(weight, n, 0, INFINITY) and not are_within(weight, n, 0, 0))


cdef bint are_targets(const double* y, Py_ssize_t n) noexcept nogil:
    if not are_within(y, n, -LARGEST_TARGET, LARGEST_TARGET):
        return False
    return not are_within(y, n, -1 / LARGEST_TARGET, 1 / LARGEST_TARGET) or are_within(y, n, 0, 0)


cdef double* scratch_of(double count) noexcept nogil:
    """NULL if memory is short. The count is a double so that working it out cannot overflow."""
    if count * sizeof(double) >= PY_SSIZE_T_MAX:
        return NULL
    return <double*>PyMem_RawMalloc(<size_t>count * sizeof(double))


cdef object view(const double* values, Py_ssize_t count):
    if values == NULL:
        return None
    return np.frombuffer(PyMemoryView_FromMemory(<char*>values, count * sizeof(double), PyBUF_WRITE))


cdef int solve_on_rows(Request* request) except -1:
    """Go the estimators' way: with working sets and screens, and an audit of nearly dependent columns."""
    cdef Py_ssize_t n = request.n_rows, p = request.n_columns
    cdef bint is_path = request.alphas != NULL
    if is_path:
        thorough = Stop(request.alpha, steps=request.max_iter).goes_far(p)
    else:
        thorough = request.alpha * request.l1_ratio == 0
    X = view(request.X, n * p).reshape((n, p), order="F" if request.by_column else "C")
    try:
        sample = plain_sample(
            X, view(request.y, n), view(request.weight, n), request.fit_intercept, request.standardize,
            request.tol, max(request.max_iter, 1), thorough,
        )
    except ValueError:
        return BAD_VALUE
    if not is_path:
        alphas, solution = plain_solution(sample, request.alpha, request.l1_ratio)
    else:
        try:
            alphas, solution = plain_knots(sample, request.alpha, request.l2, request.max_iter)
        except ValueError:
            return BAD_SIZE
        view(request.alphas, len(alphas))[:] = alphas
    request.n_solved, request.gap = len(alphas), solution.worst_gap
    coef = view(request.coef, len(alphas) * p).reshape(-1, p)
    coef[:] = 0
    coef[:, solution.support] = solution.values[:, 0]
    if request.intercept != NULL:
        view(request.intercept, len(alphas))[:] = solution.intercept[:, 0]
    return OK


cdef int checked(int verdict, const Request* request) noexcept nogil:
    """A path that passed over a column as a duplicate of another is finished on the rows."""
    if verdict == FITTED and request.alphas != NULL and not request.gap <= ROUNDING_GAP:
        return NEEDS_ROWS
    return verdict


cdef int solve_large(void* request) except -1:
    cdef int verdict = checked(solve_alone(<Request*>request), <Request*>request)
    if verdict == FITTED or verdict == UNUSABLE:
        return OK if verdict == FITTED else BAD_VALUE
    return solve_wide(request)


cdef int solve_wide(void* request) except -1:
    with np.errstate(all="ignore"):
        return solve_on_rows(<Request*>request)


cdef Status solve(Request* request) noexcept nogil:
    if request.X == NULL or request.y == NULL or request.coef == NULL or not 0 <= request.alpha < INFINITY:
        return BAD_VALUE
    if not request.is_gram:
        if not (are_targets(request.y, request.n_rows) and are_weights(request.weight, request.n_rows)):
            return BAD_VALUE
    cdef int verdict = checked(solve_pooled(request), request)
    if verdict == FITTED or verdict == UNUSABLE:
        return OK if verdict == FITTED else BAD_VALUE
    return guarded(solve_large if verdict == NEEDS_SOLVER else solve_wide, request)


cdef Status descend(
    Request* request, double l1_ratio, double tol, Py_ssize_t max_iter, double* gap
) noexcept nogil:
    if not is_shape(request.n_rows, request.n_columns) or max_iter < 1:
        return BAD_SIZE
    if not (0 <= l1_ratio <= 1 and 0 <= tol < INFINITY):
        return BAD_VALUE
    request.l1_ratio, request.tol, request.max_iter = l1_ratio, tol, max_iter
    cdef Status status = solve(request)
    if status != OK:
        return status
    if not are_within(request.coef, request.n_columns, -INFINITY, INFINITY):
        return BAD_VALUE
    if gap != NULL:
        gap[0] = request.gap
    return OK if request.gap <= vector.larger(tol, ROUNDING_GAP) else NOT_CONVERGED


cdef double soft_threshold(double value, double threshold) noexcept nogil:
    return vector.soft_threshold(value, threshold) if threshold >= 0 else NAN


cdef Status elastic_net(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, bint by_column, const double* y,
    const double* weight, double alpha, double l1_ratio, bint standardize, double tol, Py_ssize_t max_iter,
    double* coef, double* intercept, double* gap,
) noexcept nogil:
    cdef Request request = blank_request(n_rows, n_columns, X, y, alpha, coef)
    request.by_column, request.weight, request.standardize = by_column, weight, standardize
    request.fit_intercept, request.intercept = intercept != NULL, intercept
    return descend(&request, l1_ratio, tol, max_iter, gap)


cdef Status elastic_net_gram(
    Py_ssize_t n_columns, const double* gram, const double* Xy, double yy, double alpha, double l1_ratio,
    double tol, Py_ssize_t max_iter, double* coef, double* gap,
) noexcept nogil:
    cdef Request request = blank_request(n_columns, n_columns, gram, Xy, alpha, coef)
    request.is_gram, request.y_square = True, yy
    return descend(&request, l1_ratio, tol, max_iter, gap)


cdef Status lars_en_path(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, bint by_column, const double* y,
    const double* weight, double l2, double least_alpha, bint standardize, Py_ssize_t max_knots,
    double* alphas, double* coefs, double* intercepts, Py_ssize_t* n_knots,
) noexcept nogil:
    if not (is_shape(n_rows, n_columns) and is_shape(max_knots, n_columns)):
        return BAD_SIZE
    if alphas == NULL or n_knots == NULL or not 0 <= l2 < INFINITY:
        return BAD_VALUE
    cdef Request request = blank_request(n_rows, n_columns, X, y, least_alpha, coefs)
    request.by_column, request.weight, request.standardize = by_column, weight, standardize
    request.fit_intercept, request.intercept = intercepts != NULL, intercepts
    request.l2, request.max_iter, request.alphas = l2, max_knots - 1, alphas
    cdef Status status = solve(&request)
    if status != OK:
        return status
    n_knots[0] = request.n_solved
    return OK if alphas[request.n_solved - 1] <= least_alpha and request.gap <= PATH_GAP else NOT_CONVERGED


cdef Status pegasos_epoch(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, const double* y, const double* weight,
    double alpha, Py_ssize_t batch_size, uint64_t seed, double* coef, double* intercept, double* time,
) noexcept nogil:
    cdef Py_ssize_t i
    if not is_shape(n_rows, n_columns) or <uint64_t>n_rows > UINT32_MAX or batch_size < 1:
        return BAD_SIZE
    if X == NULL or y == NULL or coef == NULL or time == NULL:
        return BAD_VALUE
    if not (0 < alpha < INFINITY and 0 <= time[0] < INFINITY and are_weights(weight, n_rows)):
        return BAD_VALUE
    for i in range(n_rows):
        if fabs(y[i]) != 1:
            return BAD_VALUE
    cdef Epoch epoch = Epoch(X, y, weight, n_rows, n_columns, batch_size, alpha, seed, coef, intercept, time)
    cdef double* scratch = scratch_of(epoch_scratch(&epoch))
    if scratch == NULL:
        return NO_MEMORY
    cdef bint finite = run_epoch(&epoch, scratch)
    PyMem_RawFree(scratch)
    return OK if finite else BAD_VALUE


cdef int fit_long(void* single) except -1:
    cdef bint finite
    with nogil:
        finite = fit_single(<Single*>single)
    return OK if finite else BAD_VALUE


cdef Status local_fit(
    Py_ssize_t n_rows, Py_ssize_t n_columns, const double* X, const double* y, const double* query,
    Py_ssize_t n_neighbors, int degree, Kernel kernel, double* value, double* slopes,
) noexcept nogil:
    cdef Single single
    cdef Status status
    if not (is_shape(n_rows, n_columns) and 0 < n_neighbors <= n_rows):
        return BAD_SIZE
    if X == NULL or y == NULL or query == NULL or value == NULL:
        return BAD_VALUE
    if not (0 <= degree <= 2 and UNIFORM <= <int>kernel <= GAUSSIAN and are_targets(y, n_rows)):
        return BAD_VALUE
    memset(&single, 0, sizeof(Single))
    single.fit.values, single.fit.y, single.fit.width = X, y, n_columns
    single.fit.degree, single.fit.kernel, single.query = degree, kernel, query
    single.n_rows, single.n_neighbors, single.value, single.slopes = n_rows, n_neighbors, value, slopes
    single.scratch = scratch_of(single_scratch(&single))
    if single.scratch == NULL:
        return NO_MEMORY
    if <double>n_neighbors * single.fit.n_terms * single.fit.n_terms > LONG_FIT:
        status = guarded(fit_long, &single)
    else:
        # With this start the count of work never comes due, so nothing can raise.
        single.fit.work = -INFINITY
        status = OK if fit_single(&single) else BAD_VALUE
    PyMem_RawFree(single.scratch)
    return status


cdef Status adaboost_update(
    Py_ssize_t n_rows, const double* loss, Py_ssize_t n_classes, double learning_rate,
    double* weight, double* error, double* vote,
) noexcept nogil:
    if not is_shape(n_rows, 1) or n_classes < 2:
        return BAD_SIZE
    if loss == NULL or weight == NULL or error == NULL or vote == NULL:
        return BAD_VALUE
    if not (0 < learning_rate < INFINITY and are_within(loss, n_rows, 0, 1) and are_weights(weight, n_rows)):
        return BAD_VALUE
    cdef double* logs = scratch_of(n_rows)
    if logs == NULL:
        return NO_MEMORY
    boost_once(loss, n_rows, n_classes, learning_rate, weight, logs, error, vote)
    PyMem_RawFree(logs)
    return OK
