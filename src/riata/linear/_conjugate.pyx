"""The steps of preconditioned conjugate gradients: Hestenes and Stiefel (1952)."""

from libc.math cimport INFINITY, sqrt

from riata._core._workspace cimport Workspace
from riata._core.vector cimport add_scaled, centred_squares, dot

from numpy import zeros


def descend(
    rows, const double[::1] mean, const double[::1] penalty, const double[::1] inverse,
    const double[::1] balance, double[::1] coef, double[::1] residual, double enough, Py_ssize_t most_steps,
):
    """Move `coef` until its `residual`, under the weights `balance`, is no longer than `enough`.

    The matrix is the Gram matrix of the `SparseRows` less their `mean`, plus `penalty` on its diagonal.
    `inverse` is the preconditioner. Returns the residual's length and the steps taken.
    """
    cdef Py_ssize_t j, steps = 0, p = coef.shape[0]
    cdef double length, current, kept, level, total, bend, previous = INFINITY
    cdef Workspace workspace = Workspace()
    vector = zeros(p)
    cdef double[::1] direction = vector, image
    while True:
        with nogil:
            length = sqrt(centred_squares(&residual[0], 0.0, &balance[0], p))
            if length <= enough or steps == most_steps:
                break
            current = centred_squares(&residual[0], 0.0, &inverse[0], p)
            kept, previous = current / previous, current
            for j in range(p):
                direction[j] = inverse[j] * residual[j] + kept * direction[j]
            level = dot(&mean[0], &direction[0], p)
        image, total = rows.gram_times(vector, level)
        with nogil:
            for j in range(p):
                image[j] += penalty[j] * direction[j] - total * mean[j]
            bend = dot(&direction[0], &image[0], p)
            if not bend > 0:
                break
            add_scaled(current / bend, &direction[0], &coef[0], p)
            add_scaled(-current / bend, &image[0], &residual[0], p)
            steps += 1
            # A step over the rows may be long, whatever the columns' count.
            workspace.tick(INFINITY)
    return length, steps
