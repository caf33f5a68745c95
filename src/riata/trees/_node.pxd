# A stored node. A split's children are `link` and `link + 1`, and come after it.
# A leaf has its weight in `threshold`, no `test`, and the complement of its number in `link`.
# A split by category has in `threshold` where its set starts: a count, and then the sorted codes that
# do not go the way of missing values.

from libc.stdint cimport int32_t


cdef struct Node:
    double threshold
    int32_t test
    int32_t link


# `test` is the feature, shifted up past these two flags.
cdef enum:
    MISSING_RIGHT = 1
    BY_CATEGORY = 2
    FLAG_BITS = 2
