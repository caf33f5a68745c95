"""X as ranks. A split depends only on the order of a column's values, so ranks lose nothing.

A value's key is its place among the column's distinct values. A missing value's is one past the last.
"""

from libc.stdint cimport uint16_t

import numpy as np

# A small node's rows are far apart in every column, but each row's own keys share a few cache lines. So keys
# too large for the cache are also kept by row, if rows are short, for nodes under 1/SCATTERED of all rows.
cdef enum:
    CACHED_BYTES = 500_000
    LONGEST_ROW = 256
    SCATTERED = 12

ctypedef fused rank:
    uint8_t
    uint16_t
    uint32_t


def rank_segments(
    const double[::1] values, const Py_ssize_t[::1] order, const int64_t[::1] starts,
    uint32_t[::1] keys, double[::1] levels, uint32_t[::1] n_levels, uint8_t[::1] has_missing,
):
    """Find the keys and distinct values of each segment. `order` sorts each one, counting from its start."""
    cdef Py_ssize_t j, i, start, place
    cdef uint32_t count
    cdef double value, last
    with nogil:
        for j in range(starts.shape[0] - 1):
            start, count, last = starts[j], 0, 0
            has_missing[j] = False
            for i in range(start, starts[j + 1]):
                place = start + order[i]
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
