"""Grow a tree from a heap of splits: newest first, or best first if the leaves are limited."""

from libc.math cimport INFINITY, frexp, ldexp, log, round
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from riata._core.vector cimport LANES, clear_lanes, clip, fill, larger, sum_lanes, total
from riata.trees._columns cimport Columns
from riata.trees._cuts cimport ENTROPY, GINI, SQUARED_ERROR, x_log_x
from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, MISSING_RIGHT

import numpy as np

NODE = np.dtype([("threshold", "f8"), ("test", "i4"), ("link", "i4")])
CRITERIA = ("gini", "entropy", "error", "squared_error")

# Gains closer than this share of a node's weight (or squared error) differ by rounding alone. Calling them
# equal lets the index decide, so that the order of summation does not.
cdef double TIE = 1e-12


cdef void push(Bud* heap, Py_ssize_t n, const Bud* bud) noexcept nogil:
    while n and heap[(n - 1) // 2].priority < bud.priority:
        heap[n] = heap[(n - 1) // 2]
        n = (n - 1) // 2
    heap[n] = bud[0]


cdef Bud pop(Bud* heap, Py_ssize_t n) noexcept nogil:
    """Take the top of a heap, which leaves it with n."""
    cdef Bud top = heap[0]
    cdef Py_ssize_t place = 0, child = 1
    while child < n:
        child += child + 1 < n and heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= heap[n].priority:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[n]
    return top


cdef Py_ssize_t partition(
    int32_t* rows, const uint8_t* goes_right, Py_ssize_t n, int32_t* spare
) noexcept nogil:
    """Stable, so that each node reads a column in the order of memory. Returns the number on the left."""
    cdef Py_ssize_t i, n_right = 0
    cdef int32_t row
    for i in range(n):
        row = rows[i]
        rows[i - n_right] = spare[n_right] = row
        n_right += goes_right[i]
    memcpy(rows + n - n_right, spare, n_right * sizeof(int32_t))
    return n - n_right


cdef int ascending(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*>first)[0] - (<const int32_t*>second)[0]


cdef inline double rounded(double gain) noexcept nogil:
    """To 30 bits, which makes ties of gains that differ by rounding alone."""
    cdef int exponent
    cdef double mantissa = frexp(gain, &exponent)
    return ldexp(round(mantissa * 1073741824.0), exponent - 30)


cdef inline Py_ssize_t sum_two_classes(
    const int32_t* labels, const double* weight, Py_ssize_t n, double* sums
) noexcept nogil:
    """The two classes' weights among as many rows as fill the lanes. Returns that number."""
    cdef double first[LANES]
    cdef double second[LANES]
    cdef Py_ssize_t i = 0, lane
    if n < LANES:
        return 0
    clear_lanes(first)
    clear_lanes(second)
    while i + LANES <= n:
        for lane in range(LANES):
            first[lane] += weight[i + lane] * (1 - <double>labels[i + lane])
            second[lane] += weight[i + lane] * labels[i + lane]
        i += LANES
    sums[0], sums[1] = sum_lanes(first), sum_lanes(second)
    return i


cdef bytes copied(const void* source, Py_ssize_t n_bytes):
    return (<const char*>source)[:n_bytes] if n_bytes else b""


cdef class Grower(Splitter):
    """Grows trees, one at a time. `y` is int32 classes, or float64 with a column for each target."""

    def __init__(self, Columns columns, y, Py_ssize_t n_classes, plan):
        cdef Py_ssize_t n = columns.n_rows, m = 0 if n_classes else y.shape[1], width = max(n_classes, m)
        cdef bint counted = plan.min_samples_leaf > 1
        self.columns, self.n_classes, self.node.n_targets = columns, n_classes, m
        if n_classes:
            self.labels = y
        else:
            self.targets = y
        self.node.criterion = CRITERIA.index(plan.criterion)
        self.unit = 1 / log(2) if self.node.criterion == ENTROPY else 1.0 / max(m, 1)
        self.max_depth, self.max_leaf_nodes = plan.max_depth, plan.max_leaf_nodes
        self.least_rows, self.min_samples_split = plan.min_samples_leaf, plan.min_samples_split
        self.weight_fraction, self.min_decrease = plan.min_weight_fraction_leaf, plan.min_impurity_decrease
        self.max_features = plan.max_features
        self.random_cuts, self.shuffled = plan.random_cuts, plan.shuffled
        if plan.directions is not None:
            self.directions = np.frombuffer(plan.directions, np.int8)
            self.direction = &self.directions[0]
        # A sparse column adds an entry for each class, and the last vector may overhang.
        self.prepare(n + n_classes + 16, max(n_classes, 1), m + (m > 0) + counted)
        self.reserve_scratch()
        if counted:
            fill(self.entries.extra + (self.n_extra - 1) * self.capacity, 1, n)
        if m:
            memset(self.entries.slot, 0, n * sizeof(int32_t))
        self.class_of_slot = <int32_t*>self.take((width + 1) * sizeof(int32_t))
        self.slot_of_class = <int32_t*>self.take(width * sizeof(int32_t))
        self.sums = self.doubles(width)
        self.order = <int32_t*>self.take((n + 1) * sizeof(int32_t))
        self.spare = <int32_t*>self.take((n + 1) * sizeof(int32_t))
        self.buds = <Bud*>self.take((n // 2 + 1) * sizeof(Bud))
        self.nodes = <Node*>self.take(2 * n * sizeof(Node))
        self.impurities = self.doubles(2 * n)
        self.leaf_rows = <int32_t*>self.take(n * sizeof(int32_t))
        self.leaf_starts = <int32_t*>self.take((n + 1) * sizeof(int32_t))
        self.leaf_classes = <int32_t*>self.take((n + n_classes) * sizeof(int32_t))
        self.leaf_values = self.doubles(n * max(m, 1) + n_classes)
        self.leaf_starts[0] = 0

    cdef void weigh_classes(self) noexcept nogil:
        """Describe a node from its classes' weights in `sums`. Only those present get a slot."""
        cdef Py_ssize_t k, n_slots = 0
        cdef double purity = 0, whole = 0
        cdef double* planes = self.node.planes
        for k in range(self.n_classes):
            self.slot_of_class[k], self.class_of_slot[n_slots], planes[n_slots] = n_slots, k, self.sums[k]
            n_slots += self.sums[k] > 0
        for k in range(n_slots):
            whole += planes[k]
        for k in range(n_slots):
            if self.node.criterion == GINI:
                purity += planes[k] * (planes[k] / whole)
            elif self.node.criterion == ENTROPY:
                purity += x_log_x(planes[k])
            else:
                purity = larger(purity, planes[k])
        if self.node.criterion == ENTROPY:
            purity -= x_log_x(whole)
        self.node.n_slots, self.node.weight, self.node.purity, self.node.tolerance = (
            n_slots, whole, purity, TIE * whole
        )
        self.impurity = larger(whole * (self.node.criterion != ENTROPY) - purity, 0) if n_slots > 1 else 0
        self.node.lightest = TIE * whole / 8

    cdef void describe_classes(self) noexcept nogil:
        cdef Py_ssize_t i, n = self.entries.n
        cdef const int32_t* rows = self.rows
        cdef const int32_t* labels = &self.labels[0]
        cdef const double* row_weight = self.row_weight
        cdef int32_t* slot = self.entries.slot
        cdef double* weight = self.entries.weight
        cdef double* sums = self.sums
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
        fill(sums, 0, self.n_classes)
        i = sum_two_classes(slot, weight, n, sums) if self.n_classes == 2 else 0
        for i in range(i, n):
            sums[slot[i]] += weight[i]
        self.weigh_classes()
        if 1 < self.node.n_slots < self.n_classes:
            for i in range(n):
                slot[i] = self.slot_of_class[slot[i]]

    cdef void describe_targets(self) noexcept nogil:
        """Centre the targets on the node's own means, so that no offset costs a digit."""
        cdef Py_ssize_t i, k, n = self.entries.n, m = self.node.n_targets
        cdef const int32_t* rows = self.rows
        cdef double* weight = self.entries.weight
        cdef double* squares = self.entries.extra + m * self.capacity
        cdef double* plane
        cdef double first, shift, whole, residual
        for i in range(n):
            weight[i], squares[i] = self.row_weight[rows[i]], 0
        self.node.planes[0] = whole = total(weight, n)
        self.node.purity = 0
        for k in range(m):
            plane, first, shift = self.entries.extra + k * self.capacity, self.targets[rows[0], k], 0
            for i in range(n):
                plane[i] = self.targets[rows[i], k] - first
                shift += weight[i] * plane[i]
            shift /= whole
            for i in range(n):
                residual = plane[i] - shift
                plane[i] = weight[i] * residual
                squares[i] += weight[i] * residual * residual
            self.sums[k], self.node.planes[1 + k] = first + shift, total(plane, n)
            self.node.purity += self.node.planes[1 + k] * (self.node.planes[1 + k] / whole)
        self.node.planes[1 + m] = self.impurity = total(squares, n)
        self.node.n_slots, self.node.weight, self.centre = 1, whole, self.sums[0]
        self.node.tolerance, self.node.lightest = TIE * self.impurity, TIE * whole / 8

    cdef void describe(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
        self.rows, self.entries.n = self.order + start, end - start
        if self.node.criterion == SQUARED_ERROR:
            self.describe_targets()
        else:
            self.describe_classes()
        self.node.n_planes = self.node.n_slots + self.n_extra
        if self.least_rows > 1:
            self.node.counted = self.node.n_planes - 1
            self.node.planes[self.node.counted] = end - start

    cdef void add_leaf(self, Py_ssize_t node, Py_ssize_t n_rows) noexcept nogil:
        """Make a leaf of the node last described."""
        cdef Py_ssize_t k, count = self.node.n_slots if self.n_classes else self.node.n_targets
        cdef double* values = self.leaf_values + self.n_values
        for k in range(count):
            if self.n_classes:
                self.leaf_classes[self.n_values + k] = self.class_of_slot[k]
            values[k] = self.node.planes[k] / self.node.weight if self.n_classes else self.sums[k]
        if self.direction != NULL and count == 1 + (self.n_classes > 0):
            # Only rounding can have carried a value past its bounds.
            values[count - 1] = clip(values[count - 1], self.lower, self.upper)
        self.nodes[node] = Node(self.node.weight * self.weight_unit, 0, ~self.n_leaves)
        self.impurities[node] = self.impurity * self.unit / self.node.weight
        self.leaf_rows[self.n_leaves] = n_rows
        self.n_values += count
        self.n_leaves += 1
        self.leaf_starts[self.n_leaves] = self.n_values

    cdef int record_split(self, Node* out) except -1 nogil:
        """Take sides by the best cut, and store its set of categories if it has one."""
        cdef Node split = self.take_sides()
        cdef Py_ssize_t i, feature = split.test >> FLAG_BITS, start = 0, end = self.n_left_keys
        cdef int32_t* codes = self.codes
        out[0] = split
        if not split.test & BY_CATEGORY:
            return 0
        if not split.test & MISSING_RIGHT:
            start, end = end, self.n_best_keys
        if self.n_codes + end - start + 1 > self.most_codes:
            self.most_codes = 2 * (self.n_codes + end - start + 1)
            self.codes = <int32_t*>self.take(self.most_codes * sizeof(int32_t))
            if self.n_codes:
                memcpy(self.codes, codes, self.n_codes * sizeof(int32_t))
        out.threshold, codes = self.n_codes, self.codes + self.n_codes
        codes[0] = end - start
        for i in range(start, end):
            codes[1 + i - start] = <int32_t>self.columns.level(feature, self.best_keys[i])
        qsort(codes + 1, end - start, sizeof(int32_t), ascending)
        self.n_codes += 1 + end - start
        return 0

    cdef int visit(self, Bud bud) except -1 nogil:
        """Make a leaf of a new node, or queue its split."""
        cdef Py_ssize_t n = bud.end - bud.start
        cdef bint splits = False
        self.describe(bud.start, bud.end)
        self.lower, self.upper = bud.lower, bud.upper
        self.tick(4 * n + 100 + self.n_features * self.columns.is_sparse)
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
        bud.value = self.best.middle
        bud.priority = rounded(self.best.gain) if self.max_leaf_nodes < self.columns.n_rows else bud.node
        push(self.buds, self.n_buds, &bud)
        self.n_buds += 1
        return 0

    cdef int grow_from(self, Py_ssize_t n_rows) except -1 nogil:
        cdef Bud bud, left, right
        cdef int direction
        bud.node = bud.start = bud.depth = self.n_buds = self.n_leaves = self.n_values = self.n_codes = 0
        bud.end, bud.lower, bud.upper, self.n_nodes = n_rows, -INFINITY, INFINITY, 1
        self.visit(bud)
        while self.n_buds:
            self.n_buds -= 1
            bud = pop(self.buds, self.n_buds)
            if self.n_nodes // 2 + 1 >= self.max_leaf_nodes:
                self.describe(bud.start, bud.end)
                self.lower, self.upper = bud.lower, bud.upper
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
        return {
            "nodes": copied(self.nodes, self.n_nodes * sizeof(Node)),
            "impurity": copied(self.impurities, self.n_nodes * sizeof(double)),
            "leaf_rows": copied(self.leaf_rows, self.n_leaves * sizeof(int32_t)),
            "leaf_starts": copied(self.leaf_starts, (self.n_leaves + 1) * by_class),
            "leaf_classes": copied(self.leaf_classes, self.n_values * by_class),
            "leaf_values": copied(self.leaf_values, self.n_values * sizeof(double)),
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
