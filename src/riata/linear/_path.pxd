from riata._core._workspace cimport Workspace
from riata.linear._descent cimport Descent
from riata.linear._working_set cimport WorkingSet


cdef enum Hold:
    NOTHING
    PENALISED
    ZEROS


cpdef enum Outcome:
    SOLVED
    # No finite optimum exists.
    SEPARATED
    # The Gram matrix cannot tell whether the free columns are dependent, so the gap may be too small.
    UNRESOLVED


cdef struct Knot:
    # One solution of a path, over the slots that there were then.
    double alpha, gap
    Py_ssize_t size, sweeps
    Outcome outcome
    double* coef
    Knot* previous


cdef class PathSolver(Workspace):
    cdef WorkingSet working
    cdef Descent descent
    cdef const double[::1] l1_factor, l2_factor, lower, upper
    cdef double l1, l2, earlier_alpha, alpha, ahead, tol, gap
    cdef Hold hold
    cdef bint nonlinear, separated, rough
    cdef Knot* newest_knot
    cdef Py_ssize_t max_iter, n_priced, n_earlier
    cdef readonly Py_ssize_t n_solved
    cdef double* earlier
    cdef double* line
    cdef double* target

    cdef void restart(self, double null_loss) noexcept nogil
    cdef int price(self, Py_ssize_t first) except -1 nogil
    cdef int set_penalty(self, double l1, double l2, Hold hold) except -1 nogil
    cdef int jump(self) except -1 nogil
    cdef bint has_spare_slots(self) noexcept nogil
    cdef int solve(self, double goal, double margin) except -1 nogil
    cdef void predict(self, double alpha) noexcept nogil
    cdef int follow_prediction(self) except -1 nogil
    cdef int advance(self, double alpha, double l1_ratio, double goal, double margin) except -1 nogil
    cdef double find_level(self, double l1_ratio) except -1 nogil
    cdef int approach(self, double alpha, double l1_ratio, double margin) except -1 nogil
    cdef Outcome outcome(self) noexcept nogil
    cdef double relative_gap(self) noexcept nogil
    cdef int keep(self) except -1 nogil
