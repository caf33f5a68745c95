# Score many cuts of one node at once, and bound the cuts that lie between them.
#
# A table has a plane for each quantity that is summed, and a column for each cut, which holds the sums
# to its left. The planes are the weight of each class (one plane, for regression), each centred and
# weighted target, their squares (or deviances), and the number of rows if a limit needs it.
#
# A side's purity is a constant less its weighted impurity, and a cut's gain is the purity of its two
# sides less the node's.

from libc.math cimport INFINITY, fabs

from riata._core.elementary cimport log
from riata._core.vector cimport larger, smaller


cdef enum:
    GINI, ENTROPY, ERROR, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR


cdef enum:
    MOST_CUTS = 256
    # Cuts whose sums stay in registers while the planes pass by.
    TILE = 8


cdef struct Totals:
    int criterion
    Py_ssize_t n_slots, n_targets, n_planes
    # The plane that counts rows, or 0 if there is none.
    Py_ssize_t counted
    double* planes
    # What each target is centred on.
    double* centres
    double weight, purity
    # Gains this close are equal, and a side lighter than `lightest` is rounding.
    double tolerance, lightest


cdef struct Scores:
    double weight[MOST_CUTS]
    double left[MOST_CUTS]
    double right[MOST_CUTS]
    double gain[MOST_CUTS]


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    return (n + 7) & ~7


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(larger(x, 1e-300))


cdef inline double half_deviance(double r) noexcept nogil:
    """Poisson's, of 1 + r from 1. Near 0 the formula cancels, and its series does not."""
    cdef double square = r * r
    cdef double even = 1.0 / 30 + square * (1.0 / 56 + square * (1.0 / 90 + square * (1.0 / 132)))
    cdef double odd = 1.0 / 42 + square * (1.0 / 72 + square * (1.0 / 110))
    even, odd = 1.0 / 2 + square * (1.0 / 12 + square * even), 1.0 / 6 + square * (1.0 / 20 + square * odd)
    return square * (even - r * odd) if fabs(r) < 0.05 else x_log_x(larger(1 + r, 0)) - r


cdef inline bint is_two_class_gini(const Totals* node) noexcept nogil:
    return node.criterion == GINI and node.n_slots == 2


cdef inline double two_class_gain(
    double a, double b, double all_a, double all_b, double least
) noexcept nogil:
    """Gini's gain, for class weights on the left and in all that are shares of the node's weight."""
    cdef double lead = a * all_b - b * all_a
    return 2 * lead * lead / larger((a + b) * (1 - (a + b)), least)


# Each of the next two sums n tiles that lie `step` apart. Volatile makes the compiler keep a tile in one
# vector, where it would otherwise vectorise across the tiles and shuffle.
cdef inline void sum_scaled(
    const double* tiles, Py_ssize_t step, Py_ssize_t n, const volatile double* scales, Py_ssize_t scale_step,
    double start, double* out,
) noexcept nogil:
    cdef double sums[TILE]
    cdef double scale
    cdef Py_ssize_t i, c
    for c in range(TILE):
        sums[c] = start
    for i in range(n):
        scale = scales[i * scale_step]
        for c in range(TILE):
            sums[c] += scale * tiles[i * step + c]
    for c in range(TILE):
        out[c] = sums[c]


cdef inline void sum_squared(
    const double* tiles, Py_ssize_t step, Py_ssize_t n, const volatile double* totals, double share,
    double* out,
) noexcept nogil:
    cdef double sums[TILE]
    cdef double origin, x
    cdef Py_ssize_t i, c
    for c in range(TILE):
        sums[c] = 0
    for i in range(n):
        origin = share * totals[i]
        for c in range(TILE):
            x = tiles[i * step + c] - origin
            sums[c] += x * x
    for c in range(TILE):
        out[c] = sums[c]


cdef inline void score_squares(
    const Totals* node, const double* table, Py_ssize_t n, Scores* out
) noexcept nogil:
    """Gini's purity and squared error's are both Σ sum² / weight."""
    cdef Py_ssize_t c = 0, first = node.criterion != GINI, count = node.n_targets if first else node.n_slots
    cdef double whole = node.weight, lightest = node.lightest, purity = node.purity, one = 1
    cdef double total = node.planes[first], left, right
    cdef const double* planes = table + first * n
    if node.n_targets == 1:
        for c in range(n):
            left = planes[c] * planes[c] / larger(table[c], lightest)
            right = (total - planes[c]) * (total - planes[c]) / larger(whole - table[c], lightest)
            out.weight[c], out.left[c], out.right[c] = table[c], left, right
            out.gain[c] = left + right - purity
        return
    while c < n:
        sum_scaled(table + c, n, node.n_slots, &one, 0, 0, out.weight + c)
        sum_squared(planes + c, n, count, node.planes + first, 0, out.left + c)
        sum_squared(planes + c, n, count, node.planes + first, 1, out.right + c)
        c += TILE
    for c in range(n):
        out.left[c] /= larger(out.weight[c], lightest)
        out.right[c] /= larger(whole - out.weight[c], lightest)
        out.gain[c] = out.left[c] + out.right[c] - purity


