from riata.linear._cholesky cimport Cholesky
from riata.linear._path cimport PathSolver
from riata.linear._quadratic cimport GramQuadratic


cdef struct Event:
    double alpha, sign
    Py_ssize_t slot


cdef struct Limits:
    # The least penalty, and the most L1 norm, steps and active columns.
    double alpha, norm
    Py_ssize_t steps, active


cdef class LarsSolver(PathSolver):
    cdef Cholesky factor
    cdef GramQuadratic gram
    cdef double* demand
    cdef double* half
    cdef double* direction
    cdef double* products
    cdef double* turn
    cdef double* ridge
    # How much a unit of the coefficient changes its own pull, over the column's norm.
    cdef double* stiffness
    cdef Py_ssize_t* blocked_until
    cdef Py_ssize_t n_drops, n_prepared
    cdef bint lasso

    cdef double weight_of(self, Py_ssize_t slot) noexcept nogil
    cdef int prepare(self) except -1 nogil
    cdef bint enter(self, Py_ssize_t slot, double sign) except -1 nogil
    cdef int leave(self, Py_ssize_t slot) except -1 nogil
    cdef void aim(self) noexcept nogil
    cdef Event next_event(self) noexcept nogil
    cdef void place_target(self, double alpha) noexcept nogil
    cdef double norm_of(self, const double* coef) noexcept nogil
    cdef bint step_is_safe(self, double alpha) except -1 nogil
    cdef Py_ssize_t follow(self, double level, double l2, bint lasso, Limits limits) except -1 nogil
    cdef int record(self) except -1 nogil
