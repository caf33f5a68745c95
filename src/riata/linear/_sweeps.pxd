from riata._core._workspace cimport Workspace
from riata.linear._gap cimport Certificate
from riata.linear._penalty cimport Penalty
from riata.linear._quadratic cimport Quadratic
from riata.linear._working_set cimport WorkingSet


cdef inline double pull_rounding() noexcept nogil:
    """The rounding error of a pull, as a share of the largest sum that can go into it."""
    return 4e-15


cdef class Sweeps(Workspace):
    cdef WorkingSet working
    cdef Quadratic model
    cdef Penalty* penalty
    cdef double* coef
    cdef double* norm
    cdef Py_ssize_t* every
    cdef double loss, null_loss, noise, gain
    cdef bint sweeps_are_slow

    cdef Certificate certify(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls
    ) noexcept nogil
    cdef double gap_of(self, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls) noexcept nogil
    cdef void gauge_noise(self) noexcept nogil
    cdef double present_gap(self) noexcept nogil
    cdef Py_ssize_t following_intercept(self) noexcept nogil
    cdef Py_ssize_t sweep(self, bint held_only) noexcept nogil
    cdef bint sweeps_lead(self) noexcept nogil
    cdef Py_ssize_t sweep_until(self, double share) except -1 nogil
