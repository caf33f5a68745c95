"""Finish ridge's leave-one-out errors and sum their powers, in one pass over a block of rows."""

from riata._core.vector cimport fill

import numpy as np


def left_out_errors(
    double[:, :, ::1] error, const double[:, ::1] residual, const double[:, ::1] returned,
    const double[::1] weight, const double[::1] leverage, const double[::1] counted,
    Py_ssize_t n_outputs, bint by_row,
):
    """Overwrite `error` with (residual + error) / (1 − leverage + weight·returned).

    It is (rows, targets, penalties). A row's losses are its squared errors, or with one output their mean.
    Returns the sums of the losses and of their squares under the weights `counted`, and if `by_row` the
    losses themselves. Rows that count for nothing are skipped.
    """
    cdef Py_ssize_t i, t, a, n_targets = error.shape[1], count = error.shape[2], width = n_outputs * count
    sums, losses = np.zeros((3, width)), np.empty((error.shape[0] if by_row else 1, width))
    cdef double[:, ::1] totals = sums, kept = losses
    cdef double* first = &totals[0, 0]
    cdef double* second = &totals[1, 0]
    cdef double* factor = &totals[2, 0]
    cdef double* row
    cdef double* loss
    cdef const double* given_back
    cdef double scale, slack, level, share = <double>n_outputs / n_targets
    with nogil:
        for i in range(error.shape[0]):
            if counted[i] == 0:
                continue
            given_back, scale, slack = &returned[i, 0], weight[i], 1 - leverage[i]
            for a in range(count):
                factor[a] = 1 / (slack + scale * given_back[a])
            fill(&kept[i * by_row, 0], 0, width)
            for t in range(n_targets):
                row, level, loss = &error[i, t, 0], residual[i, t], &kept[i * by_row, t % n_outputs * count]
                for a in range(count):
                    row[a] = (row[a] + level) * factor[a]
                    loss[a] += share * row[a] * row[a]
            loss, scale = &kept[i * by_row, 0], counted[i]
            for a in range(width):
                first[a] += scale * loss[a]
                second[a] += scale * loss[a] * loss[a]
    return sums[0], sums[1], losses
