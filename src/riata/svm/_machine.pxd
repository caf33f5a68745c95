from riata._core._workspace cimport Workspace
from riata.svm._objective cimport Objective
from riata.svm._rows cimport Passes, Rows


cdef class Machine(Workspace):
    cdef Rows rows
    cdef Passes passes
    cdef Objective objective
    cdef const double[::1] squares
    cdef object arrays
    cdef double* w
    cdef double* dual
    cdef double* scores
    cdef double* signed_dual
    cdef double intercept, square, value, typical, tol, bound
    cdef readonly double gap
    cdef readonly Py_ssize_t n_iter
    cdef Py_ssize_t n, p

    cdef int dual_w(self, const double* dual, double* w) except -1 nogil
    cdef void judge(
        self, const double* w, const double* scores, double start, const double* dual, const double* dual_w,
        bint regardless,
    ) noexcept nogil
