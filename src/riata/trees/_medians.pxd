# Weighted medians: of a few values, and of both sides of every cut of a node.
#
# For the cuts, the node's rows are a linked list in the order of a target. Rows leave it one by one, in the
# order of their keys, and the median moves by about one row each time.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from riata._core._workspace cimport Workspace
from riata._core.vector cimport LANES, clear_lanes, fill, sum_lanes, total


cdef enum:
    # Up to this many keys, counting the smaller ones in vectors beats passes over 256 counters.
    FEW_KEYS = 64


# A row in the list, with its target less the node's median. Both ends are links of no weight.
cdef struct Rung:
    double value, weight
    int32_t before, after


# Each target has a list, `stride` apart, and each entry's `position` in it. For each cut, `errors` has the
# absolute error of both sides; `middles` has the last target's medians to the left, and then to the right.
cdef struct Medians:
    Py_ssize_t n_targets, stride
    Rung* lists
    Rung* shrinking
    int32_t* position
    double* centres
    double* errors
    double* middles
    uint64_t* order
    uint64_t* spare
    # Weights this close to half are half.
    double slack


cdef inline double weight_up_to(
    double limit, const double* values, const double* weights, Py_ssize_t n
) noexcept nogil:
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] += weights[i + lane] * <double>(values[i + lane] <= limit)
        i += LANES
    for i in range(i, n):
        rest += weights[i] * <double>(values[i] <= limit)
    return sum_lanes(lanes) + rest


cdef inline double least_median(const double* values, const double* weights, Py_ssize_t n) noexcept nogil:
    """The least value at which half the weight is reached. Each value that may still be it narrows the range,
    and going round by a long stride makes that take about 2 ln n passes even if the values are sorted."""
    cdef double low = -INFINITY, high = INFINITY, half = total(weights, n) / 2
    cdef Py_ssize_t i = 0, circle = 1, stride
    cdef bint reaches
    while circle < n:
        circle *= 2
    stride = <Py_ssize_t>(0.618 * circle) | 1
    for _ in range(circle):
        i = (i + stride) & (circle - 1)
        if i < n and (low < values[i]) & (values[i] < high):
            reaches = weight_up_to(values[i], values, weights, n) >= half
            low, high = low if reaches else values[i], values[i] if reaches else high
    return high


cdef inline int reserve_medians(
    Medians* medians, Workspace owner, Py_ssize_t n, Py_ssize_t n_targets
) except -1 nogil:
    medians.n_targets, medians.stride = n_targets, n + 2
    medians.lists = <Rung*>owner.take((n + 2) * n_targets * sizeof(Rung))
    medians.shrinking = <Rung*>owner.take((n + 2) * sizeof(Rung))
    medians.position = <int32_t*>owner.take((n + 2) * n_targets * sizeof(int32_t))
    medians.errors, medians.middles = owner.doubles(n), owner.doubles(2 * n)
    medians.order, medians.spare = <uint64_t*>owner.doubles(n), <uint64_t*>owner.doubles(n)
    return 0


cdef inline const uint64_t* sorted_places(
    Medians* medians, const uint32_t* keys, Py_ssize_t n, uint32_t low, uint32_t high
) noexcept nogil:
    """Words of a key less `low` above its place, in rising order."""
    cdef uint32_t starts[256]
    cdef uint64_t* order = medians.order
    cdef uint64_t* spare = medians.spare
    cdef Py_ssize_t i, j, shift = 32
    cdef uint32_t start, digit
    for i in range(n):
        order[i] = <uint64_t>(keys[i] - low) << 32 | i
    if n <= FEW_KEYS:
        for i in range(n):
            start = 0
            for j in range(n):
                start += order[j] < order[i]
            spare[start] = order[i]
        return spare
    while shift < 64 and (high - low) >> (shift - 32):
        memset(starts, 0, sizeof(starts))
        for i in range(n):
            starts[order[i] >> shift & 255] += 1
        start = 0
        for j in range(256):
            starts[j], start = start, start + starts[j]
        for i in range(n):
            digit = order[i] >> shift & 255
            spare[starts[digit]] = order[i]
            starts[digit] += 1
        order, spare, shift = spare, order, shift + 8
    return order


