"""Local fits along one sorted column in logarithmic time, where sliding moments would lose their digits.

Sliding moments are in units of the radius, so they blur a tight cluster. Here each node of a binary tree
replaces its rows by POINTS Chebyshev points, weighted so that every polynomial of lower degree has the same
sum over both. On one side of a query, all that a fit sums is such a polynomial. A node stands in for its rows
only if it is no wider than its distance from the query and from the window's edge, so nothing cancels.
"""

from libc.math cimport M_PI, NAN, cos, fabs

from riata._core._workspace cimport Workspace
from riata._core.vector cimport clip, fill, larger, smaller, total
from riata.neighbors._equations cimport Equations, solve
from riata.neighbors._kernels cimport TRICUBE

cdef enum:
    # The squared tricube has degree 18, and products of quadratic terms add 4.
    POINTS = 24

# A pivot under this share of its own sum has lost too many digits.
cdef double TRUSTED = 1e-5
# Sums this small may have underflowed.
cdef double NEGLIGIBLE = 1e-200


cdef struct Node:
    # A leaf's points are its rows, from a base of zero. `weights` go with 1, with y, and with trust.
    double base
    double offsets[POINTS]
    double weights[3][POINTS]


cdef struct Sums:
    double plain[5][POINTS]
    double target[3][POINTS]
    double square[5][POINTS]


cdef inline void add_node(
    const Node* node, double q, double radius, int kernel, bint detailed, Sums* sums
) noexcept nogil:
    cdef double t[POINTS]
    cdef double nearness[POINTS]
    cdef double term[POINTS]
    cdef double u
    cdef Py_ssize_t j, p
    for p in range(POINTS):
        t[p] = clip(((node.base - q) + node.offsets[p]) / radius, -1, 1)
        u = 1 - t[p] * t[p] * fabs(t[p])
        nearness[p] = term[p] = u * u * u if kernel == TRICUBE else 1 - t[p] * t[p]
    for j in range(5):
        for p in range(POINTS):
            sums.plain[j][p] += term[p] * node.weights[0][p]
        for p in range(POINTS if j < 3 else 0):
            sums.target[j][p] += term[p] * node.weights[1][p]
        for p in range(POINTS if detailed else 0):
            sums.square[j][p] += term[p] * nearness[p] * node.weights[2][p]
        for p in range(POINTS):
            term[p] *= t[p]


