from riata._core._workspace cimport Workspace


cdef class Loss(Workspace):
    cdef const double[:, ::1] targets
    cdef const double[::1] weight
    cdef Py_ssize_t n_rows, n_outputs
    cdef double magnitude
    cdef double* inverse_weight
    cdef double* variance
    cdef double* terms

    cdef double evaluate(self, const double* link, double* residual) noexcept nogil
    cdef void curvature(self, double caution, double* out) noexcept nogil
    cdef double conjugate(self, const double* dual, double scale) noexcept nogil
