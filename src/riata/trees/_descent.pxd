# Send rows down a tree. No descent recurses, so depth costs no stack.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from riata._core.bits cimport lowest_bit
from riata._core.vector cimport prefetch, real
from riata.trees._node cimport BY_CATEGORY, FLAG_BITS, MISSING_RIGHT, Node
from riata.trees._parts cimport Parts


cdef enum:
    # Dense rows that descend together, and those of them whose places are in registers at one time, so that
    # each one's loads overlap with the others'.
    DENSE_GROUP = 256
    ABREAST = 8
    # Steps between dropping the rows that have arrived: dropping stalls, and a row at its leaf idles.
    STEPS = 4
    # Sparse rows that descend together, each as a bit of one word.
    SPARSE_GROUP = 64
    # Places in a row's table of hints: more spare more searches, and take more cache.
    HINTS = 512


# Compressed rows, whose columns are sorted and distinct. `present[column & wrap]` has a bit for each row of
# the group that stores that column, or another that shares its place. A row's hint for a column is
# where in the row it may be.
cdef struct SparseRows:
    const int64_t* starts
    const int32_t* columns
    const double* values
    uint64_t* present
    uint32_t wrap
    uint16_t* hints


cdef inline Py_ssize_t last_up_to(const int32_t* items, Py_ssize_t n, int32_t x) noexcept nogil:
    """The last place among n > 0 sorted items that holds at most x, or else 0. It has no branch to guess."""
    cdef Py_ssize_t half, low = 0
    while n > 1:
        half = n >> 1
        low += half & -<Py_ssize_t>(items[low + half] <= x)
        n -= half
    return low


cdef inline int32_t side(const Node* node, const int32_t* codes, double x) noexcept nogil:
    """1 for the right."""
    cdef int32_t usual = node.test & MISSING_RIGHT
    if not (x != x or node.test & BY_CATEGORY):
        return x > node.threshold
    if not 0 <= x < 2147483648.0:
        return usual
    codes += <Py_ssize_t>node.threshold
    return usual ^ (codes[0] > 0 and codes[1 + last_up_to(codes + 1, codes[0], <int32_t>x)] == x)


cdef inline void step_down(
    const Parts* tree, const real** rows, Py_ssize_t column_step, Py_ssize_t steps, bint has_sets,
    volatile int32_t* places,
) noexcept nogil:
    """Move ABREAST rows. Volatile stops the compiler from gathering them into vectors, which is slower."""
    cdef Py_ssize_t at[ABREAST]
    cdef Py_ssize_t i, child
    cdef const Node* root = tree.nodes
    cdef const Node* node
    cdef double x
    for i in range(ABREAST):
        at[i] = places[i]
    for _ in range(steps):
        for i in range(ABREAST):
            node = root + at[i]
            x = rows[i][(node.test >> FLAG_BITS) * column_step]
            child = <Py_ssize_t>node.link + (x > node.threshold)
            if x != x or (has_sets and node.test & BY_CATEGORY):
                child = <Py_ssize_t>node.link + (
                    side(node, tree.codes.items, x) if has_sets else <int32_t>(node.test & MISSING_RIGHT)
                )
            # A leaf's link is negative, and a child comes after its parent.
            at[i] = max(at[i], child)
    for i in range(ABREAST):
        places[i] = at[i]
        prefetch(root + at[i])


