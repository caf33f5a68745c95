cdef struct Walk:
    # The intercept moves as the coefficient of a column of √`bias` would, and is never shrunk.
    double alpha, bias, largest_square
    Py_ssize_t batch_size
    # The rows seen so far, and where they have led. `square` is ‖w‖², and counts only under a finite limit.
    double time, intercept, square


cdef struct Facts:
    double sign, weight, square


cdef struct Lap:
    # Rows to step on, each standing for `stride` rows of time. `facts` goes by row.
    const Py_ssize_t* order
    Py_ssize_t count
    const Facts* facts
    double stride
    # By place in `order`: the row's score before its step, and the share of a full step that it took.
    double* seen
    double* taken
    # The `Workspace` that counts the work on `Rows`.
    void* workspace


cdef struct Table:
    # Dense rows less a centre, for callers that cannot make `Rows` since they lack the GIL.
    const double* values
    const double* centre
    double* room
    Py_ssize_t width


cdef inline const double* centred_row(Table table, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(table.width):
        table.room[j] = table.values[i * table.width + j] - table.centre[j]
    return table.room


cdef double step_on_table(Walk* walk, Table table, Lap lap, double* vector) noexcept nogil
cpdef double intercept_bias(double typical_square, double alpha) noexcept nogil
