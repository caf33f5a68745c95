"""The local fit at one query, from pointers. One query cannot repay an index, so every row is measured."""

from libc.math cimport INFINITY, isfinite, isnan, ldexp, sqrt
from libc.stdlib cimport qsort

from riata._core.ranks cimport kth_largest
from riata._core.vector cimport copy, fill
from riata.neighbors._local cimport Near, fit_at, plan, settle

# A neighbourhood whose squared radius is beyond this, or under its inverse, is measured again in units
# changed by this power of two.
cdef double LARGEST_SQUARE = 1e200
cdef int RESCALING = 600


cdef struct Candidate:
    double distance
    Py_ssize_t row


cdef int nearer_first(const void* left, const void* right) noexcept nogil:
    cdef const Candidate* a = <const Candidate*>left
    cdef const Candidate* b = <const Candidate*>right
    if a.distance != b.distance:
        return -1 if a.distance < b.distance else 1
    return (a.row > b.row) - (a.row < b.row)


cdef double single_scratch(Single* single) noexcept nogil:
    """The doubles of scratch that `fit_single` needs."""
    single.fit.n_targets = 1
    return plan(&single.fit, single.n_neighbors) + 4.0 * single.n_rows + 2.0 * single.fit.width + 3


cdef double measure(const Single* single, double gain, double* squares, double* spare) noexcept nogil:
    """Write each row's squared distance, and return the last neighbour's: NaN if a row is not finite."""
    cdef Py_ssize_t i, j, n = single.n_rows, width = single.fit.width
    cdef double gap, square, poison
    for i in range(n):
        square = poison = 0
        for j in range(width):
            gap = single.fit.values[i * width + j] - single.query[j]
            square += (gain * gap) * (gain * gap)
            poison += 0 * gap
        if isnan(poison):
            return poison
        squares[i] = spare[i] = square
    return kth_largest(spare, n, n - single.n_neighbors)


cdef int fit_single(Single* single) except -1 nogil:
    """Returns 0, with nothing written, if the rows, the query or the result are not finite."""
    cdef Py_ssize_t i, count = 0, n = single.n_rows, k = single.n_neighbors, width = single.fit.width
    cdef double* distance = single.scratch
    cdef double* spare = distance + n
    cdef Candidate* candidates = <Candidate*>(spare + n)
    cdef double* scale = spare + 3 * n
    cdef double* out = scale + width
    cdef double gain = 1, reach = measure(single, 1, distance, spare)
    if not 1 / LARGEST_SQUARE < reach < LARGEST_SQUARE:
        gain = ldexp(1, -RESCALING if reach > 1 else RESCALING)
        reach = measure(single, gain, distance, spare)
    if isnan(reach):
        return 0
    # Squares that differ may have the same root, and then they tie.
    for i in range(n):
        candidates[count] = Candidate(sqrt(distance[i]), i)
        count += candidates[count].distance <= sqrt(reach)
    qsort(candidates, count, sizeof(Candidate), nearer_first)
    cdef Py_ssize_t* index = <Py_ssize_t*>spare
    for i in range(k):
        distance[i], index[i] = candidates[i].distance, candidates[i].row

    fill(scale, gain, width)
    single.fit.scale = scale
    settle(&single.fit, out + 3 + width)
    cdef Py_ssize_t n_out = 1 if single.slopes == NULL else 3 + width
    fit_at(&single.fit, single.query, Near(distance, index, k, -1, INFINITY, 0), out, n_out)
    for i in range(n_out):
        if not isfinite(out[i]):
            return 0
    single.value[0] = out[0]
    if single.slopes != NULL:
        copy(out + 3, single.slopes, width)
    return 1
