"""Fit a polynomial to each query's neighbours by weighted least squares.

The terms are centred on the query and orthogonalised one by one, lowest degree first (modified
Gram-Schmidt), so nothing is squared and each term can be judged as it comes. One that the earlier terms
span is left out. So is one that the neighbours barely span while the query lies far along it, since it
would mostly amplify noise, unless the residuals show that there is no noise to speak of.
"""

from libc.math cimport INFINITY, sqrt

from riata._core._workspace cimport Workspace
from riata._core.vector cimport add_scaled, centred_squares, dot, fill, larger, padded, smaller
from riata.neighbors._kernels cimport kernel_weights, most_amplification
from riata.neighbors._rows cimport Rows

# A term is spanned once its squared length has shrunk by this ratio: 1e-7 in length, as in R's `lm`.
cdef double SPANNED = 1e-14
# A row with less than this share of the greatest kernel weight is no evidence that a fit is exact.
cdef double FAINT = 1e-3
# Squared residuals under this share of what a fit explains are rounding. Noise would show above that even
# in a row of the faintest weight.
cdef double EXACT = 1e-24
cdef double FAINTEST = 1e-13
# With fewer rows than terms, the data do not say which terms to keep, so each may add only this many times
# the noise's variance. A lower limit would flatten a line just beyond its two rows.
cdef double SCANT_AMPLIFICATION = 10
# Weights that fall short of a span's total by this ratio have reached it but for rounding.
cdef double REACHED = 1 - 1e-12

# A fit may have no `Workspace` to count its work, so it looks at Ctrl-C itself, and as often.
cdef double WORK_BETWEEN_CHECKS = 5e7

cdef enum:
    LINE = 8


cdef int check_in() except -1 with gil:
    return Workspace().tick(INFINITY)


cdef double plan(Local* fit, Py_ssize_t most) noexcept nogil:
    """Size a fit to at most so many neighbours. Returns the doubles of scratch that `settle` needs."""
    cdef double width = fit.width, terms = 1
    if fit.degree:
        terms = 1 + width if fit.degree == 1 else (1 + width) * (2 + width) / 2
    fit.all_terms, fit.n_terms = <Py_ssize_t>smaller(terms, most + 1), <Py_ssize_t>smaller(terms, most)
    fit.stride, fit.work, terms = padded(most + 2 * LINE), 0, fit.n_terms
    return fit.stride * (4 + terms + width * (fit.degree > 0)) + terms * (terms + 3) + width + fit.n_targets


cdef void settle(Local* fit, double* scratch) noexcept nogil:
    cdef Py_ssize_t stride = fit.stride, n_terms = fit.n_terms
    fit.nearness, fit.counted = scratch, scratch + stride
    fit.root, fit.residual, fit.basis = scratch + 2 * stride, scratch + 3 * stride, scratch + 4 * stride
    fit.offsets = fit.basis + stride * n_terms
    fit.room = fit.offsets + (stride * fit.width if fit.degree else 0)
    fit.triangle = fit.room + fit.width
    fit.at_query = fit.triangle + n_terms * n_terms
    fit.coef = fit.at_query + n_terms
    fit.kept = <Py_ssize_t*>(fit.coef + n_terms)
    fit.doubtful = fit.kept + n_terms


cdef void weigh(Local* fit, Near near) noexcept nogil:
    """Take neighbours until their counts reach `mass`, and weigh them."""
    cdef const double* distance = near.distance
    cdef const Py_ssize_t* index = near.index
    cdef Py_ssize_t i, n = 0, most = near.most
    cdef double mass = near.mass, left = mass, trusted = 0
    if fit.count == NULL:
        n = <Py_ssize_t>smaller(mass, most)
        while index[n - 1] < 0:
            n -= 1
        fill(fit.counted, 1, n)
    else:
        while n < most and index[n] >= 0 and not mass - left >= REACHED * mass:
            fit.counted[n] = smaller(fit.count[index[n]], left)
            left -= fit.counted[n]
            n += 1
    kernel_weights(fit.kernel, distance, n, near.bandwidth, fit.nearness)
    if fit.trust != NULL:
        for i in range(n):
            trusted += fit.nearness[i] * fit.trust[index[i]]
        for i in range(n if trusted else 0):
            fit.nearness[i] *= fit.trust[index[i]]
    fit.n, fit.length = n, (n + 2 * LINE - 1) // (2 * LINE) * (2 * LINE)
    fit.radius = distance[n - 1] if distance[n - 1] else 1
    for i in range(n, fit.length):
        fit.nearness[i], fit.counted[i] = 0, 1
    for i in range(fit.length):
        fit.root[i] = sqrt(fit.nearness[i] * fit.counted[i])


