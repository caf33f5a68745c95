"""Rows in single precision, whose products bound the distances between them.

For rows x and q with m terms in common, rounded to float32 with unit roundoff u, the computed ‖x‖² + ‖q‖²
− 2x·q is within γ(‖x‖² + ‖q‖²) of the true squared distance, where γ = (1 + u)^(m + 16) − 1: m roundings
in the product, in any order, and sixteen for the conversions and the sums around it. So each row carries
a lower and an upper value of its square. A screen passes over a row only if its lower bound exceeds the
k-th upper bound; all others get their exact key in double precision.

The Manhattan and Chebyshev distances take the same form. Their "product" is minus the computed distance,
which is within γ(‖x‖₁ + ‖q‖₁) of the true one, and a row's "square" is zero, give or take 2γ‖x‖₁.
"""

from libc.math cimport INFINITY, expm1, sqrt

from riata._core._workspace cimport Workspace
from riata._core.vector cimport dot
from riata.neighbors._metric cimport CHEBYSHEV, COSINE, MANHATTAN, kind_of
from riata.neighbors._rows cimport Rows

# Covers all that underflows in single precision.
cdef double UNDERFLOW = 1e-30
# A row with a greater square might overflow a product, so it is never screened out.
cdef double GREATEST_SQUARE = 1e30


cdef class Rounding:
    """A rough row is (row − centre)·gain. Squares less twice the products are `zoom` times the keys.

    Compressed rows are not centred. For the cosine, even a row of zeros counts as of length one.
    """

    def __init__(self, const double[::1] centre, const double[::1] gain, double zoom, double power):
        self.centre, self.gain, self.zoom, self.kind = centre, gain, zoom, kind_of(power)

    cdef Square row(self, Rows rows, Py_ssize_t i, double* moved, float* out) noexcept nogil:
        """Write rough row i to `out`. `moved` is room for a row."""
        cdef Py_ssize_t j, first = i * rows.width, n = rows.width
        cdef const double* centre = &self.centre[0]
        cdef const double* gain = &self.gain[0]
        if rows.starts == NULL:
            for j in range(n):
                moved[j] = (rows.values[first + j] - centre[j]) * gain[j]
        else:
            first, n = rows.starts[i], rows.starts[i + 1] - rows.starts[i]
            for j in range(n):
                moved[j] = rows.values[first + j] * gain[rows.columns[first + j]]
        cdef double square = 1 if self.kind == COSINE else dot(moved, moved, n)
        if not square < GREATEST_SQUARE:
            for j in range(n):
                out[j] = 0
            return Square(-INFINITY, INFINITY)
        for j in range(n):
            out[j] = <float>moved[j]
        # γ ≤ eʳ − 1, which is at most r + r² up to r = 1.
        cdef double rounding = (n + 16) * 2.0 ** -24
        cdef double gamma = rounding * (1 + rounding) if rounding < 1 else expm1(rounding)
        cdef double error = gamma * square
        if self.kind == MANHATTAN or self.kind == CHEBYSHEV:
            square, error = 0, 2 * gamma * sqrt(n * square)
        return Square(<float>(square - error - UNDERFLOW), <float>(square + error + UNDERFLOW))

    def write(self, Rows rows, float[::1] rough, float[:, ::1] squares, Py_ssize_t start, Py_ssize_t stop):
        """Write these rough rows, laid out as `rows` are, and the bounds of their squares."""
        cdef Workspace scratch = Workspace()
        cdef double* moved = scratch.doubles(rows.width)
        cdef float* out = &rough[0] if rough.shape[0] else NULL
        cdef Py_ssize_t i, first
        cdef Square square
        with nogil:
            for i in range(start, stop):
                first = i * rows.width if rows.starts == NULL else rows.starts[i]
                square = self.row(rows, i, moved, out + first)
                squares[0, i], squares[1, i] = square.low, square.high
