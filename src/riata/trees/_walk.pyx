"""Send rows down a tree, and sums up it. No walk recurses, so depth costs no stack.

The kernels trust a tree's arrays, which `Tree` checks when it loads them.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from riata._core.vector cimport real, smaller
from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, MISSING_RIGHT, Node

import numpy as np

cdef enum:
    # Rows that descend together, so that each one's loads overlap with the others'.
    GROUP = 64
    # Steps between dropping the rows that have arrived: dropping stalls, and a row at its leaf idles.
    STEPS = 4


cdef inline Py_ssize_t first_from(
    const int32_t* items, Py_ssize_t low, Py_ssize_t high, double x
) noexcept nogil:
    """The first place in a sorted span whose item is at least x."""
    cdef Py_ssize_t middle
    while low < high:
        middle = (low + high) // 2
        if items[middle] < x:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline int32_t child(const Node* node, const int32_t* codes, double x) noexcept nogil:
    cdef Py_ssize_t start, end, place
    if not (x != x or node.test & BY_CATEGORY):
        return node.link + (x > node.threshold)
    if x != x:
        return node.link + (node.test & MISSING_RIGHT)
    start = <Py_ssize_t>node.threshold + 1
    end = start + codes[start - 1]
    place = first_from(codes, start, end, x)
    return node.link + ((node.test & MISSING_RIGHT) ^ (place < end and codes[place] == x))


def descend_dense(const Node[::1] nodes, const int32_t[::1] codes, const real[:, :] X, int32_t[::1] reached):
    """The node at which each row ends."""
    cdef const char* rows[GROUP]
    cdef int32_t numbers[GROUP]
    cdef int32_t places[GROUP]
    cdef Py_ssize_t first = 0, i, n_active, n_kept, stride = X.strides[1]
    cdef const Node* root = &nodes[0]
    cdef const int32_t* sets = &codes[0]
    cdef const Node* node
    cdef int32_t place, at_leaf
    cdef double x
    cdef Py_ssize_t steps = min(STEPS, nodes.shape[0] // 2)
    with nogil:
        while first < X.shape[0]:
            n_active = min(GROUP, X.shape[0] - first)
            for i in range(n_active):
                rows[i], numbers[i], places[i] = <const char*>&X[first + i, 0], i, 0
            while n_active:
                for _ in range(steps):
                    for i in range(n_active):
                        node = root + places[i]
                        at_leaf = node.link >> 31
                        x = (<const real*>(rows[i] + (node.test >> FLAG_BITS) * stride))[0]
                        place = child(node, sets, x)
                        places[i] = places[i] & at_leaf | place & ~at_leaf
                n_kept = 0
                for i in range(n_active):
                    reached[first + numbers[i]] = place = places[i]
                    rows[n_kept] = rows[i]
                    numbers[n_kept] = numbers[i]
                    places[n_kept] = place
                    n_kept += root[place].link >= 0
                n_active = n_kept
            first += GROUP


def descend_sparse(
    const Node[::1] nodes, const int32_t[::1] codes, const int64_t[::1] starts, const int32_t[::1] columns,
    const double[::1] values, int32_t[::1] reached,
):
    """The same for compressed rows, whose columns must be sorted and distinct."""
    cdef Py_ssize_t row, place, feature
    cdef int32_t node
    with nogil:
        for row in range(reached.shape[0]):
            node = 0
            while nodes[node].link >= 0:
                feature = nodes[node].test >> FLAG_BITS
                place = first_from(&columns[0], starts[row], starts[row + 1], feature)
                node = child(
                    &nodes[node], &codes[0],
                    values[place] if place < starts[row + 1] and columns[place] == feature else 0,
                )
            reached[row] = node


def add_leaves(
    const Node[::1] nodes, const int32_t[::1] starts, const int32_t[::1] classes, const double[::1] values,
    const int32_t[::1] reached, double scale, bint vote, double[:, ::1] out,
):
    """Add `scale` times each row's leaf to `out`: its means, its class shares, or a vote for the largest."""
    cdef Py_ssize_t row, k, top, leaf, width = out.shape[1]
    with nogil:
        for row in range(reached.shape[0]):
            leaf = ~nodes[reached[row]].link
            if not starts.shape[0]:
                for k in range(width):
                    out[row, k] += scale * values[leaf * width + k]
            elif vote:
                top = starts[leaf]
                for k in range(top + 1, starts[leaf + 1]):
                    top = k if values[k] > values[top] else top
                out[row, classes[top]] += scale
            else:
                for k in range(starts[leaf], starts[leaf + 1]):
                    out[row, classes[k]] += scale * values[k]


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


cdef int32_t merged(int32_t a, int32_t b, const double[::1] key, int32_t[:, ::1] under) noexcept nogil:
    """Merge two skew heaps that have their largest key on top; −1 is the empty one."""
    cdef int32_t root, rest
    cdef int32_t* hole = &root
    while a >= 0 and b >= 0:
        if key[a] < key[b]:
            a, b = b, a
        hole[0] = a
        hole, rest = &under[a, 0], under[a, 1]
        under[a, 1] = under[a, 0]
        a = rest
    hole[0] = max(a, b)
    return root


def collapse_levels(const Node[::1] nodes, const double[::1] gain):
    """The least cost of a leaf at which each node is a split no more, given what each split gains.

    A branch's splits fall away in groups, each at its mean gain (Breiman, Friedman, Olshen and Stone, 1984).
    From the leaves up, a split takes into its group those below that would otherwise outlast it.
    """
    cdef Py_ssize_t node, left, n = nodes.shape[0]
    cdef double[::1] level = np.zeros(n), gains = np.array(gain), size = np.ones(n)
    cdef int32_t[:, ::1] under = np.full((n, 2), -1, np.int32)
    cdef int32_t top
    with nogil:
        for node in range(n - 1, -1, -1):
            left = nodes[node].link
            if left < 0:
                level[node] = -INFINITY
                continue
            top = merged(
                left if nodes[left].link >= 0 else -1, left + 1 if nodes[left + 1].link >= 0 else -1,
                level, under,
            )
            while top >= 0 and level[top] >= gains[node] / size[node]:
                gains[node] += gains[top]
                size[node] += size[top]
                top = merged(under[top, 0], under[top, 1], level, under)
            level[node], under[node, 0] = gains[node] / size[node], top
        for node in range(n):
            left = nodes[node].link
            if left >= 0:
                level[left] = smaller(level[left], level[node])
                level[left + 1] = smaller(level[left + 1], level[node])
    return np.asarray(level)
