from riata._core._workspace cimport Workspace

cdef enum:
    # The most candidates that a caller may add between calls of `relieve`.
    BATCH = 32


cdef class Pool(Workspace):
    cdef double* key
    # Row numbers are doubles, so that one vector comparison serves them and their keys.
    cdef double* row
    cdef double* spare_key
    cdef double* spare_row
    cdef Py_ssize_t k, count, slack, trigger
    # A candidate is wanted if its key is at most `bound`, and is under `tied` or its row is under `last`.
    cdef double bound, tied, last
    cdef bint squared

    cdef void begin(self, double limit) noexcept nogil
    cdef void tighten(self) noexcept nogil
    cdef void order(self) noexcept nogil
    cdef void adopt(self) noexcept nogil


cdef class Found(Pool):
    cdef const double[::1] limit
    cdef bint limited
    # Whether only the k best are wanted.
    cdef bint ranks
    # Whether it matters only which rows those are. One that is sure of its place may then get the key 0.
    cdef bint as_set

    cdef double limit_of(self, Py_ssize_t query) noexcept nogil
    cdef void open(self, Py_ssize_t query) noexcept nogil
    cdef int close(self, Py_ssize_t query) except -1 nogil


cdef inline bint wanted(double key, double row, double bound, double tied, double last) noexcept nogil:
    return (key <= bound) & ((key < tied) | (row < last))


cdef inline void relieve(Pool pool) noexcept nogil:
    if pool.count >= pool.trigger:
        pool.tighten()


cdef inline void offer(Pool pool, double key, double row) noexcept nogil:
    pool.key[pool.count], pool.row[pool.count] = key, row
    pool.count += wanted(key, row, pool.bound, pool.tied, pool.last)
    relieve(pool)


cdef inline double settled_bound(Pool pool) noexcept nogil:
    if pool.count >= pool.k:
        pool.tighten()
    return pool.bound
