from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from riata.trees._node cimport Node
from riata.trees._search cimport Search
from riata.trees._sets cimport Sets
from riata.trees._stored cimport Stored
from riata.trees._sums cimport Entries, Histogram


cdef enum:
    # Columns screened before any is refined: more raise the gain to beat, and each keeps a byte for a row.
    BATCH = 32


cdef class Splitter(Search):
    cdef Entries entries
    cdef Histogram* batch
    cdef uint64_t random
    # A bit for each of the first 64 dense columns that is known to be constant in the node.
    cdef uint64_t constant
    cdef bint shuffled, random_cuts
    cdef int32_t* features
    cdef Py_ssize_t n_features, max_features
    cdef double drawn_threshold
    cdef uint8_t* goes_right
    cdef Stored stored
    cdef Sets sets

    cdef int reserve_scratch(self) except -1 nogil
    cdef void link_entries(self, bint wanted) noexcept nogil
    cdef Entries* load(self, Py_ssize_t feature) noexcept nogil
    cdef int try_keys(self, const Entries* entries, Histogram* histogram) except -1 nogil
    cdef int try_random_cut(self, Entries* entries, Histogram* histogram) except -1 nogil
    cdef int try_feature(self, Py_ssize_t feature, Py_ssize_t turn, Histogram* histogram) except -1 nogil
    cdef bint is_plain(self, Py_ssize_t feature) noexcept nogil
    cdef int refine_all(self, const Histogram* histograms, Py_ssize_t n) except -1 nogil
    cdef void forget_best(self) noexcept nogil
    cdef int search(self) except -1 nogil
    cdef Node take_sides(self) noexcept nogil
    cdef void place_thresholds(self, Node* nodes, Py_ssize_t n) noexcept nogil
