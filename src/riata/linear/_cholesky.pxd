from riata._core._workspace cimport Square
from riata.linear._quadratic cimport GramQuadratic


cdef class Cholesky(Square):
    cdef Py_ssize_t* member
    cdef Py_ssize_t* position
    cdef double* ridge
    cdef double* by_slot
    cdef double* scratch
    cdef Py_ssize_t n_entering

    cdef int make_room(self, Py_ssize_t size) except -1 nogil
    cdef int append(
        self, GramQuadratic model, const Py_ssize_t* slots, Py_ssize_t count, const double* ridge
    ) except -1 nogil
    cdef int remove(self, const Py_ssize_t* positions, Py_ssize_t count) except -1 nogil
    cdef void truncate(self, Py_ssize_t size) noexcept nogil
    cdef double least_pivot(self, GramQuadratic model) noexcept nogil
    cdef void forward(self, double* vectors, Py_ssize_t count) noexcept nogil
    cdef void backward(self, double* vector) noexcept nogil
    cdef void image(
        self, GramQuadratic model, const double* step, const double* products, double* out
    ) noexcept nogil
