"""One two-class problem, and the duality gap that certifies an answer to it.

The primal is ½‖w‖² + Σ cost·loss(1 − sign·(w·x + b)), for the hinge loss or its square. Nothing here
sees a row, so the linear and kernel solvers and Pegasos share it.
"""

from libc.math cimport INFINITY, fabs

from riata._core._workspace cimport Workspace
from riata._core.vector cimport LANES, clear_lanes, clip, dot, larger, smaller, sum_lanes, total

import numpy as np

cdef enum:
    MOST_PROBES = 300  # enough to grow a bracket over any range, and then halve it down to rounding
    NEWTON_PROBES = 10  # on a rounded corner a few land on the root, and more would only hop between corners
    FEW_ROWS = 500  # with fewer, an intercept exact to rounding costs less than the call

# The slope that stands for the hinge's corner.
cdef double CORNER = 1e200


cdef inline void pull(Line line, Py_ssize_t i, double t, double* force, double* bend) noexcept nogil:
    cdef double rate = line.rate[i], free = line.slope[i] * (line.slack[i] - t * rate)
    cdef double held = clip(free, 0, line.upper[i]), slope = line.slope[i]
    force[0] += rate * held
    bend[0] += rate * rate * (slope if (free > 0) & (free < line.upper[i]) else 0)


cdef double derivative(Line line, double t, double* curvature) noexcept nogil:
    cdef double forces[LANES]
    cdef double bends[LANES]
    cdef double force = 0, bend = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(forces)
    clear_lanes(bends)
    while i + LANES <= line.n:
        for lane in range(LANES):
            pull(line, i + lane, t, &forces[lane], &bends[lane])
        i += LANES
    for lane in range(i, line.n):
        pull(line, lane, t, &force, &bend)
    curvature[0] = line.quadratic + sum_lanes(bends) + bend
    return line.linear + line.quadratic * t - (sum_lanes(forces) + force)


cdef double line_minimum(Line line, double start, double precision) noexcept nogil:
    """Newton's method, then false position with a halving whenever it stalls. `precision` is of |t| + 1."""
    cdef double low = -INFINITY, high = INFINITY, at_low = 0, at_high = 0
    cdef double t = start, reach = 0.125, width = INFINITY, value, least, curvature, step
    cdef int probe
    for probe in range(MOST_PROBES):
        value = derivative(line, t, &curvature)
        if value < 0:
            low, at_low = t, value
        elif value > 0:
            high, at_high = t, value
        else:
            break
        least = precision * (fabs(t) + 1)
        if probe < NEWTON_PROBES and line.slope[0] < CORNER and curvature > 0:
            step = -value / curvature
            if fabs(step) <= least:
                return t + step
            if low < t + step < high and fabs(step) < 4 * (fabs(t) + 1):
                t += step
                continue
        if high - low == INFINITY:
            t += reach if value < 0 else -reach
            reach *= 4
            continue
        t = low + (high - low) * (at_low / (at_low - at_high))
        if high - low <= 2 * least:
            break
        if high - low > width / 2:
            t = (low + high) / 2
        width = high - low
        t = clip(t, low + least, larger(high - least, low + least))
    return t


cpdef double relative_gap(double value, double bound) noexcept nogil:
    return larger(0, value - bound) / bound if bound > 0 else INFINITY


