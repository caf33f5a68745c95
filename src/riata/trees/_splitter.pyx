"""The best split of a node: put each kind of column to the one search.

Missing values are tried on each side. A sparse column's zeros are one entry for each class. Categories
are cut in the order of their means, which is exact for one target or two classes (Breiman, Friedman,
Olshen and Stone, 1984); otherwise every subset is tried if they are few, and each class's order if not.
"""

from libc.math cimport INFINITY
from libc.stdlib cimport qsort
from libc.string cimport memset

from riata._core.random cimport draw_below, draw_unit
from riata._core.vector cimport larger, total
from riata.trees._cuts cimport MOST_CUTS, score_cuts, whole_vectors
from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, MISSING_RIGHT
from riata.trees._search cimport CONSTANT, SCREENED, SEARCHED, key_range

cdef enum:
    # Each more category doubles the subsets.
    FEW_CATEGORIES = 10
    # Linking a node's sparse entry to its column costs about as much as scanning this many of a column's.
    LINK_COST = 2


cdef union Gap:
    double packed
    uint32_t keys[2]


cdef int by_mean(const void* first, const void* second) noexcept nogil:
    cdef const Category* a = <const Category*>first
    cdef const Category* b = <const Category*>second
    if a.mean != b.mean:
        return -1 if a.mean < b.mean else 1
    return -1 if a.key < b.key else 1


cdef inline double between(double low, double high) noexcept nogil:
    """The midpoint, unless it rounds up to `high`."""
    cdef double middle = low / 2 + high / 2
    return middle if low <= middle < high else low


