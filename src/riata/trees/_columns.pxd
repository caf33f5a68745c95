from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t


cdef class Columns:
    cdef readonly Py_ssize_t n_rows, n_features
    cdef readonly bint is_sparse
    cdef object ranks, ranks_by_row
    cdef const char* dense
    cdef const char* transposed
    cdef int width
    cdef const double[::1] levels
    cdef const int64_t[::1] level_starts
    cdef const uint32_t[::1] n_levels, zero_key, column_keys, row_keys
    cdef const uint8_t[::1] has_missing, categorical
    cdef const int64_t[::1] column_starts, row_starts
    cdef const int32_t[::1] column_rows, row_columns

    cdef void gather(
        self, Py_ssize_t feature, const int32_t* rows, Py_ssize_t n, uint32_t* keys
    ) noexcept nogil
    cdef double level(self, Py_ssize_t feature, uint32_t key) noexcept nogil
