ctypedef void (*Task)(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil

cdef enum:
    MOST_PIECES = 8
    SMALLEST_PIECE = 400_000  # numbers read in about the time that a thread takes to start and be joined


cdef inline Py_ssize_t pieces_for(double cost, Py_ssize_t most) noexcept nogil:
    """How many pieces to cut a task into: a power of two, which depends on its size alone."""
    cdef Py_ssize_t count = 1
    while 2 * count <= min(most, <Py_ssize_t>MOST_PIECES) and 2 * count * SMALLEST_PIECE <= cost:
        count *= 2
    return count


cdef inline Py_ssize_t piece_start(Py_ssize_t length, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    return length * piece // n_pieces


cdef class Workspace:
    cdef Py_ssize_t n_threads
    cdef void* newest
    cdef double work

    cdef void* take(self, Py_ssize_t n_bytes) except NULL nogil
    cdef double* doubles(self, Py_ssize_t count) except NULL nogil
    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL nogil
    cdef void share(self, Task task, void* context, Py_ssize_t n_pieces) noexcept nogil
    cdef int tick(self, double work) except -1 nogil


cdef class Square(Workspace):
    cdef object storage
    cdef double* entries
    cdef Py_ssize_t size, stride, limit

    cdef int reserve(self, Py_ssize_t size) except -1 nogil
