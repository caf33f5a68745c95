# Sort candidates by key and then by row. All four arrays are readable for RANK_LANES places past the last.

from libc.stdint cimport int32_t

from riata._core.bits cimport greatest, least
from riata._core.vector cimport copy

cdef enum:
    # Ranking is quadratic, but takes this many at a time and has no branch to mispredict.
    RANK_LANES = 32
    MOST_RANKED = 128
    BUCKETS = 64


cdef inline void rank_sort(
    double* key, double* row, Py_ssize_t n, double* spare_key, double* spare_row
) noexcept nogil:
    """Place by rank in single precision, and let an insertion sort settle whatever ties there."""
    cdef float rough[MOST_RANKED]
    cdef int32_t rank[MOST_RANKED]
    cdef int32_t taken[MOST_RANKED]
    cdef int32_t below[RANK_LANES]
    cdef Py_ssize_t i, j, lane, first = 0
    cdef double value, label
    for i in range((n + RANK_LANES - 1) // RANK_LANES * RANK_LANES):
        rough[i], taken[i] = <float>key[i], 0
    while first < n:
        for lane in range(RANK_LANES):
            below[lane] = 0
        for j in range(n):
            for lane in range(RANK_LANES):
                below[lane] += rough[j] < rough[first + lane]
        for lane in range(RANK_LANES):
            rank[first + lane] = below[lane]
        first += RANK_LANES
    for i in range(n):
        j = rank[i] + taken[rank[i]]
        taken[rank[i]] += 1
        spare_key[j], spare_row[j] = key[i], row[i]
    for i in range(n):
        value, label, j = spare_key[i], spare_row[i], i
        while j and (key[j - 1] > value) | ((key[j - 1] == value) & (row[j - 1] > label)):
            key[j], row[j] = key[j - 1], row[j - 1]
            j -= 1
        key[j], row[j] = value, label


cdef inline void sort(
    double* key, double* row, Py_ssize_t n, double* spare_key, double* spare_row
) noexcept nogil:
    """Sort by key and then by row. Each level deals into buckets of equal width, so its range shrinks."""
    cdef Py_ssize_t ends[BUCKETS + 1]
    cdef Py_ssize_t i, place, start = 0, n_buckets = min(n // 20, <Py_ssize_t>BUCKETS)
    cdef const double* by = key
    cdef double low, high, top = n_buckets - 0.5
    if n <= MOST_RANKED:
        rank_sort(key, row, n, spare_key, spare_row)
        return
    low, high = least(key, n), greatest(key, n)
    if low == high:
        by, low, high = row, least(row, n), greatest(row, n)
    for i in range(n_buckets + 1):
        ends[i] = 0
    for i in range(n):
        ends[<int32_t>((by[i] - low) / (high - low) * top) + 1] += 1
    for i in range(n_buckets):
        ends[i + 1] += ends[i]
    for i in range(n):
        place = <int32_t>((by[i] - low) / (high - low) * top)
        spare_key[ends[place]], spare_row[ends[place]] = key[i], row[i]
        ends[place] += 1
    copy(spare_key, key, n)
    copy(spare_row, row, n)
    for i in range(n_buckets):
        sort(key + start, row + start, ends[i] - start, spare_key, spare_row)
        start = ends[i]
