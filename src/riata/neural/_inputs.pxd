from riata._core.vector cimport real


cdef struct Source:
    # A dense matrix, or with `starts` compressed rows. Steps count numbers.
    Py_ssize_t n_rows, n_columns, row_step, column_step, longest_row
    const void* values
    const void* columns
    const void* starts
    bint single, long_indices


cdef struct Scaling:
    # The network sees (x − centre)·factor. `centred` lists the columns whose centre is not 0.
    const double* centre
    const double* factor
    const Py_ssize_t* centred
    Py_ssize_t n_centred


cdef class Inputs:
    cdef Source source
    cdef object owners
    cdef readonly bint canonical
    cdef readonly double row_cost


cdef Py_ssize_t row_length(const Source* source, Py_ssize_t row) noexcept nogil
cdef bint read_dense(
    const Source* source, const Scaling* scaling, const Py_ssize_t* rows, Py_ssize_t n, real* out,
    Py_ssize_t out_step,
) noexcept nogil
cdef bint read_sparse(
    const Source* source, const Scaling* scaling, Py_ssize_t row, Py_ssize_t* columns, real* out,
    Py_ssize_t* count,
) noexcept nogil
