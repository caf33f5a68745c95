"""AdaBoost's row weights, and stumps that follow them from round to round."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, log1p
from libc.math cimport exp as exact_exp
from libc.math cimport log as exact_log
from libc.stdint cimport int32_t, uint8_t, uint32_t

from riata._core.elementary cimport exp, log
from riata._core.vector cimport LANES, dot, fill, larger, smaller, total
from riata.trees._grow cimport Grower
from riata.trees._node cimport Node
from riata.trees._search cimport key_range
from riata.trees._sums cimport Histogram

import numpy as np

# Updating a histogram magnifies its rounding errors by up to e**step. It is summed afresh once the steps add
# up to this, which keeps them under the tolerance for ties. A round counts as at least the least step.
cdef double MOST_DRIFT = 4, LEAST_STEP = 0.1
# The larger side's weights are found by subtraction. What is left of a class under the first share is
# rounding, and a side under the second has lost too many digits, so it is summed row by row.
cdef double ROUNDING = 1e-12, LEAST_DIFFERENCE = 1e-3
# An error this near to chance is chance: the last member's is exactly that, but for rounding.
cdef double CHANCE_MARGIN = 1e-10


cdef double reweigh(
    const double* loss, double step, double* logs, double* weights, Py_ssize_t n
) noexcept nogil:
    """Add step·loss to the logs and take off their largest, which is returned; `weights` gets their exp."""
    cdef Py_ssize_t i = 0, lane
    cdef double tops[4 * LANES]
    cdef double top = -INFINITY
    fill(tops, top, 4 * LANES)
    while i < n:
        for lane in range(min(4 * LANES, n - i)):
            logs[i + lane] += step * loss[i + lane]
            tops[lane] = larger(tops[lane], logs[i + lane])
        i += 4 * LANES
    for lane in range(4 * LANES):
        top = larger(top, tops[lane])
    for i in range(n):
        logs[i] -= top
        weights[i] = exp(logs[i])
    return top


cpdef double vote_weight(double error, Py_ssize_t n_classes, double learning_rate) noexcept nogil:
    """SAMME's weight for a member: infinite if it is perfect, and zero if it is no better than chance."""
    cdef double rivals = n_classes - 1
    if error == 0:
        return INFINITY
    if not error < rivals / (rivals + 1) - CHANCE_MARGIN:
        return 0
    return smaller(learning_rate * (log1p(-error) - exact_log(error) + exact_log(rivals)), DBL_MAX)


cdef void boost_once(
    const double* loss, Py_ssize_t n, Py_ssize_t n_classes, double learning_rate,
    double* weights, double* logs, double* error, double* vote,
) noexcept nogil:
    """A whole round on plain weights, which end with a sum of 1. `logs` is scratch for n numbers.

    A perfect member and one no better than chance leave the rows' shares as they were.
    """
    cdef Py_ssize_t i
    cdef double heaviest = 0, whole
    for i in range(n):
        heaviest = larger(heaviest, weights[i])
    for i in range(n):
        weights[i] /= heaviest
    error[0] = dot(weights, loss, n) / total(weights, n)
    vote[0] = vote_weight(error[0], n_classes, learning_rate)
    if 0 < vote[0] < INFINITY:
        for i in range(n):
            logs[i] = log(weights[i]) if weights[i] > 0 else -INFINITY
        reweigh(loss, vote[0], logs, weights, n)
        for i in range(n):
            weights[i] = weights[i] if logs[i] > -INFINITY else 0
    whole = total(weights, n)
    for i in range(n):
        weights[i] /= whole


cdef class RowWeights:
    """Kept as logarithms, so that a row whose weight has vanished can come back. The largest weight is 1."""

    cdef double[::1] logs, weights
    cdef readonly object values
    # The last update multiplied each weight by exp(step·loss − shift).
    cdef double step, shift, whole, first_whole, shifts

    def __init__(self, weight):
        self.logs = np.log(weight)
        self.weights = self.values = np.empty(len(weight))
        self.update(self.logs, 0)
        self.first_whole, self.shifts = self.whole, 0

    @property
    def log_growth(self):
        """The log of the factor by which the weights' sum would have grown, had it never been rescaled."""
        return self.shifts + exact_log(self.whole / self.first_whole)

    def mean(self, const double[::1] loss):
        return dot(&self.weights[0], &loss[0], loss.shape[0]) / self.whole

    def update(self, const double[::1] loss, double step):
        """Multiply each row's weight by exp(step·loss)."""
        cdef Py_ssize_t n = self.logs.shape[0]
        with nogil:
            self.step, self.shift = step, reweigh(&loss[0], step, &self.logs[0], &self.weights[0], n)
            self.whole = total(&self.weights[0], n)
            self.shifts += self.shift


