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

cdef enum:
    LINE = 8


cdef class LocalFitter(Workspace):
    """`count` is each row's weight and `trust` its robustness weight; either may be None.

    A distance is that between rows whose columns are multiplied by `scale`.
    """

    cdef Rows rows
    cdef const double[:, ::1] y
    cdef const double[::1] count, trust, scale
    cdef int degree, kernel
    # `n` neighbours are in use. Zero weights fill them out to `length`, so that no loop has a remainder.
    cdef Py_ssize_t width, all_terms, n_terms, stride, n, length, rank
    cdef double radius, amplification
    # For each neighbour: kernel weight times trust, its count, the root of their product, and scratch.
    cdef double* nearness
    cdef double* counted
    cdef double* root
    cdef double* residual
    cdef double* offsets
    cdef double* room
    # For each kept term: its orthonormal vector, its row of R, its value at the query, and its number.
    cdef double* basis
    cdef double* triangle
    cdef double* at_query
    cdef double* coef
    cdef Py_ssize_t* kept
    cdef Py_ssize_t* doubtful

    def __init__(
        self, Rows rows, const double[:, ::1] y, const double[::1] count, const double[::1] trust,
        const double[::1] scale, int degree, int kernel, Py_ssize_t most,
    ):
        cdef Py_ssize_t width = rows.width
        self.rows, self.y, self.count, self.trust, self.scale = rows, y, count, trust, scale
        self.degree, self.kernel, self.width, self.stride = degree, kernel, width, padded(most + 2 * LINE)
        self.all_terms = (1, 1 + width, (1 + width) * (2 + width) // 2)[degree]
        self.n_terms = min(self.all_terms, most)
        self.nearness, self.counted = self.doubles(self.stride), self.doubles(self.stride)
        self.root, self.residual = self.doubles(self.stride), self.doubles(self.stride)
        self.offsets, self.room = self.doubles(self.stride * width if degree else 0), self.doubles(width)
        self.basis = self.doubles(self.stride * self.n_terms)
        self.triangle = self.doubles(self.n_terms * self.n_terms)
        self.at_query, self.coef = self.doubles(self.n_terms), self.doubles(self.n_terms)
        self.kept, self.doubtful = self.indices(self.n_terms), self.indices(y.shape[1])

    cdef void weigh(
        self, const double* distance, const Py_ssize_t* index, Py_ssize_t most, double mass, double bandwidth
    ) noexcept nogil:
        """Take neighbours until their counts reach `mass`, and weigh them."""
        cdef Py_ssize_t i, n = 0
        cdef double left = mass, trusted = 0
        if self.count is None:
            n = <Py_ssize_t>smaller(mass, most)
            while index[n - 1] < 0:
                n -= 1
            fill(self.counted, 1, n)
        else:
            while n < most and index[n] >= 0 and not mass - left >= REACHED * mass:
                self.counted[n] = smaller(self.count[index[n]], left)
                left -= self.counted[n]
                n += 1
        kernel_weights(self.kernel, distance, n, bandwidth, self.nearness)
        if self.trust is not None:
            for i in range(n):
                trusted += self.nearness[i] * self.trust[index[i]]
            for i in range(n if trusted else 0):
                self.nearness[i] *= self.trust[index[i]]
        self.n, self.length = n, (n + 2 * LINE - 1) // (2 * LINE) * (2 * LINE)
        self.radius = distance[n - 1] if distance[n - 1] else 1
        for i in range(n, self.length):
            self.nearness[i], self.counted[i] = 0, 1
        for i in range(self.length):
            self.root[i] = sqrt(self.nearness[i] * self.counted[i])

    cdef void gather(self, const Py_ssize_t* index, const double* query) noexcept nogil:
        """The neighbours' offsets from the query, by column, in units of the radius."""
        cdef Py_ssize_t i, j, width = self.width, stride = self.stride
        cdef const double* row
        cdef double* column
        cdef double gain, centre
        if self.rows.starts != NULL:
            for i in range(self.n):
                row = self.rows.dense(index[i], self.room)
                for j in range(width):
                    self.offsets[j * stride + i] = row[j]
        for j in range(width):
            column, centre, gain = self.offsets + j * stride, query[j], self.scale[j] / self.radius
            if self.rows.starts == NULL:
                row = self.rows.values + j
                for i in range(self.n):
                    column[i] = row[index[i] * width]
            fill(column + self.n, centre, self.length - self.n)
            for i in range(self.length):
                column[i] = (column[i] - centre) * gain

    cdef int add_term(
        self, Py_ssize_t term, const double* first, const double* second, double limit
    ) except -1 nogil:
        """Orthogonalise the product of up to two columns, and keep it if the neighbours determine it."""
        cdef Py_ssize_t i, earlier, rank = self.rank, n = self.length
        cdef double* vector = self.basis + rank * self.stride
        cdef double* overlaps = self.triangle + rank * self.n_terms
        cdef double before, after, gain, added, value = 1 if first == NULL else 0
        if rank == min(self.n_terms, self.n):
            return 0
        for i in range(n):
            vector[i] = self.root[i] if first == NULL else self.root[i] * first[i]
        for i in range(0 if second == NULL else n):
            vector[i] *= second[i]
        before = after = dot(vector, vector, n)
        for earlier in range(rank):
            overlaps[earlier] = dot(self.basis + earlier * self.stride, vector, n)
            add_scaled(-overlaps[earlier], self.basis + earlier * self.stride, vector, n)
            value -= overlaps[earlier] * self.at_query[earlier]
        self.tick(4 * n * (rank + 1))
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
            added = value * value * centred_squares(vector, 0.0, self.nearness, n)
            if added > limit:
                return 0
            self.amplification = larger(self.amplification, added)
        self.at_query[rank], self.kept[rank] = value, term
        self.rank += 1
        return 0

    cdef int orthogonalise(self, double limit) except -1 nogil:
        cdef Py_ssize_t a, b, stride = self.stride
        self.rank, self.amplification = 0, 0
        self.add_term(-1, NULL, NULL, limit)
        for a in range(self.width if self.degree else 0):
            self.add_term(a, self.offsets + a * stride, NULL, limit)
        for a in range(self.width if self.degree == 2 else 0):
            for b in range(a + 1):
                self.add_term(-1, self.offsets + a * stride, self.offsets + b * stride, limit)
        return 0

    cdef double project(self, const Py_ssize_t* index, Py_ssize_t target) noexcept nogil:
        """The fit's value at the query. Leaves its `coef` and weighted `residual`."""
        cdef Py_ssize_t i, term, n_targets = self.y.shape[1]
        cdef const double* y = &self.y[0, target]
        cdef double change = 0, anchor = y[index[0] * n_targets]
        for i in range(self.n):
            self.residual[i] = self.root[i] * (y[index[i] * n_targets] - anchor)
        fill(self.residual + self.n, 0, self.length - self.n)
        for term in range(self.rank):
            self.coef[term] = dot(self.basis + term * self.stride, self.residual, self.length)
            add_scaled(-self.coef[term], self.basis + term * self.stride, self.residual, self.length)
            change += self.coef[term] * self.at_query[term]
        return anchor + change

    cdef double allowed_amplification(self) noexcept nogil:
        """Less is allowed if the rows ran out before the terms did."""
        cdef Py_ssize_t i
        cdef double n_rows = 0
        if self.rank == self.all_terms:
            return most_amplification()
        for i in range(self.n):
            if self.nearness[i] > FAINTEST:
                n_rows += larger(self.counted[i], 1)
        return SCANT_AMPLIFICATION if n_rows <= self.rank else most_amplification()

    cdef Py_ssize_t n_distinct(self, const double* distance, double share) noexcept nogil:
        """How many different distances have at least this share of the greatest weight."""
        cdef Py_ssize_t i, count = 0
        cdef double greatest = 0, previous = -1
        for i in range(self.n):
            greatest = larger(greatest, self.nearness[i])
        for i in range(self.n):
            if self.nearness[i] >= share * greatest and distance[i] != previous:
                count += 1
                previous = distance[i]
        return count

    cdef bint is_borne_out(self, const double* distance) noexcept nogil:
        """Whether there are rows to spare, and the amplified residuals are less than the fit explains.

        If the leading terms leave nothing but rounding, any row beyond those terms is one to spare.
        """
        cdef Py_ssize_t needed = self.rank
        cdef double left = dot(self.residual, self.residual, self.length)
        cdef double explained = dot(self.coef + 1, self.coef + 1, self.rank - 1)
        while needed > 1 and left + self.coef[needed - 1] * self.coef[needed - 1] <= EXACT * explained:
            needed -= 1
            left += self.coef[needed] * self.coef[needed]
        return self.amplification * left <= explained and needed < self.n_distinct(
            distance, FAINTEST if left <= EXACT * explained else FAINT
        )

    cdef void describe(
        self, const Py_ssize_t* index, Py_ssize_t own, double* out, Py_ssize_t n_out
    ) noexcept nogil:
        """After the value: its variance for unit noise, its weight on row `own`, and the slopes."""
        cdef Py_ssize_t i, term, earlier
        if n_out == 1:
            return
        fill(out + 1, 0, n_out - 1)
        fill(self.residual, 0, self.length)
        for term in range(self.rank):
            add_scaled(self.at_query[term], self.basis + term * self.stride, self.residual, self.length)
        out[1] = centred_squares(self.residual, 0.0, self.nearness, self.length)
        for i in range(self.n if own >= 0 else 0):
            if index[i] == own:
                out[2] = self.residual[i] * self.root[i]
        for term in range(self.rank - 1 if n_out > 3 else 0, 0, -1):
            self.coef[term] /= self.triangle[term * self.n_terms + term]
            for earlier in range(term):
                self.coef[earlier] -= self.coef[term] * self.triangle[term * self.n_terms + earlier]
            if self.kept[term] >= 0:
                out[3 + self.kept[term]] = self.coef[term] * self.scale[self.kept[term]] / self.radius

    def fit(
        self, Rows queries, const double[:, :] distance, const Py_ssize_t[:, :] index,
        const Py_ssize_t[::1] own, const double[::1] mass, double bandwidth, double[:, :, ::1] out,
    ):
        """Fill out[query, target] with the value and as much of its description as there is room for."""
        cdef Py_ssize_t i, j, target, n_doubtful, n_out = out.shape[2]
        cdef double* query = self.doubles(self.width)
        cdef const Py_ssize_t* rows
        cdef double limit
        with nogil:
            for i in range(out.shape[0]):
                rows, n_doubtful = &index[i, 0], 0
                self.weigh(&distance[i, 0], rows, index.shape[1], mass[i], bandwidth)
                if self.degree:
                    self.gather(rows, queries.dense(i, query))
                self.orthogonalise(INFINITY)
                limit = self.allowed_amplification()
                for target in range(out.shape[1]):
                    out[i, target, 0] = self.project(rows, target)
                    if self.amplification > limit and not self.is_borne_out(&distance[i, 0]):
                        self.doubtful[n_doubtful] = target
                        n_doubtful += 1
                    self.describe(rows, own[i], &out[i, target, 0], n_out)
                if n_doubtful:
                    self.orthogonalise(limit)
                for j in range(n_doubtful):
                    target = self.doubtful[j]
                    out[i, target, 0] = self.project(rows, target)
                    self.describe(rows, own[i], &out[i, target, 0], n_out)
