from riata._core._workspace cimport Workspace
from riata.linear._quadratic cimport GramQuadratic, Quadratic, RowQuadratic
from riata.linear._screen cimport Screen


cdef class WorkingSet(Workspace):
    cdef RowQuadratic rows
    cdef GramQuadratic gram
    cdef Screen screen
    cdef bint on_gram, needs_gram, has_guide, short_lived, one_penalty, has_ridge
    cdef double overspent, since_guide
    cdef Py_ssize_t size, capacity, image_capacity, gram_limit, bought_size
    cdef Py_ssize_t* coordinate
    cdef Py_ssize_t* slot_of
    cdef Py_ssize_t* moved
    cdef double* coef
    cdef double* synced
    cdef double* step
    cdef double* image

    cdef void restart(self, Py_ssize_t size) noexcept nogil
    cdef bint complete(self) noexcept nogil
    cdef int admit(self, const Py_ssize_t* coordinates, Py_ssize_t count) except -1 nogil
    cdef bint gram_pays(self) noexcept nogil
    cdef bint reconsider(self, Py_ssize_t n_passes, Py_ssize_t n_sweeps) except -1 nogil
    cdef int make_guide(self) except -1 nogil
    cdef void sync(self, const double* coef) noexcept nogil
    cdef int scan(self, double level, double margin, double noise) except -1 nogil
    cdef Py_ssize_t grow(self, double level, double margin, double noise) except -1 nogil
