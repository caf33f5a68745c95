from cpython.buffer cimport Py_buffer
from libc.stdint cimport int32_t, int64_t

ctypedef fused index:
    int32_t
    int64_t


cdef class Buffer:
    cdef Py_buffer view
    # As in the struct module, but "i" and "q" for all 32- and 64-bit integers; 0 for what no kernel reads.
    cdef char kind
    cdef bint by_row, by_column


cdef class Compressed:
    cdef Buffer values, indices, starts
    cdef Py_ssize_t n_lines, line_length
    cdef bint by_row


cdef Buffer hold(object array)
cdef Compressed hold_compressed(object matrix)


cdef inline bint lines_in_range(
    const index* indices, const index* starts, Py_ssize_t n_lines, Py_ssize_t n_entries, Py_ssize_t length
) noexcept nogil:
    """Whether these lines of a compressed matrix are safe to read."""
    cdef Py_ssize_t i
    cdef index low = 0, high = -1
    cdef bint backwards = starts[0] < 0 or starts[n_lines] > n_entries
    for i in range(n_lines):
        backwards |= starts[i + 1] < starts[i]
    if backwards:
        return False
    for i in range(starts[0], starts[n_lines]):
        low, high = min(low, indices[i]), max(high, indices[i])
    return low == 0 and high < length
