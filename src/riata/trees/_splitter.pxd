from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from riata.trees._node cimport Node
from riata.trees._search cimport Entries, Histogram, Search


cdef struct Category:
    double mean
    uint32_t key
    int32_t place


# A sparse entry of the node, in a list for its column.
cdef struct Link:
    Py_ssize_t next
    uint32_t key
    int32_t place


cdef enum:
    # Columns screened before any is refined: more raise the gain to beat, and each keeps a byte for a row.
    BATCH = 32


cdef class Splitter(Search):
    cdef Entries entries, compact
    cdef Histogram* batch
    cdef uint64_t random
    cdef bint shuffled, random_cuts
    cdef int32_t* features
    cdef Py_ssize_t n_features, max_features
    cdef double drawn_threshold
    cdef uint8_t* goes_right

    cdef int32_t* found
    cdef int32_t* place_of_row
    cdef Py_ssize_t* head
    cdef Link* links
    cdef bint linked

    cdef Category* categories
    cdef int32_t* place_of_key
    cdef double* category_sums
    cdef uint8_t* side_of_key
    # The best cut's categories, those that go left first.
    cdef uint32_t* best_keys
    cdef Py_ssize_t n_best_keys, n_left_keys

    cdef int reserve_scratch(self) except -1 nogil
    cdef void link_entries(self, bint wanted) noexcept nogil
    cdef Py_ssize_t find_stored(self, Py_ssize_t feature) noexcept nogil
    cdef void spread_stored(self, Py_ssize_t feature, Py_ssize_t n_stored) noexcept nogil
    cdef Entries* load(self, Py_ssize_t feature) noexcept nogil
    cdef void keep_categories(self, Py_ssize_t n, Py_ssize_t n_left, uint32_t subset) noexcept nogil
    cdef void try_subsets(self, Py_ssize_t n) noexcept nogil
    cdef void try_order(self, Py_ssize_t n, Py_ssize_t plane) noexcept nogil
    cdef int try_categories(self, const Entries* entries) except -1 nogil
    cdef int try_keys(self, const Entries* entries, Histogram* histogram) except -1 nogil
    cdef int try_random_cut(self, Entries* entries, Histogram* histogram) except -1 nogil
    cdef int try_feature(self, Py_ssize_t feature, Py_ssize_t turn, Histogram* histogram) except -1 nogil
    cdef bint is_plain(self, Py_ssize_t feature) noexcept nogil
    cdef int refine_all(self, const Histogram* histograms, Py_ssize_t n) except -1 nogil
    cdef void forget_best(self) noexcept nogil
    cdef int search(self) except -1 nogil
    cdef Node take_sides(self) noexcept nogil
    cdef void place_thresholds(self, Node* nodes, Py_ssize_t n) noexcept nogil
