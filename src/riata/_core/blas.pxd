# SciPy's BLAS with arguments by value. Matrices are sets of contiguous vectors, `stride` apart.

from scipy.linalg.cython_blas cimport dgemm, dsyrk, dtrsm, dtrsv

cdef enum:
    NARROW = 36  # up to this width, the symmetric product's corner cases cost more than it saves


cdef inline void add_products(
    char* form, int n_left, int n_right, int depth, double scale,
    const double* left, int left_stride, const double* right, int right_stride, double* out, int out_stride,
) noexcept nogil:
    """out[b·out_stride + a] += scale·Σ_i left(a, i)·right(b, i).

    With form "T" the sum runs along the contiguous vectors, and with "N" across them. When both sides
    are the same, the entries with a > b may be left out.
    """
    cdef double one = 1
    cdef char other = c"N" if form[0] == c"T" else c"T"
    if left == right and n_left == n_right and n_left > NARROW:
        dsyrk("U", form, &n_left, &depth, &scale, <double*>left, &left_stride, &one, out, &out_stride)
    else:
        dgemm(
            form, &other, &n_left, &n_right, &depth, &scale,
            <double*>left, &left_stride, <double*>right, &right_stride, &one, out, &out_stride,
        )


cdef inline void combinations(
    int length, int n_out, int count, const double* vectors, int stride,
    const double* scale, double* out, int out_stride,
) noexcept nogil:
    """Set each vector b of `out` to Σ_c scale[b·count + c]·vector c."""
    cdef double one = 1, zero = 0
    cdef int scale_stride = max(count, 1)
    dgemm(
        "N", "N", &length, &n_out, &count, &one,
        <double*>vectors, &stride, <double*>scale, &scale_stride, &zero, out, &out_stride,
    )


cdef inline void solve_lower(
    char* form, int size, const double* lower, int stride, int count, double* vectors, int vector_stride
) noexcept nogil:
    """Overwrite each vector v with L⁻¹v (form "N") or L⁻ᵀv ("T"), for L stored by column."""
    cdef double one = 1
    cdef int step = 1
    if count == 1:
        dtrsv("L", form, "N", &size, <double*>lower, &stride, vectors, &step)
    else:
        dtrsm("L", "L", form, "N", &size, &count, &one, <double*>lower, &stride, vectors, &vector_stride)
