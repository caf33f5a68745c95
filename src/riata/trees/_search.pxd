from libc.stdint cimport int32_t, uint32_t

from riata._core._workspace cimport Workspace
from riata.trees._columns cimport Columns
from riata.trees._cuts cimport Scores, Totals
from riata.trees._medians cimport Medians
from riata.trees._sums cimport Entries, Histogram


# The scratch for one depth of refinement.
cdef struct Depth:
    Entries entries
    Histogram histogram
    double* base
    int32_t* chosen
    int32_t* sorted


# Keys up to `key` go left. Of equal gains, the earliest turn wins, and then the lowest key.
cdef struct Cut:
    double gain, weight, middle
    Py_ssize_t feature, turn
    uint32_t key


cdef enum:
    # Each depth cuts the span of keys to an eighth or less.
    MOST_DEPTHS = 13


cdef class Search(Workspace):
    cdef Columns columns
    cdef const int32_t* rows
    cdef Py_ssize_t capacity, most_planes, most_extra, n_extra, n_rows
    cdef Totals node
    # The node's weight times its impurity, which is the most that a cut can gain.
    cdef double impurity
    cdef Medians medians
    cdef Scores scores
    cdef Cut best
    cdef Py_ssize_t feature, turn
    cdef double least_rows, least_weight, lower, upper
    cdef bint needs_positive
    cdef const signed char* direction
    cdef double* table
    cdef Depth depths[MOST_DEPTHS]

    cdef int prepare(self, Py_ssize_t capacity, Py_ssize_t n_slots, Py_ssize_t n_extra) except -1 nogil
    cdef int reserve_entries(self, Entries* entries) except -1 nogil
    cdef int reserve_histogram(self, Histogram* histogram) except -1 nogil
    cdef void copy_entries(
        self, const Entries* source, const int32_t* places, Py_ssize_t n, Entries* out
    ) noexcept nogil
    cdef void restrict_cuts(self, const double* table, Py_ssize_t n_cuts, Py_ssize_t width) noexcept nogil
    cdef bint offer(
        self, const double* table, Py_ssize_t n_cuts, Py_ssize_t width, const uint32_t* keys, uint32_t first,
        int shift,
    ) noexcept nogil
    cdef void compare_pairs(self, const Entries* entries, uint32_t high, const double* base) noexcept nogil
    cdef void compare_medians(self, const Entries* entries, uint32_t low, uint32_t high) noexcept nogil
    cdef void assign_bins(
        self, const Entries* entries, uint32_t low, uint32_t high, Histogram* histogram
    ) noexcept nogil
    cdef void tally(self, const Entries* entries, const Histogram* histogram, double* sums) noexcept nogil
    cdef void screen(self, Histogram* histogram, const double* sums, const double* base) noexcept nogil
    cdef int refine(self, const Entries* entries, const Histogram* histogram, int depth) except -1 nogil
    cdef int consider(self, const Entries* entries, const double* base, Histogram* kept) except -1 nogil


cdef enum:
    CONSTANT, SEARCHED, SCREENED


cdef inline void key_range(const uint32_t* keys, Py_ssize_t n, uint32_t* low, uint32_t* high) noexcept nogil:
    cdef uint32_t least = keys[0], most = keys[0]
    cdef Py_ssize_t i
    for i in range(n):
        least, most = min(least, keys[i]), max(most, keys[i])
    low[0], high[0] = least, most
