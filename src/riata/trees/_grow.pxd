from libc.stdint cimport int32_t

from riata.trees._node cimport Node
from riata.trees._splitter cimport Splitter


# A node with a split that waits its turn. Its rows are already in two runs, which meet at `middle`.
cdef struct Bud:
    double priority, lower, upper, value
    Py_ssize_t node, start, middle, end, depth
    Node split


cdef class Grower(Splitter):
    cdef const int32_t[::1] labels
    cdef const double[:, ::1] targets
    cdef const signed char[::1] directions
    cdef const double* row_weight
    cdef Py_ssize_t n_classes, max_depth, min_samples_split, max_leaf_nodes
    cdef double weight_fraction, min_decrease, least_gain, unit, weight_unit
    # The node's weighted impurity, and its class in each slot or its mean of each target.
    cdef double impurity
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
    cdef int32_t* codes

    cdef void weigh_classes(self) noexcept nogil
    cdef void describe_classes(self) noexcept nogil
    cdef void describe_targets(self) noexcept nogil
    cdef void describe(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef void add_leaf(self, Py_ssize_t node, Py_ssize_t n_rows) noexcept nogil
    cdef int record_split(self, Node* out) except -1 nogil
    cdef int visit(self, Bud bud) except -1 nogil
    cdef int grow_from(self, Py_ssize_t n_rows) except -1 nogil
    cdef dict harvest(self)
