from riata._core._workspace cimport Workspace
from riata.linear._quadratic cimport Pass, RowQuadratic


cdef class Screen(Workspace):
    cdef RowQuadratic rows
    cdef const double[::1] factor, lower, upper
    cdef Py_ssize_t width, n_outside, n_found, n_violating
    cdef bint one_sided
    cdef double* inverse_weight
    cdef double* previous
    cdef double* change
    cdef double* reach
    cdef double* span
    cdef double* root_entries
    cdef double* estimate
    cdef double* error
    cdef double* scratch
    cdef Py_ssize_t* suspects
    cdef Py_ssize_t* found

    cdef void forget(self, Py_ssize_t coordinate) noexcept nogil
    cdef int scan(self, double level, double margin, double noise, Py_ssize_t limit) except -1 nogil
    cdef void scan_output(self, Py_ssize_t output, double threshold, double noise) noexcept nogil
    cdef void drop_weakest(self, Py_ssize_t limit) noexcept nogil
    cdef void keep_strongest(self, Py_ssize_t limit) noexcept nogil
    cdef void estimate_span(self, Pass* job, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil
