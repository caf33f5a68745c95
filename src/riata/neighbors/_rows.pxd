cdef class Rows:
    cdef object arrays
    cdef const double* values
    # Both are NULL for dense rows.
    cdef const Py_ssize_t* columns
    cdef const Py_ssize_t* starts
    cdef Py_ssize_t n_rows, width

    cdef void fetch(self, Py_ssize_t i) noexcept nogil
    cdef const double* dense(self, Py_ssize_t i, double* room) noexcept nogil
    cdef double key(
        self, Py_ssize_t i, Rows other, Py_ssize_t j, double power, const double* weight, double* room
    ) noexcept nogil
