"""Grow a tree from a heap of splits: newest first, or best first if the leaves are limited."""

from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from riata._core.vector cimport clip, copy, fill, total
from riata.trees._buds cimport partition, pop, push, rounded
from riata.trees._columns cimport Columns
from riata.trees._cuts cimport ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR, Totals
from riata.trees._medians cimport Medians, list_target, reserve_medians, sorted_places
from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, MISSING_RIGHT
from riata.trees._search cimport key_range
from riata.trees._totals cimport add_target, set_tolerances, sum_classes, total_classes

import numpy as np

NODE = np.dtype([("threshold", "f8"), ("test", "i4"), ("link", "i4")])
CRITERIA = ("gini", "entropy", "error", "squared_error", "poisson", "absolute_error")


cdef int ascending(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*>first)[0] - (<const int32_t*>second)[0]


cdef bytes copied(const void* source, Py_ssize_t n_bytes):
    return (<const char*>source)[:n_bytes] if n_bytes else b""


cdef class Grower(Splitter):
    """Grows trees, one at a time. `y` is int32 classes, or float64 with a column for each target."""

    def __init__(self, Columns columns, y, Py_ssize_t n_classes, plan):
        cdef Py_ssize_t n = columns.n_rows, m = 0 if n_classes else y.shape[1], width = max(n_classes, m)
        cdef bint counted = plan.min_samples_leaf > 1
        self.columns, self.n_classes, self.width = columns, n_classes, width
        self.node.criterion, self.are_shares = CRITERIA.index(plan.criterion), len(plan.set_sizes)
        self.unit = (1 / log(2) if self.node.criterion == ENTROPY else 1) / (len(plan.set_sizes) or max(m, 1))
        self.needs_positive = self.node.criterion == POISSON
        if self.are_shares:
            # For indicators of classes, Gini's impurity is squared error, and entropy is Poisson's deviance.
            self.node.criterion = SQUARED_ERROR if self.node.criterion == GINI else POISSON
        if n_classes:
            self.labels = y
        else:
            self.targets = np.ascontiguousarray(y.T)
        self.max_depth, self.max_leaf_nodes = plan.max_depth, plan.max_leaf_nodes
        self.least_rows, self.min_samples_split = plan.min_samples_leaf, plan.min_samples_split
        self.weight_fraction, self.min_decrease = plan.min_weight_fraction_leaf, plan.min_impurity_decrease
        self.max_features, self.set_sizes = plan.max_features, np.array(plan.set_sizes, np.int32).tobytes()
        self.random_cuts, self.shuffled = plan.random_cuts, plan.shuffled
        if plan.directions is not None:
            self.directions = np.frombuffer(plan.directions, np.int8)
            self.direction = &self.directions[0]
        # A sparse column adds an entry for each class, and the last vector may overhang.
        self.prepare(n + n_classes + 16, max(n_classes, 1), m + (m > 0) + counted)
        self.reserve_scratch()
        if m:
            memset(self.entries.slot, 0, n * sizeof(int32_t))
        self.class_of_slot = <int32_t*>self.take((width + 1) * sizeof(int32_t))
        self.slot_of_class = <int32_t*>self.take(width * sizeof(int32_t))
        self.sums = self.medians.centres = self.doubles(4 * width)
        if self.node.criterion == ABSOLUTE_ERROR:
            self.target_ranks = np.argsort(np.argsort(self.targets)).astype(np.uint32)
            reserve_medians(&self.medians, self, n, m)
        if self.node.criterion == ABSOLUTE_ERROR or self.direction != NULL:
            self.node_values = self.doubles(2 * n * width)
        self.order = <int32_t*>self.take((n + 1) * sizeof(int32_t))
        self.spare = <int32_t*>self.take((n + 1) * sizeof(int32_t))
        self.buds = <Bud*>self.take((n // 2 + 1) * sizeof(Bud))
        self.nodes = <Node*>self.take(2 * n * sizeof(Node))
        self.impurities = self.doubles(2 * n)
        self.leaf_rows = <int32_t*>self.take(n * sizeof(int32_t))
        self.leaf_starts = <int32_t*>self.take((n + 1) * sizeof(int32_t))
        self.leaf_classes = <int32_t*>self.take((2 * n + n_classes) * sizeof(int32_t))
        self.leaf_values = self.doubles(n * max(m, 2) + n_classes)
        self.leaf_starts[0] = 0

    cdef void weigh_classes(self) noexcept nogil:
        """Describe a node from its classes' weights in `sums`. Only those present get a slot."""
        cdef Py_ssize_t k, n_slots = 0
        cdef double* planes = self.node.planes
        for k in range(self.n_classes):
            self.slot_of_class[k], self.class_of_slot[n_slots], planes[n_slots] = n_slots, k, self.sums[k]
            n_slots += self.sums[k] > 0
        self.node.n_slots = n_slots
        self.impurity = total_classes(&self.node)

    cdef void describe_classes(self) noexcept nogil:
        cdef Py_ssize_t i, n = self.entries.n
        cdef const int32_t* rows = self.rows
        cdef const int32_t* labels = &self.labels[0]
        cdef const double* row_weight = self.row_weight
        cdef int32_t* slot = self.entries.slot
        cdef double* weight = self.entries.weight
        cdef int32_t label
        for i in range(n):
            slot[i], weight[i] = labels[rows[i]], row_weight[rows[i]]
        label = 0
        for i in range(n):
            label |= slot[i] ^ slot[0]
        if not label:
            self.class_of_slot[0], self.node.n_slots, self.impurity, self.node.tolerance = slot[0], 1, 0, 0
            self.node.planes[0] = self.node.weight = total(weight, n)
            return
        sum_classes(&self.entries, self.n_classes, self.sums)
        self.weigh_classes()
        if 1 < self.node.n_slots < self.n_classes:
            for i in range(n):
                slot[i] = self.slot_of_class[slot[i]]

    cdef void describe_targets(self) noexcept nogil:
        """Only the targets that vary get a plane."""
        cdef Py_ssize_t i, k, n = self.entries.n
        cdef Totals* node = &self.node
        cdef double* weight = self.entries.weight
        cdef double* losses = self.entries.extra + self.width * self.capacity
        for i in range(n):
            weight[i], losses[i] = self.row_weight[self.rows[i]], 0
        node.planes[0] = node.weight = total(weight, n)
        node.n_slots, node.n_targets, node.purity = 1, 0, 0
        for k in range(self.width):
            self.sums[k] = add_target(
                node, &self.entries, &self.targets[k, 0], self.rows, self.are_shares, losses
            )
        node.planes[1 + node.n_targets] = self.impurity = total(losses, n)
        if node.n_targets < self.width:
            copy(losses, self.entries.extra + node.n_targets * self.capacity, n)
        self.n_extra = node.n_targets + 1 + (self.least_rows > 1)
        set_tolerances(node, self.impurity)

    cdef void describe_medians(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.entries.n
        cdef Medians* medians = &self.medians
        cdef uint32_t low, high
        self.impurity, medians.slack = 0, self.node.lightest
        for k in range(self.width):
            for i in range(n):
                self.entries.key[i] = self.target_ranks[k, self.rows[i]]
                medians.errors[i] = self.targets[k, self.rows[i]]
            key_range(self.entries.key, n, &low, &high)
            self.impurity += list_target(
                medians, k, sorted_places(medians, self.entries.key, n, low, high), medians.errors,
                self.entries.weight, n,
            )
        set_tolerances(&self.node, self.impurity)

    cdef void record_values(self, double* values) noexcept nogil:
        """Medians, or values held within the monotonic bounds: neither follows from the leaves'."""
        if not self.n_classes:
            copy(self.sums, values, self.width)
        elif self.node.n_slots == 1:
            values[self.width - 1] = self.class_of_slot[0] == self.width - 1
        else:
            values[1] = self.node.planes[1] / self.node.weight
        values[self.width - 1] = clip(values[self.width - 1], self.lower, self.upper)
        if self.n_classes == 2:
            values[0] = 1 - values[1]

    cdef void describe(self, const Bud* bud) noexcept nogil:
        cdef Py_ssize_t n = bud.end - bud.start
        self.rows, self.entries.n, self.n_rows = self.order + bud.start, n, n
        self.lower, self.upper, self.constant = bud.lower, bud.upper, bud.constant
        if self.n_classes:
            self.describe_classes()
        else:
            self.describe_targets()
        if self.node.criterion == ABSOLUTE_ERROR:
            self.describe_medians()
        if self.node_values != NULL:
            self.record_values(self.node_values + bud.node * self.width)
        self.node.n_planes = self.node.n_slots + self.n_extra
        if self.least_rows > 1:
            self.node.counted = self.node.n_planes - 1
            self.node.planes[self.node.counted] = n
            fill(self.entries.extra + (self.n_extra - 1) * self.capacity, 1, n)

    cdef void add_leaf(self, Py_ssize_t node, Py_ssize_t n_rows) noexcept nogil:
        """Make a leaf of the node last described."""
        cdef Py_ssize_t k, count = self.node.n_slots if self.n_classes else self.width
        cdef double* values = self.leaf_values + self.n_values
        cdef int32_t* classes = self.leaf_classes + (self.n_values if self.n_classes else 0)
        if self.node_values != NULL:
            count = self.width
            copy(self.node_values + node * count, values, count)
            for k in range(self.n_classes):
                classes[k] = k
        elif self.n_classes:
            for k in range(count):
                classes[k], values[k] = self.class_of_slot[k], self.node.planes[k] / self.node.weight
        else:
            copy(self.sums, values, count)
        self.nodes[node] = Node(self.node.weight * self.weight_unit, 0, ~self.n_leaves)
        self.impurities[node] = self.impurity * self.unit / self.node.weight
        self.leaf_rows[self.n_leaves] = n_rows
        self.n_values += count
        self.n_leaves += 1
        self.leaf_starts[self.n_leaves] = self.n_values

    cdef int record_split(self, Node* out) except -1 nogil:
        """Take sides by the best cut, and store its set of categories if it has one."""
        cdef Node split = self.take_sides()
        cdef Py_ssize_t i, feature = split.test >> FLAG_BITS, start = 0, end = self.sets.n_left_keys
        cdef int32_t* codes = self.codes
        out[0] = split
        if not split.test & BY_CATEGORY:
            return 0
        if not split.test & MISSING_RIGHT:
            start, end = end, self.sets.n_best_keys
        if self.n_codes + end - start + 1 > self.most_codes:
            self.most_codes = 2 * (self.n_codes + end - start + 1)
            self.codes = <int32_t*>self.take(self.most_codes * sizeof(int32_t))
            if self.n_codes:
                memcpy(self.codes, codes, self.n_codes * sizeof(int32_t))
        out.threshold, codes = self.n_codes, self.codes + self.n_codes
        codes[0] = end - start
        for i in range(start, end):
            codes[1 + i - start] = <int32_t>self.columns.level(feature, self.sets.best_keys[i])
        qsort(codes + 1, end - start, sizeof(int32_t), ascending)
        self.n_codes += 1 + end - start
        return 0

    cdef int visit(self, Bud bud) except -1 nogil:
        """Make a leaf of a new node, or queue its split."""
        cdef Py_ssize_t n = bud.end - bud.start
        cdef bint splits = False
        self.describe(&bud)
        self.tick(4 * n * (1 + self.most_extra) + 100 + self.n_features * self.columns.is_sparse)
        if (
            self.impurity > self.node.tolerance and bud.depth < self.max_depth
            and n >= self.min_samples_split and n >= 2 * self.least_rows
        ):
            if self.columns.is_sparse:
                self.link_entries(True)
            self.search()
            splits = self.best.feature >= 0 and (
                self.least_gain == 0 or self.best.gain + self.node.tolerance >= self.least_gain
            )
            if splits:
                self.record_split(&bud.split)
            if self.columns.is_sparse:
                self.link_entries(False)
        if not splits:
            self.add_leaf(bud.node, n)
            return 0
        self.impurities[bud.node] = self.impurity * self.unit / self.node.weight
        bud.middle = bud.start + partition(self.order + bud.start, self.goes_right, n, self.spare)
        bud.value, bud.constant = self.best.middle, self.constant
        bud.priority = rounded(self.best.gain) if self.max_leaf_nodes < self.columns.n_rows else bud.node
        push(self.buds, self.n_buds, &bud)
        self.n_buds += 1
        return 0

    cdef int grow_from(self, Py_ssize_t n_rows) except -1 nogil:
        cdef Bud bud, left, right
        cdef int direction
        bud.node = bud.start = bud.depth = self.n_buds = self.n_leaves = self.n_values = self.n_codes = 0
        bud.end, bud.lower, bud.upper, bud.constant, self.n_nodes = n_rows, -INFINITY, INFINITY, 0, 1
        self.visit(bud)
        while self.n_buds:
            self.n_buds -= 1
            bud = pop(self.buds, self.n_buds)
            if self.n_nodes // 2 + 1 >= self.max_leaf_nodes:
                self.describe(&bud)
                self.add_leaf(bud.node, bud.end - bud.start)
                continue
            bud.split.link = self.n_nodes
            self.nodes[bud.node] = bud.split
            bud.depth += 1
            left = right = bud
            left.node, right.node = self.n_nodes, self.n_nodes + 1
            left.end = right.start = bud.middle
            direction = 0 if self.direction == NULL else self.direction[bud.split.test >> FLAG_BITS]
            if direction > 0:
                left.upper = right.lower = bud.value
            elif direction < 0:
                left.lower = right.upper = bud.value
            self.n_nodes += 2
            self.visit(left)
            self.visit(right)
        return 0

    cdef dict harvest(self):
        cdef Py_ssize_t by_class = sizeof(int32_t) if self.n_classes else 0
        cdef Py_ssize_t by_node = 0 if self.node_values == NULL else self.width * sizeof(double)
        return {
            "nodes": copied(self.nodes, self.n_nodes * sizeof(Node)),
            "impurity": copied(self.impurities, self.n_nodes * sizeof(double)),
            "leaf_rows": copied(self.leaf_rows, self.n_leaves * sizeof(int32_t)),
            "leaf_starts": copied(self.leaf_starts, (self.n_leaves + 1) * by_class),
            "leaf_classes": copied(self.leaf_classes, self.n_values * by_class),
            "leaf_values": copied(self.leaf_values, self.n_values * sizeof(double)),
            "node_values": copied(self.node_values, self.n_nodes * by_node),
            "set_sizes": self.set_sizes,
            "codes": copied(self.codes, self.n_codes * sizeof(int32_t)),
        }

    def grow(self, const double[::1] weight, double weight_unit, const int32_t[::1] features, uint64_t seed):
        """The arrays of a tree on the rows of positive `weight` and on some features."""
        cdef Py_ssize_t i, n = 0
        cdef double whole
        with nogil:
            for i in range(self.columns.n_rows):
                self.order[n] = i
                n += weight[i] > 0
            whole = total(&weight[0], self.columns.n_rows)
            self.row_weight, self.weight_unit, self.random = &weight[0], weight_unit, seed
            self.least_weight = self.weight_fraction * whole
            self.least_gain = self.min_decrease * whole / self.unit
            self.n_features = features.shape[0]
            memcpy(self.features, &features[0], self.n_features * sizeof(int32_t))
            self.grow_from(n)
            self.place_thresholds(self.nodes, self.n_nodes)
        return self.harvest()
