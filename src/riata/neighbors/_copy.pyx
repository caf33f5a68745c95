"""Passes that check rows as they come in, copy them, and bring them to length one."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from riata._core._workspace cimport MOST_PIECES, Workspace, piece_start, pieces_for
from riata._core.bits cimport greatest
from riata._core.elementary cimport Bits
from riata._core.vector cimport dot, larger, real

cdef enum:
    # Columns are turned into rows this many at a time: a cache line of each row.
    TURNED_COLUMNS = 8
    # More rows at a time read longer runs of each column, and fewer keep the rows in cache.
    TURNED_ROWS = 128


cdef struct Copy:
    const void* values
    bint single, by_columns
    Py_ssize_t n_rows, width
    double* out
    double sizes[MOST_PIECES]


cdef double copy_run(const real* values, double* out, Py_ssize_t n) noexcept nogil:
    """Copy, and return what `greatest` would."""
    cdef Bits item, result
    cdef int64_t best = 0
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = values[i]
        item.real = fabs(<double>values[i])
        best = max(best, <int64_t>item.whole)
    result.whole = best
    return result.real


cdef double copy_rows(const real* values, const Copy* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t i, j, top, bottom, left, n = job.n_rows, width = job.width
    cdef Py_ssize_t whole = width - width % TURNED_COLUMNS
    cdef double* out = job.out
    cdef double sizes[2]
    if not job.by_columns:
        return copy_run(values + start * width, out + start * width, (stop - start) * width)
    sizes[0] = 0
    for top from start <= top < stop by TURNED_ROWS:
        bottom = min(top + TURNED_ROWS, stop)
        for left from 0 <= left < whole by TURNED_COLUMNS:
            for i in range(top, bottom):
                for j in range(TURNED_COLUMNS):
                    out[i * width + left + j] = values[(left + j) * n + i]
        for j in range(whole, width):
            for i in range(top, bottom):
                out[i * width + j] = values[j * n + i]
        sizes[1] = greatest(out + top * width, (bottom - top) * width)
        sizes[0] = greatest(sizes, 2)
    return sizes[0]


cdef void copy_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Copy* job = <Copy*>context
    cdef Py_ssize_t start = piece_start(job.n_rows, piece, n_pieces)
    cdef Py_ssize_t stop = piece_start(job.n_rows, piece + 1, n_pieces)
    if job.out == NULL:
        job.sizes[piece] = greatest(<const double*>job.values + start, stop - start)
    elif job.single:
        job.sizes[piece] = copy_rows(<const float*>job.values, job, start, stop)
    else:
        job.sizes[piece] = copy_rows(<const double*>job.values, job, start, stop)


cdef double run(Copy* job) except? -1:
    cdef Py_ssize_t n_pieces = pieces_for(job.n_rows * job.width, job.n_rows)
    cdef Workspace threads = Workspace() if n_pieces > 1 else None
    with nogil:
        if n_pieces > 1:
            threads.share(copy_piece, job, n_pieces)
        else:
            copy_piece(job, 0, 1)
    return greatest(job.sizes, n_pieces)


def greatest_of(const double[::1] values):
    """The greatest absolute value, or NaN if there is one."""
    cdef Copy job
    if not values.shape[0]:
        return 0.0
    job.values, job.n_rows, job.width, job.out = &values[0], values.shape[0], 1, NULL
    return run(&job)


def copy_values(const real[::1] values, bint by_columns, double[:, ::1] out):
    """Fill `out` from its values, which lie by rows or by columns. Returns `greatest_of` them."""
    cdef Copy job
    if not values.shape[0]:
        return 0.0
    job.values, job.single, job.by_columns = &values[0], real is float, by_columns
    job.out, job.n_rows, job.width = &out[0, 0], out.shape[0], out.shape[1]
    return run(&job)


def normalise(double[::1] values, const Py_ssize_t[::1] starts):
    """Bring each row that is not all zeros to length one.

    Dividing by the greatest entry first keeps squares in range, and gives parallel rows the same bits.
    """
    cdef Py_ssize_t i, j, n
    cdef double* row
    cdef double size
    with nogil:
        for i in range(starts.shape[0] - 1):
            n = starts[i + 1] - starts[i]
            if n == 0:
                continue
            row = &values[starts[i]]
            size = greatest(row, n)
            for j in range(n if size > 0 else 0):
                row[j] /= size
            size = 1 / sqrt(larger(dot(row, row, n), 1))
            for j in range(n):
                row[j] *= size
