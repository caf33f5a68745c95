from libc.stdint cimport uint64_t


cdef struct Epoch:
    # Dense rows, their signs, and checked weights or NULL.
    const double* X
    const double* y
    const double* weight
    Py_ssize_t n_rows, n_columns, batch_size
    double alpha
    uint64_t seed
    # The model, in the data's units, and the rows that it has seen. With no `intercept`, none is fitted.
    double* coef
    double* intercept
    double* time


cdef inline double epoch_scratch(const Epoch* epoch) noexcept nogil:
    """The doubles of scratch that `run_epoch` needs."""
    return 6.0 * epoch.n_rows + 3.0 * epoch.n_columns


cdef bint run_epoch(const Epoch* epoch, double* scratch) noexcept nogil
