from riata._core._design cimport Columns, Design
from riata._core._workspace cimport Square, Workspace


cdef struct Pass:
    # A pass over some slots' columns, which threads share.
    void* model
    const Py_ssize_t* slots
    Py_ssize_t count
    const double* given
    double* out


cdef class Quadratic(Workspace):
    cdef Py_ssize_t size, capacity, image_capacity
    cdef double cost
    cdef double* pulls
    cdef double* curvature

    cdef Py_ssize_t image_size(self) noexcept nogil
    cdef double pull(self, Py_ssize_t slot) noexcept nogil
    cdef void refresh(self) noexcept nogil
    cdef void refresh_only(self, const Py_ssize_t* slots, Py_ssize_t count, double* spare) noexcept nogil
    cdef void move(self, Py_ssize_t slot, double step) noexcept nogil
    cdef void spread(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* image
    ) noexcept nogil
    cdef void collect(
        self, const double* image, const Py_ssize_t* slots, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef bint multiply(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out, double* spare
    ) noexcept nogil
    cdef void advance(self, const double* image, double length) noexcept nogil


cdef class RowQuadratic(Quadratic):
    cdef Design design
    cdef const double[::1] centre
    cdef Py_ssize_t n_rows, n_outputs, scratch_capacity, n_means
    cdef double* weight
    cdef double* residual
    cdef double* scratch
    cdef double* partial
    cdef double* means
    cdef Py_ssize_t* column
    cdef Py_ssize_t* output
    cdef Py_ssize_t* chosen
    cdef Py_ssize_t* every
    cdef double pass_speed
    cdef bint fresh

    cdef Columns columns(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil
    cdef int append(self, const Py_ssize_t* coordinates, Py_ssize_t count) except -1 nogil
    cdef double cost_of(self, const Py_ssize_t* slots, Py_ssize_t count) noexcept nogil
    cdef void thin(self, Py_ssize_t count) noexcept nogil
    cdef void reweigh(self) noexcept nogil
    cdef void weigh(self, double* change) noexcept nogil
    cdef void predictor(
        self, const Py_ssize_t* slots, Py_ssize_t count, const double* step, double* out
    ) noexcept nogil
    cdef void measure(self, Py_ssize_t first) noexcept nogil
    cdef const double* weighted_means(self, Py_ssize_t intercept) noexcept nogil
    cdef int reserve_scratch(self, Py_ssize_t size) except -1 nogil
    cdef int products(self, Py_ssize_t first, double* out, Py_ssize_t stride) except -1 nogil


cdef class GramQuadratic(Quadratic):
    cdef Square matrix

    cdef void read(
        self, const double* gram, Py_ssize_t stride, const double* pulls, Py_ssize_t size
    ) noexcept nogil
    cdef const double* row(self, Py_ssize_t slot) noexcept nogil
    cdef int follow(self, RowQuadratic rows, Py_ssize_t first) except -1 nogil
