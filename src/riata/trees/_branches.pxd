# What pruning needs to know of each branch: when it falls away, and what it loses on held-out rows.

from libc.math cimport INFINITY, fabs, log1p
from libc.stdint cimport int32_t

from riata._core.vector cimport larger, smaller
from riata.trees._node cimport Node


cdef inline double loss_of(int loss, double truth, double guess) noexcept nogil:
    """Squared error, absolute error, Poisson deviance or a miss."""
    cdef double gap = truth - guess
    if loss == 0:
        return gap * gap
    if loss == 1:
        return fabs(gap)
    if loss == 2:
        return 2 * ((truth * log1p(larger(gap / larger(guess, 1e-150), 1e-16 - 1)) if truth else 0) - gap)
    return gap != 0


cdef inline int32_t merged(int32_t a, int32_t b, const double* key, int32_t* under) noexcept nogil:
    """Merge two skew heaps that have their largest key on top; −1 is the empty one."""
    cdef int32_t root, rest
    cdef int32_t* hole = &root
    while a >= 0 and b >= 0:
        if key[a] < key[b]:
            a, b = b, a
        hole[0] = a
        hole = under + 2 * <Py_ssize_t>a
        rest = hole[1]
        hole[1] = hole[0]
        a = rest
    hole[0] = max(a, b)
    return root


cdef inline void find_levels(
    const Node* nodes, Py_ssize_t n, double* gains, double* size, int32_t* under, double* level
) noexcept nogil:
    """A branch's splits fall away in groups, each at its mean gain (Breiman, Friedman, Olshen and Stone,
    1984). From the leaves up, a split takes into its group those below that would otherwise outlast it."""
    cdef Py_ssize_t node, left, top
    for node in range(n - 1, -1, -1):
        left = nodes[node].link
        if left < 0:
            level[node] = -INFINITY
            continue
        top = merged(
            left if nodes[left].link >= 0 else -1, left + 1 if nodes[left + 1].link >= 0 else -1, level, under
        )
        while top >= 0 and level[top] >= gains[node] / size[node]:
            gains[node] += gains[top]
            size[node] += size[top]
            top = merged(under[2 * top], under[2 * top + 1], level, under)
        level[node], under[2 * node] = gains[node] / size[node], top
    for node in range(n):
        left = nodes[node].link
        if left >= 0:
            level[left] = smaller(level[left], level[node])
            level[left + 1] = smaller(level[left + 1], level[node])
