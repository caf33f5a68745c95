"""LAPACK's factorisations without the GIL, which SciPy's wrappers of these hold against Ctrl-C and threads.

Each takes any arrays, and works on Fortran-ordered copies. Triangles are upper ones.
"""

from libc.math cimport sqrt
from scipy.linalg.cython_blas cimport dtrmm, dtrsm
from scipy.linalg.cython_lapack cimport dpotrf, dpstrf, dtrtri, dtrtrs

from riata._core.vector cimport dot, fill, larger

from numpy import array, empty, float64, intc

# Steps of the power method. Each brings the estimate of the largest eigenvalue nearer, from below.
cdef Py_ssize_t POWER_STEPS = 3
# Halving a smaller triangle costs more in calls than it saves.
cdef int SMALLEST_HALVED = 24


cdef object square(matrix, copy=True):
    result = array(matrix, float64, order="F", copy=copy)
    assert result.ndim == 2 and 0 < result.shape[0] == result.shape[1]
    return result


cdef void clear_above(double* a, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        fill(a + j * n, 0, j)


cdef void invert_lower(double* a, int n, int stride) noexcept nogil:
    """By halves, which leaves nearly all the work to matrix products. LAPACK's own is a third as fast."""
    cdef int status, top = n // 2, bottom = n - top
    cdef double one = 1, minus_one = -1
    cdef double* corner = a + top * (<Py_ssize_t>stride + 1)
    if n <= SMALLEST_HALVED:
        dtrtri("L", "N", &n, a, &stride, &status)
        return
    invert_lower(a, top, stride)
    dtrmm("R", "L", "N", "N", &bottom, &top, &minus_one, a, &stride, a + top, &stride)
    dtrsm("L", "L", "N", "N", &bottom, &top, &one, corner, &stride, a + top, &stride)
    invert_lower(corner, bottom, stride)


def cholesky(matrix):
    """The factor, written over a Fortran-ordered matrix; or None if that is not positive definite."""
    result = square(matrix, None)
    cdef double[::1, :] a = result
    cdef int failed, n = a.shape[0]
    with nogil:
        # The lower form is the quicker one.
        dpotrf("L", &n, &a[0, 0], &n, &failed)
        clear_above(&a[0, 0], n)
    return None if failed else result.T


def pivoted_cholesky(matrix, double tol):
    """The factor, with rubbish in the rows past its rank; the order of the columns; and that rank."""
    result = square(matrix.T)
    order = empty(len(result), intc)
    cdef double[::1, :] a = result
    cdef int[::1] pivots = order
    cdef int rank, status, n = a.shape[0]
    cdef double[::1] work = empty(2 * n)
    with nogil:
        dpstrf("L", &n, &a[0, 0], &n, &pivots[0], &rank, &tol, &work[0], &status)
        clear_above(&a[0, 0], n)
    return result.T, order - 1, rank


def invert_triangle(upper):
    if not len(upper):
        return upper
    result = square(upper.T)
    cdef double[::1, :] a = result
    with nogil:
        invert_lower(&a[0, 0], a.shape[0], a.shape[0])
    return result.T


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
