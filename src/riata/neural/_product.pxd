from riata._core.vector cimport real

cdef enum:
    LINE = 16  # a layer's rows are padded with zeros to a whole multiple of this many numbers


cdef struct Product:
    # out(i, j) += Σ_k left(i, k)·right(k, j). A factor lies by rows ("N") or by columns ("T"), a step apart.
    Py_ssize_t n_rows, depth, width
    char left_form, right_form
    Py_ssize_t left_step, right_step, out_step


cdef void multiply(Product shape, const real* left, const real* right, real* out) noexcept nogil

cdef void multiply_rows(Product shape, const real* left, const real* right, real* out) noexcept nogil

cdef void add_rows(
    Py_ssize_t count, const real* scale, const Py_ssize_t* chosen, const real* rows, Py_ssize_t step,
    Py_ssize_t width, real* out,
) noexcept nogil