cdef inline void descend_dense(
    const Parts* tree, const real* X, Py_ssize_t row_step, Py_ssize_t column_step, Py_ssize_t n,
    int32_t* reached,
) noexcept nogil:
    """The node at which each of a group's rows ends."""
    cdef const real* rows[DENSE_GROUP + ABREAST]
    cdef int32_t numbers[DENSE_GROUP]
    cdef int32_t places[DENSE_GROUP + ABREAST]
    cdef Py_ssize_t i, n_kept, steps, to_go = tree.depth
    cdef const Node* root = tree.nodes
    cdef int32_t place, usual = root.test & MISSING_RIGHT
    cdef double x, threshold = root.threshold
    cdef const real* column = X + (root.test >> FLAG_BITS) * column_step
    if n < ABREAST // 2:
        for i in range(n):
            place = 0
            while root[place].link >= 0:
                x = X[i * row_step + (root[place].test >> FLAG_BITS) * column_step]
                place = root[place].link + side(root + place, tree.codes.items, x)
            reached[i] = place
        return
    if to_go and not root.test & BY_CATEGORY:
        to_go -= 1
        for i in range(n):
            x = column[i * row_step]
            reached[i] = 1 + (x > threshold) + ((x != x) & usual)
    else:
        memset(reached, 0, n * sizeof(int32_t))
    if not to_go:
        return
    for i in range(n):
        rows[i], numbers[i], places[i] = X + i * row_step, i, reached[i]
    while n:
        steps = min(STEPS, to_go)
        to_go -= steps
        for i in range(ABREAST):
            rows[n + i], places[n + i] = rows[n - 1], places[n - 1]
        for i from 0 <= i < n by ABREAST:
            if tree.has_sets:
                step_down(tree, rows + i, column_step, steps, True, places + i)
            else:
                step_down(tree, rows + i, column_step, steps, False, places + i)
        if not to_go:
            for i in range(n):
                reached[numbers[i]] = places[i]
            return
        n_kept = 0
        for i in range(n):
            reached[numbers[i]] = place = places[i]
            rows[n_kept] = rows[i]
            numbers[n_kept] = numbers[i]
            places[n_kept] = place
            n_kept += root[place].link >= 0
        n = n_kept


cdef inline void mark_rows(const SparseRows* X, Py_ssize_t first, Py_ssize_t n, bint wanted) noexcept nogil:
    """Fill `present` for a group, or clear it."""
    cdef Py_ssize_t i, e, start
    cdef int32_t column
    cdef uint16_t* hints
    cdef uint64_t* present = X.present
    cdef const int32_t* columns = X.columns
    cdef uint32_t wrap = X.wrap
    if not wanted:
        if X.starts[first + n] - X.starts[first] > wrap // 8:
            memset(present, 0, (<size_t>wrap + 1) * sizeof(uint64_t))
            return
        for e in range(X.starts[first], X.starts[first + n]):
            present[columns[e] & wrap] = 0
        return
    for i in range(n):
        start, hints = X.starts[first + i], X.hints + i * HINTS
        for e in range(start, X.starts[first + i + 1]):
            column = columns[e]
            present[column & wrap] |= <uint64_t>1 << i
            hints[column & (HINTS - 1)] = <uint16_t>(e - start)


cdef inline Py_ssize_t descend_sparse(
    const Parts* tree, const SparseRows* X, Py_ssize_t first, Py_ssize_t n, int32_t* reached
) noexcept nogil:
    """The same for a marked group. Its rows follow the zeros' way as one, and only a row that stores the
    node's column is looked at. Returns the number of steps."""
    cdef uint64_t waiting[SPARSE_GROUP]
    cdef int32_t waiting_at[SPARSE_GROUP]
    cdef const int64_t* starts = X.starts + first
    cdef const int32_t* codes = tree.codes.items
    cdef const Node* root = tree.nodes
    cdef const Node* node
    cdef Py_ssize_t i, e, steps = 0, n_waiting = 1
    cdef uint64_t rows, stored, leaving
    cdef int32_t feature, zero_side, turns
    waiting[0], waiting_at[0] = ~<uint64_t>0 >> (SPARSE_GROUP - n), 0
    while n_waiting:
        n_waiting -= 1
        rows, node = waiting[n_waiting], root + waiting_at[n_waiting]
        while node.link >= 0:
            feature, steps = node.test >> FLAG_BITS, steps + 1
            stored = X.present[feature & X.wrap] & rows
            if not stored and node.threshold >= 0 and not node.test & BY_CATEGORY:
                node = root + node.link
                continue
            zero_side, leaving = side(node, codes, 0), 0
            while stored:
                i = lowest_bit(stored)
                stored &= stored - 1
                e = starts[i] + X.hints[i * HINTS + (feature & (HINTS - 1))]
                if e >= starts[i + 1] or X.columns[e] != feature:
                    e = starts[i] + last_up_to(X.columns + starts[i], starts[i + 1] - starts[i], feature)
                turns = (X.columns[e] == feature) & (side(node, codes, X.values[e]) ^ zero_side)
                leaving |= <uint64_t>turns << i
            if leaving == rows:
                zero_side ^= 1
            elif leaving:
                waiting[n_waiting], waiting_at[n_waiting] = leaving, node.link + (zero_side ^ 1)
                n_waiting += 1
                rows ^= leaving
            node = root + node.link + zero_side
        while rows:
            reached[lowest_bit(rows)] = node - root
            rows &= rows - 1
    return steps
