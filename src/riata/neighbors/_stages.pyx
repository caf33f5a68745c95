"""Screen by the short rows of `projection.py`, then by whole single-precision rows, and last exactly."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from riata._core._workspace cimport Workspace
from riata._core.vector cimport larger, prefetch
from riata.neighbors._pool cimport Pool, offer, settled_bound
from riata.neighbors._scan cimport GROUPS_PER_NEIGHBOUR, STRETCH, Scanner, group_bound, less_twice

cdef enum:
    # The rows whose short bounds are least are measured first, to get a close ceiling for the others.
    SEEDS_PER_NEIGHBOUR = 2


cdef inline float single_dot(
    const float* x, const float* y, Py_ssize_t n, const float* next_x
) noexcept nogil:
    """Fetches `next_x` as it goes, since the processor cannot foresee which row comes next."""
    cdef float lanes[STRETCH]
    cdef Py_ssize_t i = 0, lane
    for lane in range(STRETCH):
        lanes[lane] = 0
    while i + STRETCH <= n:
        for lane in range(STRETCH // 16):
            prefetch(next_x + i + 16 * lane)
        for lane in range(STRETCH):
            lanes[lane] += x[i + lane] * y[i + lane]
        i += STRETCH
    for lane in range(n - i):
        lanes[lane] += x[i + lane] * y[i + lane]
    for lane in range(16):
        lanes[lane] += lanes[lane + 16] + (lanes[lane + 32] + lanes[lane + 48])
    for lane in range(4):
        lanes[lane] += lanes[lane + 4] + (lanes[lane + 8] + lanes[lane + 12])
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])


cdef class TwoStages(Workspace):
    """`squares` and `own` bound the squares of `rough` rows and `queries`. Lows go with short rows."""

    cdef Scanner scanner
    cdef Pool seeds
    cdef const float[:, ::1] rough, squares, queries, own
    cdef const float[::1] low, own_low
    cdef double zoom
    cdef float* minima
    # The rows that have got through so far, and the lower bounds of their rough squared distances.
    cdef Py_ssize_t* passed
    cdef double* floors
    cdef Py_ssize_t count, room

    def __init__(
        self, Scanner scanner, const float[:, ::1] rough, const float[:, ::1] squares, const float[::1] low,
        const float[:, ::1] queries, const float[:, ::1] own, const float[::1] own_low, double zoom,
    ):
        self.scanner, self.rough, self.squares, self.low = scanner, rough, squares, low
        self.queries, self.own, self.own_low, self.zoom = queries, own, own_low, zoom
        self.seeds = Pool(SEEDS_PER_NEIGHBOUR * scanner.pool.k, False)
        self.minima = <float*>self.take((GROUPS_PER_NEIGHBOUR * self.seeds.k + STRETCH) * sizeof(float))

    cdef int measure(
        self, Py_ssize_t query, const float* products, Py_ssize_t start, Py_ssize_t n, float done, float cut
    ) except -1 nogil:
        """Take whole products with the rows whose short bound is at most `cut`, and not at most `done`."""
        cdef const float* low = &self.low[start]
        cdef Py_ssize_t* passed = self.passed
        cdef Py_ssize_t i, row, size, first = 0, count = self.count, width = self.rough.shape[1]
        cdef int32_t taken[STRETCH]
        cdef int32_t n_taken
        cdef float value
        cdef double twice
        while first < n:
            size, n_taken = min(<Py_ssize_t>STRETCH, n - first), 0
            for i in range(size):
                value = less_twice(low[first + i], products[first + i])
                taken[i] = (value <= cut) & (not value <= done)
                n_taken += taken[i]
            for i in range(size if n_taken else 0):
                passed[count] = start + first + i
                count += taken[i]
            first += STRETCH
        passed[count] = start
        for i in range(self.count, count):
            row = passed[i]
            twice = 2 * single_dot(
                &self.rough[row, 0], &self.queries[query, 0], width, &self.rough[passed[i + 1], 0]
            )
            self.floors[i] = self.squares[0, row] - twice + self.own[0, query]
            offer(self.scanner.ceiling, larger(self.squares[1, row] - twice + self.own[1, query], 0), row)
        self.tick(n + (count - self.count) * width)
        self.count = count
        return 0

    def screen(self, const float[:, ::1] products, Py_ssize_t first, Py_ssize_t start):
        """Improve the queries from `first` with the rows from `start`, given their short products."""
        cdef Scanner scanner = self.scanner
        cdef Py_ssize_t i, query, n = products.shape[1]
        cdef const float* bounds
        cdef double ceiling, own
        cdef float cut
        if n > self.room:
            self.passed, self.floors, self.room = self.indices(n + 1), self.doubles(n), n
        with nogil:
            for query in range(first, first + products.shape[0]):
                bounds, own, self.count = &products[query - first, 0], self.own_low[query], 0
                scanner.pool.open(query)
                scanner.ceiling.begin(scanner.pool.bound * self.zoom)
                cut = <float>(group_bound(self.seeds, bounds, &self.low[start], n, own, self.minima) - own)
                self.measure(query, bounds, start, n, NAN, cut)
                self.measure(query, bounds, start, n, cut, <float>(settled_bound(scanner.ceiling) - own))
                ceiling = settled_bound(scanner.ceiling)
                for i in range(self.count):
                    if self.floors[i] <= ceiling:
                        scanner.check(query, self.passed[i])
                scanner.pool.close(query)
