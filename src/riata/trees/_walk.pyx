"""Walk stored trees: down, to the answers for some rows, and up, to sums over branches."""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memset

from riata._core._workspace cimport Workspace
from riata._core.vector cimport add_scaled
from riata.trees._branches cimport find_levels, loss_of
from riata.trees._descent cimport (
    DENSE_GROUP, HINTS, SPARSE_GROUP, SparseRows, descend_dense, descend_sparse, mark_rows,
)
from riata.trees._medians cimport least_median
from riata.trees._node cimport Node
from riata.trees._parts cimport Parts, Run, leaf_fault, node_fault

import numpy as np

# In the order that `loss_of` knows them.
LOSSES = ("squared_error", "absolute_error", "poisson", "error")

cdef enum:
    # Rows that pass one tree before the next, for each of its nodes: more reuse the tree while it is in the
    # cache, and fewer reuse the rows.
    ROWS_PER_NODE = 4
    # The most words that say which rows store a column: more confuse fewer columns, and take more cache.
    MOST_MARKS = 1 << 15
    MARKS_PER_TREE = 1 << 12


cpdef enum Answer:
    # Added to a row's sums: its leaf's values, or a vote for the largest.
    VALUES, VOTE
    # Written in a column for each tree: the leaf's first value, its node, or its likeliest class.
    VALUE, NODE, CLASS