cdef inline double middle_of(
    const Rung* rungs, Py_ssize_t n, Py_ssize_t at, double below, double whole, double slack
) noexcept nogil:
    """The median, given the weight `below` its row. A gap that halves the weight gives its middle."""
    cdef Py_ssize_t other = at
    if fabs(below + rungs[at].weight - whole / 2) <= slack and rungs[at].after <= n:
        other = rungs[at].after
    elif fabs(below - whole / 2) <= slack and rungs[at].before:
        other = rungs[at].before
    return (rungs[at].value + rungs[other].value) / 2


cdef inline double list_target(
    Medians* medians, Py_ssize_t k, const uint64_t* order, const double* values, const double* weight,
    Py_ssize_t n,
) noexcept nogil:
    """List the entries in the `order` of a target's values, and centre them. Returns their absolute error."""
    cdef Rung* rungs = medians.lists + k * medians.stride
    cdef Py_ssize_t i, place, at = 1
    cdef double below = 0, error = 0, whole = total(weight, n)
    rungs[0], rungs[n + 1] = Rung(0, 0, 0, 1), Rung(0, 0, n, n + 1)
    for i in range(n):
        place = <uint32_t>order[i]
        rungs[i + 1] = Rung(values[place], weight[place], i, i + 2)
        medians.position[k * medians.stride + place] = i + 1
    while at < n and below + rungs[at].weight < whole / 2:
        below += rungs[at].weight
        at += 1
    medians.centres[k] = middle_of(rungs, n, at, below, whole, medians.slack)
    for i in range(1, n + 1):
        rungs[i].value -= medians.centres[k]
        error += rungs[i].weight * fabs(rungs[i].value)
    return error


cdef inline void shrink_list(
    Medians* medians, Py_ssize_t k, const uint64_t* order, Py_ssize_t n, bint from_left, double* middles
) noexcept nogil:
    """Take the entries away from one end of `order`, and add the error of those that stay to each cut's."""
    cdef Rung* rungs = medians.shrinking
    cdef const int32_t* position = medians.position + k * medians.stride
    cdef Py_ssize_t i, cut, place, at = 1
    # The weight and the weighted sum of all that stay, and of those before the median's row.
    cdef double whole = 0, amount = 0, below = 0, amount_below = 0, weight
    cdef Rung gone
    memcpy(rungs, medians.lists + k * medians.stride, (n + 2) * sizeof(Rung))
    for i in range(1, n + 1):
        whole += rungs[i].weight
        amount += rungs[i].weight * rungs[i].value
    for i in range(n - 1):
        cut = i if from_left else n - 2 - i
        place = position[<uint32_t>order[cut + (not from_left)]]
        gone = rungs[place]
        rungs[gone.before].after, rungs[gone.after].before = gone.after, gone.before
        weight = gone.weight * <double>(place < at)
        whole, amount = whole - gone.weight, amount - gone.weight * gone.value
        below, amount_below = below - weight, amount_below - weight * gone.value
        at = gone.after if place == at else at
        while rungs[at].after <= n and below + rungs[at].weight < whole / 2:
            below, amount_below = below + rungs[at].weight, amount_below + rungs[at].weight * rungs[at].value
            at = rungs[at].after
        while rungs[at].before and (below > whole / 2 or at > n):
            at = rungs[at].before
            below, amount_below = below - rungs[at].weight, amount_below - rungs[at].weight * rungs[at].value
        medians.errors[cut] += amount - 2 * amount_below + rungs[at].value * (2 * below - whole)
        if middles != NULL:
            middles[cut] = medians.centres[k] + middle_of(rungs, n, at, below, whole, medians.slack)


cdef inline void find_side_errors(
    Medians* medians, const uint64_t* order, Py_ssize_t n, bint with_middles
) noexcept nogil:
    """Cut i has the first i + 1 entries of `order` on its left."""
    cdef Py_ssize_t k
    fill(medians.errors, 0, n)
    for k in range(medians.n_targets):
        shrink_list(medians, k, order, n, False, medians.middles if with_middles else NULL)
        shrink_list(medians, k, order, n, True, medians.middles + n if with_middles else NULL)
