"""LAPACK's factorisations without the GIL, which SciPy's wrappers of these hold against Ctrl-C and threads.

Each takes any arrays, and works on Fortran-ordered copies. Triangles are upper ones.
"""

from libc.math cimport sqrt
from scipy.linalg.cython_lapack cimport dgejsv, dpotrf, dpstrf, dtrtri, dtrtrs

from riata._core.vector cimport dot, larger

from numpy import array, empty, float64, intc

# Steps of the power method. Each brings the estimate of the largest eigenvalue nearer, from below.
cdef Py_ssize_t POWER_STEPS = 3


cdef object square(matrix, copy=True):
    result = array(matrix, float64, order="F", copy=copy)
    assert result.ndim == 2 and 0 < result.shape[0] == result.shape[1]
    return result


def cholesky(matrix):
    """The factor, written over a Fortran-ordered matrix; or None if that is not positive definite."""
    result = square(matrix, None)
    cdef double[::1, :] a = result
    cdef int i, j, failed, n = a.shape[0]
    with nogil:
        # The lower form is the quicker one.
        dpotrf("L", &n, &a[0, 0], &n, &failed)
        for j in range(n):
            for i in range(j):
                a[i, j] = 0
    return None if failed else result.T


def pivoted_cholesky(matrix, double tol):
    """The factor, with rubbish below its diagonal and its rank; the order of the columns; and that rank."""
    result = square(matrix)
    order = empty(len(result), intc)
    cdef double[::1, :] a = result
    cdef int[::1] pivots = order
    cdef int rank, status, n = a.shape[0]
    cdef double[::1] work = empty(2 * n)
    with nogil:
        dpstrf("U", &n, &a[0, 0], &n, &pivots[0], &rank, &tol, &work[0], &status)
    return result, order - 1, rank


def invert_triangle(upper):
    if not len(upper):
        return upper
    result = square(upper)
    cdef double[::1, :] a = result
    cdef int status, n = a.shape[0]
    with nogil:
        dtrtri("U", "N", &n, &a[0, 0], &n, &status)
    return result


def solve_triangle(upper, right, bint transposed=False):
    result = array(right, float64, order="F")
    if not result.size:
        return result
    cdef const double[::1, :] a = square(upper, None)
    cdef double[::1, :] b = result
    cdef int status, n = a.shape[0], count = b.shape[1]
    cdef char form = c"T" if transposed else c"N"
    assert b.shape[0] == n
    with nogil:
        dtrtrs("U", &form, "N", &n, &count, <double*>&a[0, 0], &n, &b[0, 0], &n, &status)
    return result


def least_eigenvalue_exceeds(symmetric, double size, double share):
    """Whether it exceeds this share of both `size` and an estimate of the largest, for a Cholesky's price."""
    cdef double[::1, :] a = square(symmetric)
    cdef int i, failed, n = a.shape[0]
    cdef double[:, ::1] vectors = empty((2, n))
    cdef double length, unit
    with nogil:
        for i in range(n):
            size, vectors[0, i] = larger(size, a[i, i]), 1 / sqrt(n)
        unit = size
        for _ in range(POWER_STEPS):
            for i in range(n):
                vectors[1, i] = dot(&a[0, i], &vectors[0, 0], n) / unit
            length = sqrt(dot(&vectors[1, 0], &vectors[1, 0], n))
            size = larger(size, unit * length)
            for i in range(n):
                vectors[0, i] = vectors[1, i] / length
        for i in range(n):
            a[i, i] -= share * size
        dpotrf("L", &n, &a[0, 0], &n, &failed)
    return not failed


def jacobi_svd(matrix):
    """left, values, right and whether it failed, for a square matrix whose rows and columns may be graded."""
    cdef double[::1, :] a = square(matrix)
    left, right = empty((len(a), len(a)), order="F"), empty((len(a), len(a)), order="F")
    values = empty(len(a))
    cdef double[::1, :] u = left, v = right
    cdef int failed, n = a.shape[0], n_work = 2 * len(values) * (len(values) + 32)
    cdef double[::1] s = values, work = empty(n_work)
    cdef int[::1] integers = empty(4 * n, intc)
    with nogil:
        dgejsv(
            "F", "U", "V", "N", "N", "N", &n, &n, &a[0, 0], &n, &s[0], &u[0, 0], &n, &v[0, 0], &n,
            &work[0], &n_work, &integers[0], &failed,
        )
    return left, values * (work[0] / work[1]), right, failed
