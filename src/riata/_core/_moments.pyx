"""Weighted moments of a dense matrix, read as it lies in memory.

Every sum is taken around an anchor, one of the rows, so that a large offset costs no digits and a
constant column gives exact zeros.
"""

from libc.math cimport sqrt

from riata._core._design cimport SLAB
from riata._core._workspace cimport Workspace, piece_start, pieces_for
from riata._core.blas cimport add_products
from riata._core.vector cimport add_scaled, centred_dot, centred_squares, fill, padded, real

import numpy as np


cdef struct Sums:
    const void* rows
    Py_ssize_t item_size, height, width, row_step, column_step
    const double* weight
    const double* anchor
    double* out


def column_sums(
    const real[:, :] matrix, const double[::1] weight, const double[::1] anchor,
    Py_ssize_t top, Py_ssize_t bottom,
):
    """Σ weight·d and Σ weight·d² over a span of rows, where d is a column less its anchor."""
    result = np.zeros((2, matrix.shape[1]))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t size = sizeof(real)
    cdef Sums job = Sums(
        &matrix[top, 0], size, bottom - top, matrix.shape[1], matrix.strides[0] // size,
        matrix.strides[1] // size, &weight[top], &anchor[0], &sums[0, 0],
    )
    cdef Workspace workspace = Workspace()
    with nogil:
        workspace.share(sum_piece, &job, pieces_for(<double>job.height * job.width, job.width // (4 * SLAB)))
    return result


cdef void sum_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Sums* job = <Sums*>context
    cdef Py_ssize_t left = piece_start(job.width, piece, n_pieces)
    cdef Py_ssize_t right = piece_start(job.width, piece + 1, n_pieces)
    if job.item_size == sizeof(float):
        sum_columns(job, <const float*>job.rows, left, right)
    else:
        sum_columns(job, <const double*>job.rows, left, right)


cdef void sum_columns(const Sums* job, const real* rows, Py_ssize_t left, Py_ssize_t right) noexcept nogil:
    cdef double* first = job.out
    cdef double* second = job.out + job.width
    cdef const real* row[4]
    cdef double w[4]
    cdef Py_ssize_t i, j, k
    if job.row_step == 1:
        for j in range(left, right):
            first[j] = centred_dot(rows + j * job.column_step, job.anchor[j], job.weight, job.height)
            second[j] = centred_squares(rows + j * job.column_step, job.anchor[j], job.weight, job.height)
        return
    for i in range(0, job.height, 4):
        for k in range(4):
            row[k] = rows + min(i + k, job.height - 1) * job.row_step + left
            w[k] = job.weight[i + k] if i + k < job.height else 0
        add_four_rows(
            row[0], row[1], row[2], row[3], w, job.anchor + left, right - left, first + left, second + left
        )


cdef inline void add_four_rows(
    const real* x0, const real* x1, const real* x2, const real* x3, const double* weight,
    const double* anchor, Py_ssize_t p, double* first, double* second,
) noexcept nogil:
    # Local accumulators spare the compiler more overlap checks than it is willing to make.
    cdef double sums[2][SLAB]
    cdef double w0 = weight[0], w1 = weight[1], w2 = weight[2], w3 = weight[3], d0, d1, d2, d3
    cdef Py_ssize_t left, j, width
    for left from 0 <= left < p by SLAB:
        width = min(<Py_ssize_t>SLAB, p - left)
        for j in range(width):
            d0, d1 = x0[left + j] - anchor[left + j], x1[left + j] - anchor[left + j]
            d2, d3 = x2[left + j] - anchor[left + j], x3[left + j] - anchor[left + j]
            sums[0][j] = w0 * d0 + w1 * d1 + w2 * d2 + w3 * d3
            sums[1][j] = w0 * d0 * d0 + w1 * d1 * d1 + w2 * d2 * d2 + w3 * d3 * d3
        add_scaled(1, sums[0], first + left, width)
        add_scaled(1, sums[1], second + left, width)


cdef struct Panel:
    # A span of the columns of [matrix, targets], and the slab that its rows are centred into.
    Py_ssize_t left, width, stride
    double* slab
    double* sums


cdef void load_panel(
    const real[:, :] matrix, const double[:, ::1] targets, const double* anchor,
    const Py_ssize_t* rows, const double* root, Py_ssize_t height, Panel panel,
) noexcept nogil:
    """Fill the slab with √weight·(row − anchor), laid out like the matrix, and add to the weighted sums."""
    cdef Py_ssize_t i, j, p = matrix.shape[1]
    cdef Py_ssize_t width = max(0, min(panel.width, p - panel.left))
    cdef const real* x
    cdef double* out
    cdef double scale
    anchor += panel.left
    if matrix.strides[0] == sizeof(real):
        for j in range(panel.width):
            out = panel.slab + j * panel.stride
            if j < width:
                x = &matrix[0, panel.left + j]
                for i in range(height):
                    out[i] = root[i] * (x[rows[i]] - anchor[j])
            else:
                for i in range(height):
                    out[i] = root[i] * (targets[rows[i], panel.left + j - p] - anchor[j])
            panel.sums[j] += centred_dot(out, 0.0, root, height)
        return
    for i in range(height):
        x, out, scale = &matrix[rows[i], 0] + panel.left, panel.slab + i * panel.stride, root[i]
        for j in range(width):
            out[j] = scale * (x[j] - anchor[j])
        for j in range(width, panel.width):
            out[j] = scale * (targets[rows[i], panel.left + j - p] - anchor[j])
    add_products("N", panel.width, 1, height, 1, panel.slab, panel.stride, root, 1, panel.sums, panel.width)


def scatter_block(
    const real[:, :] matrix, const double[:, ::1] targets, const double[::1] weight,
    const Py_ssize_t[::1] rows, const double[::1] anchor, tuple first_span, tuple second_span,
    double[:, ::1] scatter, double[::1] offset,
):
    """Fill a block of Σ weight·(z − mean)(z − mean)ᵀ and its mirror image, for z = [matrix, targets][rows].

    A block on the diagonal also fills its span of `offset`, the mean less the anchor.
    """
    cdef Workspace workspace = Workspace()
    cdef bint by_column = matrix.strides[0] == sizeof(real), diagonal = first_span == second_span
    cdef char form = c"T" if by_column else c"N"
    cdef Panel a = new_panel(workspace, first_span, by_column)
    cdef Panel b = a if diagonal else new_panel(workspace, second_span, by_column)
    cdef Py_ssize_t top, height, i, j, stride = scatter.shape[1]
    cdef double* out = &scatter[b.left, a.left]
    cdef double root[SLAB]
    cdef double total_weight = 0
    with nogil:
        for j in range(b.width):
            fill(out + j * stride, 0, a.width)
        for top from 0 <= top < rows.shape[0] by SLAB:
            height = min(<Py_ssize_t>SLAB, rows.shape[0] - top)
            for i in range(height):
                root[i] = sqrt(weight[rows[top + i]])
            total_weight += centred_dot(root, 0.0, root, height)
            load_panel(matrix, targets, &anchor[0], &rows[top], root, height, a)
            if not diagonal:
                load_panel(matrix, targets, &anchor[0], &rows[top], root, height, b)
            add_products(&form, a.width, b.width, height, 1, a.slab, a.stride, b.slab, b.stride, out, stride)
            workspace.tick(height * a.width * (1 + b.width / 8.0))
        for j in range(b.width):
            add_scaled(-b.sums[j] / total_weight, a.sums, out + j * stride, a.width)
            if diagonal:
                offset[b.left + j] = b.sums[j] / total_weight
        for top in range(0, b.width, 32):
            for i in range(a.width):
                for j in range(max(top, i + 1) if diagonal else top, min(top + 32, b.width)):
                    scatter[a.left + i, b.left + j] = out[j * stride + i]


cdef Panel new_panel(Workspace workspace, tuple span, bint by_column) except *:
    cdef Panel panel
    panel.left, panel.width = span[0], span[1] - span[0]
    panel.stride = padded(SLAB if by_column else panel.width)
    panel.slab = workspace.doubles(padded(SLAB) * padded(panel.width))
    panel.sums = workspace.doubles(panel.width)
    fill(panel.sums, 0, panel.width)
    return panel
