"""Search by reading every row, or those that their products with a query leave in doubt (`_rough.pyx`)."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from riata._core._workspace cimport Workspace
from riata._core.bits cimport lowest_bit
from riata._core.vector cimport clip, fill, smaller
from riata.neighbors._pool cimport Found, Pool, offer, settled_bound
from riata.neighbors._rows cimport Rows

cdef enum:
    # Rows that pass wait until there are this many, while they are fetched. More leave the bound stale.
    FETCHED_ROWS = 8


cdef double group_bound(
    Pool pool, const float* products, const float* squares, Py_ssize_t n, double own, float* minima
) noexcept nogil:
    """A value of squares − 2·products + own that k rows are within: the k-th least of the groups' minima."""
    cdef Py_ssize_t i, first = 0, n_groups = min((GROUPS_PER_NEIGHBOUR * pool.k // STRETCH + 1) * STRETCH, n)
    cdef float value
    for i in range(n_groups):
        minima[i] = INFINITY
    while first < n:
        for i in range(min(n_groups, n - first)):
            value = less_twice(squares[first + i], products[first + i])
            minima[i] = value if value < minima[i] else minima[i]
        first += n_groups
    pool.begin(INFINITY)
    for i in range(n_groups):
        offer(pool, clip(minima[i] + own, 0, INFINITY), i)
    return settled_bound(pool)


cdef inline uint64_t passing(const float* low, const float* products, float cut, Py_ssize_t n) noexcept nogil:
    """`passing_bits` for up to STRETCH rows, of which none is likely to pass."""
    cdef uint64_t some = 0
    cdef int32_t i, count = 0
    if n < STRETCH:
        for i in range(n):
            some |= <uint64_t>(less_twice(low[i], products[i]) <= cut) << i
        return some
    for i in range(n):
        count += less_twice(low[i], products[i]) <= cut
    return passing_bits(low, products, cut, STRETCH) if count else 0


cdef class Scanner(Workspace):
    """Improves what has been found with one span of rows after another."""

    def __init__(self, Rows rows, Rows queries, double power, const double[::1] weight, Found found):
        cdef Py_ssize_t k = found.k if found.ranks else 1
        self.rows, self.queries, self.power, self.weight = rows, queries, power, weight
        self.pool, self.ceiling = found, Pool(k, False)
        self.room = self.doubles(3 * rows.width)
        fill(self.room, 0, rows.width)
        self.minima = <float*>self.take((GROUPS_PER_NEIGHBOUR * k + STRETCH) * sizeof(float))
        self.cost = 16 + (rows.width if rows.starts == NULL else 8.0 * rows.starts[rows.n_rows] / rows.n_rows)

    cdef int check(self, Py_ssize_t query, Py_ssize_t row) except -1 nogil:
        offer(self.pool, self.rows.key(row, self.queries, query, self.power, &self.weight[0], self.room), row)
        return self.tick(self.cost)

    cdef int check_all(self, Py_ssize_t query, const Py_ssize_t* rows, Py_ssize_t count) except -1 nogil:
        """Each row is fetched a few turns before its own."""
        cdef Py_ssize_t i
        for i in range(-FETCHED_ROWS, count):
            if i + FETCHED_ROWS < count:
                self.rows.fetch(rows[i + FETCHED_ROWS])
            if i >= 0:
                self.check(query, rows[i])
        return 0

    def read(self, Py_ssize_t start, Py_ssize_t stop):
        """Give every one of these rows its exact key."""
        cdef Py_ssize_t query, row
        with nogil:
            for query in range(self.queries.n_rows):
                self.pool.open(query)
                for row in range(start, stop):
                    self.check(query, row)
                self.pool.close(query)

    cdef int sift(
        self, Py_ssize_t query, const float* products, Py_ssize_t start, Py_ssize_t n,
        const float* low, const float* high, double own_low, double own_high, double zoom,
    ) except -1 nogil:
        cdef Py_ssize_t listed[STRETCH + FETCHED_ROWS]
        cdef Py_ssize_t i, size, first = 0, count = 0
        cdef uint64_t passed
        cdef double ceiling = INFINITY
        cdef bint changed = start == 0
        cdef float cut
        self.pool.open(query)
        if self.pool.ranks:
            ceiling = group_bound(self.ceiling, products, high, n, own_high, self.minima)
        while first < n:
            cut = <float>(smaller(ceiling, self.pool.bound * zoom) - own_low)
            size = min(<Py_ssize_t>STRETCH, n - first)
            passed = passing(low + first, products + first, cut, size)
            while passed:
                listed[count] = start + first + lowest_bit(passed)
                self.rows.fetch(listed[count])
                count, passed = count + 1, passed & (passed - 1)
            first += STRETCH
            if count >= FETCHED_ROWS or first >= n:
                for i in range(count):
                    self.check(query, listed[i])
                changed, count = changed or count > 0, 0
        if changed:
            self.pool.close(query)
        return self.tick(n)

    def screen(
        self, const float[:, ::1] products, Py_ssize_t start, const float[:, ::1] squares,
        const float[:, ::1] own, double zoom,
    ):
        """Screen the rows from `start` by their products with each query. Rough squares are `zoom`·key."""
        cdef Py_ssize_t query
        with nogil:
            for query in range(products.shape[0]):
                self.sift(
                    query, &products[query, 0], start, products.shape[1], &squares[0, start],
                    &squares[1, start], own[0, query], own[1, query], zoom,
                )

    def screen_sparse(
        self, float[:, ::1] products, Py_ssize_t first, const float[::1] values, const Py_ssize_t[::1] rows,
        const Py_ssize_t[::1] starts, const float[::1] rough, const float[:, ::1] squares,
        const float[:, ::1] own, double zoom,
    ):
        """Add these compressed columns to the products of the queries from `first`, and screen all rows."""
        cdef Py_ssize_t query, entry, column, i
        cdef float* sums
        cdef float value
        with nogil:
            for query in range(first, first + products.shape[0]):
                sums = &products[query - first, 0]
                for entry in range(self.queries.starts[query], self.queries.starts[query + 1]):
                    column, value = self.queries.columns[entry], rough[entry]
                    for i in range(starts[column], starts[column + 1]):
                        sums[rows[i]] += value * values[i]
                    self.tick(starts[column + 1] - starts[column])
                self.sift(
                    query, sums, 0, products.shape[1], &squares[0, 0], &squares[1, 0], own[0, query],
                    own[1, query], zoom,
                )
