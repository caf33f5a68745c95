"""The tree-structured Parzen estimator: draw near the best trials, and rank by good density over bad.

Each density is a mixture of the uniform prior and one product kernel for each trial: Gaussian on ordered
axes, and Aitchison and Aitken's on the others. Where a trial's axis was inactive, its kernel is the prior.
Bergstra, Bardenet, Bengio and Kégl (2011); the product kernel is Falkner, Klein and Hutter's (2018).
"""

import numpy as np

from libc.math cimport NAN, ceil, cos, fabs, floor, log, pow, sqrt
from libc.stdint cimport uint64_t

from riata._core.elementary cimport exp
from riata._core.random cimport draw_bits, draw_unit
from riata._core.vector cimport clip, dot, fill, larger, smaller

cdef enum:
    # More good trials keep more basins alive, and slow the descent into any one.
    MOST_GOOD = 25

# The share of the trials that are good. Fewer descend faster, and into the nearest basin.
cdef double GOOD_SHARE = 0.15
# A kernel's width is this share of the good trials' deviation. So that they cannot huddle together before
# they reach an optimum, it is at least LEAST_WIDTH · axes^WIDENING / trials.
cdef double WIDTH = 0.5
cdef double LEAST_WIDTH = 0.7
cdef double WIDENING = 0.3
# A wider kernel would be little different from the prior, and could reflect twice.
cdef double MOST_WIDTH = 0.4
# An unordered axis is drawn afresh with a chance of this over the root of the trials, within these limits.
cdef double AFRESH = 2
cdef double LEAST_AFRESH = 0.1
cdef double MOST_AFRESH = 0.9
cdef double LAST_UNIT = 1 - 2.0 ** -53
cdef double LOG_ROOT_TAU = 0.9189385332046727


cdef inline double draw_normal(uint64_t* state) noexcept nogil:
    cdef double radius = sqrt(-2 * log(1 - draw_unit(state)))
    return radius * cos(6.283185307179586 * draw_unit(state))