cdef void gather(Local* fit, const Py_ssize_t* index, const double* query) noexcept nogil:
    """The neighbours' offsets from the query, by column, in units of the radius."""
    cdef Py_ssize_t i, j, width = fit.width, stride = fit.stride
    cdef const double* row
    cdef double* column
    cdef double gain, centre
    if fit.values == NULL:
        for i in range(fit.n):
            row = (<Rows>fit.rows).dense(index[i], fit.room)
            for j in range(width):
                fit.offsets[j * stride + i] = row[j]
    for j in range(width):
        column, centre, gain = fit.offsets + j * stride, query[j], fit.scale[j] / fit.radius
        if fit.values != NULL:
            row = fit.values + j
            for i in range(fit.n):
                column[i] = row[index[i] * width]
        fill(column + fit.n, centre, fit.length - fit.n)
        for i in range(fit.length):
            column[i] = (column[i] - centre) * gain


cdef int add_term(
    Local* fit, Py_ssize_t term, const double* first, const double* second, double limit
) except -1 nogil:
    """Orthogonalise the product of up to two columns, and keep it if the neighbours determine it."""
    cdef Py_ssize_t i, earlier, rank = fit.rank, n = fit.length
    cdef double* vector = fit.basis + rank * fit.stride
    cdef double* overlaps = fit.triangle + rank * fit.n_terms
    cdef double before, after, gain, added, value = 1 if first == NULL else 0
    if rank == min(fit.n_terms, fit.n):
        return 0
    for i in range(n):
        vector[i] = fit.root[i] if first == NULL else fit.root[i] * first[i]
    for i in range(0 if second == NULL else n):
        vector[i] *= second[i]
    before = after = dot(vector, vector, n)
    for earlier in range(rank):
        overlaps[earlier] = dot(fit.basis + earlier * fit.stride, vector, n)
        add_scaled(-overlaps[earlier], fit.basis + earlier * fit.stride, vector, n)
        value -= overlaps[earlier] * fit.at_query[earlier]
    fit.work += 4 * n * (rank + 1)
    if fit.work > WORK_BETWEEN_CHECKS:
        fit.work = 0
        check_in()
    if rank:
        after = dot(vector, vector, n)
    if not after > SPANNED * before:
        return 0
    overlaps[rank] = sqrt(after)
    gain = 1 / overlaps[rank]
    for i in range(n):
        vector[i] *= gain
    value *= gain
    if rank and value * value > SCANT_AMPLIFICATION:
        added = value * value * centred_squares(vector, 0.0, fit.nearness, n)
        if added > limit:
            return 0
        fit.amplification = larger(fit.amplification, added)
    fit.at_query[rank], fit.kept[rank] = value, term
    fit.rank += 1
    return 0


cdef int orthogonalise(Local* fit, double limit) except -1 nogil:
    cdef Py_ssize_t a, b, stride = fit.stride
    fit.rank, fit.amplification = 0, 0
    add_term(fit, -1, NULL, NULL, limit)
    for a in range(fit.width if fit.degree else 0):
        add_term(fit, a, fit.offsets + a * stride, NULL, limit)
    for a in range(fit.width if fit.degree == 2 else 0):
        for b in range(a + 1):
            add_term(fit, -1, fit.offsets + a * stride, fit.offsets + b * stride, limit)
    return 0


cdef double project(Local* fit, const Py_ssize_t* index, Py_ssize_t target) noexcept nogil:
    """The fit's value at the query. Leaves its `coef` and weighted `residual`."""
    cdef Py_ssize_t i, term, n_targets = fit.n_targets
    cdef const double* y = fit.y + target
    cdef double change = 0, anchor = y[index[0] * n_targets]
    for i in range(fit.n):
        fit.residual[i] = fit.root[i] * (y[index[i] * n_targets] - anchor)
    fill(fit.residual + fit.n, 0, fit.length - fit.n)
    for term in range(fit.rank):
        fit.coef[term] = dot(fit.basis + term * fit.stride, fit.residual, fit.length)
        add_scaled(-fit.coef[term], fit.basis + term * fit.stride, fit.residual, fit.length)
        change += fit.coef[term] * fit.at_query[term]
    return anchor + change


cdef double allowed_amplification(Local* fit) noexcept nogil:
    """Less is allowed if the rows ran out before the terms did."""
    cdef Py_ssize_t i
    cdef double n_rows = 0
    if fit.rank == fit.all_terms:
        return most_amplification()
    for i in range(fit.n):
        if fit.nearness[i] > FAINTEST:
            n_rows += larger(fit.counted[i], 1)
    return SCANT_AMPLIFICATION if n_rows <= fit.rank else most_amplification()


cdef Py_ssize_t n_distinct(Local* fit, const double* distance, double share) noexcept nogil:
    """How many different distances have at least this share of the greatest weight."""
    cdef Py_ssize_t i, count = 0
    cdef double greatest = 0, previous = -1
    for i in range(fit.n):
        greatest = larger(greatest, fit.nearness[i])
    for i in range(fit.n):
        if fit.nearness[i] >= share * greatest and distance[i] != previous:
            count += 1
            previous = distance[i]
    return count


