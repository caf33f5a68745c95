# Searches that read a double as an integer.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from riata._core.elementary cimport Bits


cdef inline double greatest(const double* values, Py_ssize_t n) noexcept nogil:
    """In size. Such doubles order as their bits do, and a reduction of integers vectorises."""
    cdef Bits item, result
    cdef int64_t best = 0
    cdef Py_ssize_t i
    for i in range(n):
        item.real = fabs(values[i])
        best = max(best, <int64_t>item.whole)
    result.whole = best
    return result.real


cdef inline double least(const double* values, Py_ssize_t n) noexcept nogil:
    """Of values that are not negative."""
    cdef Bits item, result
    cdef int64_t best = 0x7FFFFFFFFFFFFFFF
    cdef Py_ssize_t i
    for i in range(n):
        item.real = values[i]
        best = min(best, <int64_t>item.whole)
    result.whole = best
    return result.real


cdef inline Py_ssize_t lowest_bit(uint64_t bits) noexcept nogil:
    """Its place, which is the exponent of that bit as a double."""
    cdef Bits power
    power.real = <double><int64_t>(bits & (~bits + 1))
    return <Py_ssize_t>((power.whole >> 52) & 2047) - 1023
