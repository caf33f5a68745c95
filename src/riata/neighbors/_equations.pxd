# The normal equations of a polynomial in one variable t, of up to three terms.

from riata.neighbors._kernels cimport most_amplification


cdef struct Equations:
    # Σ w·tʲ, Σ w·tʲ·(y − level), and the first again with each kernel weight squared.
    double sums[5]
    double right[3]
    double squares[5]
    # A term's pivot must exceed this, or rounding may have made it.
    double least[3]
    # The query's t, the size of t's unit in x, and the weight of the query's own row.
    double at, unit, level, own_weight


cdef inline bint solve(Equations* given, Py_ssize_t n, double* out, Py_ssize_t n_out) noexcept nogil:
    """Write the value, variance, weight on the own row and slope. Returns whether they can be trusted."""
    cdef double lower[3][3]
    cdef double terms[3]
    cdef double dual[3]
    cdef double* right = given.right
    cdef double total, influence = 0, tau = given.at
    cdef Py_ssize_t i, j, m
    terms[0], terms[1], terms[2] = 1, tau, tau * tau
    # L·D·Lᵀ of the Hankel matrix of sums, with D on the diagonal.
    for i in range(n):
        dual[i] = terms[i]
        for j in range(i + 1):
            total = given.sums[i + j]
            for m in range(j):
                total -= lower[i][m] * lower[j][m] * lower[m][m]
            lower[i][j] = total if j == i else total / lower[j][j]
        if not lower[i][i] > given.least[i]:
            return False
        for j in range(i):
            right[i] -= lower[i][j] * right[j]
            dual[i] -= lower[i][j] * dual[j]
    for i in range(n - 1, -1, -1):
        right[i] /= lower[i][i]
        dual[i] /= lower[i][i]
        for j in range(i + 1, n):
            right[i] -= lower[j][i] * right[j]
            dual[i] -= lower[j][i] * dual[j]
        influence += dual[i] * terms[i]
    for i in range(n, 3):
        right[i] = 0
    out[0] = given.level + (right[0] + tau * (right[1] + tau * right[2]))
    if n_out > 1:
        out[1], out[2] = 0, influence * given.own_weight
        for i in range(n):
            for j in range(n):
                out[1] += dual[i] * dual[j] * given.squares[i + j]
    if n_out > 3:
        out[3] = (right[1] + 2 * tau * right[2]) / given.unit
    return influence <= most_amplification()