cdef class Objective(Workspace):
    """Rows of weight zero take no part. `C` may be infinite, and both losses are then the hard margin.

    It has scratch memory, so it serves one thread at a time.
    """

    def __init__(self, sign, weight, double C, bint squared=False, bint free_intercept=True):
        cdef const double[::1] signs = sign, weights = weight
        cdef Py_ssize_t i, n = signs.shape[0]
        self.sign, self.weight, self.cost = sign, weight, np.empty(n)
        cdef double[::1] costs = self.cost
        self.C, self.squared, self.free_intercept, self.hard = C, squared, free_intercept, C == INFINITY
        self.n, self.signs, self.weights, self.costs = n, &signs[0], &weights[0], &costs[0]
        self.upper = self.doubles(4 * n)
        self.ridge, self.slope, self.slack = self.upper + n, self.upper + 2 * n, self.upper + 3 * n
        self.total_weight = total(self.weights, n)
        for i in range(n):
            costs[i] = C * weights[i] if weights[i] > 0 else 0
            self.upper[i] = INFINITY if squared and weights[i] > 0 else costs[i]
            self.ridge[i] = 0.5 / costs[i] if squared and weights[i] > 0 else 0
            self.slope[i] = 2 * costs[i] if squared else CORNER

    cdef double loss(self, const double* scores, double intercept) noexcept nogil:
        cdef Py_ssize_t i
        cdef double slack
        cdef bint squared = self.squared
        for i in range(self.n):
            slack = larger(0, 1 - self.signs[i] * (scores[i] + intercept))
            self.slack[i] = slack * slack if squared else slack
        return dot(self.costs, self.slack, self.n)

    cdef double intercept_for(self, const double* scores, double start, double precision) noexcept nogil:
        cdef Py_ssize_t i
        if not self.free_intercept:
            return 0
        for i in range(self.n):
            self.slack[i] = 1 - self.signs[i] * scores[i]
        cdef Line line = Line(self.slack, self.signs, self.slope, self.upper, self.n, 0, 0)
        return line_minimum(line, start, precision)

    cdef double centred(self, const double* scores, double intercept) noexcept nogil:
        """The hinge loss may be flat around a best intercept: this is the middle of that stretch."""
        cdef double least = INFINITY, probe, force, below, above, corner
        cdef Py_ssize_t i, side
        if self.squared or self.hard or not self.free_intercept:
            return intercept
        for i in range(self.n):
            least = smaller(least, self.costs[i] if self.costs[i] > 0 else INFINITY)
        # A flat stretch lies between two corners, and the classes' costs balance along it.
        for side in range(2):
            probe = intercept + (2 * side - 1) * 1e-9 * (1 + fabs(intercept))
            below, above = -INFINITY, INFINITY
            for i in range(self.n):
                self.slack[i] = self.signs[i] * (self.signs[i] * (scores[i] + probe) < 1)
            force = dot(self.costs, self.slack, self.n)
            if not fabs(force) < 1e-9 * least + 1e-15 * self.C * self.total_weight:
                continue
            for i in range(self.n):
                corner = self.signs[i] - scores[i]
                below = larger(below, corner if (corner <= probe) & (self.costs[i] > 0) else -INFINITY)
                above = smaller(above, corner if (corner >= probe) & (self.costs[i] > 0) else INFINITY)
            if above - below < INFINITY:
                return (below + above) / 2
        return intercept

    cdef Primal judge(
        self, const double* scores, double square, const double* dual, double start, double tol
    ) noexcept nogil:
        """The objective of w, whose squared length is `square`, at its best intercept.

        The stretch is 1 unless no dual variable is near its bound: then the classes are separated, and the
        last slack, which a large C magnifies, is taken out.
        """
        cdef Primal found = Primal(INFINITY, 1, start)
        cdef double lowest = INFINITY, highest = -INFINITY, half
        cdef Py_ssize_t i
        if not self.hard:
            found.intercept = self.intercept_for(scores, start, 1e-16 if self.n < FEW_ROWS else 1e-4 * tol)
            found.value = square / 2 + self.loss(scores, found.intercept)
        for i in range(self.n):
            if 2 * dual[i] > self.costs[i]:
                return found
            lowest = smaller(lowest, scores[i] if self.signs[i] * self.weights[i] > 0 else INFINITY)
            highest = larger(highest, scores[i] if self.signs[i] * self.weights[i] < 0 else -INFINITY)
        half = (lowest - highest) / 2 if self.free_intercept else smaller(lowest, -highest)
        if half > (0 if self.hard else 0.5) and square / half / half / 2 < found.value:
            found.value, found.stretch = square / half / half / 2, 1 / half
            found.intercept = -(lowest + highest) / 2 / half if self.free_intercept else 0
        return found

    cdef void balance(self, double* dual) noexcept nogil:
        """Move to a nearby point with Σ dual·sign = 0. Moving rows inside their bounds costs least."""
        cdef Py_ssize_t i, n = self.n
        cdef double excess = dot(self.signs, dual, n) if self.free_intercept else 0, share
        if excess == 0:
            return
        for i in range(n):
            self.slack[i] = smaller(dual[i], self.upper[i] - dual[i])
        share = excess / total(self.slack, n)
        if fabs(share) <= 1:
            for i in range(n):
                dual[i] -= self.signs[i] * self.slack[i] * share
            return
        for i in range(n):
            self.slack[i] = self.signs[i] * excess > 0
        share = dot(dual, self.slack, n)
        share = larger((total(dual, n) - share) / share, 0)
        for i in range(n):
            dual[i] *= share if self.slack[i] else 1

    cdef double curvature(self, const double* dual, double square) noexcept nogil:
        """Twice what the dual's value falls short of Σ dual, if its w has the squared length `square`."""
        cdef Py_ssize_t i
        if not self.squared:
            return square
        for i in range(self.n):
            self.slack[i] = dual[i] * dual[i]
        return square + dot(self.ridge, self.slack, self.n)

    cdef double lower_bound(self, const double* dual, double square) noexcept nogil:
        """Of the optimum, from the best feasible multiple of a balanced dual point."""
        cdef double whole = total(dual, self.n), curvature = self.curvature(dual, square)
        if curvature > whole or (curvature > 0 and (self.squared or self.hard)):
            return whole * (whole / curvature) / 2
        return whole - curvature / 2

    @property
    def only_sign(self):
        """The sign of all the rows that take part, or 0 if they differ."""
        cdef Py_ssize_t i
        cdef double seen = 0
        for i in range(self.n):
            if self.weights[i] > 0:
                if seen == -self.signs[i]:
                    return 0.0
                seen = self.signs[i]
        return seen

    def losses(self, scores):
        slack = np.maximum(1 - self.sign * scores, 0)
        return slack * slack if self.squared else slack

    def calibrate(self, const double[::1] scores, double square, double start, double precision):
        """A model at its best intercept and then its best multiple: the objective, the multiple, and b."""
        cdef double[::1] rate = np.empty(self.n)
        cdef Py_ssize_t i
        cdef double intercept, value, stretch = 1
        with nogil:
            intercept = self.intercept_for(&scores[0], start, precision)
            for i in range(self.n):
                self.slack[i], rate[i] = 1, self.signs[i] * (scores[i] + intercept)
            # A kernel that is not semidefinite can make the square negative, and then no multiple is best.
            if square >= 0:
                stretch = line_minimum(
                    Line(self.slack, &rate[0], self.slope, self.upper, self.n, 0, square), 1, precision
                )
            for i in range(self.n):
                rate[i] = stretch * (scores[i] + intercept)
            value = stretch * stretch * square / 2 + self.loss(&rate[0], 0)
        return value, stretch, stretch * intercept

    def primal(
        self, const double[::1] scores, double square, const double[::1] dual, double start, double tol
    ):
        cdef Primal found = self.judge(&scores[0], square, &dual[0], start, tol)
        return found.value, found.stretch, found.intercept

    def central_intercept(self, const double[::1] scores, double intercept):
        return self.centred(&scores[0], intercept)

    def balanced(self, dual):
        result = np.array(dual)
        cdef double[::1] view = result
        self.balance(&view[0])
        return result

    def bound(self, const double[::1] dual, double square):
        return self.lower_bound(&dual[0], square)
