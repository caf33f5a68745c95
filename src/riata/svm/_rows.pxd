from riata._core._workspace cimport Workspace

cdef enum:
    TAIL = 2  # numbers after a vector's coefficients, which `SparseRows` keeps its centring in
    AHEAD = 4  # rows between a prefetch and its use: enough to hide memory's latency on short rows


cdef class Rows:
    cdef readonly Py_ssize_t width
    cdef readonly double row_cost
    cdef const double[::1] centre
    cdef Py_ssize_t n, p

    cdef double product(self, Py_ssize_t i, const double* vector) noexcept nogil
    cdef void add(self, Py_ssize_t i, double scale, double* vector) noexcept nogil
    cdef void fetch(self, Py_ssize_t i) noexcept nogil
    cdef double square(self, Py_ssize_t i) noexcept nogil
    cdef void load(self, const double* w, double* vector) noexcept nogil
    cdef void unload(self, const double* vector, double* w) noexcept nogil


cdef class Passes(Workspace):
    cdef Rows rows
    cdef double* vectors
    cdef double* out
    cdef const double* scale
    cdef const Py_ssize_t* chosen
    cdef Py_ssize_t* listed
    cdef Py_ssize_t count, most_sums

    cdef int score(
        self, const double* w, const Py_ssize_t* chosen, Py_ssize_t count, double* out
    ) except -1 nogil
    cdef int combine(self, const double* scale, double* w) except -1 nogil
