# The splits that wait their turn, as a heap.

from libc.math cimport frexp, ldexp, round
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from riata.trees._node cimport Node


# A node with a split that waits its turn. Its rows are already in two runs, which meet at `middle`.
cdef struct Bud:
    double priority, lower, upper, value
    Py_ssize_t node, start, middle, end, depth
    uint64_t constant
    Node split


cdef inline double rounded(double gain) noexcept nogil:
    """To 30 bits, which makes ties of gains that differ by rounding alone."""
    cdef int exponent
    cdef double mantissa = frexp(gain, &exponent)
    return ldexp(round(mantissa * 1073741824.0), exponent - 30)


cdef inline void push(Bud* heap, Py_ssize_t n, const Bud* bud) noexcept nogil:
    while n and heap[(n - 1) // 2].priority < bud.priority:
        heap[n] = heap[(n - 1) // 2]
        n = (n - 1) // 2
    heap[n] = bud[0]


cdef inline Bud pop(Bud* heap, Py_ssize_t n) noexcept nogil:
    """Take the top of a heap, which leaves it with n."""
    cdef Bud top = heap[0]
    cdef Py_ssize_t place = 0, child = 1
    while child < n:
        child += child + 1 < n and heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= heap[n].priority:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[n]
    return top


cdef inline Py_ssize_t partition(
    int32_t* rows, const uint8_t* goes_right, Py_ssize_t n, int32_t* spare
) noexcept nogil:
    """Stable, so that each node reads a column in the order of memory. Returns the number on the left."""
    cdef Py_ssize_t i, n_right = 0
    cdef int32_t row
    for i in range(n):
        row = rows[i]
        rows[i - n_right] = spare[n_right] = row
        n_right += goes_right[i]
    memcpy(rows + n - n_right, spare, n_right * sizeof(int32_t))
    return n - n_right
