# Sum a node's entries into the tables that `_cuts.pxd` scores.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from riata._core.vector cimport add_scaled, fill
from riata.trees._cuts cimport MOST_CUTS, TILE, Totals, sum_scaled


cdef enum:
    # Up to this many entries, comparing every pair in vectors beats a histogram.
    FEW_ENTRIES = 24
    # An addition to a bin waits for the last one to it. So few bins are summed in this many copies, if there
    # are entries enough for each number in a copy to pay for adding them up.
    COPIES = 4
    ENTRIES_PER_COPIED = 2


# What a search sums: a node's rows, or some of them. `extra` has a plane for each that follows the slots',
# `stride` apart.
cdef struct Entries:
    Py_ssize_t n, stride
    uint32_t* key
    int32_t* slot
    double* weight
    double* extra


# Entries gathered into bins of 2**shift keys. The table has the sums up to each bin's end.
cdef struct Histogram:
    Py_ssize_t feature, turn, n_bins, width
    uint32_t low
    int shift
    uint8_t* bin
    double* table
    double bound[MOST_CUTS]


cdef inline void sum_pairs(
    const Totals* node, const Entries* entries, const double* keys, Py_ssize_t width, const double* base,
    double* table,
) noexcept nogil:
    """The table of a cut at each entry's key. `base` is what lies left of them all."""
    cdef double marks[FEW_ENTRIES * TILE]
    cdef double amounts[2 * FEW_ENTRIES]
    cdef Py_ssize_t i, k, c, first = 0, n = entries.n, n_slots = node.n_slots
    cdef const double* weight = entries.weight
    cdef double* plane
    cdef const volatile double* each_key = keys  # as in `sum_scaled`
    cdef double amount, key
    if n_slots == 2:
        for i in range(n):
            amounts[FEW_ENTRIES + i] = amount = weight[i] * entries.slot[i]
            amounts[i] = weight[i] - amount
        weight = amounts
    while first < width:
        for i in range(n):
            key = each_key[i]
            for c in range(TILE):
                marks[i * TILE + c] = 1.0 if key <= keys[first + c] else 0.0
        for k in range(n_slots):
            plane, amount = table + k * width + first, 0 if base == NULL else base[k]
            if n_slots <= 2:
                sum_scaled(marks, TILE, n, weight + k * FEW_ENTRIES, 1, amount, plane)
            else:
                fill(plane, amount, TILE)
        if n_slots > 2:
            for i in range(n):
                add_scaled(weight[i], marks + i * TILE, table + entries.slot[i] * width + first, TILE)
        for k in range(n_slots, node.n_planes):
            if not node.n_targets or k != 1 + node.n_targets:  # the squares serve only for bounds
                plane, amount = table + k * width + first, 0 if base == NULL else base[k]
                sum_scaled(marks, TILE, n, entries.extra + (k - n_slots) * entries.stride, 1, amount, plane)
        first += TILE


cdef inline void add_by_slot(
    const Entries* entries, const uint8_t* bins, Py_ssize_t width, Py_ssize_t apart, double* sums
) noexcept nogil:
    """Successive entries go to copies that lie `apart`."""
    cdef Py_ssize_t i, copy, n = entries.n
    cdef const int32_t* slot = entries.slot
    cdef const double* weight = entries.weight
    for i in range(0, n - 3, 4):
        for copy in range(COPIES):
            sums[copy * apart + slot[i + copy] * width + bins[i + copy]] += weight[i + copy]
    for i in range(n & ~3, n):
        sums[slot[i] * width + bins[i]] += weight[i]


cdef inline void add_by_plane(
    const double* first, const double* amounts, Py_ssize_t stride, Py_ssize_t n_planes, const uint8_t* bins,
    Py_ssize_t n, Py_ssize_t width, Py_ssize_t apart, double* sums,
) noexcept nogil:
    """The same for the plane `first` and a few of `amounts`, in one pass."""
    cdef Py_ssize_t i, k
    cdef double* cell
    for i in range(n):
        cell = sums + (i & (COPIES - 1)) * apart + bins[i]
        cell[0] += first[i]
        for k in range(n_planes):
            cell[(1 + k) * width] += amounts[k * stride + i]


cdef inline void sum_bins(
    const Totals* node, const Entries* entries, Py_ssize_t n_extra, const Histogram* histogram, double* spare,
    double* out,
) noexcept nogil:
    """The sums within each bin. `spare` has room for the widest table."""
    cdef Py_ssize_t k, c, n = entries.n, width = histogram.width, stride = entries.stride
    cdef Py_ssize_t size = node.n_planes * width, n_slots = node.n_planes - n_extra
    cdef bint copied = COPIES * width <= MOST_CUTS and n > ENTRIES_PER_COPIED * COPIES * size
    cdef Py_ssize_t apart = size if copied else 0
    cdef const uint8_t* bins = histogram.bin
    cdef const double* plane
    cdef double* sums = spare if copied else out
    memset(sums, 0, (size + (COPIES - 1) * apart) * sizeof(double))
    if node.n_targets:
        add_by_plane(entries.weight, entries.extra, stride, 2, bins, n, width, apart, sums)
        k = 3
    else:
        add_by_slot(entries, bins, width, apart, sums)
        k = n_slots
    while k < node.n_planes:
        plane = entries.extra + (k - n_slots) * stride
        if k + 4 <= node.n_planes:
            add_by_plane(plane, plane + stride, stride, 3, bins, n, width, apart, sums + k * width)
            k += 4
        else:
            add_by_plane(plane, NULL, 0, 0, bins, n, width, apart, sums + k * width)
            k += 1
    for c in range(apart):
        out[c] = (sums[c] + sums[size + c]) + (sums[2 * size + c] + sums[3 * size + c])


cdef inline void running_sums(const double* sums, double start, double* out, Py_ssize_t n) noexcept nogil:
    # Four at a time, so that only one addition in four waits for the last.
    cdef Py_ssize_t c
    cdef double a, b, d, e
    for c in range(0, n, 4):
        a = sums[c]
        b = a + sums[c + 1]
        d = b + sums[c + 2]
        e = d + sums[c + 3]
        out[c], out[c + 1], out[c + 2] = start + a, start + b, start + d
        start += e
        out[c + 3] = start


cdef inline void sort_open(
    const uint8_t* bins, Py_ssize_t n, const uint8_t* is_open, Py_ssize_t n_bins, int32_t* chosen,
    int32_t* places, int32_t* ends,
) noexcept nogil:
    """List the entries of the open bins, bin by bin, and say where each bin's list ends."""
    cdef Py_ssize_t i, c, count = 0
    cdef int32_t size, start = 0
    for i in range(n):
        chosen[count] = i
        count += is_open[bins[i]]
    memset(ends, 0, n_bins * sizeof(int32_t))
    for i in range(count):
        ends[bins[chosen[i]]] += 1
    for c in range(n_bins):
        size, ends[c] = ends[c], start
        start += size
    for i in range(count):
        c = bins[chosen[i]]
        places[ends[c]] = chosen[i]
        ends[c] += 1
