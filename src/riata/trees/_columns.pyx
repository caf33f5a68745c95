"""X as ranks. A split depends only on the order of a column's values, so ranks lose nothing.

A value's key is its place among the column's distinct values. A missing value's is one past the last.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memset

from riata._core.elementary cimport Bits

import numpy as np

# A small node's rows are far apart in every column, but each row's own keys share a few cache lines. So keys
# too large for the cache are also kept by row, if rows are short, for nodes under 1/SCATTERED of all rows.
cdef enum:
    CACHED_BYTES = 500_000
    LONGEST_ROW = 256
    SCATTERED = 12

# Hashing ranks a column several times sooner than sorting, if it has few distinct values and many rows for
# each. A column with more is given up as soon as that shows.
cdef enum:
    FEW_LEVELS = 255
    ROWS_PER_LEVEL = 6
    HASH_BITS = 11

ctypedef fused rank:
    uint8_t
    uint16_t
    uint32_t


cdef Py_ssize_t hash_ranks(
    const double* values, Py_ssize_t n, uint32_t* keys, double* levels, uint8_t* has_missing
) noexcept nogil:
    """The number of distinct values, or −1 if they are too many. Number 0 is for none, or NaN."""
    cdef uint8_t numbers[1 << HASH_BITS]
    cdef double met[FEW_LEVELS + 1]
    cdef uint32_t ranks[FEW_LEVELS + 1]
    cdef Py_ssize_t i, j, place, count = 0, most = min(FEW_LEVELS, n // ROWS_PER_LEVEL)
    cdef Bits value
    memset(numbers, 0, sizeof(numbers))
    has_missing[0] = False
    for i in range(n):
        value.real = values[i] + 0.0  # which makes −0 and 0 the same bits
        if value.real != value.real:
            keys[i], has_missing[0] = 0, True
            continue
        place = (value.whole ^ value.whole >> 32) * 0x9E3779B97F4A7C15ULL >> (64 - HASH_BITS)
        while numbers[place] and met[numbers[place]] != value.real:
            place = (place + 1) & ((1 << HASH_BITS) - 1)
        if not numbers[place]:
            if count == most:
                return -1
            count += 1
            numbers[place], met[count] = count, value.real
        keys[i] = numbers[place]
    ranks[0] = count
    for i in range(1, count + 1):
        place = 0
        for j in range(1, count + 1):
            place += met[j] < met[i]
        ranks[i], levels[place] = place, met[i]
    for i in range(n):
        keys[i] = ranks[keys[i]]
    return count


def rank_few(
    const double[:, ::1] values, uint32_t[:, ::1] keys, double[:, ::1] levels, uint32_t[::1] n_levels,
    uint8_t[::1] has_missing,
):
    """Rank those rows of `values` that have few distinct values, and list the others."""
    cdef Py_ssize_t j, count, n_left = 0
    cdef Py_ssize_t[::1] left = np.empty(values.shape[0], np.intp)
    with nogil:
        for j in range(values.shape[0]):
            count = hash_ranks(&values[j, 0], values.shape[1], &keys[j, 0], &levels[j, 0], &has_missing[j])
            n_levels[j], left[n_left] = count, j
            n_left += count < 0
    return np.asarray(left)[:n_left]


def rank_segments(
    const double[::1] values, const Py_ssize_t[::1] order, const int64_t[::1] starts,
    const Py_ssize_t[::1] chosen, uint32_t[::1] keys, double[::1] levels, uint32_t[::1] n_levels,
    uint8_t[::1] has_missing,
):
    """Find the keys and distinct values of the `chosen` segments. `order` has a run for each, which sorts it,
    counting from its start."""
    cdef Py_ssize_t j, c, start, place, i = 0
    cdef uint32_t count
    cdef double value, last
    with nogil:
        for c in range(chosen.shape[0]):
            j = chosen[c]
            start, count, last = starts[j], 0, 0
            has_missing[j] = False
            for _ in range(start, starts[j + 1]):
                place = start + order[i]
                i += 1
                value = values[place]
                if value != value:
                    keys[place], has_missing[j] = count, True
                    continue
                count += (count == 0) | (value != last)
                keys[place] = count - 1
                levels[start + count - 1] = last = value
            n_levels[j] = count


cdef inline void take(
    const rank* column, Py_ssize_t step, const int32_t* rows, Py_ssize_t n, uint32_t* keys
) noexcept nogil:
    # Volatile stops the compiler from packing the keys into vectors, which is slower than storing each.
    cdef volatile uint32_t* out = keys
    cdef Py_ssize_t i
    for i in range(0, n - 3, 4):
        out[i] = column[rows[i] * step]
        out[i + 1] = column[rows[i + 1] * step]
        out[i + 2] = column[rows[i + 2] * step]
        out[i + 3] = column[rows[i + 3] * step]
    for i in range(n & ~3, n):
        out[i] = column[rows[i] * step]


cdef class Columns:
    """The keys of every column. Nothing changes them, so all trees and threads share one copy."""

    def __init__(self, n_rows, levels, level_starts, n_levels, has_missing, categorical):
        self.n_rows, self.n_features = n_rows, len(n_levels)
        self.levels, self.level_starts, self.n_levels = levels, level_starts, n_levels
        self.has_missing, self.categorical = has_missing, categorical

    def hold_dense(self, ranks):
        cdef const uint8_t[:, ::1] raw = ranks.view("u1")
        self.ranks, self.dense, self.width = ranks, <const char*>&raw[0, 0], ranks.itemsize
        if ranks.nbytes > CACHED_BYTES and self.n_features * self.width <= LONGEST_ROW:
            self.ranks_by_row = np.ascontiguousarray(ranks.T)
            raw = self.ranks_by_row.view("u1")
            self.transposed = <const char*>&raw[0, 0]

    def hold_sparse(self, zero_key, by_column, by_row):
        self.is_sparse, self.zero_key = True, zero_key
        self.column_starts, self.column_rows, self.column_keys = by_column
        self.row_starts, self.row_columns, self.row_keys = by_row

    cdef void gather(
        self, Py_ssize_t feature, const int32_t* rows, Py_ssize_t n, uint32_t* keys
    ) noexcept nogil:
        """The keys of some rows of a dense column."""
        cdef const char* column = self.dense + feature * self.n_rows * self.width
        cdef Py_ssize_t step = 1
        if self.transposed != NULL and n * SCATTERED < self.n_rows:
            column, step = self.transposed + feature * self.width, self.n_features
        if self.width == 1:
            take(<const uint8_t*>column, step, rows, n, keys)
        elif self.width == 2:
            take(<const uint16_t*>column, step, rows, n, keys)
        else:
            take(<const uint32_t*>column, step, rows, n, keys)

    cdef double level(self, Py_ssize_t feature, uint32_t key) noexcept nogil:
        return self.levels[self.level_starts[feature] + key]

    def incomplete(self):
        """The columns that have a missing value."""
        return np.flatnonzero(self.has_missing).tolist()
