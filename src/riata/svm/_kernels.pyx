"""Kernel values from inner products, a tile at a time: one matrix product and a vectorised function."""

from scipy.linalg.cython_blas cimport dgemm

from riata._core._workspace cimport Workspace
from riata._core.elementary cimport exp
from riata._core.vector cimport add_four, add_scaled, clip

cpdef enum Kind:
    LINEAR, RBF, POLY, SIGMOID

cdef enum:
    # A tile stays in the second-level cache, and is large enough to repay BLAS for packing its sides.
    TILE_ROWS = 128
    TILE_COLUMNS = 256

# Far points stop at e to this power, 1e-100: products of smaller values would be slow subnormal numbers.
cdef double LEAST_EXPONENT = -230


cdef class Formula:
    """k(a, b) as a function of a·b, ‖a‖² and ‖b‖²."""

    cdef Kind kind
    cdef double gamma, coef0
    cdef Py_ssize_t degree

    def __init__(self, Kind kind, double gamma, double coef0, Py_ssize_t degree):
        self.kind, self.gamma, self.coef0, self.degree = kind, gamma, coef0, degree

    cdef void apply(self, double* values, double square, const double* squares, Py_ssize_t n) noexcept nogil:
        """Turn one point's products with at most TILE_COLUMNS others into kernel values."""
        cdef double gamma = self.gamma, coef0 = self.coef0
        cdef double base[TILE_COLUMNS]
        cdef Py_ssize_t j, power = self.degree
        if self.kind == RBF:
            for j in range(n):
                values[j] = clip(gamma * (2 * values[j] - (square + squares[j])), LEAST_EXPONENT, 0)
            # Two short chains of dependent operations overlap better than one long one.
            for j in range(n):
                values[j] = exp(values[j])
        elif self.kind == SIGMOID:
            for j in range(n):
                values[j] = 1 - 2 / (exp(2 * (gamma * values[j] + coef0)) + 1)
        elif self.kind == POLY:
            for j in range(n):
                base[j], values[j] = gamma * values[j] + coef0, 1
            while power:
                if power & 1:
                    for j in range(n):
                        values[j] *= base[j]
                power >>= 1
                for j in range(n):
                    base[j] *= base[j]

    def transform(self, double[:, ::1] products, const double[::1] left, const double[::1] right):
        """Turn products into kernel values in place, given the squared lengths of both sides."""
        cdef Py_ssize_t i, j, n = products.shape[1]
        with nogil:
            for i in range(products.shape[0]):
                for j from 0 <= j < n by TILE_COLUMNS:
                    self.apply(&products[i, j], left[i], &right[j], min(<Py_ssize_t>TILE_COLUMNS, n - j))

    def expand(
        self, const double[:, ::1] centres, const double[::1] centre_squares, const double[:, ::1] coef,
        const double[:, ::1] points, const double[::1] squares, double[:, ::1] out,
    ):
        """out[c, i] += Σ_j coef[c, j]·k(centre j, point i), without storing the kernel matrix."""
        cdef Workspace workspace = Workspace()
        cdef double* tile = workspace.doubles(TILE_ROWS * TILE_COLUMNS)
        cdef int m = centres.shape[0], p = points.shape[1], stride = TILE_COLUMNS, height, width
        cdef int n = points.shape[0], n_out = coef.shape[0]
        cdef Py_ssize_t top, left, j
        cdef double one = 1, zero = 0
        with nogil:
            for left from 0 <= left < n by TILE_COLUMNS:
                width = min(<Py_ssize_t>TILE_COLUMNS, n - left)
                for top from 0 <= top < m by TILE_ROWS:
                    height = min(<Py_ssize_t>TILE_ROWS, m - top)
                    dgemm(
                        "T", "N", &width, &height, &p, &one, <double*>&points[left, 0], &p,
                        <double*>&centres[top, 0], &p, &zero, tile, &stride,
                    )
                    for j in range(height):
                        self.apply(tile + j * stride, centre_squares[top + j], &squares[left], width)
                        if n_out == 1:
                            add_scaled(coef[0, top + j], tile + j * stride, &out[0, left], width)
                    if n_out > 1:
                        dgemm(
                            "N", "N", &width, &n_out, &height, &one, tile, &stride,
                            <double*>&coef[0, top], &m, &one, &out[0, left], &n,
                        )
                    workspace.tick(width * height * (4 + p / 8.0))


def add_rows(
    const double[:, ::1] matrix, const Py_ssize_t[::1] rows, const double[::1] scale, double[::1] out
):
    """out += Σ scale[k]·matrix[rows[k]], without a copy of those rows."""
    cdef Py_ssize_t k, count = rows.shape[0], n = out.shape[0]
    with nogil:
        for k in range(0, count - 3, 4):
            add_four(
                &scale[k], &matrix[rows[k], 0], &matrix[rows[k + 1], 0], &matrix[rows[k + 2], 0],
                &matrix[rows[k + 3], 0], &out[0], n,
            )
        for k in range(count - count % 4, count):
            add_scaled(scale[k], &matrix[rows[k], 0], &out[0], n)
