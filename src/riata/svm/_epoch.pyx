"""One epoch of Pegasos from pointers to a model, with no Python in between."""

from libc.math cimport INFINITY, isfinite

from riata._core.elementary cimport Bits
from riata._core.random cimport draw_bits, shuffle
from riata._core.vector cimport add_scaled, copy, dot, fill, larger
from riata.svm._steps cimport Facts, Lap, Table, Walk, centred_row, intercept_bias, step_on_table


cdef Py_ssize_t list_rows(const Epoch* epoch, Facts* facts, Py_ssize_t* order) noexcept nogil:
    """List the rows of positive weight and count them. Their weights get a mean of 1."""
    cdef Py_ssize_t i, count = 0
    cdef double heaviest = 0, whole = 0
    for i in range(epoch.n_rows):
        facts[i] = Facts(epoch.y[i], 1 if epoch.weight == NULL else epoch.weight[i], 0)
        heaviest = larger(heaviest, facts[i].weight)
    for i in range(epoch.n_rows):
        facts[i].weight /= heaviest
        whole += facts[i].weight
        order[count] = i
        count += facts[i].weight > 0
    for i in range(epoch.n_rows):
        facts[i].weight *= count / whole
    return count


cdef bint run_epoch(const Epoch* epoch, double* scratch) noexcept nogil:
    """False, with the model as it was, if the rows or the result are not finite."""
    cdef Py_ssize_t i, n = epoch.n_rows, p = epoch.n_columns
    cdef Facts* facts = <Facts*>scratch
    cdef Py_ssize_t* order = <Py_ssize_t*>(scratch + 3 * n)
    cdef double* centre = scratch + 6 * n
    cdef double* vector = centre + p
    cdef Table table = Table(epoch.X, centre, vector + p, p)
    cdef Walk walk = Walk(epoch.alpha, 0, INFINITY, epoch.batch_size, epoch.time[0], 0, 0)
    cdef Py_ssize_t count = list_rows(epoch, facts, order)
    cdef const double* row
    cdef double typical = 0
    fill(centre, 0, 2 * p)
    if epoch.intercept != NULL:
        # The mean is summed around a row, so that an offset costs no digits.
        copy(epoch.X + order[0] * p, centre, p)
        for i in range(n):
            add_scaled(facts[i].weight / count, centred_row(table, i), vector, p)
        add_scaled(1, vector, centre, p)
    for i in range(n):
        row = centred_row(table, i)
        facts[i].square = dot(row, row, p)
        typical += facts[i].weight / count * facts[i].square
    if not isfinite(typical):
        return False

    copy(epoch.coef, vector, p)
    if epoch.intercept != NULL:
        walk.bias = intercept_bias(typical, epoch.alpha)
        walk.intercept = epoch.intercept[0] + dot(centre, vector, p)
    # The time goes into the seed, so that one seed gives each epoch an order of its own.
    cdef Bits time
    cdef uint64_t state = epoch.seed
    time.real = walk.time
    state = draw_bits(&state) ^ time.whole
    shuffle(&state, order, count)
    step_on_table(&walk, table, Lap(order, count, facts, 1, scratch + 4 * n, scratch + 5 * n, NULL), vector)
    # Any coefficient that is not finite spoils this product, even with a centre of zeros.
    walk.intercept -= dot(centre, vector, p)
    if not isfinite(walk.intercept):
        return False
    copy(vector, epoch.coef, p)
    epoch.time[0] = walk.time
    if epoch.intercept != NULL:
        epoch.intercept[0] = walk.intercept
    return True
