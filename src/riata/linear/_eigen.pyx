"""Eigenpairs of a symmetric matrix, with errors relative to its largest eigenvalue.

LAPACK's divide and conquer wins on large matrices. On small ones it spends its time on scalar rotations, so
those take the implicit QL method, whose rotations vectorise.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, sqrt
from scipy.linalg.cython_lapack cimport dsyevd

from riata._core._workspace cimport Workspace
from riata._core.vector cimport add_scaled, copy, dot, fill, larger, padded

from numpy import array, empty, float64

# Past this side the vectors leave the cache, and LAPACK is the quicker.
cdef Py_ssize_t SMALL = 200
# An eigenvalue takes two or three sweeps.
cdef Py_ssize_t MOST_SWEEPS = 60
# In a matrix whose largest entry is one, a length under this is nothing, and its square might underflow.
cdef double NEGLIGIBLE = 1e-100


cdef inline Py_ssize_t whole_lines(Py_ssize_t n) noexcept nogil:
    """Vectors are followed by zeros to the end of a cache line, so that no loop needs a scalar tail."""
    return (n + 7) // 8 * 8


cdef void tridiagonalise(
    double* a, Py_ssize_t n, Py_ssize_t stride, double* diagonal, double* beside, double* image
) noexcept nogil:
    """Householder's reduction, last row first. Row k is left holding v, whose reflection is I − v·vᵀ."""
    cdef Py_ssize_t i, j, k, length
    cdef double norm, scale, along, across
    cdef double* v
    cdef double* row
    for k in range(n - 1, 0, -1):
        v, length = a + k * stride, whole_lines(k)
        diagonal[k] = v[k]
        fill(v + k, 0, stride - k)
        norm = copysign(sqrt(dot(v, v, length)), v[k - 1])
        beside[k - 1] = -norm
        if fabs(norm) < NEGLIGIBLE:
            fill(v, 0, length)
            continue
        v[k - 1] += norm
        scale = 1 / sqrt(norm * v[k - 1])
        for j in range(length):
            v[j] *= scale
        combine(a, k, stride, v, image)
        fill(image + k, 0, length - k)
        add_scaled(-dot(image, v, length) / 2, v, image, length)
        for i in range(k):
            row, along, across = a + i * stride, v[i], image[i]
            for j in range(length):
                row[j] -= along * image[j] + across * v[j]
    diagonal[0], beside[n - 1] = a[0], 0


cdef inline void combine(
    const double* a, Py_ssize_t k, Py_ssize_t stride, const double* v, double* out
) noexcept nogil:
    """out = Σ v_i·(row i), over the leading k rows and columns."""
    cdef Py_ssize_t i
    fill(out, 0, whole_lines(k))
    for i in range(k):
        add_scaled(v[i], a + i * stride, out, whole_lines(k))


cdef void accumulate(
    const double* reflections, Py_ssize_t n, Py_ssize_t stride, double* q, double* image
) noexcept nogil:
    """Multiply the reflections out, into an orthogonal matrix whose columns are the tridiagonal's basis."""
    cdef Py_ssize_t i, k
    cdef const double* v
    fill(q, 0, n * stride)
    q[0] = 1
    for k in range(1, n):
        v = reflections + k * stride
        combine(q, k, stride, v, image)
        for i in range(k):
            add_scaled(-v[i], image, q + i * stride, whole_lines(k))
        q[k * stride + k] = 1


