"""The operations that solvers may ask of a design matrix, whatever its storage."""


cdef class Design(Workspace):
    """Read-only columns that any number of threads may share.

    Column `n_columns`, one past the last, holds ones, so that an intercept is a column like any other.
    Centring is a view: each call says what to subtract. A sparse design has its centres built in and
    ignores the request, so pass it the centres that `riata._core.design` reports.
    """

    cdef Py_ssize_t n_entries(self, Py_ssize_t column) noexcept nogil:
        """The numbers that one operation on the column reads."""
        return self.n_rows

    cdef int fetch(self, Columns columns) except -1 nogil:
        """Prepare the columns. Every operation but `estimate` needs this done once."""
        return 0

    cdef void correlate(self, Columns columns, const double* vector, double* out) noexcept nogil:
        """out[c] = x_c · vector."""

    cdef void combine(self, Columns columns, const double* scale, double* out) noexcept nogil:
        """out += Σ scale[c]·x_c."""

    cdef void add_weighted(
        self, Columns columns, double scale, const double* weight, double* out
    ) noexcept nogil:
        """out += scale·weight∘x for the first of the columns."""

    cdef Py_ssize_t extract(self, Columns columns, int32_t* rows, double* values) noexcept nogil:
        """Copy out the first column's entries, in row order; returns their count."""
        return 0

    cdef void load(
        self, Columns columns, Py_ssize_t top, Py_ssize_t height, const double* scale, double* out
    ) noexcept nogil:
        """Copy up to SLAB rows of the columns, times an optional scale by row, to vectors padded(SLAB) apart.

        Only a design that `has_slabs` offers this.
        """

    cdef void squares(self, Columns columns, const double* weight, double* out) noexcept nogil:
        """out[c] = Σ weight·x_c²."""

    cdef Py_ssize_t scratch_size(self, Py_ssize_t count, Py_ssize_t n_new) noexcept nogil:
        """The doubles of scratch for `gram` on `count` columns, `n_new` of them new; zeros for `estimate`."""
        return 0

    cdef int gram(
        self, Columns columns, Py_ssize_t first, const double* weight,
        double* out, Py_ssize_t stride, double* scratch, Workspace caller,
    ) except -1 nogil:
        """out[b·stride + a] = Σ weight·x_a·x_b for every b ≥ first and a ≤ b. Entries a > b are spoilt."""
        return 0

    cdef void estimate(
        self, Columns columns, const double* vector, double* out, double* error, double* scratch
    ) noexcept nogil:
        """Like `correlate`, for columns not yet fetched, and only to within the proven error[c]."""
        cdef Py_ssize_t c
        self.correlate(columns, vector, out)
        for c in range(columns.count):
            error[c] = 0
