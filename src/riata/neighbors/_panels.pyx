"""Screen dense rows by products that never leave the cache. `_rough.pyx` gives the bounds.

On narrow rows, BLAS takes longer to write its products and have them read back than to compute them. A panel
holds PANEL rough rows by column, and then the lower and upper bounds of their squares. It meets three
queries at a time, which list the rows that it leaves in doubt. Those still in doubt at the end are measured.
"""

from libc.math cimport INFINITY, NAN, fabsf
from libc.stdint cimport int32_t, uint64_t

from riata._core._workspace cimport Workspace
from riata._core.bits cimport lowest_bit
from riata._core.vector cimport prefetch
from riata.neighbors._doubt cimport RANKED, Doubt, lower_cut, put_sure_last, ranked, thin
from riata.neighbors._metric cimport CHEBYSHEV, EUCLIDEAN, MANHATTAN, Kind
from riata.neighbors._pool cimport offer
from riata.neighbors._rough cimport Rounding, Square
from riata.neighbors._rows cimport Rows
from riata.neighbors._scan cimport Scanner, less_twice, passing_bits

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define RIATA_PANEL 64
    #else
    #define RIATA_PANEL 32
    #endif
    """
    enum:
        # The rows whose sums for three queries fit in the registers.
        PANEL "RIATA_PANEL"

cdef enum:
    # Rows are written a cache line of each column at a time.
    LINE = 16
    # A list is thinned once it has grown by k or by this. Less keeps the cut fresher, at more cost.
    SLACK = 8


cdef inline float term(Kind kind, float x, float q) noexcept nogil:
    return x * q if kind == EUCLIDEAN else -fabsf(x - q)


cdef inline float added(Kind kind, float total, float x, float q) noexcept nogil:
    return min(total, term(kind, x, q)) if kind == CHEBYSHEV else total + term(kind, x, q)


cdef inline void multiply_one(
    Kind kind, const float* panel, const float* query, Py_ssize_t width, float* out
) noexcept nogil:
    cdef float sums[PANEL]
    cdef Py_ssize_t j, lane
    for lane in range(PANEL):
        sums[lane] = term(kind, panel[lane], query[0])
    for j in range(1, width):
        prefetch(panel + (j + LINE) * PANEL)
        for lane in range(PANEL):
            sums[lane] = added(kind, sums[lane], panel[j * PANEL + lane], query[j])
    for lane in range(PANEL):
        out[lane] = sums[lane]


cdef inline int32_t multiply_three(
    Kind kind, const float* panel, const float* queries, Py_ssize_t width, const Doubt* doubts, float* out,
    const float* coming, Py_ssize_t step,
) noexcept nogil:
    """Returns a byte for each query: its rows in doubt. If there are any, `out` gets the products.

    It fetches `width` steps of what is `coming`. That also keeps the compiler from merging turns of the
    outer loop, which would spill the sums.
    """
    cdef float first[PANEL]
    cdef float second[PANEL]
    cdef float third[PANEL]
    cdef const float* low = panel + width * PANEL
    cdef int32_t counts = 0
    cdef Py_ssize_t j, lane
    for lane in range(PANEL):
        first[lane] = term(kind, panel[lane], queries[0])
        second[lane] = term(kind, panel[lane], queries[width])
        third[lane] = term(kind, panel[lane], queries[2 * width])
    for j in range(1, width):
        prefetch(coming + j * step)
        for lane in range(PANEL):
            first[lane] = added(kind, first[lane], panel[j * PANEL + lane], queries[j])
            second[lane] = added(kind, second[lane], panel[j * PANEL + lane], queries[width + j])
            third[lane] = added(kind, third[lane], panel[j * PANEL + lane], queries[2 * width + j])
    for lane in range(PANEL):
        counts += less_twice(low[lane], first[lane]) <= doubts[0].cut
        counts += (less_twice(low[lane], second[lane]) <= doubts[1].cut) << 8
        counts += (less_twice(low[lane], third[lane]) <= doubts[2].cut) << 16
    if counts:
        for lane in range(PANEL):
            out[lane], out[PANEL + lane], out[2 * PANEL + lane] = first[lane], second[lane], third[lane]
    return counts


cdef inline float first_ceiling(const float* high, const float* products, int32_t k) noexcept nogil:
    """A ceiling that k of a panel's rows are within, for k up to RANKED."""
    cdef float values[RANKED]
    cdef Py_ssize_t lane, far = PANEL - RANKED
    for lane in range(RANKED):
        values[lane] = min(
            less_twice(high[lane], products[lane]), less_twice(high[far + lane], products[far + lane])
        )
    return ranked(values, RANKED, k)


