# The rows that one query still has in doubt, each with a floor and a ceiling of its rough squared distance.
# Both leave out the query's own square. As in a `Pool`, rows are appended unsorted and thinned now and then.

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from riata._core.vector cimport smaller
from riata.neighbors._rough cimport Square

cdef enum:
    # Up to this many ceilings are ranked outright, in quadratic vector work. More are bisected.
    RANKED = 32
    # Past this many halvings the ceilings are tied or wildly spread, and the rows are best measured.
    MOST_HALVINGS = 16


cdef struct Doubt:
    # A row is in doubt if its floor is at most `cut`. The list is thinned once it is `trigger` long.
    float cut
    Square own
    int32_t count, trigger
    float* floors
    float* ceilings
    Py_ssize_t* rows


cdef inline void lower_cut(Doubt* doubt, double reach) noexcept nogil:
    """`reach` is a rough squared distance that no wanted row exceeds."""
    doubt.cut = <float>smaller(reach - doubt.own.low, doubt.cut)


cdef inline float ranked(const float* values, int32_t n, int32_t k) noexcept nogil:
    """The k-th least of n values, which are readable up to RANKED."""
    cdef int32_t below[RANKED]
    cdef float kept[RANKED]
    cdef int32_t j, lane
    for lane in range(RANKED):
        below[lane] = 0 if lane < n else k
    for j in range(n):
        for lane in range(RANKED):
            below[lane] += values[j] < values[lane]
    for lane in range(RANKED):
        kept[lane] = values[lane]
        kept[lane] = kept[lane] if below[lane] < k else -INFINITY
    for lane in range(8):
        kept[lane] = max(max(kept[lane], kept[lane + 8]), max(kept[lane + 16], kept[lane + 24]))
    for lane in range(2):
        kept[lane] = max(max(kept[lane], kept[lane + 2]), max(kept[lane + 4], kept[lane + 6]))
    return max(kept[0], kept[1])


cdef inline float bisected(const float* values, int32_t n, int32_t k, float low) noexcept nogil:
    """A value that k of these are within, and few more. None is much under `low`."""
    cdef int32_t _, i, within, kept = n
    cdef float middle, high = values[0]
    # Any k values give a start. A running maximum of them all would wait on itself at every step.
    for i in range(k):
        high = max(high, values[i])
    for _ in range(MOST_HALVINGS):
        if kept <= k + 1 + k // 16:
            break
        middle, within = <float>0.5 * (low + min(high, FLT_MAX)), 0
        for i in range(n):
            within += values[i] <= middle
        low = middle if within < k else low
        high = high if within < k else middle
        kept = kept if within < k else within
    return high


cdef inline float kth(const float* values, int32_t n, int32_t k, float low) noexcept nogil:
    return ranked(values, n, k) if n <= RANKED else bisected(values, n, k, low)


cdef inline int32_t put_sure_last(Doubt* doubt, int32_t k) noexcept nogil:
    """Of a final list, move back the rows that are surely among the k nearest. Returns the others' count.

    Those are the rows that are surely nearer than as many as must be dropped. The bounds are then spoilt.
    """
    cdef int32_t i, n = doubt.count, n_unsure = 0
    if n <= k:
        return 0
    for i in range(n):
        doubt.floors[i] = -doubt.floors[i]
    cdef double edge = <double>doubt.own.low - doubt.own.high - kth(doubt.floors, n, n - k, -doubt.cut)
    for i in range(n):
        if not doubt.ceilings[i] < edge:
            doubt.rows[i], doubt.rows[n_unsure] = doubt.rows[n_unsure], doubt.rows[i]
            n_unsure += 1
    return n_unsure


cdef inline void thin(Doubt* doubt, int32_t k) noexcept nogil:
    """Lower the cut to about the k-th ceiling, and drop the rows beyond it. With k = 0, keep them all."""
    cdef int32_t i, kept = 0, n = doubt.count
    cdef float* floors = doubt.floors
    cdef float* ceilings = doubt.ceilings
    cdef Py_ssize_t* rows = doubt.rows
    cdef float floor, cut
    if not 0 < k < n:
        return
    cut = kth(ceilings, n, k, -doubt.own.high)
    lower_cut(doubt, <double>cut + doubt.own.high)
    cut = doubt.cut
    for i in range(n):
        floor = floors[i]
        floors[kept], ceilings[kept], rows[kept] = floor, ceilings[i], rows[i]
        kept += floor <= cut
    doubt.count = kept
