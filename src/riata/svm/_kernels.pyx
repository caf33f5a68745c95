"""Kernel values from inner products, a tile at a time: one matrix product and a vectorised function."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from scipy.linalg.cython_blas cimport dgemm

from riata._core._workspace cimport Workspace
from riata._core.elementary cimport exp
from riata._core.vector cimport add_four, add_scaled, clip, dot, fill, squared_distance

import numpy as np

cdef enum:
    # A tile stays in the second-level cache, and is large enough to repay BLAS for packing its sides.
    TILE_ROWS = 128
    TILE_COLUMNS = 256

# Far points stop at e to this power, 1e-100: products of smaller values would be slow subnormal numbers.
cdef double LEAST_EXPONENT = -230

ctypedef fused place:
    int32_t
    int64_t


cdef class Formula:
    """k(a, b) as a function of a·b, ‖a‖² and ‖b‖²."""

    def __init__(self, Kind kind, double gamma, double coef0, Py_ssize_t degree):
        self.kind, self.gamma, self.coef0, self.degree = kind, gamma, coef0, degree

    cdef void apply(self, double* values, double square, const double* squares, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t j
        for j from 0 <= j < n by TILE_COLUMNS:
            self.apply_tile(values + j, square, squares + j, min(<Py_ssize_t>TILE_COLUMNS, n - j))

    cdef void apply_tile(
        self, double* values, double square, const double* squares, Py_ssize_t n
    ) noexcept nogil:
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
        cdef Py_ssize_t i
        with nogil:
            for i in range(products.shape[0]):
                self.apply(&products[i, 0], left[i], &right[0], products.shape[1])

    def between(self, const double[:, ::1] points, const double[:, ::1] centres):
        """The values, with a row for each of a few points. Distances come from differences."""
        cdef Py_ssize_t i, j, m = centres.shape[0], p = points.shape[1]
        result = np.empty((points.shape[0], m))
        cdef double[:, ::1] values = result
        cdef Workspace workspace = Workspace()
        cdef double* zeros = workspace.doubles(m)
        with nogil:
            fill(zeros, 0, m)
            for i in range(points.shape[0]):
                for j in range(m):
                    if self.kind == RBF:
                        values[i, j] = -squared_distance(&points[i, 0], &centres[j, 0], p) / 2
                    else:
                        values[i, j] = dot(&points[i, 0], &centres[j, 0], p)
                self.apply(&values[i, 0], 0, zeros, m)
        return result

    def between_sparse(
        self, const double[:, ::1] points, const double[::1] entries, const place[::1] columns,
        const place[::1] starts,
    ):
        """The same for compressed centres without repeated entries, by way of products."""
        cdef Py_ssize_t i, j, k, m = starts.shape[0] - 1, p = points.shape[1]
        result = np.empty((points.shape[0], m))
        cdef double[:, ::1] values = result
        cdef Workspace workspace = Workspace()
        cdef double* squares = workspace.doubles(m)
        cdef double product, square
        for j in range(m):
            if not 0 <= starts[j] <= starts[j + 1] <= min(entries.shape[0], columns.shape[0]):
                raise ValueError("support_vectors_ has been changed since the fit; fit the model again")
        with nogil:
            for i in range(points.shape[0]):
                for j in range(m):
                    product = square = 0
                    for k in range(starts[j], starts[j + 1]):
                        # Users can reach these columns, so none may lead outside the point.
                        product += entries[k] * points[i, min(<size_t>columns[k], <size_t>(p - 1))]
                        square += entries[k] * entries[k]
                    values[i, j], squares[j] = product, square
                self.apply(&values[i, 0], dot(&points[i, 0], &points[i, 0], p), squares, m)
        return result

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
                        self.apply_tile(tile + j * stride, centre_squares[top + j], &squares[left], width)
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


def pair_sums(const double[:, ::1] values, counts, const double[:, ::1] coef):
    """Each pair's Σ coef·value, with a row for each row of `values`. `counts` has each class's centres."""
    cdef Py_ssize_t i, own, other, first, second, count, start = 0, k = len(counts)
    result = np.zeros((values.shape[0], k * (k - 1) // 2))
    cdef double[:, ::1] out = result
    for own in range(k):
        count = counts[own]
        with nogil:
            for i in range(values.shape[0]):
                for other in range(k - 1):
                    first, second = min(own, other), max(own, other + 1)
                    out[i, first * (2 * k - first - 3) // 2 + second - 1] += dot(
                        &values[i, start], &coef[other, start], count
                    )
        start += count
    return result


def tally(const double[:, :] scores, Py_ssize_t n_classes, bint with_confidence):
    """Each class's votes, from a column for each pair. Confidence, under a third, only breaks ties."""
    cdef Py_ssize_t i, first, second, pair
    result = np.zeros((scores.shape[0], n_classes))
    cdef double[:, ::1] votes = result
    cdef Workspace workspace = Workspace()
    cdef double* confidence = workspace.doubles(n_classes)
    cdef double score, won, sure
    with nogil:
        for i in range(scores.shape[0]):
            fill(confidence, 0, n_classes)
            pair = 0
            for first in range(n_classes):
                won, sure = votes[i, first], confidence[first]
                for second in range(first + 1, n_classes):
                    score, pair = scores[i, pair], pair + 1
                    won, sure = won + (score > 0), sure + score
                    votes[i, second] += 1 - (score > 0)
                    confidence[second] -= score
                votes[i, first] = won + (sure / (3 * (fabs(sure) + 1)) if with_confidence else 0)
    return result