cdef inline void rotate(double* x, double* y, double cosine, double sine, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(length):
        x[j], y[j] = cosine * x[j] - sine * y[j], sine * x[j] + cosine * y[j]


cdef bint diagonalise(double* d, double* e, Py_ssize_t n, double* vectors, Py_ssize_t stride) noexcept nogil:
    """Turn the rows of `vectors` until the diagonal d has nothing beside it. False if that fails."""
    cdef Py_ssize_t first, last, i, length = whole_lines(n)
    cdef double small = 0, g, f, b, r, shift, sine, cosine
    for i in range(n):
        small = larger(small, DBL_EPSILON / 2 * (fabs(d[i]) + fabs(e[i])))
    for first in range(n):
        for _ in range(MOST_SWEEPS):
            last = first
            while last < n - 1 and fabs(e[last]) > small:
                last += 1
            if last == first:
                break
            g = (d[first + 1] - d[first]) / (2 * e[first])
            g = d[last] - d[first] + e[first] / (g + copysign(sqrt(g * g + 1), g))
            sine, cosine, shift = 1, 1, 0
            for i in range(last - 1, first - 1, -1):
                f, b = sine * e[i], cosine * e[i]
                r = sqrt(f * f + g * g)
                e[i + 1] = r
                if r < NEGLIGIBLE:
                    d[i + 1] -= shift
                    break
                sine, cosine, g = f / r, g / r, d[i + 1] - shift
                r = (d[i] - g) * sine + 2 * cosine * b
                shift = sine * r
                d[i + 1], g = g + shift, cosine * r - b
                rotate(vectors + i * stride, vectors + (i + 1) * stride, cosine, sine, length)
            else:
                d[first], e[first] = d[first] - shift, g
            e[last] = 0
        else:
            return False
    return True


cdef bint by_rotations(Workspace workspace, double* matrix, Py_ssize_t n, double* values) except -1 nogil:
    cdef Py_ssize_t i, j, rank, stride = padded(n)
    cdef double* a = workspace.doubles((2 * n + 3) * stride)
    cdef double* q = a + n * stride
    cdef double* diagonal = q + n * stride
    cdef double* beside = diagonal + stride
    cdef double unit = 0
    for i in range(n * n):
        unit = larger(unit, fabs(matrix[i]))
    unit = unit or 1
    fill(a, 0, n * stride)
    for i in range(n):
        for j in range(i + 1):
            a[i * stride + j] = a[j * stride + i] = matrix[i * n + j] / unit
    tridiagonalise(a, n, stride, diagonal, beside, beside + stride)
    accumulate(a, n, stride, q, beside + stride)
    for i in range(n):
        for j in range(n):
            a[i * stride + j] = q[j * stride + i]
        fill(a + i * stride + n, 0, stride - n)
    if not diagonalise(diagonal, beside, n, a, stride) or not dot(diagonal, diagonal, n) >= 0:
        return False
    for i in range(n):
        rank = 0
        for j in range(n):
            rank += (diagonal[j] < diagonal[i]) | ((diagonal[j] == diagonal[i]) & (j < i))
        values[rank] = unit * diagonal[i]
        copy(a + i * stride, matrix + rank * n, n)
    return True


cdef bint by_division(Workspace workspace, double* matrix, int n, double* values) except -1 nogil:
    cdef int failed, n_work = 2 * n * (n + 32), n_integers = 5 * n + 3
    cdef double* work = workspace.doubles(n_work)
    cdef int* integers = <int*>workspace.take(n_integers * sizeof(int))
    dsyevd("V", "U", &n, matrix, &n, values, work, &n_work, integers, &n_integers, &failed)
    return not failed


def eigenpairs(symmetric):
    """Rising eigenvalues, their vectors as columns, and whether the search failed."""
    vectors = array(symmetric, float64, order="F")
    assert vectors.ndim == 2 and 0 < vectors.shape[0] == vectors.shape[1]
    values = empty(len(vectors))
    cdef double[::1, :] a = vectors
    cdef double[::1] w = values
    cdef Workspace workspace = Workspace()
    cdef bint found
    with nogil:
        if a.shape[0] <= SMALL:
            found = by_rotations(workspace, &a[0, 0], a.shape[0], &w[0])
        else:
            found = by_division(workspace, &a[0, 0], a.shape[0], &w[0])
    return values, vectors, not found