cdef inline void add_gaussian(
    const double* centres, Py_ssize_t n, double x, double precision, double peak, double* logs
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double term
    for i in range(n):
        term = peak - precision * (centres[i] - x) * (centres[i] - x)
        logs[i] += term if term == term else 0


cdef inline void add_match(
    const double* centres, Py_ssize_t n, double x, double reach, double same, double other, double* logs
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double term
    for i in range(n):
        term = same if fabs(centres[i] - x) < reach else other
        logs[i] += term if centres[i] == centres[i] else 0


cdef class Parzen:
    """An axis with a parent of 0 or more is active where that axis is at the level `option`."""

    cdef const double[::1] levels
    cdef const unsigned char[::1] ordered
    cdef const Py_ssize_t[::1] parent, option
    cdef readonly Py_ssize_t n_axes, n_good, n_valued
    cdef Py_ssize_t good[MOST_GOOD]
    cdef readonly double good_weight[MOST_GOOD]
    cdef readonly double[:, ::1] good_columns, kernels
    cdef double[::1] logs, bad_weight

    def __init__(self, levels, ordered, parent, option):
        self.levels, self.ordered, self.parent, self.option = levels, ordered, parent, option
        self.n_axes = len(levels)
        self.good_columns = np.empty((self.n_axes, MOST_GOOD))
        self.kernels = np.empty((self.n_axes, 3))
        self.logs = self.bad_weight = np.empty(0)

    cdef void split(self, const double[:, ::1] columns, const double* values, Py_ssize_t n) noexcept nogil:
        """Find the best trials, best first, and weigh both sets. A trial without a value is bad."""
        cdef Py_ssize_t i, j, place, wanted, count = 0
        cdef double whole = 0
        self.n_valued = 0
        for i in range(n):
            self.n_valued += values[i] == values[i]
        wanted = min(<Py_ssize_t>ceil(GOOD_SHARE * self.n_valued), <Py_ssize_t>MOST_GOOD)
        for i in range(n):
            if values[i] != values[i] or (count == wanted and values[i] >= values[self.good[count - 1]]):
                continue
            count = min(count + 1, wanted)
            place = count - 1
            while place and values[i] < values[self.good[place - 1]]:
                self.good[place] = self.good[place - 1]
                place -= 1
            self.good[place] = i
        self.n_good = count
        fill(&self.bad_weight[0], 1.0 / (n - count + 1), n)
        for i in range(count):
            self.good_weight[i] = log((count + 1.0) / (i + 1))
            whole += self.good_weight[i]
        for i in range(count):
            self.good_weight[i] *= count / ((count + 1) * whole)
            self.bad_weight[self.good[i]] = 0
            for j in range(self.n_axes):
                self.good_columns[j, i] = columns[j, self.good[i]]

    cdef void shape_kernels(self, Py_ssize_t n) noexcept nogil:
        """For an ordered axis: the width, half the precision and the log of the peak.

        For another: the chance to draw afresh, and the logs of the density at the same level and elsewhere.
        """
        cdef Py_ssize_t i, j
        cdef double mass, mean, squares, x, width, afresh
        for j in range(self.n_axes):
            if not self.ordered[j]:
                afresh = clip(AFRESH / sqrt(<double>n), LEAST_AFRESH, MOST_AFRESH)
                self.kernels[j, 0] = afresh
                self.kernels[j, 1] = log(afresh + (1 - afresh) * self.levels[j])
                self.kernels[j, 2] = log(afresh)
                continue
            mass = mean = squares = 0
            for i in range(self.n_good):
                x = self.good_columns[j, i]
                if x == x:
                    mass += self.good_weight[i]
                    mean += self.good_weight[i] * x
                    squares += self.good_weight[i] * x * x
            width = WIDTH * sqrt(larger(squares / mass - (mean / mass) ** 2, 0)) if mass else 1
            width = larger(width, LEAST_WIDTH * pow(<double>self.n_axes, WIDENING) / n)
            if self.levels[j]:
                width = larger(width, 0.5 / self.levels[j])
            width = smaller(width, MOST_WIDTH)
            self.kernels[j, 0] = width
            self.kernels[j, 1] = 0.5 / (width * width)
            self.kernels[j, 2] = -log(width) - LOG_ROOT_TAU

    cdef void draw(self, uint64_t* state, double* row) noexcept nogil:
        """One draw from the good density."""
        cdef double x, left = draw_unit(state)
        cdef Py_ssize_t j, up, source = 0
        while source < self.n_good and left >= self.good_weight[source]:
            left -= self.good_weight[source]
            source += 1
        for j in range(self.n_axes):
            up = self.parent[j]
            if up >= 0 and floor(row[up] * self.levels[up]) != self.option[j]:
                row[j] = NAN
                continue
            x = self.good_columns[j, source] if source < self.n_good else NAN
            if x != x or (not self.ordered[j] and draw_unit(state) < self.kernels[j, 0]):
                x = draw_unit(state)
            elif self.ordered[j]:
                # Reflection keeps the draw inside without piling draws up on the edge.
                x = fabs(x + self.kernels[j, 0] * draw_normal(state))
                x = clip(1 - fabs(1 - x), 0, LAST_UNIT)
            row[j] = x

    cdef double log_density(
        self, const double* row, const double[:, ::1] centres, const double* weight, Py_ssize_t n,
        Py_ssize_t n_members,
    ) noexcept nogil:
        """The prior weighs as much as one of the mixture's members, which are those of positive weight."""
        cdef double* logs = &self.logs[0]
        cdef double x, top = 0
        cdef Py_ssize_t i, j
        fill(logs, 0, n)
        for j in range(self.n_axes):
            x = row[j]
            if x != x:
                continue
            if self.ordered[j]:
                add_gaussian(&centres[j, 0], n, x, self.kernels[j, 1], self.kernels[j, 2], logs)
                top += larger(self.kernels[j, 2], 0)
            else:
                x = (floor(x * self.levels[j]) + 0.5) / self.levels[j]
                add_match(
                    &centres[j, 0], n, x, 0.5 / self.levels[j], self.kernels[j, 1], self.kernels[j, 2], logs
                )
                top += self.kernels[j, 1]
        # No kernel passes `top`. With hundreds of axes that could overflow, so the excess is taken out.
        top = larger(top - 600, 0)
        for i in range(n):
            logs[i] = exp(logs[i] - top)
        return top + log(dot(logs, weight, n) + exp(-top) / (n_members + 1))

    def propose(
        self, const double[:, ::1] columns, const double[::1] values, Py_ssize_t n, uint64_t seed,
        double[:, ::1] rows, double[::1] merits,
    ):
        """Fill `rows` with candidates and `merits` with their log ratios, from the first n trials.

        Returns the best candidate's number, or -1 if no trial has a value.
        """
        cdef Py_ssize_t i, best = 0
        cdef uint64_t state = draw_bits(&seed)
        if self.logs.shape[0] < n:
            self.logs, self.bad_weight = np.empty((2, 2 * n))
        with nogil:
            self.split(columns, &values[0], n)
            self.shape_kernels(max(self.n_valued, 1))
            for i in range(rows.shape[0] if self.n_good else 0):
                self.draw(&state, &rows[i, 0])
                merits[i] = self.log_density(
                    &rows[i, 0], self.good_columns, self.good_weight, self.n_good, self.n_good
                ) - self.log_density(&rows[i, 0], columns, &self.bad_weight[0], n, n - self.n_good)
                if merits[i] > merits[best]:
                    best = i
        return best if self.n_good else -1