cdef inline Run run_of(bytes raw) noexcept:
    return Run(<const int32_t*><const char*>raw, len(raw) // sizeof(int32_t))


cdef class Packed:
    """A tree's arrays as bytes. They are checked once and cannot change, so the kernels can trust them."""

    cdef Parts parts
    cdef dict raw

    def __cinit__(self, Py_ssize_t n_features, Py_ssize_t width, dict raw):
        cdef Parts* tree = &self.parts
        cdef const char* fault = "sizes"
        cdef int32_t* seen
        self.raw = raw = raw.copy()
        cdef bytes nodes = raw["nodes"], values = raw["leaf_values"]
        tree.n_features, tree.width = n_features, width
        tree.nodes, tree.n_nodes = <const Node*><const char*>nodes, len(nodes) // sizeof(Node)
        tree.values, tree.n_values = <const double*><const char*>values, len(values) // sizeof(double)
        tree.starts, tree.classes = run_of(raw["leaf_starts"]), run_of(raw["leaf_classes"])
        tree.codes, tree.sizes = run_of(raw["codes"]), run_of(raw["set_sizes"])
        if (
            n_features > 0 and width > 0
            and tree.n_nodes == 2 * run_of(raw["leaf_rows"]).n - 1 == len(raw["impurity"]) // sizeof(double)
            and len(raw["node_values"]) in (0, tree.n_nodes * <object>width * sizeof(double))
        ):
            seen = <int32_t*>PyMem_RawCalloc(tree.n_nodes, sizeof(int32_t))
            if seen == NULL:
                raise MemoryError(f"could not allocate {tree.n_nodes * sizeof(int32_t):,} bytes")
            fault = node_fault(tree, seen)
            PyMem_RawFree(seen)
            if fault == NULL:
                fault = leaf_fault(tree)
        if fault != NULL:
            raise ValueError(f"the stored tree is corrupt in its {fault.decode()}; fit the model again")

    def part(self, name):
        return self.raw[name]

    @property
    def n_features(self):
        return self.parts.n_features

    @property
    def width(self):
        return self.parts.width

    @property
    def depth(self):
        return self.parts.depth


cdef inline Py_ssize_t first_largest(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, top = 0
    for k in range(1, n):
        top = k if values[k] > values[top] else top
    return top


cdef inline Py_ssize_t top_class(const Parts* tree, Py_ssize_t leaf) noexcept nogil:
    if not tree.starts.n:
        return first_largest(tree.values + leaf * tree.width, tree.width)
    cdef Py_ssize_t start = tree.starts.items[leaf]
    return tree.classes.items[start + first_largest(tree.values + start, tree.starts.items[leaf + 1] - start)]


cdef void add_leaves(
    const Parts* tree, const int32_t* reached, Py_ssize_t n, double scale, bint vote, double* out
) noexcept nogil:
    cdef Py_ssize_t i, k, leaf, start, width = tree.width
    cdef const Node* nodes = tree.nodes
    cdef const double* values = tree.values
    cdef const int32_t* starts = tree.starts.items
    cdef const int32_t* classes = tree.classes.items
    cdef int32_t votes[3]
    if vote and tree.sizes.n:
        for i in range(n):
            start, values = 0, tree.values + ~nodes[reached[i]].link * width
            for k in range(tree.sizes.n):
                out[i * width + start + first_largest(values + start, tree.sizes.items[k])] += scale
                start += tree.sizes.items[k]
    elif vote and tree.n_nodes == 3:
        votes[1], votes[2] = top_class(tree, ~nodes[1].link), top_class(tree, ~nodes[2].link)
        for i in range(n):
            out[i * width + votes[reached[i]]] += scale
    elif vote:
        for i in range(n):
            out[i * width + top_class(tree, ~nodes[reached[i]].link)] += scale
    elif tree.starts.n:
        for i in range(n):
            leaf = ~nodes[reached[i]].link
            for k in range(starts[leaf], starts[leaf + 1]):
                out[i * width + classes[k]] += scale * values[k]
    elif width == 1:
        for i in range(n):
            out[i] += scale * values[~nodes[reached[i]].link]
    else:
        for i in range(n):
            add_scaled(scale, values + ~nodes[reached[i]].link * width, out + i * width, width)


cdef class Walker(Workspace):
    """Writes some trees' answers for the rows of X in `out`, which is intp for nodes and classes."""

    cdef tuple held
    cdef const Parts** trees
    cdef const double* scales
    cdef Py_ssize_t n_trees, n_rows, n_columns, n_nodes
    cdef Answer answer
    cdef void* out

    def __init__(self, packed, Py_ssize_t n_features, Answer answer, out, scales):
        cdef Py_ssize_t t
        cdef const Parts* tree
        cdef double[:, ::1] numbers = out.view(np.float64) if answer >= NODE else out
        cdef const double[::1] factors = scales
        self.held = (packed := tuple(packed)), out, scales
        self.n_trees, self.answer, self.out = len(packed), answer, &numbers[0, 0]
        self.n_rows, self.n_columns = numbers.shape[0], numbers.shape[1]
        if scales is not None:
            if factors.shape[0] != self.n_trees:
                raise ValueError(f"the model has {factors.shape[0]} weights for its {self.n_trees} members")
            self.scales = &factors[0]
        self.trees = <const Parts**>self.take(self.n_trees * sizeof(Parts*))
        for t in range(self.n_trees):
            if type(packed[t]) is not Packed:
                raise ValueError(f"the stored tree is corrupt: it holds {packed[t]!r}; fit the model again")
            self.trees[t] = tree = &(<Packed>packed[t]).parts
            self.n_nodes += tree.n_nodes
            if tree.n_features != n_features:
                raise ValueError(f"X has {n_features} features, but the tree is expecting {tree.n_features}")
            if answer <= VOTE and tree.width != self.n_columns:
                raise ValueError(f"the tree has {tree.width} outputs, and its model has {self.n_columns}")

    cdef void write(self, Py_ssize_t t, const int32_t* reached, Py_ssize_t row, Py_ssize_t n) noexcept nogil:
        cdef const Parts* tree = self.trees[t]
        cdef Py_ssize_t i, step = self.n_columns, start = row * step
        cdef double scale = 1 if self.scales == NULL else self.scales[t]
        cdef double* values = <double*>self.out + start
        cdef int64_t* places = <int64_t*>self.out + start + t
        if self.answer <= VOTE:
            add_leaves(tree, reached, n, scale, self.answer == VOTE, values)
        elif self.answer == VALUE:
            for i in range(n):
                values[i * step + t] = tree.values[~tree.nodes[reached[i]].link]
        elif self.answer == NODE:
            for i in range(n):
                places[i * step] = reached[i]
        else:
            for i in range(n):
                places[i * step] = top_class(tree, ~tree.nodes[reached[i]].link)

    def dense(self, X):
        """X is aligned float32 or float64."""
        cdef const double[:, :] wide = None
        cdef const float[:, :] narrow = None
        cdef int32_t reached[DENSE_GROUP]
        cdef Py_ssize_t t, row, n, end, first = 0, size = X.itemsize
        cdef Py_ssize_t down = X.strides[0] // size, across = X.strides[1] // size
        cdef Py_ssize_t block = max(ROWS_PER_NODE * self.n_nodes // self.n_trees, DENSE_GROUP)
        if size == sizeof(double):
            wide = X
        else:
            narrow = X
        with nogil:
            while first < self.n_rows:
                end = min(first + block, self.n_rows)
                for t in range(self.n_trees):
                    row = first
                    while row < end:
                        n = min(DENSE_GROUP, end - row)
                        if size == sizeof(double):
                            descend_dense(self.trees[t], &wide[row, 0], down, across, n, reached)
                        else:
                            descend_dense(self.trees[t], &narrow[row, 0], down, across, n, reached)
                        self.write(t, reached, row, n)
                        self.tick(4 * n * (1 + self.trees[t].depth))
                        row += n
                first = end

    def sparse(self, const int64_t[::1] starts, const int32_t[::1] columns, const double[::1] values):
        cdef int32_t reached[SPARSE_GROUP]
        cdef Py_ssize_t i, t, n, n_marks = 64, first = 0, end = min(columns.shape[0], values.shape[0])
        cdef Py_ssize_t n_hints = min(self.n_rows, SPARSE_GROUP) * HINTS
        for i in range(self.n_rows):
            if not 0 <= starts[i] <= starts[i + 1] <= end:
                raise ValueError(f"X is a malformed sparse matrix: indptr is out of order at row {i}")
        end = min(MARKS_PER_TREE * self.n_trees, 16 * (starts[self.n_rows] - starts[0]))
        while n_marks < min(MOST_MARKS, self.trees[0].n_features, end):
            n_marks *= 2
        cdef SparseRows X = SparseRows(
            &starts[0], &columns[0], &values[0], <uint64_t*>self.doubles(n_marks), n_marks - 1,
            <uint16_t*>self.take(n_hints * sizeof(uint16_t)),
        )
        with nogil:
            memset(X.hints, 0, n_hints * sizeof(uint16_t))
            memset(X.present, 0, n_marks * sizeof(uint64_t))
            while first < self.n_rows:
                n = min(SPARSE_GROUP, self.n_rows - first)
                mark_rows(&X, first, n, True)
                for t in range(self.n_trees):
                    self.tick(10 * (n + descend_sparse(self.trees[t], &X, first, n, reached)))
                    self.write(t, reached, first, n)
                mark_rows(&X, first, n, False)
                first += n


def weighted_medians(const double[:, ::1] answers, const double[::1] weights):
    """For each row, the weighted median of its first answers, one for each weight."""
    cdef Py_ssize_t i, count = min(weights.shape[0], answers.shape[1])
    cdef double[::1] medians = np.empty(answers.shape[0])
    with nogil:
        for i in range(answers.shape[0]):
            medians[i] = least_median(&answers[i, 0], &weights[0], count)
    return np.asarray(medians)


def sum_up(const Node[::1] nodes, double[:, ::1] amounts):
    """Give each split the sum of its children's amounts."""
    cdef Py_ssize_t node, k, left
    for node in range(nodes.shape[0] - 1, -1, -1):
        left = nodes[node].link
        if left >= 0:
            for k in range(amounts.shape[1]):
                amounts[node, k] = amounts[left, k] + amounts[left + 1, k]


def depths(const Node[::1] nodes):
    cdef Py_ssize_t node
    cdef Py_ssize_t[::1] depth = np.zeros(nodes.shape[0], np.intp)
    for node in range(nodes.shape[0]):
        if nodes[node].link >= 0:
            depth[nodes[node].link] = depth[nodes[node].link + 1] = depth[node] + 1
    return np.asarray(depth)


def paths(const Py_ssize_t[::1] parents, const Py_ssize_t[::1] reached, const Py_ssize_t[::1] starts):
    """The nodes from the root to each of those reached, in the runs that `starts` marks."""
    cdef Py_ssize_t i, e, node
    cdef Py_ssize_t[::1] passed = np.empty(starts[reached.shape[0]], np.intp)
    with nogil:
        for i in range(reached.shape[0]):
            node = reached[i]
            for e in range(starts[i + 1] - 1, starts[i] - 1, -1):
                passed[e], node = node, parents[node]
    return np.asarray(passed)


def collapse_levels(const Node[::1] nodes, const double[::1] gain):
    """The least cost of a leaf at which each node is a split no more, given what each split gains."""
    cdef Py_ssize_t n = nodes.shape[0]
    cdef double[::1] level = np.zeros(n), gains = np.array(gain), size = np.ones(n)
    cdef int32_t[::1] under = np.full(2 * n, -1, np.int32)
    with nogil:
        find_levels(&nodes[0], n, &gains[0], &size[0], &under[0], &level[0])
    return np.asarray(level)


def path_losses(
    const Py_ssize_t[::1] parents, const double[:, ::1] guesses, const Py_ssize_t[::1] reached,
    const double[:, ::1] truths, const double[::1] weights, str name,
):
    """For each node, the weighted sum of its guesses' losses on the rows that pass it."""
    cdef Py_ssize_t i, k, node
    cdef int loss = LOSSES.index(name)
    cdef double[::1] sums = np.zeros(parents.shape[0])
    with nogil:
        for i in range(reached.shape[0]):
            node = reached[i]
            while True:
                for k in range(truths.shape[1]):
                    sums[node] += weights[i] * loss_of(loss, truths[i, k], guesses[node, k])
                if not node:
                    break
                node = parents[node]
    return np.asarray(sums)
