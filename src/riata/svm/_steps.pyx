"""Pegasos's steps on mean(weight·hinge) + alpha/2·‖w‖².

Shalev-Shwartz, Singer, Srebro and Cotter (2011), figures 1 and 2. w is a scale times a sum of violators,
so a step costs one row. Unlike the paper's, a step is cut short a little past its row's margin, where the
row's loss has stopped falling. That tames the first steps, which are otherwise enormous.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t

from riata._core._workspace cimport Workspace
from riata._core.random cimport shuffle
from riata._core.vector cimport larger, prefetch, smaller
from riata.svm._rows cimport AHEAD, Rows

# A step makes up at most this many times its row's slack. Shrinking wears the gain away again, so at 1
# rows would sit below their margin on average; at 2 the steps would never settle.
cdef double REACH = 1.5
# The scale is folded into the vector before its square can underflow.
cdef double SMALLEST_SCALE = 1e-50


cdef class Steps(Workspace):
    """The intercept moves as the coefficient of a column of √`bias` would, and is never shrunk."""

    cdef double alpha, bias, largest_square
    cdef Py_ssize_t batch_size
    cdef uint64_t seed
    cdef public double time, intercept, square

    def __init__(self, double alpha, double bias, Py_ssize_t batch_size, bint project, uint64_t seed):
        self.alpha, self.bias, self.batch_size, self.seed = alpha, bias, batch_size, seed
        self.largest_square = 1 / alpha if project else INFINITY

    def shuffle(self, Py_ssize_t[::1] order):
        with nogil:
            shuffle(&self.seed, &order[0], order.shape[0])

    def run(
        self, Rows rows, const Py_ssize_t[::1] order, const double[:, ::1] facts, double stride,
        double[::1] vector, double[::1] seen, double[::1] taken,
    ):
        """Step on the rows in order, each standing for `stride` rows of time. Returns how far w shrank.

        `facts` holds each row's sign, weight and squared length. By place in `order`, `seen` gets the row's
        score before its step, and `taken` the share of a full step that it took.
        """
        cdef Py_ssize_t i, k, top = 0, bottom, count = order.shape[0]
        cdef double scale = 1, folded = 1, span, rate, step, slack, gain, product
        cdef bint project = self.largest_square < INFINITY
        with nogil:
            while top < count:
                bottom = min(top + self.batch_size, count)
                span = stride * (bottom - top)
                rate = 1 / (self.time + 1 + span)
                scale *= 1 - rate * span
                self.square *= (1 - rate * span) * (1 - rate * span)
                self.time += span
                for k in range(top, bottom):
                    if k + AHEAD < count:
                        rows.fetch(order[k + AHEAD])
                        prefetch(&facts[order[k + AHEAD], 0])
                    seen[k] = scale * rows.product(order[k], &vector[0]) + self.intercept
                for k in range(top, bottom):
                    i = order[k]
                    slack, taken[k] = 1 - facts[i, 0] * seen[k], 0
                    if slack > 0:
                        step = rate * facts[i, 1] / self.alpha
                        gain = larger(step * (facts[i, 2] + self.bias), 1e-300)
                        taken[k] = smaller(1, REACH * slack / gain)
                        step *= taken[k] * facts[i, 0]
                        if project:
                            product = scale * rows.product(i, &vector[0])
                            self.square += step * (2 * product + step * facts[i, 2])
                        rows.add(i, step / scale, &vector[0])
                        self.intercept += step * self.bias
                if self.square > self.largest_square:
                    scale *= sqrt(self.largest_square / self.square)
                    self.square = self.largest_square
                if scale < SMALLEST_SCALE or bottom == count:
                    for k in range(rows.width):
                        vector[k] *= scale
                    folded, scale = folded * scale, 1
                self.tick((bottom - top) * rows.row_cost)
                top = bottom
        return folded
