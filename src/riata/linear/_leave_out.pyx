"""Finish ridge's leave-one-out errors and sum their powers, in one pass over a block of rows."""

from riata._core.vector cimport fill

import numpy as np


def left_out_errors(
    double[:, :, ::1] error, const double[:, ::1] residual, const double[:, ::1] returned,
    const double[::1] weight, const double[::1] leverage, const double[::1] counted,
):
    """Overwrite `error` with (residual + error) / (1 − leverage + weight·returned).

    It is (rows, targets, penalties). Returns the sums, under the weights `counted`, of the squares and the
    fourth powers, for each target and then, if there are several, for the targets' mean square.
    """
    cdef Py_ssize_t i, t, a, n_targets = error.shape[1], count = error.shape[2]
    result = np.zeros((2, n_targets + (n_targets > 1), count))
    cdef double[:, :, ::1] sums = result
    cdef double[:, ::1] scratch = np.empty((2, count))
    cdef double* factor = &scratch[0, 0]
    cdef double* mean = &scratch[1, 0]
    cdef double* row
    cdef const double* given_back
    cdef double scale, slack, level, share = 1.0 / n_targets
    with nogil:
        for i in range(error.shape[0]):
            if counted[i] == 0:
                continue
            given_back, scale, slack = &returned[i, 0], weight[i], 1 - leverage[i]
            for a in range(count):
                factor[a] = 1 / (slack + scale * given_back[a])
            if n_targets > 1:
                fill(mean, 0, count)
            for t in range(n_targets):
                row, level = &error[i, t, 0], residual[i, t]
                for a in range(count):
                    row[a] = (row[a] + level) * factor[a]
                add_powers(row, True, counted[i], &sums[0, t, 0], &sums[1, t, 0], count)
                for a in range(count if n_targets > 1 else 0):
                    mean[a] += share * row[a] * row[a]
            if n_targets > 1:
                add_powers(mean, False, counted[i], &sums[0, n_targets, 0], &sums[1, n_targets, 0], count)
    return result


cdef inline void add_powers(
    const double* x, bint squared, double weight, double* first, double* second, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t a
    cdef double loss
    for a in range(count):
        loss = x[a] * x[a] if squared else x[a]
        first[a] += weight * loss
        second[a] += weight * loss * loss
