cdef struct Local:
    # The caller fills in this first part, and then calls `plan` and `settle`.
    # Dense rows, or else NULL and compressed `Rows`. A distance is between rows multiplied by `scale`.
    const double* values
    void* rows
    const double* y
    const double* scale
    # Each row's weight and its robustness weight; either may be NULL.
    const double* count
    const double* trust
    Py_ssize_t width, n_targets
    int degree, kernel

    # `n` neighbours are in use. Zero weights fill them out to `length`, so that no loop has a remainder.
    Py_ssize_t all_terms, n_terms, stride, n, length, rank
    double radius, amplification, work
    # For each neighbour: kernel weight times trust, its count, the root of their product, and scratch.
    double* nearness
    double* counted
    double* root
    double* residual
    double* offsets
    double* room
    # For each kept term: its orthonormal vector, its row of R, its value at the query, and its number.
    double* basis
    double* triangle
    double* at_query
    double* coef
    Py_ssize_t* kept
    Py_ssize_t* doubtful


cdef struct Near:
    # Up to `most` neighbours of a query, nearest first, of which a count of `mass` is used.
    const double* distance
    const Py_ssize_t* index
    # `own` is the query's own row, or -1.
    Py_ssize_t most, own
    double mass, bandwidth


cdef double plan(Local* fit, Py_ssize_t most) noexcept nogil
cdef void settle(Local* fit, double* scratch) noexcept nogil
cdef int fit_at(Local* fit, const double* query, Near near, double* out, Py_ssize_t n_out) except -1 nogil
