from libc.stdint cimport int16_t

from riata._core._design cimport Columns


cdef class Sketch:
    cdef int16_t[::1] storage
    cdef int16_t* codes
    cdef double[:, ::1] unit
    cdef const double[::1] centre
    cdef readonly Py_ssize_t n_rows, n_columns, n_blocks, n_tiles, stride

    cdef void estimate(
        self, Columns columns, const double* vector, double* out, double* error, int16_t* scratch
    ) noexcept nogil
