"""Grow a k-d tree, moving the points into leaf order in place. `_node.pxd` gives the layout."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from riata._core._workspace cimport Workspace
from riata._core.vector cimport larger, padded, smaller
from riata.neighbors._node cimport FAN, INNER, LEAF

import numpy as np

cdef enum:
    # A split is at a sample's median. Two leaves' worth are all sampled, so that they come out full.
    SAMPLE = 32
    LARGE_SAMPLE = 64
    LARGE = 2000
    # How many children a node is planned to have. Splits are uneven, so some need the spare places.
    PLANNED_FAN = 11

CHILDREN = FAN


def room_for(Py_ssize_t n):
    """The length of a column of n points. A leaf is always read whole, so the last one runs over."""
    return padded(n + LEAF)


def transpose(const double[:, :] X, double[:, ::1] points, Py_ssize_t start, Py_ssize_t stop):
    """Copy these rows into `points`, with their numbers."""
    cdef Py_ssize_t i, j, width = X.shape[1]
    with nogil:
        for i in range(start, stop):
            for j in range(width):
                points[j, i] = X[i, j]
            points[width, i] = i


cdef double order_statistic(const double* values, Py_ssize_t n, Py_ssize_t place) noexcept nogil:
    """`values` is readable up to a multiple of SAMPLE."""
    cdef int64_t below[SAMPLE]
    cdef double result = -INFINITY
    cdef Py_ssize_t j, lane, first = 0
    while first < n:
        for lane in range(SAMPLE):
            below[lane] = 0
        for j in range(n):
            for lane in range(SAMPLE):
                below[lane] += values[j] < values[first + lane]
        for lane in range(min(<Py_ssize_t>SAMPLE, n - first)):
            result = larger(result, values[first + lane] if below[lane] <= place else -INFINITY)
        first += SAMPLE
    return result


cdef class Grower(Workspace):
    """Works on the points from `start` to `stop`. `spread` multiplies each column's variance."""

    cdef double[:, ::1] points
    cdef const double[::1] spread
    cdef double[:, :, ::1] nodes
    cdef Py_ssize_t width, start, stop, n_nodes
    cdef Py_ssize_t* too_high
    cdef Py_ssize_t* too_low
    cdef uint64_t state

    def __init__(self, double[:, ::1] points, const double[::1] spread, Py_ssize_t start, Py_ssize_t stop):
        self.points, self.spread, self.start, self.stop = points, spread, start, stop
        self.width, self.state = spread.shape[0], start
        self.too_high = self.indices((stop - start) // 2 + 1)
        self.too_low = self.indices((stop - start) // 2 + 1)

    def cuts(self, Py_ssize_t small):
        """Split into one node's children, leaving any of at most `small` points whole; give their edges."""
        cdef Py_ssize_t edges[FAN + 1]
        cdef Py_ssize_t count
        with nogil:
            count = self.divide(self.start, self.stop, small, edges)
        return [edges[child] for child in range(count + 1)]

    def tree(self):
        """The nodes, root first."""
        self.nodes = np.empty(((self.stop - self.start) // (4 * LEAF) + 1, 2 * self.width + 4, FAN))
        with nogil:
            self.grow(self.start, self.stop)
        return np.asarray(self.nodes[:self.n_nodes])

    cdef Py_ssize_t widest(
        self, Py_ssize_t start, Py_ssize_t stop, const Py_ssize_t* sample, Py_ssize_t m
    ) noexcept nogil:
        """The column that varies most in the sample, or else at all. Equal points split by row number."""
        cdef Py_ssize_t i, j, best = self.width
        cdef double gap, total, squares, variance, most = 0
        cdef const double* column
        for j in range(self.width):
            column, total, squares = &self.points[j, 0], 0, 0
            for i in range(m):
                gap = column[sample[i]] - column[sample[0]]
                total += gap
                squares += gap * gap
            variance = (squares - total * total / m) * self.spread[j]
            best = j if variance > most else best
            most = larger(variance, most)
        if most == 0:
            for j in range(self.width):
                for i in range(start, stop if self.spread[j] else start):
                    if self.points[j, i] != self.points[j, start]:
                        return j
        return best

    cdef Py_ssize_t split(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Part the points near the median of their widest column; returns where the upper part starts."""
        cdef Py_ssize_t sample[LARGE_SAMPLE]
        cdef double values[LARGE_SAMPLE]
        cdef Py_ssize_t i, n = stop - start, n_leaves = (n + LEAF - 1) // LEAF, under = 0, up_to = 0
        cdef Py_ssize_t m = n if n <= LARGE_SAMPLE else LARGE_SAMPLE if n > LARGE else SAMPLE
        cdef Py_ssize_t aim = n * (n_leaves // 2) // n_leaves
        cdef double step = <double>n / m
        for i in range(m):
            sample[i] = start + <Py_ssize_t>(i * step)
        if n > 8 * SAMPLE:
            # Even steps could fall in with a period of the data.
            for i in range(m):
                self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
                sample[i] += <Py_ssize_t>((self.state >> 40) * <uint64_t>step >> 24)
        cdef const double* column = &self.points[self.widest(start, stop, sample, m), 0]
        for i in range(m):
            values[i] = column[sample[i]]
        cdef double pivot = order_statistic(values, m, aim * m // n)
        for i in range(start, stop):
            under += column[i] < pivot
            up_to += column[i] <= pivot
        if under and (up_to == n or aim - under <= up_to - aim or up_to == under + 1):
            self.part(column, start, start + under, stop, pivot, False)
            return start + under
        self.part(column, start, start + up_to, stop, pivot, True)
        return start + up_to

    cdef inline void part(
        self, const double* column, Py_ssize_t start, Py_ssize_t middle, Py_ssize_t stop, double pivot,
        bint inclusive,
    ) noexcept nogil:
        """List the points on the wrong side without a branch, and swap them one column at a time."""
        cdef Py_ssize_t* too_high = self.too_high
        cdef Py_ssize_t* too_low = self.too_low
        cdef Py_ssize_t i, j, count = 0
        cdef double* moved
        for i in range(start, middle):
            too_high[count] = i
            count += column[i] > pivot if inclusive else column[i] >= pivot
        count = 0
        for i in range(middle, stop):
            too_low[count] = i
            count += column[i] <= pivot if inclusive else column[i] < pivot
        for j in range(self.width + 1):
            moved = &self.points[j, 0]
            for i in range(count):
                moved[too_high[i]], moved[too_low[i]] = moved[too_low[i]], moved[too_high[i]]

    cdef Py_ssize_t divide(
        self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t small, Py_ssize_t* edges
    ) except -1 nogil:
        cdef Py_ssize_t child, largest, count = 1
        edges[0], edges[1] = start, stop
        while count < FAN:
            largest = 0
            for child in range(1, count):
                if edges[child + 1] - edges[child] > edges[largest + 1] - edges[largest]:
                    largest = child
            start, stop = edges[largest], edges[largest + 1]
            if stop - start <= small:
                break
            for child in range(count, largest, -1):
                edges[child + 1] = edges[child]
            edges[largest + 1] = self.split(start, stop)
            count += 1
            self.tick((stop - start) * self.width)
        return count

    cdef Py_ssize_t grow(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        """Add the node for these points and all below it; returns its number."""
        cdef Py_ssize_t edges[FAN + 1]
        cdef Py_ssize_t child, i, j, size, count, below = 0, small = LEAF, node = self.n_nodes
        cdef Py_ssize_t sides = self.width + 1
        cdef const double* lows
        cdef const double* highs
        cdef double low, high
        if node == self.nodes.shape[0]:
            with gil:
                self.nodes = np.concatenate([self.nodes, self.nodes])
        self.n_nodes += 1
        # The many nodes at the bottom should be full, so it is the few at the top that have fewer children.
        while small * (PLANNED_FAN + 1) < stop - start:
            small *= PLANNED_FAN
        count = self.divide(start, stop, small, edges)
        for child in range(FAN):
            size = edges[child + 1] - edges[child] if child < count else 0
            if size > LEAF:
                below = self.grow(edges[child], edges[child + 1])
            for j in range(sides):
                low, high = INFINITY, -INFINITY
                if size > LEAF:
                    lows, highs = &self.nodes[below, j, 0], &self.nodes[below, sides + j, 0]
                elif size:
                    lows = highs = &self.points[j, edges[child]]
                for i in range(FAN if size > LEAF else size):
                    low, high = smaller(low, lows[i]), larger(high, highs[i])
                self.nodes[node, j, child], self.nodes[node, sides + j, child] = low, high
            self.nodes[node, 2 * sides, child] = below - node if size > LEAF else edges[child] if size else 0
            self.nodes[node, 2 * sides + 1, child] = <Py_ssize_t>INNER if size > LEAF else size
        return node
