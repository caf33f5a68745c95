cdef void solve_with_identity(double* matrix, double* right, double* spare, int size) noexcept nogil
