"""The k best candidates of one query, by distance and then by row.

A heap would mispredict a branch or more for each candidate. Here candidates are appended unsorted, the
bound is lowered now and then by counting, and only the last survivors are sorted, by ranks. All of that
is vector work.
"""

from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY, fabs, nextafter, sqrt

from riata._core.bits cimport greatest
from riata._core.vector cimport copy, larger, smaller
from riata.neighbors._sort cimport RANK_LANES, sort

import numpy as np

cdef enum:
    # Past this many halvings the keys are tied or wildly spread, and a sort is the quicker way.
    MOST_HALVINGS = 14
    SLAB = 60_000  # bytes taken at a time: few enough for the allocator to keep, and enough to seldom ask

# Squares within this ratio may have the same root, and then they tie.
cdef double SAME_ROOT = 1 + 4 * DBL_EPSILON


cdef class Pool(Workspace):
    """With `squared`, keys are the squares of the distances that come in and go out."""

    def __init__(self, Py_ssize_t k, bint squared):
        self.k, self.squared, self.slack = k, squared, max(k // 2, 12)
        cdef Py_ssize_t room = k + 2 * self.slack + BATCH + RANK_LANES
        self.key, self.row = self.doubles(room), self.doubles(room)
        self.spare_key, self.spare_row = self.doubles(room), self.doubles(room)

    cdef void begin(self, double limit) noexcept nogil:
        """Start a query that wants nothing farther than `limit`."""
        self.count, self.trigger, self.tied, self.last = 0, self.k, INFINITY, INFINITY
        self.bound = smaller(limit * limit * SAME_ROOT if self.squared else limit, DBL_MAX)

    cdef void tighten(self) noexcept nogil:
        """Lower the bound until little more than k candidates are within it, and drop the rest."""
        cdef double* key = self.key
        cdef double* row = self.row
        cdef Py_ssize_t i, _, within, n = self.count, kept = n, k = self.k
        cdef double value, middle, low = 0, high = greatest(key, n)
        for _ in range(MOST_HALVINGS):
            if kept <= k + 1 + k // 8:
                break
            middle, within = 0.5 * (low + high), 0
            for i in range(n):
                within += key[i] <= middle
            low = middle if within < k else low
            high = high if within < k else middle
            kept = kept if within < k else within
        high = smaller(high * SAME_ROOT, self.bound)
        kept = 0
        for i in range(n):
            value = key[i]
            key[kept], row[kept] = value, row[i]
            kept += value <= high
        self.count, self.bound, self.trigger = kept, high, kept + self.slack
        if kept > k + self.slack // 2:
            self.order()
            self.adopt()

    cdef void order(self) noexcept nogil:
        """Turn the keys into distances, and keep the best k in order."""
        cdef double* key = self.key
        cdef Py_ssize_t i
        if self.squared:
            for i in range(self.count):
                key[i] = sqrt(key[i])
        sort(key, self.row, self.count, self.spare_key, self.spare_row)
        self.count = min(self.count, self.k)

    cdef void adopt(self) noexcept nogil:
        """Turn ordered distances back into keys. The last of k then says who can still get in."""
        cdef Py_ssize_t i
        cdef double worst = self.key[self.count - 1] if self.count else 0
        if self.squared:
            for i in range(self.count):
                self.key[i] *= self.key[i]
        if self.count < self.k:
            return
        self.tied, self.last = self.key[self.k - 1], self.row[self.k - 1]
        self.bound, self.trigger = smaller(self.tied * SAME_ROOT, self.bound), self.k + self.slack
        while self.squared and self.tied > 0 and sqrt(nextafter(self.tied, 0)) == worst:
            self.tied = larger(nextafter(self.tied, 0), 0)


cdef class Found(Pool):
    """What a search has found for some queries, none of which wants anything beyond its `limit`.

    Candidates are offered between `open` and `close`, and a query may be opened again for more.
    """

    cdef double limit_of(self, Py_ssize_t query) noexcept nogil:
        return self.limit[query] if self.limited else INFINITY

    cdef void open(self, Py_ssize_t query) noexcept nogil:
        self.begin(self.limit_of(query))

    cdef int close(self, Py_ssize_t query) except -1 nogil:
        return 0

    def offer_all(self, const double[:, ::1] distances):
        """Offer every row, at these distances from each query. An infinite one is never taken."""
        cdef Py_ssize_t query, row
        with nogil:
            for query in range(distances.shape[0]):
                self.open(query)
                for row in range(distances.shape[1]):
                    if distances[query, row] <= self.bound:
                        offer(self, fabs(distances[query, row]), row)
                self.close(query)


cdef class Nearest(Found):
    """Each query's k best, in order. Places that nothing fills have an infinite distance and the row -1."""

    cdef readonly object distances, rows
    cdef double[:, ::1] distance
    cdef Py_ssize_t[:, ::1] index

    def __init__(self, Py_ssize_t n_queries, limit, Py_ssize_t k, bint squared, bint as_set=False):
        cdef Py_ssize_t query
        self.limit, self.limited, self.ranks = limit, limit is not None, True
        self.as_set = as_set
        self.distances, self.rows = np.empty((n_queries, k)), np.empty((n_queries, k), np.intp)
        self.distance, self.index = self.distances, self.rows
        Pool.__init__(self, k, squared)
        for query in range(n_queries):
            self.index[query, 0] = -1

    cdef void open(self, Py_ssize_t query) noexcept nogil:
        self.begin(self.limit_of(query))
        while self.count < self.k and self.index[query, self.count] >= 0:
            self.key[self.count] = self.distance[query, self.count]
            self.row[self.count] = self.index[query, self.count]
            self.count += 1
        if self.count:
            self.adopt()

    cdef int close(self, Py_ssize_t query) except -1 nogil:
        cdef double* distance = &self.distance[query, 0]
        cdef Py_ssize_t* index = &self.index[query, 0]
        cdef Py_ssize_t i
        if self.count > max(self.k + self.k // 4, <Py_ssize_t>RANK_LANES):
            self.tighten()
        self.order()
        while self.count and self.key[self.count - 1] > self.limit_of(query):
            self.count -= 1
        for i in range(self.count):
            distance[i], index[i] = self.key[i], <Py_ssize_t>self.row[i]
        for i in range(self.count, self.k):
            distance[i], index[i] = INFINITY, -1
        return 0


cdef struct Batch:
    # What one `close` kept: its keys and then its rows follow this header.
    Batch* earlier
    Py_ssize_t count


cdef class Within(Found):
    """Every row within each query's limit, out of `n_rows`, but for the query's `own`."""

    cdef const Py_ssize_t[::1] own
    cdef Batch** latest
    cdef char* free
    cdef Py_ssize_t n_free, n_found

    def __init__(self, limit, own, Py_ssize_t n_rows, bint squared):
        cdef Py_ssize_t query
        # With room for more than all rows, the pool is never tightened. Only the part in use is touched.
        Pool.__init__(self, n_rows + 1, squared)
        self.limit, self.limited, self.own = limit, True, own
        self.latest = <Batch**>self.take(len(limit) * sizeof(Batch*))
        for query in range(len(limit)):
            self.latest[query] = NULL

    cdef int close(self, Py_ssize_t query) except -1 nogil:
        cdef Py_ssize_t i, kept = 0, size, count = self.count
        cdef double distance, label, limit = self.limit[query], own = self.own[query]
        cdef double* key = self.key
        cdef double* row = self.row
        cdef Batch* batch
        for i in range(count if self.squared else 0):
            key[i] = sqrt(key[i])
        for i in range(count):
            kept += (key[i] <= limit) & (row[i] != own)
        if kept < count:
            kept = 0
            for i in range(count):
                distance, label = key[i], row[i]
                key[kept], row[kept] = distance, label
                kept += (distance <= limit) & (label != own)
        if not kept:
            return 0
        size = sizeof(Batch) + 2 * kept * sizeof(double)
        if size > self.n_free:
            self.n_free = max(size, <Py_ssize_t>SLAB)
            self.free = <char*>self.take(self.n_free)
        batch = <Batch*>self.free
        batch.earlier, batch.count, self.latest[query] = self.latest[query], kept, batch
        copy(self.key, <double*>(batch + 1), kept)
        copy(self.row, <double*>(batch + 1) + kept, kept)
        self.free, self.n_free, self.n_found = self.free + size, self.n_free - size, self.n_found + kept
        return 0

    def collected(self):
        """The distances, rows and starts, as compressed rows. Each query's are nearest first."""
        n_queries = self.limit.shape[0]
        result = np.empty(self.n_found), np.empty(self.n_found, np.intp), np.zeros(n_queries + 1, np.intp)
        cdef double[::1] distance = result[0]
        cdef Py_ssize_t[::1] index = result[1], starts = result[2]
        cdef Py_ssize_t i, query, count
        cdef Py_ssize_t* out
        cdef Batch* batch
        with nogil:
            for query in range(self.limit.shape[0]):
                batch, count = self.latest[query], 0
                while batch != NULL:
                    copy(<double*>(batch + 1), self.key + count, batch.count)
                    copy(<double*>(batch + 1) + batch.count, self.row + count, batch.count)
                    batch, count = batch.earlier, count + batch.count
                sort(self.key, self.row, count, self.spare_key, self.spare_row)
                starts[query + 1] = starts[query] + count
                copy(self.key, &distance[starts[query]], count)
                out = &index[starts[query]]
                for i in range(count):
                    out[i] = <Py_ssize_t>self.row[i]
                self.tick(30 * count)
        return result


def drop_own(double[:, ::1] distance, Py_ssize_t[:, ::1] index, const Py_ssize_t[::1] own):
    """Close each row over its query's own entry, so that all but the last column are other rows."""
    cdef Py_ssize_t i, j, place, k = index.shape[1] - 1
    with nogil:
        for i in range(index.shape[0]):
            place = 0
            while place < k and index[i, place] != own[i]:
                place += 1
            for j in range(place, k):
                distance[i, j] = distance[i, j + 1]
            for j in range(place, k):
                index[i, j] = index[i, j + 1]
