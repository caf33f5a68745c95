from riata._core._workspace cimport Workspace


cdef struct Columns:
    # Some columns of a design. Column j stands for its stored values less centre[j].
    const Py_ssize_t* index
    Py_ssize_t count
    const double* centre


cdef class Design(Workspace):
    cdef readonly Py_ssize_t n_rows, n_columns

    cdef Py_ssize_t n_entries(self, Py_ssize_t column) noexcept nogil
    cdef int fetch(self, Columns columns) except -1 nogil
    cdef void correlate(self, Columns columns, const double* vector, double* out) noexcept nogil
    cdef void combine(self, Columns columns, const double* scale, double* out) noexcept nogil
    cdef void add_weighted(
        self, Columns columns, double scale, const double* weight, double* out
    ) noexcept nogil
    cdef void squares(self, Columns columns, const double* weight, double* out) noexcept nogil
    cdef Py_ssize_t scratch_size(self, Py_ssize_t count) noexcept nogil
    cdef int gram(
        self, Columns columns, Py_ssize_t first, const double* weight,
        double* out, Py_ssize_t stride, double* scratch, Workspace caller,
    ) except -1 nogil
    cdef void estimate(
        self, Columns columns, const double* vector, double* out, double* error, double* scratch
    ) noexcept nogil
