# Split a column's categories into two sets.
#
# They are cut in the order of their means, which is exact for one target or two classes (Breiman, Friedman,
# Olshen and Stone, 1984). Otherwise every subset is tried if they are few, and each class's order if not.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from riata._core.vector cimport larger, total
from riata.trees._cuts cimport ABSOLUTE_ERROR, MOST_CUTS, score_cuts, whole_vectors
from riata.trees._medians cimport Medians, Rung
from riata.trees._search cimport CONSTANT, SEARCHED, Search
from riata.trees._sums cimport Entries


cdef enum:
    # Each more category doubles the subsets.
    FEW_CATEGORIES = 10


cdef struct Category:
    double mean
    uint32_t key
    int32_t place


cdef struct Sets:
    Category* categories
    int32_t* place_of_key
    double* sums
    uint8_t* side_of_key
    # The best cut's categories, those that go left first.
    uint32_t* best_keys
    Py_ssize_t n_best_keys, n_left_keys


cdef inline int reserve_sets(Sets* sets, Search search) except -1 nogil:
    cdef Py_ssize_t j, most = 0
    for j in range(search.columns.n_features):
        if search.columns.categorical[j]:
            most = max(most, search.columns.n_levels[j] + 1)
    sets.categories = <Category*>search.take(most * sizeof(Category))
    sets.place_of_key = <int32_t*>search.take(most * sizeof(int32_t))
    sets.best_keys = <uint32_t*>search.take(most * sizeof(uint32_t))
    sets.side_of_key = <uint8_t*>search.take(most)
    sets.sums = search.doubles((most + 1) * search.most_planes)
    memset(sets.place_of_key, -1, most * sizeof(int32_t))
    return 0


cdef inline int by_mean(const void* first, const void* second) noexcept nogil:
    cdef const Category* a = <const Category*>first
    cdef const Category* b = <const Category*>second
    if a.mean != b.mean:
        return -1 if a.mean < b.mean else 1
    return -1 if a.key < b.key else 1


cdef inline void keep_categories(
    Sets* sets, Py_ssize_t n, Py_ssize_t n_left, uint32_t subset
) noexcept nogil:
    """Record that the first `n_left` categories go left, and those with a bit in `subset`."""
    cdef Py_ssize_t i, back = n
    sets.n_best_keys, sets.n_left_keys = n, 0
    for i in range(n):
        if i < n_left or (i < FEW_CATEGORIES and subset >> i & 1):
            sets.best_keys[sets.n_left_keys] = sets.categories[i].key
            sets.n_left_keys += 1
        else:
            back -= 1
            sets.best_keys[back] = sets.categories[i].key