cdef class Stumps(Grower):
    """A classifying stump for each round, with every row and column and no limits.

    A round multiplies a row's weight by a factor that depends only on its class and its side of the stump.
    So each column's histogram is rescaled by class, and only the rows on the smaller side are visited.
    """

    cdef RowWeights boosted
    cdef Histogram* histograms
    cdef double** tallies
    cdef double* class_sums
    cdef double* factors
    cdef double* corrections
    cdef int32_t* few_slots
    cdef Py_ssize_t n_histograms, n_few
    cdef int32_t votes[2]
    cdef bint few_side
    cdef double drift

    def follow(self, RowWeights boosted):
        cdef Py_ssize_t i, j, n = self.columns.n_rows, p = self.columns.n_features
        cdef uint32_t low, high
        cdef Histogram* histogram
        self.boosted, self.drift, self.weight_unit = boosted, INFINITY, 1
        self.rows, self.entries.n, self.n_features, self.max_features = self.order, n, p, p
        self.entries.slot, self.entries.weight = <int32_t*>&self.labels[0], &boosted.weights[0]
        self.histograms = <Histogram*>self.take(p * sizeof(Histogram))
        self.tallies = <double**>self.take(p * sizeof(double*))
        self.class_sums, self.factors = self.doubles(self.n_classes), self.doubles(2 * self.n_classes)
        self.corrections, self.few_slots = self.doubles(n), <int32_t*>self.take(n * sizeof(int32_t))
        for i in range(n):
            self.order[i] = i
        if self.columns.is_sparse:
            self.link_entries(True)
        for j in range(p):
            if not self.is_plain(j):
                continue
            self.load(j)
            key_range(self.entries.key, n, &low, &high)
            if low < high:
                histogram, self.feature, self.turn = &self.histograms[self.n_histograms], j, 2 * j
                histogram.bin = <uint8_t*>self.take(n)
                self.assign_bins(&self.entries, low, high, histogram)
                histogram.table = self.doubles(self.n_classes * histogram.width)
                self.tallies[self.n_histograms] = self.doubles(self.n_classes * histogram.width)
                self.n_histograms += 1

    cdef void sum_afresh(self) noexcept nogil:
        cdef Py_ssize_t i, j
        self.drift, self.node.n_planes = 0, self.n_classes
        fill(self.class_sums, 0, self.n_classes)
        for i in range(self.entries.n):
            self.class_sums[self.entries.slot[i]] += self.entries.weight[i]
        for j in range(self.n_histograms):
            self.tally(&self.entries, &self.histograms[j], self.tallies[j])

    cdef void catch_up(self) noexcept nogil:
        """Bring the sums up to date with the weights."""
        cdef Py_ssize_t i, j, k, c, width, n_few = self.n_few
        cdef const int32_t* few = self.spare
        cdef const int32_t* slots = self.few_slots
        cdef double* corrections = self.corrections
        cdef double* shares = self.factors + self.n_classes
        cdef double* sums
        cdef const uint8_t* bins
        cdef double step = self.boosted.step, many_loss, few_loss
        self.drift += larger(fabs(step), LEAST_STEP)
        if self.drift > MOST_DRIFT:
            self.sum_afresh()
            return
        for k in range(self.n_classes):
            many_loss, few_loss = k != self.votes[1 - self.few_side], k != self.votes[self.few_side]
            self.factors[k] = exact_exp(step * many_loss - self.boosted.shift)
            shares[k] = 1 - exact_exp(step * (many_loss - few_loss))
            self.class_sums[k] *= self.factors[k]
        for i in range(n_few):
            corrections[i] = self.entries.weight[few[i]] * shares[slots[i]]
            self.class_sums[slots[i]] += corrections[i]
        for j in range(self.n_histograms):
            sums, bins, width = self.tallies[j], self.histograms[j].bin, self.histograms[j].width
            for k in range(self.n_classes):
                for c in range(width):
                    sums[k * width + c] *= self.factors[k]
            for i in range(n_few):
                sums[slots[i] * width + bins[few[i]]] += corrections[i]

    cdef int32_t add_side(self, Py_ssize_t node, Py_ssize_t n_rows) noexcept nogil:
        """Make a leaf of the class weights in `sums`, and return its vote."""
        cdef Py_ssize_t k, top = 0
        cdef const double* values = self.leaf_values + self.n_values
        self.weigh_classes()
        self.add_leaf(node, n_rows)
        for k in range(self.node.n_slots):
            top = k if values[k] > values[top] else top
        return self.class_of_slot[top]

    cdef void add_sides(self) noexcept nogil:
        """List the rows of the smaller side, and make both leaves."""
        cdef Py_ssize_t i, k, n_few = 0, n = self.entries.n
        cdef const uint8_t* goes_right = self.goes_right
        cdef int32_t* few = self.spare
        cdef uint32_t n_right = 0
        cdef uint8_t many_side
        cdef double many_weight = 0
        for i in range(n):
            n_right += goes_right[i]
        self.few_side = 2 * <Py_ssize_t>n_right < n
        many_side = not self.few_side
        for i in range(n):
            few[n_few] = i
            n_few += goes_right[i] ^ many_side
        fill(self.sums, 0, self.n_classes)
        for i in range(n_few):
            self.few_slots[i] = self.entries.slot[few[i]]
            self.sums[self.few_slots[i]] += self.entries.weight[few[i]]
        self.n_few, self.votes[self.few_side] = n_few, self.add_side(1 + self.few_side, n_few)
        for k in range(self.n_classes):
            self.sums[k] = self.class_sums[k] - self.sums[k]
            self.sums[k] *= self.sums[k] > ROUNDING * self.class_sums[k]
            many_weight += self.sums[k]
        if many_weight < LEAST_DIFFERENCE * total(self.class_sums, self.n_classes):
            fill(self.sums, 0, self.n_classes)
            for i in range(n):
                self.sums[self.entries.slot[i]] += self.entries.weight[i] * (goes_right[i] == many_side)
        self.votes[many_side] = self.add_side(1 + many_side, n - n_few)

    cdef int search(self) except -1 nogil:
        cdef Py_ssize_t j
        self.forget_best()
        for j in range(self.n_histograms):
            self.feature, self.turn = self.histograms[j].feature, self.histograms[j].turn
            self.screen(&self.histograms[j], self.tallies[j], NULL)
        self.refine_all(self.histograms, self.n_histograms)
        for j in range(self.n_features):
            if not self.is_plain(j):
                self.try_feature(j, j, self.batch)
        return 0

    def next_stump(self, double[::1] wrong):
        """The arrays of the best stump for the present weights. `wrong` gets 1 for each row it misses."""
        cdef Py_ssize_t i, n = self.entries.n
        cdef const int32_t* labels = self.entries.slot
        cdef const uint8_t* goes_right = self.goes_right
        cdef double* missed = &wrong[0]
        cdef int32_t left, right
        cdef Node split
        with nogil:
            self.catch_up()
            for i in range(self.n_classes):  # every class keeps its slot, however light
                self.sums[i] = larger(self.class_sums[i], 1e-305)
            self.weigh_classes()
            self.n_leaves = self.n_values = self.n_codes = 0
            self.search()
            if self.best.feature < 0:
                self.n_nodes, self.drift = 1, INFINITY
                left = right = self.add_side(0, n)
            else:
                self.record_split(&split)
                split.link, self.n_nodes = 1, 3
                self.nodes[0], self.impurities[0] = split, self.impurity * self.unit / self.node.weight
                self.place_thresholds(self.nodes, 1)
                self.add_sides()
                left, right = self.votes[0], self.votes[1]
            for i in range(n):
                missed[i] = <int32_t>(labels[i] != left + goes_right[i] * (right - left))
        return self.harvest()
