# Describe a node to the search: its entries, their totals and its weighted impurity.

from libc.stdint cimport int32_t

from riata._core.vector cimport LANES, clear_lanes, dot, fill, larger, sum_lanes, total
from riata.trees._cuts cimport ENTROPY, GINI, POISSON, Totals, half_deviance, x_log_x
from riata.trees._sums cimport Entries


cdef inline void set_tolerances(Totals* node, double scale) noexcept nogil:
    """Gains closer than 10⁻¹² of their `scale` differ by rounding alone. Calling them equal lets the index
    decide, so that the order of summation does not."""
    node.tolerance, node.lightest = 1e-12 * scale, 1e-12 * node.weight / 8


cdef inline Py_ssize_t sum_two_classes(
    const int32_t* labels, const double* weight, Py_ssize_t n, double* sums
) noexcept nogil:
    """The two classes' weights among as many rows as fill the lanes. Returns that number."""
    cdef double first[LANES]
    cdef double second[LANES]
    cdef Py_ssize_t i = 0, lane
    if n < LANES:
        return 0
    clear_lanes(first)
    clear_lanes(second)
    while i + LANES <= n:
        for lane in range(LANES):
            first[lane] += weight[i + lane] * (1 - <double>labels[i + lane])
            second[lane] += weight[i + lane] * labels[i + lane]
        i += LANES
    sums[0], sums[1] = sum_lanes(first), sum_lanes(second)
    return i


cdef inline void sum_classes(const Entries* entries, Py_ssize_t n_classes, double* sums) noexcept nogil:
    """Each class's weight, while the slots are the classes. `sums` has room for four times as many."""
    cdef Py_ssize_t i = 0, k, n = entries.n, copies = 4 if n > 8 * n_classes > 16 else 1
    fill(sums, 0, copies * n_classes)
    if n_classes == 2:
        i = sum_two_classes(entries.slot, entries.weight, n, sums)
    # An addition to a class waits for the last one to it, unless they go to different copies.
    for i in range(i, n):
        sums[(i & (copies - 1)) * n_classes + entries.slot[i]] += entries.weight[i]
    for k in range(1, copies):
        for i in range(n_classes):
            sums[i] += sums[k * n_classes + i]


cdef inline double total_classes(Totals* node) noexcept nogil:
    """Complete a node from its slots' planes. Returns its impurity."""
    cdef Py_ssize_t k
    cdef double purity = 0, whole = 0
    cdef const double* planes = node.planes
    for k in range(node.n_slots):
        whole += planes[k]
    for k in range(node.n_slots):
        if node.criterion == GINI:
            purity += planes[k] * (planes[k] / whole)
        elif node.criterion == ENTROPY:
            purity += x_log_x(planes[k])
        else:
            purity = larger(purity, planes[k])
    if node.criterion == ENTROPY:
        purity -= x_log_x(whole)
    node.weight, node.purity = whole, purity
    set_tolerances(node, whole)
    return larger(whole * (node.criterion != ENTROPY) - purity, 0) if node.n_slots > 1 else 0


cdef inline double add_target(
    Totals* node, Entries* entries, const double* target, const int32_t* rows, bint from_zero, double* losses
) noexcept nogil:
    """Give a target the next plane, unless it is constant, and add to each entry's loss. Returns its mean.

    It is centred on the node's own mean, so that no offset costs a digit. Unless `from_zero`, even the mean
    is found as a distance from the first value.
    """
    cdef Py_ssize_t i, k = node.n_targets, n = entries.n, n_other = 0
    cdef const double* weight = entries.weight
    cdef double* plane = entries.extra + k * entries.stride
    cdef double first = target[rows[0]], origin = 0 if from_zero else first, shift, centre, residual, amount
    for i in range(n):
        residual = target[rows[i]]
        n_other += residual != first
        plane[i] = residual - origin
    if not n_other:
        return first
    shift = dot(weight, plane, n) / node.weight
    centre = larger(origin + shift, 1e-300) if node.criterion == POISSON else origin + shift
    if node.criterion == POISSON:
        for i in range(n):
            losses[i] += weight[i] * centre * half_deviance((plane[i] - shift) / centre)
            plane[i] = weight[i] * (plane[i] - shift)
    else:
        for i in range(n):
            residual = plane[i] - shift
            plane[i] = weight[i] * residual
            losses[i] += weight[i] * residual * residual
    amount = total(plane, n)
    node.centres[k], node.planes[1 + k], node.n_targets = centre, amount, k + 1
    if node.criterion != POISSON:
        node.purity += amount * (amount / node.weight)
    return centre
