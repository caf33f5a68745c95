# A stored tree as the kernels read it, and the check of all that they rely on.

from libc.stdint cimport int32_t, int64_t

from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, Node


cdef struct Run:
    const int32_t* items
    Py_ssize_t n


# With `starts`, a leaf has a value for each of the `classes` that it holds. Otherwise it has `width` values:
# the targets', or the shares of several sets of classes that have the given `sizes`.
cdef struct Parts:
    Py_ssize_t n_features, width, n_nodes, n_values, depth
    const Node* nodes
    const double* values
    Run starts, classes, codes, sizes
    bint has_sets


cdef inline const char* node_fault(Parts* tree, int32_t* seen) noexcept nogil:
    """The part that is unsound, or NULL. `seen` is zero for each node. Also sets `depth` and `has_sets`."""
    cdef Py_ssize_t i, mark, start, depth, n = tree.n_nodes
    cdef Node node
    for i in range(n):
        node = tree.nodes[i]
        # Each pair of children is claimed once, at its odd place, and each leaf's number at an even one.
        # A claim on children is their depth.
        mark = node.link if node.link >= 0 else 2 * <Py_ssize_t>~node.link
        if mark >= n or seen[mark] or (node.link >= 0) & ((mark <= i) | (mark % 2 == 0)):
            return "links"
        depth = seen[(i - 1) | 1] if i else 0
        seen[mark], tree.depth = depth + 1, max(tree.depth, depth)
        if node.test < 0 or node.test >> FLAG_BITS >= tree.n_features:
            return "features"
        if node.test & BY_CATEGORY:
            if not 0 <= node.threshold < tree.codes.n:
                return "categories"
            start, tree.has_sets = <Py_ssize_t>node.threshold, True
            if not 0 <= tree.codes.items[start] < tree.codes.n - start:
                return "categories"
    return NULL


cdef inline const char* leaf_fault(const Parts* tree) noexcept nogil:
    cdef Py_ssize_t i, n_leaves = tree.n_nodes // 2 + 1
    cdef int64_t n_classes = 0
    cdef const int32_t* starts = tree.starts.items
    for i in range(tree.sizes.n):
        if tree.sizes.items[i] <= 0:
            return "classes"
        n_classes += tree.sizes.items[i]
    if tree.sizes.n and (n_classes != tree.width or tree.starts.n):
        return "classes"
    if not tree.starts.n:
        if tree.n_values % n_leaves or tree.n_values // n_leaves != tree.width:
            return "values"
        return NULL
    if tree.starts.n != n_leaves + 1 or starts[0] or not starts[n_leaves] == tree.classes.n == tree.n_values:
        return "values"
    for i in range(n_leaves):
        if starts[i] >= starts[i + 1]:
            return "leaves"
    for i in range(tree.classes.n):
        if not 0 <= tree.classes.items[i] < tree.width:
            return "classes"
    return NULL
