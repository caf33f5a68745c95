from libc.stdint cimport int32_t, uint32_t

from riata.trees._buds cimport Bud
from riata.trees._node cimport Node
from riata.trees._splitter cimport Splitter


cdef class Grower(Splitter):
    cdef const int32_t[::1] labels
    cdef const double[:, ::1] targets
    cdef const uint32_t[:, ::1] target_ranks
    # Whether the targets are indicators of several sets of classes, and the sizes of those sets.
    cdef bint are_shares
    cdef bytes set_sizes
    cdef const signed char[::1] directions
    cdef const double* row_weight
    cdef Py_ssize_t n_classes, width, max_depth, min_samples_split, max_leaf_nodes
    cdef double weight_fraction, min_decrease, least_gain, unit, weight_unit
    # The node's class in each slot, and in `sums` its weight of each class or its value of each target.
    cdef int32_t* class_of_slot
    cdef int32_t* slot_of_class
    cdef double* sums

    cdef int32_t* order
    cdef int32_t* spare
    cdef Bud* buds
    cdef Py_ssize_t n_buds, n_nodes, n_leaves, n_values, n_codes, most_codes
    cdef Node* nodes
    cdef double* impurities
    cdef int32_t* leaf_rows
    cdef int32_t* leaf_starts
    cdef int32_t* leaf_classes
    cdef double* leaf_values
    cdef double* node_values
    cdef int32_t* codes

    cdef void weigh_classes(self) noexcept nogil
    cdef void describe_classes(self) noexcept nogil
    cdef void describe_targets(self) noexcept nogil
    cdef void describe_medians(self) noexcept nogil
    cdef void record_values(self, double* values) noexcept nogil
    cdef void describe(self, const Bud* bud) noexcept nogil
    cdef void add_leaf(self, Py_ssize_t node, Py_ssize_t n_rows) noexcept nogil
    cdef int record_split(self, Node* out) except -1 nogil
    cdef int visit(self, Bud bud) except -1 nogil
    cdef int grow_from(self, Py_ssize_t n_rows) except -1 nogil
    cdef dict harvest(self)
