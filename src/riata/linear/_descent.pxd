cimport cython

from riata.linear._cholesky cimport Cholesky
from riata.linear._sweeps cimport Sweeps
from riata.linear._working_set cimport WorkingSet


@cython.final
cdef class Descent(Sweeps):
    cdef Cholesky factor
    cdef double gap, staleness
    cdef Py_ssize_t n_sweeps, n_free, n_turns
    cdef Py_ssize_t* free
    cdef Py_ssize_t* changed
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
    cdef void jump(self, const double* target) noexcept nogil
    cdef bint can_move(self, Py_ssize_t slot) noexcept nogil
    cdef int list_free(self) except -1 nogil
    cdef double gap_left(self) noexcept nogil
    cdef bint has_strayed(self) noexcept nogil
    cdef bint find_step(self, double goal, bint settled) except -1 nogil
    cdef void precondition(self) noexcept nogil
    cdef bint take_step(self) noexcept nogil
    cdef int solve(self, double goal, Py_ssize_t max_sweeps) except -1 nogil
