cdef double reweigh(
    const double* loss, double step, double* logs, double* weights, Py_ssize_t n
) noexcept nogil