cdef inline void score_cuts(
    const Totals* node, const double* table, Py_ssize_t n, Scores* out
) noexcept nogil:
    """The weight to the left and the gain of each cut; `n` is the table's width, in whole vectors."""
    cdef Py_ssize_t c, k, first = 1 if node.n_targets else 0
    cdef double whole = node.weight, lightest = node.lightest, purity = node.purity
    cdef double total, other, centre, expected, unit = 1 / whole
    cdef const double* plane
    n = whole_vectors(n)
    if is_two_class_gini(node):
        total, other, lightest = node.planes[0] * unit, node.planes[1] * unit, lightest * unit
        for c in range(n):
            out.weight[c] = table[c] + table[n + c]
            out.gain[c] = whole * two_class_gain(table[c] * unit, table[n + c] * unit, total, other, lightest)
        return
    if node.criterion == GINI or node.criterion == SQUARED_ERROR:
        score_squares(node, table, n, out)
        return
    for c in range(n):
        out.weight[c] = table[c] if first else 0
        out.left[c] = out.right[c] = 0
    for k in range(first, node.n_slots + node.n_targets):
        plane, total = table + k * n, node.planes[k]
        if node.criterion == POISSON:
            centre = node.centres[k - 1]
            for c in range(n):
                expected = larger(centre * larger(table[c], lightest), 1e-300)
                out.left[c] += expected * half_deviance(plane[c] / expected)
                expected = larger(centre * larger(whole - table[c], lightest), 1e-300)
                out.right[c] += expected * half_deviance((total - plane[c]) / expected)
        elif node.criterion == ENTROPY:
            for c in range(n):
                out.weight[c] += plane[c]
                out.left[c] += x_log_x(plane[c])
                out.right[c] += x_log_x(total - plane[c])
        else:
            for c in range(n):
                out.weight[c] += plane[c]
                out.left[c] = larger(out.left[c], plane[c])
                out.right[c] = larger(out.right[c], total - plane[c])
    if node.criterion == ENTROPY:
        for c in range(n):
            out.left[c] -= x_log_x(out.weight[c])
            out.right[c] -= x_log_x(whole - out.weight[c])
    for c in range(n):
        out.gain[c] = out.left[c] + out.right[c] - purity


cdef inline void bound_by_corners(
    const Totals* node, const double* table, Py_ssize_t n, double* bound
) noexcept nogil:
    """The gain is convex in the two classes' weights, so in a bin it peaks where one class comes first."""
    cdef Py_ssize_t c
    cdef double whole = node.weight, unit = 1 / whole, least = node.lightest * unit
    cdef double all_a = node.planes[0] * unit, all_b = node.planes[1] * unit
    for c in range(1, n):
        bound[c] = whole * larger(
            two_class_gain(table[c] * unit, table[n + c - 1] * unit, all_a, all_b, least),
            two_class_gain(table[c - 1] * unit, table[n + c] * unit, all_a, all_b, least),
        )


cdef inline void bound_by_box(
    const Totals* node, const double* table, Py_ssize_t n, const Scores* scores, double* bound
) noexcept nogil:
    """Gini's gain is Σ lead²·T/(W(T − W)), where a class's lead is its weight on the left less its share
    of W. Within a bin, a lead is most extreme if that class comes first or last."""
    cdef double squares[MOST_CUTS]
    cdef Py_ssize_t c, k
    cdef double share, lead, own, others, reach, whole = node.weight
    cdef const double* plane
    cdef const double* weight = scores.weight
    for c in range(n):
        squares[c] = 0
    for k in range(node.n_slots):
        plane, share = table + k * n, node.planes[k] / whole
        for c in range(1, n):
            lead, own = plane[c - 1] - share * weight[c - 1], plane[c] - plane[c - 1]
            others = weight[c] - weight[c - 1] - own
            reach = larger(fabs(lead + (1 - share) * own), fabs(lead - share * others))
            squares[c] += reach * reach
    for c in range(1, n):
        reach = smaller(weight[c - 1] * (whole - weight[c - 1]), weight[c] * (whole - weight[c]))
        bound[c] = smaller(bound[c], squares[c] * whole / reach if reach > 0 else INFINITY)


cdef inline void bound_cuts(
    const Totals* node, const double* table, Py_ssize_t n, const Scores* scores, double* bound
) noexcept nogil:
    """The most that any cut between cuts c − 1 and c can gain, given the table's scores.

    Rows never lower the weighted impurity of a side that they join, so no such cut does better than
    leaving the rows between the two out altogether.
    """
    cdef Py_ssize_t c
    cdef double purity = node.purity, counts = node.criterion != ENTROPY
    cdef const double* mass = table + (1 + node.n_targets) * n if node.n_targets else &scores.weight[0]
    if is_two_class_gini(node):
        bound_by_corners(node, table, n, bound)
        return
    for c in range(1, n):
        bound[c] = scores.left[c - 1] + scores.right[c] + counts * (mass[c] - mass[c - 1]) - purity
    if node.criterion == GINI:
        bound_by_box(node, table, n, scores, bound)
