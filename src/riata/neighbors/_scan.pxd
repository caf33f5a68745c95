from libc.stdint cimport int32_t, uint32_t, uint64_t

from riata._core._workspace cimport Workspace
from riata.neighbors._pool cimport Found, Pool
from riata.neighbors._rows cimport Rows

cdef enum:
    # Rows are tested this many at a time, and one by one only if some of them pass.
    STRETCH = 64
    # More groups for each neighbour make the k-th least of their minima a closer bound.
    GROUPS_PER_NEIGHBOUR = 6


cdef inline float less_twice(float square, float product) noexcept nogil:
    """A plain 2 would be a double, and halve the width of every vector."""
    return square - <float>2 * product


cdef inline uint64_t passing_bits(
    const float* low, const float* products, float cut, int32_t n
) noexcept nogil:
    """A bit for each of 32 or 64 rows whose floor is within `cut`."""
    cdef uint32_t first = 0, second = 0
    cdef int32_t i
    for i in range(32):
        first |= <uint32_t>(less_twice(low[i], products[i]) <= cut) << i
    for i in range(n - 32):
        second |= <uint32_t>(less_twice(low[32 + i], products[32 + i]) <= cut) << i
    return <uint64_t>second << 32 | first


cdef double group_bound(
    Pool pool, const float* products, const float* squares, Py_ssize_t n, double own, float* minima
) noexcept nogil


cdef class Scanner(Workspace):
    cdef Rows rows, queries
    cdef Found pool
    cdef Pool ceiling
    cdef const double[::1] weight
    cdef double power, cost
    cdef double* room
    cdef float* minima

    cdef int check(self, Py_ssize_t query, Py_ssize_t row) except -1 nogil
    cdef int check_all(self, Py_ssize_t query, const Py_ssize_t* rows, Py_ssize_t count) except -1 nogil
    cdef int sift(
        self, Py_ssize_t query, const float* products, Py_ssize_t start, Py_ssize_t n,
        const float* low, const float* high, double own_low, double own_high, double zoom,
    ) except -1 nogil
