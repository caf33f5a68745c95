# Smoothing kernels, numbered as in `riata.neighbors.averages.KERNELS`.

from libc.math cimport exp

from riata._core.vector cimport fill, larger

cdef enum:
    UNIFORM
    TRICUBE
    EPANECHNIKOV
    GAUSSIAN


cdef inline void kernel_weights(
    int kernel, const double* distance, Py_ssize_t n, double bandwidth, double* out
) noexcept nogil:
    """Weights of at most 1 for sorted distances. With no `bandwidth`, the last distance is the radius.

    A Gaussian's deviation is the bandwidth, or the radius over 2.5. If no row would have any weight, the
    nearest ones share it.
    """
    cdef Py_ssize_t i
    cdef double u, nearest = distance[0], radius = bandwidth if bandwidth else distance[n - 1]
    if kernel == GAUSSIAN and radius:
        radius = bandwidth if bandwidth else radius / 2.5
        for i in range(n):
            u = (distance[i] - nearest) / radius
            out[i] = exp(-0.5 * u * ((distance[i] + nearest) / radius)) if u else 1
    elif kernel == UNIFORM:
        fill(out, 1, n)
    elif nearest >= radius:
        for i in range(n):
            out[i] = distance[i] == nearest
    elif kernel == TRICUBE:
        for i in range(n):
            u = distance[i] / radius
            u = larger(1 - u * u * u, 0)
            out[i] = u * u * u
    else:
        for i in range(n):
            u = distance[i] / radius
            out[i] = larger(1 - u * u, 0)


cdef inline double most_amplification() noexcept nogil:
    """How many times the noise's variance one term of a local fit may add to a prediction.

    A lower limit would flatten honest extrapolation, and a higher one let through wilder values.
    """
    return 1e3