cdef class Proxies(Workspace):
    """Takes what a `Slider` does, for the tricube or the Epanechnikov kernel. Threads may share it."""

    cdef const double[::1] x, y, count, trust
    cdef int degree, kernel
    cdef double level
    cdef Node* nodes
    cdef double chebyshev[POINTS][POINTS]

    def __init__(
        self, const double[::1] x, const double[::1] y, const double[::1] count, const double[::1] trust,
        int degree, int kernel, double level,
    ):
        cdef Py_ssize_t m, p, n_leaves = 1
        self.x, self.y, self.count, self.trust, self.degree, self.kernel = x, y, count, trust, degree, kernel
        while n_leaves * POINTS < x.shape[0]:
            n_leaves *= 2
        self.level, self.nodes = level, <Node*>self.take(2 * n_leaves * sizeof(Node))
        for m in range(POINTS):
            for p in range(POINTS):
                self.chebyshev[m][p] = cos(m * M_PI * (p + 0.5) / POINTS)
        with nogil:
            self.build(1, 0, x.shape[0])

    cdef int build(self, Py_ssize_t place, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef Node* node = &self.nodes[place]
        cdef Py_ssize_t p, row, middle = (start + stop) // 2
        fill(<double*>node, 0, sizeof(Node) // sizeof(double))
        if stop - start <= POINTS:
            for p in range(stop - start):
                row = start + p
                node.offsets[p], node.weights[0][p] = self.x[row], self.count[row] * self.trust[row]
                node.weights[1][p] = node.weights[0][p] * (self.y[row] - self.level)
                node.weights[2][p] = node.weights[0][p] * self.trust[row]
            return 0
        self.build(2 * place, start, middle)
        self.build(2 * place + 1, middle, stop)
        node.base = 0.5 * self.x[start] + 0.5 * self.x[stop - 1]
        cdef double half = larger(node.base - self.x[start], self.x[stop - 1] - node.base)
        self.merge(node, &self.nodes[2 * place], half)
        return self.tick(10 * POINTS * POINTS)

    cdef void merge(self, Node* node, const Node* children, double half) noexcept nogil:
        """Take the two children's Chebyshev moments, and find the weights that have the same."""
        cdef double moments[3][POINTS]
        cdef double values[POINTS]
        cdef Py_ssize_t child, kind, m, p
        fill(&moments[0][0], 0, 3 * POINTS)
        for child in range(2):
            for p in range(POINTS):
                values[0], values[1] = 1, (children[child].base - node.base) + children[child].offsets[p]
                # A leaf's spare points have no weight, and may lie anywhere.
                values[1] = clip(values[1] / half, -2, 2) if half else 0
                for m in range(2, POINTS):
                    values[m] = 2 * values[1] * values[m - 1] - values[m - 2]
                for kind in range(3):
                    for m in range(POINTS):
                        moments[kind][m] += children[child].weights[kind][p] * values[m]
        for p in range(POINTS):
            node.offsets[p] = half * self.chebyshev[1][p]
        for kind in range(3):
            moments[kind][0] /= 2
            for m in range(POINTS):
                for p in range(POINTS):
                    node.weights[kind][p] += 2.0 / POINTS * moments[kind][m] * self.chebyshev[m][p]

    cdef void gather(
        self, Py_ssize_t place, Py_ssize_t start, Py_ssize_t stop, double q, double radius, bint detailed,
        Sums* sums,
    ) noexcept nogil:
        cdef double low = self.x[start] - q, high = self.x[stop - 1] - q
        if low >= radius or high <= -radius:
            return
        if stop - start <= POINTS or high - low <= smaller(larger(low, -high), radius - larger(high, -low)):
            add_node(&self.nodes[place], q, radius, self.kernel, detailed, sums)
            return
        self.gather(2 * place, start, (start + stop) // 2, q, radius, detailed, sums)
        self.gather(2 * place + 1, (start + stop) // 2, stop, q, radius, detailed, sums)

    def fit(
        self, const double[::1] queries, const double[::1] radii, const Py_ssize_t[::1] own, bint leave_out,
        double[:, ::1] out,
    ):
        """`own` holds each query's row, or -1. A value is NaN where its equations cannot be trusted."""
        cdef Workspace counter = Workspace()
        cdef Equations given
        cdef Sums sums
        cdef Py_ssize_t i, j
        given.at, given.level = 0, self.level
        with nogil:
            for i in range(queries.shape[0]):
                fill(<double*>&sums, 0, sizeof(Sums) // sizeof(double))
                if radii[i] > 0:
                    self.gather(1, 0, self.x.shape[0], queries[i], radii[i], out.shape[1] > 1, &sums)
                for j in range(5):
                    given.sums[j] = total(sums.plain[j], POINTS)
                    given.squares[j] = total(sums.square[j], POINTS)
                for j in range(3):
                    given.right[j] = total(sums.target[j], POINTS)
                    given.least[j] = larger(TRUSTED * given.sums[2 * j], NEGLIGIBLE)
                given.unit = radii[i]
                given.own_weight = self.count[own[i]] * self.trust[own[i]] if own[i] >= 0 else 0
                if leave_out:
                    given.sums[0] -= given.own_weight
                    given.right[0] -= given.own_weight * (self.y[own[i]] - self.level)
                if not solve(&given, self.degree + 1, &out[i, 0], out.shape[1]):
                    out[i, 0] = NAN
                counter.tick(20_000)
