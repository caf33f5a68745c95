"""The exact best cut of ordered keys, by branch and bound, without sorting them.

One pass sums the entries into bins. The cuts at the bins' ends are scored exactly, and those inside each
bin are bounded. Only a bin whose bound reaches the best gain so far is opened, and searched the same way.
So the answer is that of exhaustive search, at about the price of a histogram.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint64_t

from riata._core.vector cimport larger
from riata.trees._cuts cimport ABSOLUTE_ERROR, MOST_CUTS, bound_cuts, score_cuts, whole_vectors
from riata.trees._medians cimport find_side_errors, sorted_places
from riata.trees._sums cimport FEW_ENTRIES, running_sums, sort_open, sum_bins, sum_pairs

cdef enum:
    # More bins cost more to score, and fewer leave more to open.
    ENTRIES_PER_BIN = 3
    FEWEST_BINS = 15

cdef uint32_t NO_KEY = 0xFFFFFFFFU


cdef class Search(Workspace):
    """Keeps in `best` the best cut of `node` that it has been shown."""

    cdef int prepare(self, Py_ssize_t capacity, Py_ssize_t n_slots, Py_ssize_t n_extra) except -1 nogil:
        self.capacity, self.most_planes = capacity, n_slots + n_extra
        self.n_extra = self.most_extra = n_extra
        self.node.planes, self.node.centres = self.doubles(self.most_planes), self.doubles(n_extra + 1)
        self.node.centres[0] = 0
        self.table = self.doubles(self.most_planes * MOST_CUTS)
        return 0

    cdef int reserve_entries(self, Entries* entries) except -1 nogil:
        entries.stride = self.capacity
        entries.key = <uint32_t*>self.take(self.capacity * sizeof(uint32_t))
        entries.slot = <int32_t*>self.take(self.capacity * sizeof(int32_t))
        entries.weight = self.doubles(self.capacity)
        entries.extra = self.doubles(self.capacity * self.most_extra)
        return 0

    cdef int reserve_histogram(self, Histogram* histogram) except -1 nogil:
        histogram.bin = <uint8_t*>self.take(self.capacity)
        histogram.table = self.doubles(self.most_planes * min(MOST_CUTS, self.capacity + 32))
        return 0

    cdef void copy_entries(
        self, const Entries* source, const int32_t* places, Py_ssize_t n, Entries* out
    ) noexcept nogil:
        """Everything but the keys."""
        cdef Py_ssize_t i, k
        out.n = n
        for i in range(n):
            out.slot[i], out.weight[i] = source.slot[places[i]], source.weight[places[i]]
        for k in range(self.n_extra):
            for i in range(n):
                out.extra[k * self.capacity + i] = source.extra[k * self.capacity + places[i]]

    cdef void restrict_cuts(self, const double* table, Py_ssize_t n_cuts, Py_ssize_t width) noexcept nogil:
        """Strike out the cuts that break a limit. `left` then has each monotonic cut's middle value."""
        cdef Py_ssize_t c, k
        cdef double least, most, centre, left, right, whole = self.node.weight
        cdef double* gain = self.scores.gain
        cdef const double* weight = self.scores.weight
        cdef const double* count = table + self.node.counted * width
        if self.node.counted:
            least, most = self.least_rows, self.node.planes[self.node.counted] - self.least_rows
            for c in range(n_cuts):
                gain[c] = gain[c] if (count[c] >= least) & (count[c] <= most) else -INFINITY
        if self.least_weight > 0:
            least = self.least_weight - self.node.lightest
            most = whole - least
            for c in range(n_cuts):
                gain[c] = gain[c] if (weight[c] >= least) & (weight[c] <= most) else -INFINITY
        # A Poisson mean of zero would make every later count impossible.
        for k in range(self.node.n_targets if self.needs_positive else 0):
            centre = self.node.centres[k]
            least = 2 * DBL_EPSILON * self.n_rows * whole * centre
            most = whole * centre + self.node.planes[1 + k] - least
            for c in range(n_cuts):
                left = weight[c] * centre + table[(1 + k) * width + c]
                gain[c] = gain[c] if (left > least) & (left < most) else -INFINITY
        if self.direction != NULL and self.direction[self.feature]:
            centre = self.node.centres[0]
            for c in range(n_cuts):
                if self.node.criterion == ABSOLUTE_ERROR:
                    left, right = table[width + c], table[2 * width + c]
                else:
                    left = centre + table[width + c] / weight[c]
                    right = centre + (self.node.planes[1] - table[width + c]) / (whole - weight[c])
                self.scores.left[c] = (left + right) / 2
                if not (
                    self.lower <= left <= self.upper and self.lower <= right <= self.upper
                    and (right - left) * self.direction[self.feature] >= 0
                ):
                    gain[c] = -INFINITY

    cdef bint offer(
        self, const double* table, Py_ssize_t n_cuts, Py_ssize_t width, const uint32_t* keys, uint32_t first,
        int shift,
    ) noexcept nogil:
        """Keep the top scored cut if it is the best yet. Without `keys`, cut c's is first + c·2**shift."""
        cdef Py_ssize_t c, place = 0
        cdef const double* gain = self.scores.gain
        cdef double top = -INFINITY, other = -INFINITY, tolerance = self.node.tolerance
        cdef uint32_t key = NO_KEY
        cdef double floor = self.best.gain - tolerance
        cdef int64_t n_rivals = 0
        for c in range(whole_vectors(n_cuts)):
            n_rivals += (gain[c] >= floor) & (c < n_cuts)
        if not n_rivals:
            return False
        if self.node.counted or self.least_weight > 0 or self.needs_positive or self.direction != NULL:
            self.restrict_cuts(table, n_cuts, width)
        for c in range(0, n_cuts - 1, 2):
            top, other = larger(gain[c], top), larger(gain[c + 1], other)
        top = larger(gain[n_cuts - 1], larger(top, other))
        if top < floor or top == -INFINITY:
            return False
        if keys == NULL:
            while not gain[place] >= top - tolerance:
                place += 1
            key = first + (<uint32_t>place << shift)
        else:
            for c in range(n_cuts):
                key = min(key, keys[c] if gain[c] >= top - tolerance else NO_KEY)
            for c in range(n_cuts):
                place = c if keys[c] == key else place
        if top <= self.best.gain + tolerance and (
            self.turn > self.best.turn or (self.turn == self.best.turn and key >= self.best.key)
        ):
            return False
        self.best.gain, self.best.middle, self.best.key = top, self.scores.left[place], key
        self.best.feature, self.best.turn = self.feature, self.turn
        self.best.weight = self.scores.weight[place]
        return True

    cdef void compare_pairs(self, const Entries* entries, uint32_t high, const double* base) noexcept nogil:
        """Score a cut at each entry's key."""
        cdef double keys[FEW_ENTRIES]
        cdef Py_ssize_t i, width = whole_vectors(entries.n)
        cdef double last = high
        for i in range(width):
            keys[i] = <int32_t>entries.key[i]
        sum_pairs(&self.node, entries, keys, width, base, self.table)
        score_cuts(&self.node, self.table, width, &self.scores)
        for i in range(width):
            self.scores.gain[i] = self.scores.gain[i] if keys[i] < last else -INFINITY
        self.offer(self.table, entries.n, width, entries.key, 0, 0)

    cdef void compare_medians(self, const Entries* entries, uint32_t low, uint32_t high) noexcept nogil:
        """Score every cut of the node's own rows by absolute error, which no sums give."""
        cdef uint32_t keys[MOST_CUTS]
        cdef Medians* medians = &self.medians
        cdef Py_ssize_t i, c = 0, n = entries.n
        cdef const uint64_t* order = sorted_places(medians, entries.key, n, low, high)
        cdef double weight = 0
        cdef double* table = self.table
        find_side_errors(medians, order, n, self.direction != NULL)
        for i in range(n - 1):
            weight += entries.weight[<uint32_t>order[i]]
            keys[c] = low + (order[i] >> 32)
            self.scores.weight[c], self.scores.gain[c] = weight, self.impurity - medians.errors[i]
            table[self.node.counted * MOST_CUTS + c] = i + 1
            if self.direction != NULL:
                table[MOST_CUTS + c], table[2 * MOST_CUTS + c] = medians.middles[i], medians.middles[n + i]
            c += order[i] >> 32 != order[i + 1] >> 32
            if c == MOST_CUTS or (c and i == n - 2):
                self.offer(table, c, MOST_CUTS, keys, 0, 0)
                c = 0

    cdef void assign_bins(
        self, const Entries* entries, uint32_t low, uint32_t high, Histogram* histogram
    ) noexcept nogil:
        """One key to a bin if they are few. Otherwise bin 0 stays empty, to give bin 1 a cut before it."""
        cdef Py_ssize_t i, n = entries.n
        cdef uint32_t most = min(max(n // ENTRIES_PER_BIN, FEWEST_BINS), MOST_CUTS - 1), coarse
        cdef int shift = 0
        cdef const uint32_t* keys = entries.key
        cdef uint8_t* bins = histogram.bin
        if high - low >= min(n + 8, MOST_CUTS):
            while (high - low) >> shift >= most:
                shift += 1
        coarse = shift > 0
        histogram.feature, histogram.turn = self.feature, self.turn
        histogram.low, histogram.shift = low, shift
        histogram.n_bins = ((high - low) >> shift) + 1 + coarse
        histogram.width = whole_vectors(histogram.n_bins)
        for i in range(n):
            bins[i] = ((keys[i] - low) >> shift) + coarse

    cdef void tally(self, const Entries* entries, const Histogram* histogram, double* sums) noexcept nogil:
        sum_bins(&self.node, entries, self.n_extra, histogram, self.table, sums)

    cdef void screen(self, Histogram* histogram, const double* sums, const double* base) noexcept nogil:
        """Offer the cut at each bin's end, and bound those inside. `base` is what lies left of every bin."""
        cdef Py_ssize_t k, c, width = histogram.width
        cdef double* table = histogram.table
        cdef const double* count = table + self.node.counted * width
        cdef uint32_t first = histogram.low
        for k in range(self.node.n_planes):
            running_sums(sums + k * width, 0 if base == NULL else base[k], table + k * width, width)
        score_cuts(&self.node, table, width, &self.scores)
        if histogram.shift:
            bound_cuts(&self.node, table, width, &self.scores, histogram.bound)
            self.scores.gain[0], first = -INFINITY, first - 1
            if self.node.counted:
                for c in range(1, histogram.n_bins):
                    if min(count[c], self.node.planes[self.node.counted] - count[c - 1]) < self.least_rows:
                        histogram.bound[c] = -INFINITY
        self.offer(table, histogram.n_bins - 1, width, NULL, first, histogram.shift)

    cdef int refine(self, const Entries* entries, const Histogram* histogram, int depth) except -1 nogil:
        """Search the bins that may hold a better cut. Entries with no keys are the node's own rows."""
        cdef Depth* scratch = &self.depths[depth]
        cdef Entries* inner = &scratch.entries
        cdef uint8_t is_open[MOST_CUTS]
        cdef int32_t ends[MOST_CUTS]
        cdef Py_ssize_t i, k, c, n, start = 0, n_bins = histogram.n_bins
        cdef double floor = self.best.gain - 2 * self.node.tolerance
        cdef const uint8_t* bins = histogram.bin
        cdef int32_t* places
        cdef uint8_t any_open = 0
        is_open[0] = 0
        for c in range(1, n_bins):
            is_open[c] = histogram.bound[c] >= floor
            any_open |= is_open[c]
        if not any_open:
            return 0
        if scratch.base == NULL:
            self.reserve_entries(inner)
            self.reserve_histogram(&scratch.histogram)
            scratch.chosen = <int32_t*>self.take(self.capacity * sizeof(int32_t))
            scratch.sorted = <int32_t*>self.take(self.capacity * sizeof(int32_t))
            scratch.base = self.doubles(self.most_planes)
        sort_open(bins, entries.n, is_open, n_bins, scratch.chosen, scratch.sorted, ends)
        self.feature, self.turn = histogram.feature, histogram.turn
        for c in range(1, n_bins):
            places, n, start = scratch.sorted + start, ends[c] - start, ends[c]
            if n < 2 or histogram.bound[c] < self.best.gain - 2 * self.node.tolerance:
                continue
            self.copy_entries(entries, places, n, inner)
            if entries.key == NULL:
                for i in range(n):
                    places[i] = self.rows[places[i]]
                self.columns.gather(self.feature, places, n, inner.key)
            else:
                for i in range(n):
                    inner.key[i] = entries.key[places[i]]
            for k in range(self.node.n_planes):
                scratch.base[k] = histogram.table[k * histogram.width + c - 1]
            if self.consider(inner, scratch.base, &scratch.histogram) == SCREENED:
                self.refine(inner, &scratch.histogram, depth + 1)
        return 0

    cdef int consider(self, const Entries* entries, const double* base, Histogram* kept) except -1 nogil:
        """Offer the cuts between these entries. If they are only screened, `kept` awaits `refine`."""
        cdef uint32_t low, high
        key_range(entries.key, entries.n, &low, &high)
        if low == high:
            return CONSTANT
        if self.node.criterion == ABSOLUTE_ERROR:
            self.compare_medians(entries, low, high)
            return SEARCHED
        if entries.n <= FEW_ENTRIES and high - low >= entries.n:
            self.compare_pairs(entries, high, base)
            return SEARCHED
        self.assign_bins(entries, low, high, kept)
        self.tally(entries, kept, kept.table)
        self.screen(kept, kept.table, base)
        return SCREENED if kept.shift else SEARCHED
