cdef enum:
    TAIL = 2  # numbers after a vector's coefficients, which `SparseRows` keeps its centring in
    AHEAD = 4  # rows between a prefetch and its use: enough to hide memory's latency on short rows


cdef class Rows:
    cdef readonly Py_ssize_t width
    cdef readonly double row_cost

    cdef double product(self, Py_ssize_t i, const double* vector) noexcept nogil
    cdef void add(self, Py_ssize_t i, double scale, double* vector) noexcept nogil
    cdef void fetch(self, Py_ssize_t i) noexcept nogil
    cdef double square(self, Py_ssize_t i) noexcept nogil
