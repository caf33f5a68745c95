from riata._core._workspace cimport Workspace
from riata.neighbors._pool cimport Found, Pool
from riata.neighbors._rows cimport Rows

cdef enum:
    # Rows are tested this many at a time, and one by one only if some of them pass.
    STRETCH = 64
    # More groups for each neighbour make the k-th least of their minima a closer bound.
    GROUPS_PER_NEIGHBOUR = 6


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
    cdef int sift(
        self, Py_ssize_t query, const float* products, Py_ssize_t start, Py_ssize_t n,
        const float* low, const float* high, double own_low, double own_high, double zoom, bint eager,
    ) except -1 nogil
