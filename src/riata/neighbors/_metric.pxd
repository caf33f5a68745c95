# A metric is a power and a weight for each column. Candidates are compared by a key: the square of a
# Euclidean distance, and any other distance as it is. Every key comes from differences of the given
# numbers, so an offset loses nothing.

from libc.math cimport INFINITY, fabs, pow

from riata._core.vector cimport larger

cdef enum Kind:
    EUCLIDEAN
    MANHATTAN
    CHEBYSHEV
    MINKOWSKI
    COSINE


cdef inline Kind kind_of(double power) noexcept nogil:
    """The power 0 stands for the cosine distance between rows of length one."""
    if power == 2:
        return EUCLIDEAN
    if power == 1:
        return MANHATTAN
    if power == 0:
        return COSINE
    return CHEBYSHEV if power == INFINITY else MINKOWSKI


cdef inline double joined(Kind kind, double key, double gap, double weight) noexcept nogil:
    """The key after one more column. With weight 1, a fused multiply-add rounds just as a plain one does."""
    if kind == EUCLIDEAN:
        return key + gap * gap * weight
    if kind == MANHATTAN:
        return key + fabs(gap) * weight
    return larger(key, fabs(gap) * weight)


cdef inline double raised(double size, double power) noexcept nogil:
    """The usual whole powers are many times quicker as products."""
    if power == 3:
        return size * size * size
    return (size * size) * (size * size) if power == 4 else pow(size, power)


cdef inline double power_norm(const double* sizes, Py_ssize_t n, double power) noexcept nogil:
    """(Σ sizeᵖ)^(1/p). Sizes are taken relative to the largest only if need be, since that breaks ties."""
    cdef double total = 0, largest = 0
    cdef Py_ssize_t j
    for j in range(n):
        total += raised(sizes[j], power)
        largest = larger(largest, sizes[j])
    if largest == 0 or 1e-290 < total < 1e290:
        return pow(total, 1 / power)
    total = 0
    for j in range(n):
        total += pow(sizes[j] / largest, power)
    return largest * pow(total, 1 / power)