cdef class Splitter(Search):
    """Searches the node whose rows are in `rows`, `entries` and `node`."""

    cdef int reserve_scratch(self) except -1 nogil:
        cdef Py_ssize_t j, most = 0, p = self.columns.n_features
        self.reserve_entries(&self.entries)
        self.goes_right = <uint8_t*>self.take(self.capacity)
        self.features = <int32_t*>self.take(p * sizeof(int32_t))
        self.batch = <Histogram*>self.take(BATCH * sizeof(Histogram))
        for j in range(min(p, BATCH)):
            self.reserve_histogram(&self.batch[j])
        if self.columns.is_sparse:
            self.reserve_entries(&self.compact)
            self.found = <int32_t*>self.take(self.capacity * sizeof(int32_t))
            self.place_of_row = <int32_t*>self.take(self.capacity * sizeof(int32_t))
            self.links = <Link*>self.take(self.columns.row_keys.shape[0] * sizeof(Link))
            self.head = self.indices(p)
            memset(self.place_of_row, -1, self.capacity * sizeof(int32_t))
            memset(self.head, -1, p * sizeof(Py_ssize_t))
        for j in range(p):
            if self.columns.categorical[j]:
                most = max(most, self.columns.n_levels[j] + 1)
        self.categories = <Category*>self.take(most * sizeof(Category))
        self.place_of_key = <int32_t*>self.take(most * sizeof(int32_t))
        self.best_keys = <uint32_t*>self.take(most * sizeof(uint32_t))
        self.side_of_key = <uint8_t*>self.take(most)
        self.category_sums = self.doubles((most + 1) * self.most_planes)
        memset(self.place_of_key, -1, most * sizeof(int32_t))
        return 0

    cdef void link_entries(self, bint wanted) noexcept nogil:
        """Index the node's sparse entries, by row or else by column, whichever is cheaper; or clear that."""
        cdef Py_ssize_t i, e, row, column, count = 0, n = self.entries.n
        if wanted:
            for i in range(n):
                count += self.columns.row_starts[self.rows[i] + 1] - self.columns.row_starts[self.rows[i]]
            self.linked = (
                <double>LINK_COST * count * self.columns.n_features
                < <double>self.max_features * self.columns.row_keys.shape[0]
            )
        count = 0
        for i in range(n - 1, -1, -1):
            row = self.rows[i]
            if not self.linked:
                self.place_of_row[row] = i if wanted else -1
                continue
            for e in range(self.columns.row_starts[row], self.columns.row_starts[row + 1]):
                column = self.columns.row_columns[e]
                if wanted:
                    self.links[count] = Link(self.head[column], self.columns.row_keys[e], i)
                self.head[column] = count if wanted else -1
                count += 1

    cdef Py_ssize_t find_stored(self, Py_ssize_t feature) noexcept nogil:
        """Put the places and keys of the node's non-zeros in `found` and `compact`, and count them."""
        cdef Py_ssize_t e, count = 0
        if self.linked:
            e = self.head[feature]
            while e >= 0:
                self.found[count], self.compact.key[count] = self.links[e].place, self.links[e].key
                e = self.links[e].next
                count += 1
            return count
        for e in range(self.columns.column_starts[feature], self.columns.column_starts[feature + 1]):
            self.found[count] = self.place_of_row[self.columns.column_rows[e]]
            self.compact.key[count] = self.columns.column_keys[e]
            count += self.found[count] >= 0
        return count

    cdef void spread_stored(self, Py_ssize_t feature, Py_ssize_t n_stored) noexcept nogil:
        cdef Py_ssize_t i
        cdef uint32_t zero = self.columns.zero_key[feature]
        for i in range(self.entries.n):
            self.entries.key[i] = zero
        for i in range(n_stored):
            self.entries.key[self.found[i]] = self.compact.key[i]

    cdef Entries* load(self, Py_ssize_t feature) noexcept nogil:
        """The node's entries with a column's keys, or NULL if they are all zero."""
        cdef Entries* compact = &self.compact
        cdef Py_ssize_t i, k, n, n_slots = self.node.n_slots
        cdef double* plane
        if not self.columns.is_sparse:
            self.columns.gather(feature, self.rows, self.entries.n, self.entries.key)
            return &self.entries
        n = self.find_stored(feature)
        if n == 0:
            return NULL
        if 2 * n > self.entries.n:
            self.spread_stored(feature, n)
            return &self.entries
        self.copy_entries(&self.entries, self.found, n, compact)
        compact.n = n + n_slots
        for k in range(n_slots):
            compact.key[n + k], compact.slot[n + k] = self.columns.zero_key[feature], k
            compact.weight[n + k] = self.node.planes[k]
        for i in range(n):
            compact.weight[n + compact.slot[i]] -= compact.weight[i]
        for k in range(n_slots):
            compact.weight[n + k] = larger(compact.weight[n + k], 0)
        for k in range(self.n_extra):
            plane = compact.extra + k * self.capacity
            memset(plane + n, 0, n_slots * sizeof(double))
            plane[n] = self.node.planes[n_slots + k] - total(plane, n)
        return compact

    cdef void keep_categories(self, Py_ssize_t n, Py_ssize_t n_left, uint32_t subset) noexcept nogil:
        """Record that the first `n_left` categories go left, and those with a bit in `subset`."""
        cdef Py_ssize_t i, back = n
        self.n_best_keys, self.n_left_keys = n, 0
        for i in range(n):
            if i < n_left or (i < FEW_CATEGORIES and subset >> i & 1):
                self.best_keys[self.n_left_keys] = self.categories[i].key
                self.n_left_keys += 1
            else:
                back -= 1
                self.best_keys[back] = self.categories[i].key

    cdef void try_subsets(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, k, c, n_cuts, width, first = 1, end = 1 << (n - 1), n_planes = self.node.n_planes
        cdef double amount
        qsort(self.categories, n, sizeof(Category), by_mean)
        while first < end:
            n_cuts = min(end - first, MOST_CUTS)
            width = whole_vectors(n_cuts)
            memset(self.table, 0, n_planes * width * sizeof(double))
            for k in range(n_planes):
                for i in range(n - 1):
                    amount = self.category_sums[self.categories[i].place * n_planes + k]
                    for c in range(width):
                        self.table[k * width + c] += amount if (first + c) >> i & 1 else 0.0
            score_cuts(&self.node, self.table, width, &self.scores)
            if self.offer(self.table, n_cuts, width, NULL, first, 0):
                self.keep_categories(n, 0, self.best.key)
            first += n_cuts

    cdef void try_order(self, Py_ssize_t n, Py_ssize_t plane) noexcept nogil:
        cdef Py_ssize_t i, k, c, n_cuts, width, first = 0, n_planes = self.node.n_planes
        cdef const double* sums
        cdef double* running = self.category_sums + n * n_planes
        for i in range(n):
            sums = self.category_sums + self.categories[i].place * n_planes
            self.categories[i].mean = sums[plane] / larger(total(sums, self.node.n_slots), 1e-300)
        qsort(self.categories, n, sizeof(Category), by_mean)
        memset(running, 0, n_planes * sizeof(double))
        while first < n - 1:
            n_cuts = min(n - 1 - first, MOST_CUTS)
            width = whole_vectors(n_cuts)
            for c in range(width):
                for k in range(n_planes):
                    if c < n_cuts:
                        running[k] += self.category_sums[self.categories[first + c].place * n_planes + k]
                    self.table[k * width + c] = running[k]
            score_cuts(&self.node, self.table, width, &self.scores)
            if self.offer(self.table, n_cuts, width, NULL, plane * n + first, 0):
                self.keep_categories(n, self.best.key - plane * n + 1, 0)
            first += n_cuts

    cdef int try_categories(self, const Entries* entries) except -1 nogil:
        cdef Py_ssize_t i, k, n = 0, n_planes = self.node.n_planes, n_slots = self.node.n_slots
        cdef Py_ssize_t first = 1 if n_slots <= 2 else 0, end = n_slots + self.node.n_targets
        cdef uint32_t key
        cdef double* sums
        for i in range(entries.n):
            key = entries.key[i]
            if self.place_of_key[key] < 0:
                self.place_of_key[key], self.categories[n] = n, Category(0, key, n)
                memset(self.category_sums + n * n_planes, 0, n_planes * sizeof(double))
                n += 1
            sums = self.category_sums + self.place_of_key[key] * n_planes
            sums[entries.slot[i]] += entries.weight[i]
            for k in range(self.n_extra):
                sums[n_slots + k] += entries.extra[k * self.capacity + i]
        for i in range(n):
            self.place_of_key[self.categories[i].key] = -1
        if n == 1:
            return CONSTANT
        # A limit on the leaves can rule out the best ordered cut and leave an unordered one the best.
        if n <= FEW_CATEGORIES and (end - first > 1 or self.node.counted or self.least_weight > 0):
            self.try_subsets(n)
        else:
            for k in range(first, end):
                self.try_order(n, k)
                self.tick(n * (n_planes + 100))
        return SEARCHED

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
        self.tick(entries.n + MOST_CUTS // 8 * self.node.n_planes)
        if self.is_plain(feature):
            return self.consider(entries, NULL, histogram)
        if self.columns.categorical[feature]:
            return self.try_categories(entries)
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
        cdef Py_ssize_t turn, other, n_waiting = 0
        cdef bint varied = False
        cdef int outcome
        self.forget_best()
        for turn in range(self.n_features):
            if turn >= self.max_features and varied:
                break
            if self.shuffled:
                other = turn + draw_below(&self.random, self.n_features - turn)
                self.features[turn], self.features[other] = self.features[other], self.features[turn]
            outcome = self.try_feature(self.features[turn], turn, &self.batch[n_waiting])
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
            self.spread_stored(feature, self.find_stored(feature))
        else:
            self.columns.gather(feature, self.rows, n, self.entries.key)
        if self.columns.categorical[feature]:
            for i in range(self.n_best_keys):
                self.side_of_key[self.best_keys[i]] = i >= self.n_left_keys
                if self.best_keys[i] == missing:
                    missing_right = i >= self.n_left_keys
            for i in range(n):
                goes_right[i] = self.side_of_key[keys[i]]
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
