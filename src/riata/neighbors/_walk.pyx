"""Search the k-d tree, nearest box first. `_node.pxd` gives the layout.

A box's key is summed just as a point's is, and rounding is monotone, so it never exceeds the key of a
point inside. Boxes also know their least row number, so that a crowd of equal points is not read whole.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from riata._core._workspace cimport Workspace
from riata._core.elementary cimport Bits
from riata._core.vector cimport larger, smaller
from riata.neighbors._metric cimport CHEBYSHEV, EUCLIDEAN, MANHATTAN, Kind, joined, kind_of, power_norm
from riata.neighbors._node cimport FAN, LEAF
from riata.neighbors._pool cimport Found, relieve, wanted

# `pow` is not monotone to the last bit, so a box's Minkowski key is lowered by this ratio.
cdef double POWER_MARGIN = 1 - 1e-13
cdef uint64_t NO_CHILD = 0x7FF0000000000000ULL


cdef inline void point_keys(
    Kind kind, const double* points, Py_ssize_t stride, const double* query, const double* weight,
    Py_ssize_t width, double* keys,
) noexcept nogil:
    cdef double sums[LEAF]
    cdef Py_ssize_t j, lane
    for lane in range(LEAF):
        sums[lane] = 0
    for j in range(width):
        for lane in range(LEAF):
            sums[lane] = joined(kind, sums[lane], points[j * stride + lane] - query[j], weight[j])
    for lane in range(LEAF):
        keys[lane] = sums[lane]


cdef inline double outside(double low, double high, double value) noexcept nogil:
    return smaller(larger(value, low), high) - value


cdef inline void box_keys(
    Kind kind, const double* lows, const double* highs, const double* query, const double* weight,
    Py_ssize_t width, double* keys,
) noexcept nogil:
    cdef double sums[FAN]
    cdef Py_ssize_t j, lane
    for lane in range(FAN):
        sums[lane] = 0
    for j in range(width):
        for lane in range(FAN):
            sums[lane] = joined(
                kind, sums[lane], outside(lows[j * FAN + lane], highs[j * FAN + lane], query[j]), weight[j]
            )
    for lane in range(FAN):
        keys[lane] = sums[lane]


cdef class Walker(Workspace):
    cdef Found pool
    cdef const double* points
    cdef const double* weight
    cdef double* query
    cdef double* sizes
    cdef Py_ssize_t width, stride, fan, n_leaves
    cdef double power
    cdef Kind kind

    cdef inline void scan(self, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
        """Offer a leaf's points to the pool."""
        cdef double keys[LEAF]
        cdef int64_t taken[LEAF]
        cdef const double* points = self.points + start
        cdef const double* rows = points + self.width * self.stride
        cdef Py_ssize_t j, lane, count = self.pool.count, n_taken = 0
        cdef double bound = self.pool.bound, tied = self.pool.tied, last = self.pool.last
        cdef double* pool_key = self.pool.key
        cdef double* pool_row = self.pool.row
        if self.kind == EUCLIDEAN:
            point_keys(EUCLIDEAN, points, self.stride, self.query, self.weight, self.width, keys)
        elif self.kind == MANHATTAN:
            point_keys(MANHATTAN, points, self.stride, self.query, self.weight, self.width, keys)
        elif self.kind == CHEBYSHEV:
            point_keys(CHEBYSHEV, points, self.stride, self.query, self.weight, self.width, keys)
        else:
            for lane in range(LEAF):
                for j in range(self.width):
                    self.sizes[j] = fabs(points[j * self.stride + lane] - self.query[j]) * self.weight[j]
                keys[lane] = power_norm(self.sizes, self.width if lane < size else 0, self.power)
        for lane in range(LEAF):
            taken[lane] = wanted(keys[lane], rows[lane], bound, tied, last) & (lane < size)
            n_taken += taken[lane]
        self.n_leaves += 1
        if not n_taken:
            return
        for lane in range(LEAF):
            pool_key[count], pool_row[count] = keys[lane], rows[lane]
            count += taken[lane]
        self.pool.count = count
        relieve(self.pool)

    cdef void visit(self, const double* node) noexcept nogil:
        cdef double keys[FAN]
        cdef uint64_t codes[FAN]
        cdef const double* highs = node + (self.width + 1) * FAN
        cdef const double* links = highs + (self.width + 1) * FAN
        cdef const double* sizes = links + FAN
        cdef Py_ssize_t j, child, fan = self.fan
        cdef uint64_t step, passed = 0
        cdef Bits code
        if self.kind == EUCLIDEAN:
            box_keys(EUCLIDEAN, node, highs, self.query, self.weight, self.width, keys)
        elif self.kind == MANHATTAN:
            box_keys(MANHATTAN, node, highs, self.query, self.weight, self.width, keys)
        elif self.kind == CHEBYSHEV:
            box_keys(CHEBYSHEV, node, highs, self.query, self.weight, self.width, keys)
        else:
            for child in range(FAN):
                for j in range(self.width):
                    self.sizes[j] = self.weight[j] * fabs(
                        outside(node[j * FAN + child], highs[j * FAN + child], self.query[j])
                    )
                keys[child] = POWER_MARGIN * power_norm(self.sizes, self.width, self.power)
        # A child's number replaces the last bits of its key, so that one minimum finds the next to visit.
        for child in range(fan):
            code.real = keys[child]
            codes[child] = ((code.whole if sizes[child] != 0 else NO_CHILD) & ~<uint64_t>(FAN - 1)) | child
        while True:
            step = NO_CHILD
            for child in range(fan):
                step = min(step, codes[child] - passed)
            code.whole = (passed + step) & ~<uint64_t>(FAN - 1)
            if step == NO_CHILD or not code.real <= self.pool.bound:
                return
            child = (passed + step) & (FAN - 1)
            passed += step + 1
            if not wanted(
                keys[child], node[self.width * FAN + child], self.pool.bound, self.pool.tied, self.pool.last
            ):
                continue
            if sizes[child] > 0:
                self.scan(<Py_ssize_t>links[child], <Py_ssize_t>sizes[child])
            else:
                self.visit(node + <Py_ssize_t>links[child] * (2 * self.width + 4) * FAN)


def walk(
    const double[:, ::1] points, const double[:, :, ::1] nodes, double power, const double[::1] weight,
    const double[:, :] queries, Found found,
):
    """Search for each query; returns how many points were read in all."""
    cdef Walker walker = Walker()
    cdef Py_ssize_t i, j, before, width = weight.shape[0]
    if (queries.shape[1], points.shape[0], nodes.shape[1]) != (width, width + 1, 2 * width + 4):
        raise ValueError("the queries and the tree differ in their number of columns")
    walker.points, walker.stride, walker.width = &points[0, 0], points.shape[1], width
    walker.power, walker.kind, walker.weight = power, kind_of(power), &weight[0]
    # Given as a constant, the compiler would unroll loops over the children and leave them scalar.
    walker.fan = nodes.shape[2]
    walker.query, walker.sizes = walker.doubles(width), walker.doubles(width)
    walker.pool = found
    with nogil:
        for i in range(queries.shape[0]):
            for j in range(width):
                walker.query[j] = queries[i, j]
            before = walker.n_leaves
            found.open(i)
            walker.visit(&nodes[0, 0, 0])
            found.close(i)
            walker.tick((walker.n_leaves - before + 1) * LEAF * (width + 8))
    return walker.n_leaves * LEAF
