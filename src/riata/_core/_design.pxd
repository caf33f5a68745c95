from libc.stdint cimport int32_t

from riata._core._workspace cimport Workspace

cdef enum:
    SLAB = 256  # rows centred at a time for BLAS: deep enough for its full speed, small enough for cache


cdef struct Columns:
    # Some columns of a design. Column j stands for its stored values less centre[j].
    const Py_ssize_t* index
    Py_ssize_t count
    const double* centre
    # For `gram` alone, and optional: each listed column's own factor for every row.
    const double** row_scale


cdef class Design(Workspace):
    cdef readonly Py_ssize_t n_rows, n_columns
    cdef bint has_slabs
    # The work of `estimate` for a typical column that needs it, in dense numbers read.
    cdef double estimate_cost

    cdef Py_ssize_t n_entries(self, Py_ssize_t column) noexcept nogil
    cdef int fetch(self, Columns columns) except -1 nogil
    cdef void correlate(self, Columns columns, const double* vector, double* out) noexcept nogil
    cdef void combine(self, Columns columns, const double* scale, double* out) noexcept nogil
    cdef void add_weighted(
        self, Columns columns, double scale, const double* weight, double* out
    ) noexcept nogil
    cdef Py_ssize_t extract(self, Columns columns, int32_t* rows, double* values) noexcept nogil
    cdef void load(
        self, Columns columns, Py_ssize_t top, Py_ssize_t height, const double* scale, double* out
    ) noexcept nogil
    cdef void squares(self, Columns columns, const double* weight, double* out) noexcept nogil
    cdef Py_ssize_t scratch_size(self, Py_ssize_t count, Py_ssize_t n_new) noexcept nogil
    cdef int gram(
        self, Columns columns, Py_ssize_t first, const double* weight,
        double* out, Py_ssize_t stride, double* scratch, Workspace caller,
    ) except -1 nogil
    cdef void estimate(
        self, Columns columns, const double* vector, double* out, double* error, double* scratch
    ) noexcept nogil