cdef bint is_borne_out(Local* fit, const double* distance) noexcept nogil:
    """Whether there are rows to spare, and the amplified residuals are less than the fit explains.

    If the leading terms leave nothing but rounding, any row beyond those terms is one to spare.
    """
    cdef Py_ssize_t needed = fit.rank
    cdef double left = dot(fit.residual, fit.residual, fit.length)
    cdef double explained = dot(fit.coef + 1, fit.coef + 1, fit.rank - 1)
    while needed > 1 and left + fit.coef[needed - 1] * fit.coef[needed - 1] <= EXACT * explained:
        needed -= 1
        left += fit.coef[needed] * fit.coef[needed]
    return fit.amplification * left <= explained and needed < n_distinct(
        fit, distance, FAINTEST if left <= EXACT * explained else FAINT
    )


cdef void describe(
    Local* fit, const Py_ssize_t* index, Py_ssize_t own, double* out, Py_ssize_t n_out
) noexcept nogil:
    """After the value: its variance for unit noise, its weight on row `own`, and the slopes."""
    cdef Py_ssize_t i, term, earlier
    if n_out == 1:
        return
    fill(out + 1, 0, n_out - 1)
    fill(fit.residual, 0, fit.length)
    for term in range(fit.rank):
        add_scaled(fit.at_query[term], fit.basis + term * fit.stride, fit.residual, fit.length)
    out[1] = centred_squares(fit.residual, 0.0, fit.nearness, fit.length)
    for i in range(fit.n if own >= 0 else 0):
        if index[i] == own:
            out[2] = fit.residual[i] * fit.root[i]
    for term in range(fit.rank - 1 if n_out > 3 else 0, 0, -1):
        fit.coef[term] /= fit.triangle[term * fit.n_terms + term]
        for earlier in range(term):
            fit.coef[earlier] -= fit.coef[term] * fit.triangle[term * fit.n_terms + earlier]
        if fit.kept[term] >= 0:
            out[3 + fit.kept[term]] = fit.coef[term] * fit.scale[fit.kept[term]] / fit.radius


cdef int fit_at(Local* fit, const double* query, Near near, double* out, Py_ssize_t n_out) except -1 nogil:
    """For each target, write the value and as much of its description as `n_out` numbers hold."""
    cdef Py_ssize_t j, target, n_doubtful = 0
    weigh(fit, near)
    if fit.degree:
        gather(fit, near.index, query)
    orthogonalise(fit, INFINITY)
    cdef double limit = allowed_amplification(fit)
    for target in range(fit.n_targets):
        out[target * n_out] = project(fit, near.index, target)
        if fit.amplification > limit and not is_borne_out(fit, near.distance):
            fit.doubtful[n_doubtful] = target
            n_doubtful += 1
        describe(fit, near.index, near.own, out + target * n_out, n_out)
    if n_doubtful:
        orthogonalise(fit, limit)
    for j in range(n_doubtful):
        target = fit.doubtful[j]
        out[target * n_out] = project(fit, near.index, target)
        describe(fit, near.index, near.own, out + target * n_out, n_out)
    return 0


cdef class LocalFitter(Workspace):
    """A `Local` for Python to direct. `count` and `trust` may be None."""

    cdef Local local
    cdef object kept_alive

    def __init__(
        self, Rows rows, const double[:, ::1] y, const double[::1] count, const double[::1] trust,
        const double[::1] scale, int degree, int kernel, Py_ssize_t most,
    ):
        cdef Local* fit = &self.local
        self.kept_alive = rows, y, count, trust, scale
        fit.values, fit.rows = rows.values if rows.starts == NULL else NULL, <void*>rows
        fit.y, fit.scale, fit.width, fit.n_targets = &y[0, 0], &scale[0], rows.width, y.shape[1]
        if count is not None:
            fit.count = &count[0]
        if trust is not None:
            fit.trust = &trust[0]
        fit.degree, fit.kernel = degree, kernel
        settle(fit, self.doubles(<Py_ssize_t>plan(fit, most)))

    def fit(
        self, Rows queries, const double[:, :] distance, const Py_ssize_t[:, :] index,
        const Py_ssize_t[::1] own, const double[::1] mass, double bandwidth, double[:, :, ::1] out,
    ):
        """Fill out[query, target] with the value and as much of its description as there is room for."""
        cdef Py_ssize_t i
        cdef double* room = self.doubles(self.local.width)
        cdef const double* query = NULL
        cdef Near near
        with nogil:
            for i in range(out.shape[0]):
                near = Near(&distance[i, 0], &index[i, 0], index.shape[1], own[i], mass[i], bandwidth)
                if self.local.degree:
                    query = queries.dense(i, room)
                fit_at(&self.local, query, near, &out[i, 0, 0], out.shape[2])