cdef inline void try_subsets(Sets* sets, Search search, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, k, c, n_cuts, width, first = 1, end = 1 << (n - 1), n_planes = search.node.n_planes
    cdef double amount
    qsort(sets.categories, n, sizeof(Category), by_mean)
    while first < end:
        n_cuts = min(end - first, MOST_CUTS)
        width = whole_vectors(n_cuts)
        memset(search.table, 0, n_planes * width * sizeof(double))
        for k in range(n_planes):
            for i in range(n - 1):
                amount = sets.sums[sets.categories[i].place * n_planes + k]
                for c in range(width):
                    search.table[k * width + c] += amount if (first + c) >> i & 1 else 0.0
        score_cuts(&search.node, search.table, width, &search.scores)
        if search.offer(search.table, n_cuts, width, NULL, first, 0):
            keep_categories(sets, n, 0, search.best.key)
        first += n_cuts


cdef inline void try_order(Sets* sets, Search search, Py_ssize_t n, Py_ssize_t plane) noexcept nogil:
    cdef Py_ssize_t i, k, c, n_cuts, width, first = 0, n_planes = search.node.n_planes
    cdef const double* sums
    cdef double* running = sets.sums + n * n_planes
    for i in range(n):
        sums = sets.sums + sets.categories[i].place * n_planes
        sets.categories[i].mean = sums[plane] / larger(total(sums, search.node.n_slots), 1e-300)
    qsort(sets.categories, n, sizeof(Category), by_mean)
    memset(running, 0, n_planes * sizeof(double))
    while first < n - 1:
        n_cuts = min(n - 1 - first, MOST_CUTS)
        width = whole_vectors(n_cuts)
        for c in range(width):
            for k in range(n_planes):
                if c < n_cuts:
                    running[k] += sets.sums[sets.categories[first + c].place * n_planes + k]
                search.table[k * width + c] = running[k]
        score_cuts(&search.node, search.table, width, &search.scores)
        if search.offer(search.table, n_cuts, width, NULL, plane * n + first, 0):
            keep_categories(sets, n, search.best.key - plane * n + 1, 0)
        first += n_cuts


cdef inline int try_medians(Sets* sets, Search search, Entries* entries, Py_ssize_t n) except -1 nogil:
    """Cut in the order of the categories' medians, summed over the targets."""
    cdef Py_ssize_t i, k, place, n_planes = search.node.n_planes
    cdef Medians* medians = &search.medians
    cdef const Rung* rung
    cdef double* sums
    cdef bint is_under
    for k in range(medians.n_targets):
        for i in range(entries.n):
            medians.order[medians.position[k * medians.stride + i] - 1] = sets.place_of_key[entries.key[i]]
        for i in range(n):
            sets.sums[i * n_planes + 1] = 0
        for i in range(entries.n):
            place, rung = medians.order[i], medians.lists + k * medians.stride + 1 + i
            sums = sets.sums + place * n_planes
            is_under = sums[1] < sums[0] / 2
            sums[1] += rung.weight
            sets.categories[place].mean += rung.value if is_under and sums[1] >= sums[0] / 2 else 0
    qsort(sets.categories, n, sizeof(Category), by_mean)
    for i in range(n):
        sets.place_of_key[sets.categories[i].key] = i
    for i in range(entries.n):
        entries.key[i] = sets.place_of_key[entries.key[i]]
    search.consider(entries, NULL, NULL)
    if search.best.turn == search.turn:
        keep_categories(sets, n, search.best.key + 1, 0)
    return 0


cdef inline int try_categories(Sets* sets, Search search, Entries* entries) except -1 nogil:
    cdef Py_ssize_t i, k, n = 0, n_planes = search.node.n_planes, n_slots = search.node.n_slots
    cdef Py_ssize_t first = 1 if n_slots <= 2 else 0, end = n_slots + search.node.n_targets
    cdef bint limited = search.node.counted or search.least_weight > 0 or search.needs_positive
    cdef uint32_t key
    cdef double* sums
    for i in range(entries.n):
        key = entries.key[i]
        if sets.place_of_key[key] < 0:
            sets.place_of_key[key], sets.categories[n] = n, Category(0, key, n)
            memset(sets.sums + n * n_planes, 0, n_planes * sizeof(double))
            n += 1
        sums = sets.sums + sets.place_of_key[key] * n_planes
        sums[entries.slot[i]] += entries.weight[i]
        for k in range(search.n_extra):
            sums[n_slots + k] += entries.extra[k * entries.stride + i]
    if n > 1 and search.node.criterion == ABSOLUTE_ERROR:
        try_medians(sets, search, entries, n)
    for i in range(n):
        sets.place_of_key[sets.categories[i].key] = -1
    if n == 1 or search.node.criterion == ABSOLUTE_ERROR:
        return CONSTANT if n == 1 else SEARCHED
    # A limit on the leaves can rule out the best ordered cut and leave an unordered one the best.
    if n <= FEW_CATEGORIES and (end - first > 1 or limited):
        try_subsets(sets, search, n)
    else:
        for k in range(first, end):
            try_order(sets, search, n, k)
            search.tick(n * (n_planes + 100))
    return SEARCHED
