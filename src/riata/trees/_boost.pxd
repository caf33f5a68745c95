cdef void boost_once(
    const double* loss, Py_ssize_t n, Py_ssize_t n_classes, double learning_rate,
    double* weights, double* logs, double* error, double* vote,
) noexcept nogil
