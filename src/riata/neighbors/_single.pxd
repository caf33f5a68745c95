from riata.neighbors._local cimport Local


cdef struct Single:
    # The caller fills in the fit's `values`, `y`, `width`, `degree` and `kernel`, and zeroes the rest of it.
    Local fit
    const double* query
    Py_ssize_t n_rows, n_neighbors
    double* scratch
    # `slopes` may be NULL.
    double* value
    double* slopes


cdef double single_scratch(Single* single) noexcept nogil
cdef int fit_single(Single* single) except -1 nogil
