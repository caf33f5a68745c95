"""The best split of a node: put each kind of column to the one search.

Missing values are tried on each side. A sparse column's zeros are one entry for each class.
"""

from libc.math cimport INFINITY

from riata._core.random cimport draw_below, draw_bits, draw_unit
from riata.trees._cuts cimport ABSOLUTE_ERROR, MOST_CUTS
from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, MISSING_RIGHT
from riata.trees._search cimport CONSTANT, SCREENED, SEARCHED, key_range
from riata.trees._sets cimport reserve_sets, try_categories
from riata.trees._stored cimport (
    add_zeros, clear_index, find_stored, index_entries, most_gain, reserve_stored, spread_keys,
)


cdef union Gap:
    double packed
    uint32_t keys[2]


cdef inline double between(double low, double high) noexcept nogil:
    """The midpoint, unless it rounds up to `high`."""
    cdef double middle = low / 2 + high / 2
    return middle if low <= middle < high else low


cdef class Splitter(Search):
    """Searches the node whose rows are in `rows`, `entries` and `node`."""

    cdef int reserve_scratch(self) except -1 nogil:
        cdef Py_ssize_t j, p = self.columns.n_features
        self.reserve_entries(&self.entries)
        self.goes_right = <uint8_t*>self.take(self.capacity)
        self.features = <int32_t*>self.take(p * sizeof(int32_t))
        self.batch = <Histogram*>self.take(BATCH * sizeof(Histogram))
        for j in range(min(p, BATCH)):
            self.reserve_histogram(&self.batch[j])
        if self.columns.is_sparse:
            reserve_stored(&self.stored, self)
        return reserve_sets(&self.sets, self)

    cdef void link_entries(self, bint wanted) noexcept nogil:
        """Index the node's sparse entries, or clear that."""
        if wanted:
            index_entries(&self.stored, self.columns, self.rows, self.entries.n, self.max_features)
        else:
            clear_index(&self.stored, self.rows, self.entries.n)

    cdef Entries* load(self, Py_ssize_t feature) noexcept nogil:
        """The node's entries with a column's keys; or NULL if they are all zero, or too few to win."""
        cdef Stored* stored = &self.stored
        cdef uint32_t zero
        if not self.columns.is_sparse:
            self.columns.gather(feature, self.rows, self.entries.n, self.entries.key)
            return &self.entries
        if not find_stored(stored, self.columns, feature):
            return NULL
        if not self.random_cuts and (
            most_gain(stored, &self.node, &self.entries) < self.best.gain - 2 * self.node.tolerance
        ):
            return NULL
        zero = self.columns.zero_key[feature]
        if 2 * stored.compact.n > self.entries.n or self.node.criterion == ABSOLUTE_ERROR:
            spread_keys(stored, zero, &self.entries)
            return &self.entries
        self.copy_entries(&self.entries, stored.found, stored.compact.n, &stored.compact)
        add_zeros(&stored.compact, &self.node, zero)
        return &stored.compact

    cdef int try_keys(self, const Entries* entries, Histogram* histogram) except -1 nogil:
        cdef int outcome = self.consider(entries, NULL, histogram)
        if outcome == SCREENED:
            self.refine(entries, histogram, 0)
        return min(outcome, SEARCHED)

    cdef int try_random_cut(self, Entries* entries, Histogram* histogram) except -1 nogil:
        """One threshold, uniform over the node's range, with missing values on a random side."""
        cdef uint32_t missing = self.columns.n_levels[self.feature], low = missing, high = 0, key
        cdef Py_ssize_t i, missing_left
        cdef bint any_missing = False
        cdef double share, least, most, threshold = INFINITY
        for i in range(entries.n):
            key = entries.key[i]
            any_missing |= key == missing
            low, high = min(low, key), max(high, key if key < missing else 0)
        if low == missing or (low == high and not any_missing):
            return CONSTANT
        share = draw_unit(&self.random)
        missing_left = draw_below(&self.random, 2) & any_missing & (low < high)
        if low < high:
            least, most = self.columns.level(self.feature, low), self.columns.level(self.feature, high)
            threshold = least * (1 - share) + most * share
            if not least <= threshold < most:
                threshold = least
            while high - low > 1:
                key = low + (high - low) // 2
                if self.columns.level(self.feature, key) <= threshold:
                    low = key
                else:
                    high = key
        for i in range(entries.n):
            entries.key[i] = not missing_left if entries.key[i] == missing else entries.key[i] > low
        self.turn += missing_left
        self.try_keys(entries, histogram)
        if self.best.turn == self.turn:
            self.best.key, self.drawn_threshold = low + missing_left, threshold
        return SEARCHED

    cdef bint is_plain(self, Py_ssize_t feature) noexcept nogil:
        """Whether a column's keys can be gathered again as they were, so that its refinement can wait."""
        return not (
            self.columns.is_sparse | self.columns.has_missing[feature] | self.columns.categorical[feature]
            | self.random_cuts
        )

    cdef int try_feature(self, Py_ssize_t feature, Py_ssize_t turn, Histogram* histogram) except -1 nogil:
        """An even turn has missing values on the right. An odd one has them at key 0, and the rest one up."""
        cdef Entries* entries = self.load(feature)
        cdef uint32_t missing = self.columns.n_levels[feature], low, high
        cdef Py_ssize_t i
        if entries == NULL:
            return CONSTANT
        self.feature, self.turn = feature, 2 * turn
        self.tick(entries.n * (1 + self.n_extra) + MOST_CUTS // 8 * self.node.n_planes)
        if self.is_plain(feature):
            return self.consider(entries, NULL, histogram)
        if self.columns.categorical[feature]:
            return try_categories(&self.sets, self, entries)
        if self.random_cuts:
            return self.try_random_cut(entries, histogram)
        if self.try_keys(entries, histogram) == CONSTANT:
            return CONSTANT
        key_range(entries.key, entries.n, &low, &high)
        if high == missing:
            for i in range(entries.n):
                entries.key[i] = 0 if entries.key[i] == missing else entries.key[i] + 1
            self.feature, self.turn = feature, 2 * turn + 1
            self.try_keys(entries, histogram)
        return SEARCHED

    cdef int refine_all(self, const Histogram* histograms, Py_ssize_t n) except -1 nogil:
        cdef Entries keyless = self.entries
        cdef Py_ssize_t j
        keyless.key = NULL
        for j in range(n):
            if histograms[j].shift:
                self.refine(&keyless, &histograms[j], 0)
        return 0

    cdef void forget_best(self) noexcept nogil:
        self.best.gain, self.best.feature, self.best.turn = -INFINITY, -1, -1

    cdef int search(self) except -1 nogil:
        """Try `max_features` columns, and more while all of those tried are constant."""
        cdef Py_ssize_t i, turn, feature, other, n_waiting = 0, count = self.n_features
        cdef int32_t* features = self.features
        # If all are tried, their turns serve only to break ties, and they may come in any order.
        cdef bint varied = False, every = self.max_features >= count and not self.random_cuts
        cdef uint64_t bit, state, seed = draw_bits(&self.random)
        cdef int outcome
        if every and self.stored.linked and count == self.columns.n_features:
            features, count = self.stored.touched, self.stored.n_touched
        self.forget_best()
        for i in range(count):
            if i >= self.max_features and varied:
                break
            if self.shuffled and not every:
                other = i + draw_below(&self.random, count - i)
                features[i], features[other] = features[other], features[i]
            feature = features[i]
            turn = feature if every else i
            if self.shuffled and every:
                state = seed + feature
                turn |= draw_bits(&state) >> 33 << 30
            # Nothing beats a cut that leaves no impurity, but an equal one with an earlier turn.
            if self.best.gain >= self.impurity - self.node.tolerance / 2 and 2 * turn > self.best.turn:
                continue
            bit = <uint64_t>(feature < 64 and not self.columns.is_sparse) << (feature & 63)
            if self.constant & bit:
                continue
            outcome = self.try_feature(feature, turn, &self.batch[n_waiting])
            self.constant |= bit * (outcome == CONSTANT)
            varied |= outcome != CONSTANT
            n_waiting += outcome == SCREENED
            if n_waiting == BATCH:
                self.refine_all(self.batch, n_waiting)
                n_waiting = 0
        return self.refine_all(self.batch, n_waiting)

    cdef Node take_sides(self) noexcept nogil:
        """Fill `goes_right` by the best cut, and return its test. If the node has no missing value, those
        that it meets later go to the heavier side. The threshold awaits `place_thresholds`."""
        cdef Py_ssize_t i, n = self.entries.n, feature = self.best.feature
        cdef uint32_t missing = self.columns.n_levels[feature], missing_left = self.best.turn & 1
        cdef uint32_t key, is_right, below = 0, above = missing, high = 0, cut = self.best.key - missing_left
        cdef const uint32_t* keys = self.entries.key
        cdef uint8_t* goes_right = self.goes_right
        cdef bint missing_right = 2 * self.best.weight <= self.node.weight + self.node.lightest
        cdef uint32_t if_left
        cdef Gap gap
        cdef Node split = Node(INFINITY, feature << FLAG_BITS, 0)
        if self.columns.is_sparse:
            find_stored(&self.stored, self.columns, feature)
            spread_keys(&self.stored, self.columns.zero_key[feature], &self.entries)
        else:
            self.columns.gather(feature, self.rows, n, self.entries.key)
        if self.columns.categorical[feature]:
            for i in range(self.sets.n_best_keys):
                self.sets.side_of_key[self.sets.best_keys[i]] = i >= self.sets.n_left_keys
                if self.sets.best_keys[i] == missing:
                    missing_right = i >= self.sets.n_left_keys
            for i in range(n):
                goes_right[i] = self.sets.side_of_key[keys[i]]
            split.test |= BY_CATEGORY | MISSING_RIGHT * missing_right
            return split
        for i in range(n):
            key = keys[i]
            is_right = key > cut
            if_left = is_right - <uint32_t>1
            below, above = max(below, key & if_left), min(above, key | if_left)
            high = max(high, key)
            goes_right[i] = is_right
        if high == missing:
            missing_right = not missing_left
        if missing_left:
            for i in range(n):
                goes_right[i] &= keys[i] != missing
        if self.random_cuts:
            split.threshold = self.drawn_threshold
        else:
            gap.keys[0], gap.keys[1] = below, above
            split.threshold = gap.packed
        split.test |= MISSING_RIGHT * missing_right
        return split

    cdef void place_thresholds(self, Node* nodes, Py_ssize_t n) noexcept nogil:
        """Turn each split's two keys into a value. In one pass the cache misses overlap."""
        cdef Py_ssize_t i, feature
        cdef Gap gap
        for i in range(n):
            if nodes[i].link < 0 or nodes[i].test & BY_CATEGORY or self.random_cuts:
                continue
            gap.packed, feature = nodes[i].threshold, nodes[i].test >> FLAG_BITS
            nodes[i].threshold = INFINITY if gap.keys[1] == self.columns.n_levels[feature] else between(
                self.columns.level(feature, gap.keys[0]), self.columns.level(feature, gap.keys[1])
            )
