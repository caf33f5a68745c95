cdef class Workspace:
    cdef void* newest
    cdef double work

    cdef void* take(self, Py_ssize_t n_bytes) except NULL nogil
    cdef double* doubles(self, Py_ssize_t count) except NULL nogil
    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL nogil
    cdef int tick(self, double work) except -1 nogil


cdef class Square(Workspace):
    cdef object storage
    cdef double* entries
    cdef Py_ssize_t size, stride, limit

    cdef int reserve(self, Py_ssize_t size) except -1 nogil
