from riata._core._workspace cimport Workspace


# The derivative in t is linear + quadratic·t − Σ rate·clip(slope·(slack − t·rate), 0, upper), which rises.
cdef struct Line:
    const double* slack
    const double* rate
    const double* slope
    const double* upper
    Py_ssize_t n
    double linear, quadratic


# An objective's value, with the multiple of w and the intercept that give it.
cdef struct Primal:
    double value, stretch, intercept


cdef double line_minimum(Line line, double start, double precision) noexcept nogil
cpdef double relative_gap(double value, double bound) noexcept nogil


cdef class Objective(Workspace):
    cdef readonly object sign, weight, cost
    cdef readonly double C, total_weight
    cdef readonly bint squared, free_intercept, hard
    cdef Py_ssize_t n
    cdef const double* signs
    cdef const double* weights
    cdef double* costs
    # Each dual variable's bound, and the dual loses ridge·dual²/2.
    cdef double* upper
    cdef double* ridge
    cdef double* slope
    cdef double* slack

    cdef double loss(self, const double* scores, double intercept) noexcept nogil
    cdef double intercept_for(self, const double* scores, double start, double precision) noexcept nogil
    cdef double centred(self, const double* scores, double intercept) noexcept nogil
    cdef Primal judge(
        self, const double* scores, double square, const double* dual, double start, double tol
    ) noexcept nogil
    cdef void balance(self, double* dual) noexcept nogil
    cdef double curvature(self, const double* dual, double square) noexcept nogil
    cdef double lower_bound(self, const double* dual, double square) noexcept nogil
