cimport cython

from riata._core._workspace cimport Workspace
from riata.linear._cholesky cimport Cholesky
from riata.linear._gap cimport Certificate
from riata.linear._penalty cimport Penalty
from riata.linear._quadratic cimport Quadratic
from riata.linear._working_set cimport WorkingSet


@cython.final
cdef class Descent(Workspace):
    cdef WorkingSet working
    cdef Quadratic model
    cdef Cholesky factor
    cdef Penalty* penalty
    cdef double* coef
    cdef double loss, null_loss, noise, gap, staleness, gain
    cdef bint sweeps_are_slow
    cdef Py_ssize_t n_sweeps, n_free, n_turns
    cdef Py_ssize_t* every
    cdef Py_ssize_t* free
    cdef Py_ssize_t* changed
    cdef double* norm
    cdef double* ridge
    cdef double* slope
    cdef double* remainder
    cdef double* scaled
    cdef double* direction
    cdef double* curved
    cdef double* step
    cdef double* product
    cdef double* image
    cdef double* step_image

    cdef void restart(self, double null_loss) noexcept nogil
    cdef int adopt(self) except -1 nogil
    cdef Certificate certify(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls
    ) noexcept nogil
    cdef double gap_of(self, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls) noexcept nogil
    cdef void gauge_noise(self) noexcept nogil
    cdef double present_gap(self) noexcept nogil
    cdef Py_ssize_t following_intercept(self) noexcept nogil
    cdef Py_ssize_t sweep(self, bint held_only) noexcept nogil
    cdef void jump(self, const double* target) noexcept nogil
    cdef bint can_move(self, Py_ssize_t slot) noexcept nogil
    cdef int list_free(self) except -1 nogil
    cdef double gap_left(self) noexcept nogil
    cdef bint has_strayed(self) noexcept nogil
    cdef bint find_step(self, double goal, bint settled) except -1 nogil
    cdef void precondition(self) noexcept nogil
    cdef bint take_step(self) noexcept nogil
    cdef bint sweeps_lead(self) noexcept nogil
    cdef Py_ssize_t sweep_until(self, double share) except -1 nogil
    cdef int solve(self, double goal, Py_ssize_t max_sweeps) except -1 nogil