cdef class Passage(Workspace):
    """One block of queries on its way through the panels."""

    cdef Scanner scanner
    cdef Doubt* doubts
    cdef float* queries
    cdef double zoom
    # `k` is 0 for a search by radius. A list that thinning leaves longer than `crowd` is measured.
    cdef int32_t k, slack, crowd

    cdef int begin(self, Scanner scanner, Rounding rounding) except -1:
        cdef Py_ssize_t query, n = scanner.queries.n_rows, width = scanner.rows.width
        cdef Doubt* doubt
        self.scanner, self.zoom = scanner, rounding.zoom
        self.k = <int32_t>scanner.pool.k if scanner.pool.ranks else 0
        self.slack, self.crowd = max(self.k, <int32_t>SLACK), self.k + self.k // 2 + 2 * RANKED
        cdef Py_ssize_t room = <Py_ssize_t>self.crowd + self.slack + PANEL
        cdef Py_ssize_t* rows = self.indices(n * room)
        self.queries = <float*>self.take(n * (width + 2 * room) * sizeof(float))
        self.doubts = <Doubt*>self.take(n * sizeof(Doubt))
        with nogil:
            for query in range(n):
                doubt = &self.doubts[query]
                doubt.own = rounding.row(scanner.queries, query, scanner.room, self.queries + query * width)
                doubt.floors, doubt.rows = self.queries + n * width + 2 * query * room, rows + query * room
                doubt.ceilings = doubt.floors + room
                doubt.cut, doubt.count, doubt.trigger = INFINITY, 0, self.k + self.slack
                scanner.pool.open(query)
                lower_cut(doubt, scanner.pool.bound * self.zoom)
        return 0

    cdef int measure(self, Py_ssize_t query) except -1 nogil:
        cdef Doubt* doubt = &self.doubts[query]
        self.scanner.pool.open(query)
        self.scanner.check_all(query, doubt.rows, doubt.count)
        lower_cut(doubt, self.scanner.pool.bound * self.zoom)
        doubt.count = 0
        return self.scanner.pool.close(query)

    cdef int finish(self, Py_ssize_t query) except -1 nogil:
        cdef Doubt* doubt = &self.doubts[query]
        cdef int32_t i, n_unsure
        thin(doubt, self.k)
        self.scanner.pool.open(query)
        n_unsure = doubt.count
        if self.scanner.pool.as_set and not self.scanner.pool.count:
            n_unsure = put_sure_last(doubt, self.k)
        for i in range(n_unsure, doubt.count):
            offer(self.scanner.pool, 0, doubt.rows[i])
        self.scanner.check_all(query, doubt.rows, n_unsure)
        return self.scanner.pool.close(query)

    cdef int note(
        self, Py_ssize_t query, const float* low, const float* products, Py_ssize_t start
    ) except -1 nogil:
        """List the panel's rows that are in doubt."""
        cdef Doubt* doubt = &self.doubts[query]
        cdef const float* high = low + PANEL
        cdef Py_ssize_t lane, count = doubt.count
        cdef uint64_t passed
        if start == 0 and 0 < self.k <= RANKED:
            lower_cut(doubt, <double>first_ceiling(high, products, self.k) + doubt.own.high)
        passed = passing_bits(low, products, doubt.cut, PANEL)
        while passed:
            lane = lowest_bit(passed)
            doubt.floors[count], doubt.rows[count] = less_twice(low[lane], products[lane]), start + lane
            doubt.ceilings[count] = less_twice(high[lane], products[lane])
            count, passed = count + 1, passed & (passed - 1)
        doubt.count = <int32_t>count
        if count >= doubt.trigger:
            thin(doubt, self.k)
            if doubt.count > self.crowd:
                self.measure(query)
            doubt.trigger = max(doubt.count, self.k) + self.slack
        return 0

    cdef inline int meet(self, Kind kind, const float* panel, Py_ssize_t start) except -1 nogil:
        """Take every query through one panel, and fetch the next meanwhile."""
        cdef float products[3 * PANEL]
        cdef Py_ssize_t i, query = 0, n = self.scanner.queries.n_rows, width = self.scanner.rows.width
        cdef Py_ssize_t step = 3 * PANEL // n + 1
        cdef const float* low = panel + width * PANEL
        cdef const float* coming = low + 2 * PANEL
        cdef int32_t counts
        while query + 3 <= n:
            counts = multiply_three(
                kind, panel, self.queries + query * width, width, self.doubts + query, products, coming, step
            )
            for i in range(3 if counts else 0):
                if counts >> 8 * i & 255:
                    self.note(query + i, low, products + i * PANEL, start)
            query, coming = query + 3, coming + width * step
        for query in range(query, n):
            multiply_one(kind, panel, self.queries + query * width, width, products)
            counts = 0
            for i in range(PANEL):
                counts += less_twice(low[i], products[i]) <= self.doubts[query].cut
            if counts:
                self.note(query, low, products, start)
        return self.tick(n * (width + 8) * PANEL // 8)


cdef class Panels(Workspace):
    """Room for these rows' panels, which `write` fills."""

    cdef Rows rows
    cdef Rounding rounding
    cdef float* values
    cdef Py_ssize_t size
    cdef readonly Py_ssize_t count

    def __init__(self, Rows rows, Rounding rounding):
        self.rows, self.rounding = rows, rounding
        self.size, self.count = (rows.width + 2) * PANEL, (rows.n_rows + PANEL - 1) // PANEL
        self.values = <float*>self.take(self.count * self.size * sizeof(float))

    def write(self, Py_ssize_t start, Py_ssize_t stop):
        """Places past the last row repeat it, with bounds that pass no test and lower no cut."""
        cdef Py_ssize_t first, i, j, last = self.rows.n_rows - 1, width = self.rows.width
        cdef Workspace scratch = Workspace()
        cdef double* moved = scratch.doubles(width)
        cdef float* rough = <float*>scratch.take(LINE * width * sizeof(float))
        cdef float* out
        cdef Square square
        with nogil:
            for first from start * PANEL <= first < stop * PANEL by LINE:
                out = self.values + first // PANEL * self.size + first % PANEL
                for i in range(LINE):
                    square = self.rounding.row(self.rows, min(first + i, last), moved, rough + i * width)
                    out[width * PANEL + i] = square.low if first + i <= last else NAN
                    out[(width + 1) * PANEL + i] = square.high if first + i <= last else INFINITY
                for j in range(width):
                    for i in range(LINE):
                        out[j * PANEL + i] = rough[i * width + j]

    def screen(self, Scanner scanner):
        cdef Passage passage = Passage.__new__(Passage)
        cdef Py_ssize_t i
        passage.begin(scanner, self.rounding)
        with nogil:
            for i in range(self.count if scanner.queries.n_rows else 0):
                if self.rounding.kind == MANHATTAN:
                    passage.meet(MANHATTAN, self.values + i * self.size, i * PANEL)
                elif self.rounding.kind == CHEBYSHEV:
                    passage.meet(CHEBYSHEV, self.values + i * self.size, i * PANEL)
                else:
                    passage.meet(EUCLIDEAN, self.values + i * self.size, i * PANEL)
            for i in range(scanner.queries.n_rows):
                passage.finish(i)
