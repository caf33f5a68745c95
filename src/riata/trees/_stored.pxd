# Find what a sparse column stores in the rows of one node.

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from riata._core.vector cimport larger, total
from riata.trees._columns cimport Columns
from riata.trees._cuts cimport ENTROPY, ERROR, GINI, SQUARED_ERROR, Totals
from riata.trees._search cimport Search
from riata.trees._sums cimport Entries


cdef enum:
    # Linking a node's entry to its column costs about as much as scanning this many of a column's.
    LINK_COST = 2


# An entry of the node, in a list for its column.
cdef struct Link:
    Py_ssize_t next
    uint32_t key
    int32_t place


# If `linked`, each of the `touched` columns has a list. Otherwise columns are scanned, and `place_of_row`
# picks out the node's rows. The last column's entries are at the places `found`; `compact` has their keys.
cdef struct Stored:
    bint linked
    Py_ssize_t n_touched
    int32_t* touched
    Py_ssize_t* head
    Link* links
    int32_t* place_of_row
    int32_t* found
    Entries compact
    double* by_slot


cdef inline int reserve_stored(Stored* stored, Search search) except -1 nogil:
    cdef Py_ssize_t p = search.columns.n_features
    search.reserve_entries(&stored.compact)
    stored.found = <int32_t*>search.take(search.capacity * sizeof(int32_t))
    stored.place_of_row = <int32_t*>search.take(search.capacity * sizeof(int32_t))
    stored.links = <Link*>search.take(search.columns.row_keys.shape[0] * sizeof(Link))
    stored.head, stored.touched = search.indices(p), <int32_t*>search.take((p + 1) * sizeof(int32_t))
    stored.by_slot = search.doubles(search.most_planes)
    memset(stored.by_slot, 0, search.most_planes * sizeof(double))
    memset(stored.place_of_row, -1, search.capacity * sizeof(int32_t))
    memset(stored.head, -1, p * sizeof(Py_ssize_t))
    return 0


cdef inline void index_entries(
    Stored* stored, Columns columns, const int32_t* rows, Py_ssize_t n, Py_ssize_t n_wanted
) noexcept nogil:
    """By row or else by column, whichever is cheaper if `n_wanted` columns are to be found."""
    cdef Py_ssize_t i, e, column, count = 0, n_touched = 0
    # Past this many entries, linking costs more than scanning.
    cdef double most = <double>n_wanted * columns.row_keys.shape[0] / columns.n_features / LINK_COST
    for i in range(n):
        count += columns.row_starts[rows[i] + 1] - columns.row_starts[rows[i]]
        if count >= most:
            break
    stored.linked, count = count < most, 0
    if not stored.linked:
        for i in range(n):
            stored.place_of_row[rows[i]] = i
        return
    for i in range(n - 1, -1, -1):
        for e in range(columns.row_starts[rows[i]], columns.row_starts[rows[i] + 1]):
            stored.touched[n_touched] = column = columns.row_columns[e]
            n_touched += stored.head[column] < 0
            stored.links[count] = Link(stored.head[column], columns.row_keys[e], i)
            stored.head[column] = count
            count += 1
    stored.n_touched = n_touched


cdef inline void clear_index(Stored* stored, const int32_t* rows, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if stored.linked:
        for i in range(stored.n_touched):
            stored.head[stored.touched[i]] = -1
    else:
        for i in range(n):
            stored.place_of_row[rows[i]] = -1


cdef inline Py_ssize_t find_stored(Stored* stored, Columns columns, Py_ssize_t feature) noexcept nogil:
    """Returns how many non-zeros the node has in a column."""
    cdef Py_ssize_t e, count = 0
    cdef int32_t* found = stored.found
    cdef uint32_t* keys = stored.compact.key
    cdef int32_t place
    if stored.linked:
        e = stored.head[feature]
        while e >= 0:
            found[count], keys[count], e = stored.links[e].place, stored.links[e].key, stored.links[e].next
            count += 1
    else:
        for e in range(columns.column_starts[feature], columns.column_starts[feature + 1]):
            place = stored.place_of_row[columns.column_rows[e]]
            found[count], keys[count] = place, columns.column_keys[e]
            count += place >= 0
    stored.compact.n = count
    return count


cdef inline double most_gain(Stored* stored, const Totals* node, const Entries* entries) noexcept nogil:
    """A bound on what any cut of the column found can gain.

    The zeros stay together, so one side has only stored rows, and gains at most their own losses and the
    others' shift. For Gini, that side's Σ (class weight)² is at most its weight times the heaviest class's.
    """
    cdef Py_ssize_t i, k
    cdef double share, weight = 0, loss = 0, heaviest = 0, whole = node.weight, unit = 1 / whole
    cdef const double* squares = entries.extra + node.n_targets * entries.stride
    cdef double* by_slot = stored.by_slot
    if node.criterion > SQUARED_ERROR:
        return INFINITY
    if node.criterion == SQUARED_ERROR:
        for i in range(stored.compact.n):
            weight, loss = weight + entries.weight[stored.found[i]], loss + squares[stored.found[i]]
    else:
        for i in range(stored.compact.n):
            k, share = entries.slot[stored.found[i]], entries.weight[stored.found[i]]
            weight, by_slot[k] = weight + share, by_slot[k] + share
            heaviest = larger(heaviest, by_slot[k])
            if node.criterion == GINI:
                loss += share * larger((node.purity - 2 * node.planes[k]) * unit, 0)
            elif node.criterion == ENTROPY:
                loss -= share * log(larger(node.planes[k] * unit, 1e-300))
        for i in range(stored.compact.n):
            by_slot[entries.slot[stored.found[i]]] = 0
        if node.criterion != GINI:
            return loss + weight
    return (loss + heaviest) * whole / (whole - weight) if 2 * weight < whole else INFINITY


cdef inline void spread_keys(const Stored* stored, uint32_t zero, Entries* entries) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t* keys = entries.key
    for i in range(entries.n):
        keys[i] = zero
    for i in range(stored.compact.n):
        keys[stored.found[i]] = stored.compact.key[i]


cdef inline void add_zeros(Entries* compact, const Totals* node, uint32_t zero) noexcept nogil:
    """Follow the stored entries with one for each class, which has all that they lack of the node's sums."""
    cdef Py_ssize_t i, k, n = compact.n, n_slots = node.n_slots
    cdef double* plane
    compact.n = n + n_slots
    for k in range(n_slots):
        compact.key[n + k], compact.slot[n + k], compact.weight[n + k] = zero, k, node.planes[k]
    for i in range(n):
        compact.weight[n + compact.slot[i]] -= compact.weight[i]
    for k in range(n_slots):
        compact.weight[n + k] = larger(compact.weight[n + k], 0)
    for k in range(n_slots, node.n_planes):
        plane = compact.extra + (k - n_slots) * compact.stride
        memset(plane + n, 0, n_slots * sizeof(double))
        plane[n] = node.planes[k] - total(plane, n)
