from riata._core._workspace cimport Workspace


cdef class Gram(Workspace):
    cdef object storage
    cdef const double** rows
    cdef double* diagonal
    cdef double* no_rise
    cdef double* no_fall
    cdef Py_ssize_t n
    cdef double flat

    cdef int allocate(self, Py_ssize_t n) except -1
    cdef int survey(self) except -1
    cdef const double* row(self, Py_ssize_t i) noexcept nogil
    cdef Py_ssize_t step(
        self, const double* low, const double* high, double* coef, double* gradient, double reduction,
        Py_ssize_t least_steps, Py_ssize_t most_steps,
    ) except -1 nogil
    cdef void multiply(self, const double* coef, double* scores) noexcept nogil
