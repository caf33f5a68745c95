cpdef enum Kind:
    LINEAR, RBF, POLY, SIGMOID


cdef class Formula:
    cdef Kind kind
    cdef double gamma, coef0
    cdef Py_ssize_t degree

    cdef void apply(self, double* values, double square, const double* squares, Py_ssize_t n) noexcept nogil
    cdef void apply_tile(
        self, double* values, double square, const double* squares, Py_ssize_t n
    ) noexcept nogil
