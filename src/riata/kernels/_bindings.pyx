"""`cython_api` for `riata.kernels`, which has checked the shapes. Each call returns its status first.

Arrays are aligned and contiguous float64. They come by address, since a memoryview of each would take as
long to make as a small problem takes to solve.
"""

from cpython.buffer cimport PyBUF_ANY_CONTIGUOUS, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t

from riata cimport cython_api as api

OK, NOT_CONVERGED, BAD_SIZE, BAD_VALUE = api.OK, api.NOT_CONVERGED, api.BAD_SIZE, api.BAD_VALUE
NO_MEMORY = api.NO_MEMORY


cdef struct Array:
    double* values
    Py_ssize_t n_rows, n_columns
    bint by_column


cdef Array read(array) except *:
    """None has no values. The caller's reference keeps the memory in place."""
    cdef Py_buffer buffer
    if array is None:
        return Array(NULL, 0, 0, False)
    PyObject_GetBuffer(array, &buffer, PyBUF_ANY_CONTIGUOUS)
    cdef bint by_column = not PyBuffer_IsContiguous(&buffer, c"C")
    cdef Array result = Array(<double*>buffer.buf, buffer.shape[0], buffer.shape[buffer.ndim - 1], by_column)
    PyBuffer_Release(&buffer)
    return result


def soft_threshold(values, thresholds, out):
    """`thresholds` has one entry, or one for each value."""
    cdef Array value = read(values), threshold = read(thresholds), result = read(out)
    cdef Py_ssize_t i, step = threshold.n_rows > 1
    with nogil:
        for i in range(value.n_rows):
            result.values[i] = api.soft_threshold(value.values[i], threshold.values[step * i])


def elastic_net(
    X, y, weight, double alpha, double l1_ratio, bint fit_intercept, bint standardize, double tol,
    Py_ssize_t max_iter, coef,
):
    cdef Array matrix = read(X), target = read(y), weights = read(weight), out = read(coef)
    cdef double intercept = 0, gap = 0
    cdef int status
    with nogil:
        status = api.elastic_net(
            matrix.n_rows, matrix.n_columns, matrix.values, matrix.by_column, target.values, weights.values,
            alpha, l1_ratio, standardize, tol, max_iter, out.values,
            &intercept if fit_intercept else NULL, &gap,
        )
    return status, intercept, gap


def elastic_net_gram(
    gram, Xy, double yy, double alpha, double l1_ratio, double tol, Py_ssize_t max_iter, coef
):
    cdef Array matrix = read(gram), pulls = read(Xy), out = read(coef)
    cdef double gap = 0
    cdef int status
    with nogil:
        status = api.elastic_net_gram(
            matrix.n_rows, matrix.values, pulls.values, yy, alpha, l1_ratio, tol, max_iter, out.values, &gap
        )
    return status, gap


def lars_en_path(X, y, weight, double l2, double least_alpha, bint standardize, alphas, coefs, intercepts):
    cdef Array matrix = read(X), target = read(y), weights = read(weight)
    cdef Array knots = read(alphas), out = read(coefs), offsets = read(intercepts)
    cdef Py_ssize_t n_knots = 0
    cdef int status
    with nogil:
        status = api.lars_en_path(
            matrix.n_rows, matrix.n_columns, matrix.values, matrix.by_column, target.values, weights.values,
            l2, least_alpha, standardize, knots.n_rows, knots.values, out.values, offsets.values, &n_knots,
        )
    return status, n_knots


def pegasos_epoch(
    X, y, weight, double alpha, Py_ssize_t batch_size, uint64_t seed, bint fit_intercept,
    coef, double intercept, double time,
):
    cdef Array matrix = read(X), signs = read(y), weights = read(weight), out = read(coef)
    cdef int status
    with nogil:
        status = api.pegasos_epoch(
            matrix.n_rows, matrix.n_columns, matrix.values, signs.values, weights.values, alpha, batch_size,
            seed, out.values, &intercept if fit_intercept else NULL, &time,
        )
    return status, intercept, time


def local_fit(X, y, queries, Py_ssize_t n_neighbors, int degree, int kernel, values, slopes):
    cdef Array matrix = read(X), target = read(y), at = read(queries), out = read(values), tilt = read(slopes)
    cdef Py_ssize_t i, width = matrix.n_columns
    cdef int status = api.OK
    for i in range(at.n_rows):
        with nogil:
            status = api.local_fit(
                matrix.n_rows, width, matrix.values, target.values, at.values + i * width, n_neighbors,
                degree, <api.Kernel>kernel, out.values + i, tilt.values + i * width,
            )
        if status != api.OK:
            break
        PyErr_CheckSignals()
    return status


def adaboost_update(loss, Py_ssize_t n_classes, double learning_rate, weight):
    cdef Array losses = read(loss), weights = read(weight)
    cdef double error = 0, vote = 0
    cdef int status
    with nogil:
        status = api.adaboost_update(
            losses.n_rows, losses.values, n_classes, learning_rate, weights.values, &error, &vote
        )
    return status, error, vote
