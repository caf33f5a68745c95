"""Pegasos's steps on mean(weight·hinge) + alpha/2·‖w‖².

Shalev-Shwartz, Singer, Srebro and Cotter (2011), figures 1 and 2. w is a scale times a sum of violators,
so a step costs one row. Unlike the paper's, a step is cut short a little past its row's margin, where the
row's loss has stopped falling. That tames the first steps, which are otherwise enormous.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t

from riata._core._workspace cimport Workspace
from riata._core.random cimport shuffle
from riata._core.vector cimport add_scaled, dot, larger, prefetch, smaller
from riata.svm._rows cimport AHEAD, Rows

# A step makes up at most this many times its row's slack. Shrinking wears the gain away again, so at 1
# rows would sit below their margin on average; at 2 the steps would never settle.
cdef double REACH = 1.5
# The scale is folded into the vector before its square can underflow.
cdef double SMALLEST_SCALE = 1e-50
# The intercept's step as a share of a typical row's. More finds it sooner, and shakes every margin.
cdef double BIAS = 0.05
# Past this many numbers of a row, the processor's own prefetcher has taken over.
cdef Py_ssize_t FETCHED = 256

ctypedef fused Source:
    Rows
    Table


cdef inline void fetch(Source rows, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t j
    if Source is Rows:
        rows.fetch(i)
    else:
        for j from 0 <= j < min(rows.width, FETCHED) by 8:
            prefetch(rows.values + i * rows.width + j)


cdef inline double product_with(Source rows, Py_ssize_t i, const double* vector) noexcept nogil:
    if Source is Rows:
        return rows.product(i, vector)
    else:
        return dot(centred_row(rows, i), vector, rows.width)


cdef inline void add(Source rows, Py_ssize_t i, double scale, double* vector) noexcept nogil:
    if Source is Rows:
        rows.add(i, scale, vector)
    else:
        add_scaled(scale, centred_row(rows, i), vector, rows.width)


cdef double take_steps(Walk* walk, Source rows, Lap lap, double* vector) except -1 nogil:
    """Step on the lap's rows in order. Returns how far w shrank."""
    cdef Py_ssize_t i, k, top = 0, bottom, count = lap.count
    cdef double scale = 1, folded = 1, span, rate, step, slack, gain, product
    cdef const Py_ssize_t* order = lap.order
    cdef const Facts* facts = lap.facts
    cdef double* seen = lap.seen
    cdef double* taken = lap.taken
    cdef bint project = walk.largest_square < INFINITY
    while top < count:
        bottom = top + min(walk.batch_size, count - top)
        span = lap.stride * (bottom - top)
        rate = 1 / (walk.time + 1 + span)
        scale *= 1 - rate * span
        walk.square *= (1 - rate * span) * (1 - rate * span)
        walk.time += span
        for k in range(top, bottom):
            if k + AHEAD < count:
                fetch(rows, order[k + AHEAD])
                prefetch(facts + order[k + AHEAD])
            seen[k] = scale * product_with(rows, order[k], vector) + walk.intercept
        for k in range(top, bottom):
            i = order[k]
            slack, taken[k] = 1 - facts[i].sign * seen[k], 0
            if slack > 0:
                step = rate * facts[i].weight / walk.alpha
                gain = larger(step * (facts[i].square + walk.bias), 1e-300)
                taken[k] = smaller(1, REACH * slack / gain)
                step *= taken[k] * facts[i].sign
                if project:
                    product = scale * product_with(rows, i, vector)
                    walk.square += step * (2 * product + step * facts[i].square)
                add(rows, i, step / scale, vector)
                walk.intercept += step * walk.bias
        if walk.square > walk.largest_square:
            scale *= sqrt(walk.largest_square / walk.square)
            walk.square = walk.largest_square
        if scale < SMALLEST_SCALE or bottom == count:
            for k in range(rows.width):
                vector[k] *= scale
            folded, scale = folded * scale, 1
        if Source is Rows:
            (<Workspace>lap.workspace).tick((bottom - top) * rows.row_cost)
        top = bottom
    return folded


cdef double step_on_table(Walk* walk, Table table, Lap lap, double* vector) noexcept nogil:
    return take_steps(walk, table, lap, vector)


cpdef double intercept_bias(double typical_square, double alpha) noexcept nogil:
    """The `bias` for rows of this mean squared length."""
    return BIAS * typical_square + alpha


cdef class Steps(Workspace):
    """A `Walk` for Python to direct."""

    cdef Walk walk
    cdef uint64_t seed
    cdef public double time, intercept, square

    def __init__(self, double alpha, double bias, Py_ssize_t batch_size, bint project, uint64_t seed):
        self.walk = Walk(alpha, bias, 1 / alpha if project else INFINITY, batch_size, 0, 0, 0)
        self.seed = seed

    def shuffle(self, Py_ssize_t[::1] order):
        with nogil:
            shuffle(&self.seed, &order[0], order.shape[0])

    def run(
        self, Rows rows, const Py_ssize_t[::1] order, const double[:, ::1] facts, double stride,
        double[::1] vector, double[::1] seen, double[::1] taken,
    ):
        """Take the steps of a `Lap`, whose `facts` are three columns. Returns how far w shrank."""
        cdef Lap lap = Lap(
            &order[0], order.shape[0], <const Facts*>&facts[0, 0], stride, &seen[0], &taken[0], <void*>self
        )
        cdef double folded
        self.walk.time, self.walk.intercept, self.walk.square = self.time, self.intercept, self.square
        with nogil:
            folded = take_steps(&self.walk, rows, lap, &vector[0])
        self.time, self.intercept, self.square = self.walk.time, self.walk.intercept, self.walk.square
        return folded
