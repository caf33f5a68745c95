"""X·coefᵀ + intercept for a prediction, in one pass that also checks X."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t
from scipy.linalg.cython_blas cimport dgemm, dgemv

from riata._core._buffer cimport Buffer, Compressed, hold, hold_compressed, index, lines_in_range
from riata._core._workspace cimport MOST_PIECES, Workspace, piece_start, pieces_for
from riata._core.row_sums cimport (
    LONGEST_SHORT_ROW, ROW_LANES, TILE_ROWS,
    add_float_columns, add_float_rows, add_sparse_outputs, add_sparse_rows,
)
from riata._core.vector cimport copy, fill, total

from numpy import empty, zeros

from riata._core.threads import using_threads

cdef enum:
    TILE = 4096  # numbers widened from float32 at a time: they stay in the first-level cache
# Numbers of float64 in one call of BLAS: enough to hide the call, and too few for it to start threads.
cdef Py_ssize_t BLOCK = 1 << 15
# Rows in a block, at least, so that reading the coefficients or starting down a column costs little.
cdef Py_ssize_t FEWEST_ROWS = 32
# Below this work, letting go of the GIL and asking for threads cost more than they give.
cdef double LITTLE_WORK = 1e5
# The work between looks at Ctrl-C.
cdef double BURST = 5e8


cdef struct Job:
    const void* values
    const void* indices
    const void* starts
    Py_ssize_t n_rows, n_columns, n_entries, n_outputs
    char kind
    bint by_row
    # Output k's coefficient for column j is coef[k·output_step + j·column_step].
    const double* coef
    Py_ssize_t output_step, column_step
    # Whether each column's coefficients lie together, with spare lanes after the last.
    bint padded
    const double* intercept
    Py_ssize_t intercept_step
    double* out
    # The lines in hand: rows, or the columns of a CSC matrix.
    Py_ssize_t first, count
    bint malformed[MOST_PIECES]
    bint unbounded[MOST_PIECES]


cdef inline void begin_rows(const Job* job, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef Py_ssize_t k, done = job.n_outputs, size = (bottom - top) * job.n_outputs
    cdef double* out = job.out + top * job.n_outputs
    if done == 1 or not size:
        fill(out, job.intercept[0], size)
        return
    for k in range(done):
        out[k] = job.intercept[k * job.intercept_step]
    while done < size:
        copy(out, out + done, min(done, size - done))
        done *= 2


cdef inline bint rows_unbounded(const Job* job, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    return not isfinite(total(job.out + top * job.n_outputs, (bottom - top) * job.n_outputs))


cdef void add_block(
    const Job* job, double* block, int stride, int height, int width, Py_ssize_t top, Py_ssize_t left
) noexcept nogil:
    cdef double one = 1
    cdef double* coef = <double*>job.coef + left * job.column_step
    cdef double* out = job.out + top * job.n_outputs
    cdef int step = 1, n_outputs = job.n_outputs, coef_stride = max(job.output_step, job.column_step)
    cdef char coef_form = c"T" if job.column_step == 1 else c"N", form = c"N" if job.by_row else c"T"
    if n_outputs > 1:
        dgemm(
            &coef_form, &form, &n_outputs, &height, &width,
            &one, coef, &coef_stride, block, &stride, &one, out, &n_outputs,
        )
    elif job.by_row:
        dgemv("T", &width, &height, &one, block, &stride, coef, &step, &one, out, &step)
    else:
        dgemv("N", &height, &width, &one, block, &stride, coef, &step, &one, out, &step)


cdef inline void widen(
    const float* x, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t length, double* out
) noexcept nogil:
    cdef Py_ssize_t line, i
    if stride == length:
        count, length = 1, count * length
    for line in range(count):
        for i in range(length):
            out[line * length + i] = x[line * stride + i]


cdef void dense_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef double tile[TILE]
    cdef Py_ssize_t p = job.n_columns, room = BLOCK if job.kind == c"d" else TILE
    cdef Py_ssize_t fewest = 8 * FEWEST_ROWS if not job.by_row else FEWEST_ROWS if job.n_outputs > 1 else 4
    cdef Py_ssize_t tall = max(room // max(p, job.n_outputs), fewest), wide = room // tall
    cdef Py_ssize_t stride = p if job.by_row else job.n_rows, top, left, height, width, corner
    cdef Py_ssize_t bottom = job.first + piece_start(job.count, piece + 1, n_pieces)
    for top from job.first + piece_start(job.count, piece, n_pieces) <= top < bottom by tall:
        height = min(tall, bottom - top)
        begin_rows(job, top, top + height)
        for left from 0 <= left < p by wide:
            width, corner = min(wide, p - left), top * p + left if job.by_row else left * stride + top
            if job.kind == c"d":
                add_block(job, <double*>job.values + corner, stride, height, width, top, left)
            elif job.by_row:
                widen(<float*>job.values + corner, stride, height, width, tile)
                add_block(job, tile, width, height, width, top, left)
            else:
                widen(<float*>job.values + corner, stride, width, height, tile)
                add_block(job, tile, height, height, width, top, left)
        job.unbounded[piece] |= rows_unbounded(job, top, top + height)


cdef void float_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    """One output, for which widening the numbers first would cost as much as the product."""
    cdef Job* job = <Job*>context
    cdef const float* x = <const float*>job.values
    cdef Py_ssize_t top, height, p = job.n_columns
    cdef Py_ssize_t bottom = job.first + piece_start(job.count, piece + 1, n_pieces)
    for top from job.first + piece_start(job.count, piece, n_pieces) <= top < bottom by TILE:
        height = min(<Py_ssize_t>TILE, bottom - top)
        begin_rows(job, top, top + height)
        if job.by_row:
            add_float_rows(x + top * p, height, p, job.coef, job.out + top)
        else:
            add_float_columns(x + top, height, p, job.n_rows, job.coef, job.out + top)
        job.unbounded[piece] |= rows_unbounded(job, top, top + height)


cdef void add_lines(
    const Job* job, const index* indices, const index* starts, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef const double* values = <const double*>job.values
    cdef const double* coef = job.coef
    cdef double* out = job.out
    cdef Py_ssize_t line, at, i, j, k, width = job.n_outputs
    cdef Py_ssize_t output_step = job.output_step, column_step = job.column_step
    cdef double value
    if job.by_row:
        begin_rows(job, first, last)
    if width == 1 and job.by_row:
        add_sparse_rows(values, indices, starts + first, last - first, coef, out + first)
    elif width == 1:
        for line in range(first, last):
            value = coef[line]
            for at in range(starts[line], starts[line + 1]):
                out[indices[at]] += value * values[at]
    elif job.by_row and job.padded:
        add_sparse_outputs(values, indices, starts + first, last - first, coef, width, out + first * width)
    else:
        for line in range(first, last):
            for at in range(starts[line], starts[line + 1]):
                i, j = line if job.by_row else indices[at], indices[at] if job.by_row else line
                for k in range(width):
                    out[i * width + k] += values[at] * coef[k * output_step + j * column_step]


cdef bint add_checked(
    const Job* job, const index* indices, const index* starts, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef Py_ssize_t top, bottom, line_length = job.n_columns if job.by_row else job.n_rows
    for top from first <= top < last by TILE_ROWS:
        bottom = min(top + TILE_ROWS, last)
        if not lines_in_range(indices, starts + top, bottom - top, job.n_entries, line_length):
            return False
        add_lines(job, indices, starts, top, bottom)
    return True


cdef void sparse_piece(void* context, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t first = job.first + piece_start(job.count, piece, n_pieces)
    cdef Py_ssize_t last = job.first + piece_start(job.count, piece + 1, n_pieces)
    if job.kind == c"i":
        job.malformed[piece] |= not add_checked(job, <int32_t*>job.indices, <int32_t*>job.starts, first, last)
    else:
        job.malformed[piece] |= not add_checked(job, <int64_t*>job.indices, <int64_t*>job.starts, first, last)
    if job.by_row and not job.malformed[piece]:
        job.unbounded[piece] |= rows_unbounded(job, first, last)


cdef int run(Job* job, object n_jobs) except -1:
    cdef bint dense = job.starts == NULL, scatters = not (dense or job.by_row)
    cdef Py_ssize_t n_lines = job.n_columns if scatters else job.n_rows, first, height
    cdef double work = job.n_entries * (1 + job.n_outputs / 8.0) * (1 if dense else 4)
    cdef Workspace workspace
    task = dense_piece if dense else sparse_piece
    if job.kind == c"f" and job.n_outputs == 1:
        task = float_piece
    work += 2.0 * job.n_rows * job.n_outputs
    if scatters:
        begin_rows(job, 0, job.n_rows)
    if work < LITTLE_WORK:
        job.first, job.count = 0, n_lines
        task(job, 0, 1)
    else:
        height = 1 + <Py_ssize_t>(n_lines * min(1, BURST / work))
        with using_threads(n_jobs):
            workspace = Workspace()
            with nogil:
                for first from 0 <= first < n_lines by height:
                    job.first, job.count = first, min(height, n_lines - first)
                    workspace.share(task, job, 1 if scatters else pieces_for(work, job.count))
                    workspace.tick(min(work, BURST))
    if scatters:
        job.unbounded[0] = rows_unbounded(job, 0, job.n_rows)
    return 0


def affine(X, coef, intercept, n_jobs=None, bint finite=True):
    """X @ coef.T + intercept, for coefficients of one or two axes and one intercept or one for each output.

    It returns None unless X is a non-empty `Matrix`, or a SciPy matrix like one, and the others are float64
    of the right shapes. With `finite`, it also does so if the result may hold NaN or infinity.
    """
    cdef Job job
    cdef Buffer dense = hold(X), weights = hold(coef), given, out
    cdef Compressed compressed = None
    cdef double only_intercept
    cdef Py_ssize_t piece
    if dense.kind in b"fd" and dense.view.ndim == 2 and max(dense.view.shape[0], dense.view.shape[1]) < 2**31:
        job.values, job.starts, job.kind, job.by_row = dense.view.buf, NULL, dense.kind, dense.by_row
        job.n_rows, job.n_columns = dense.view.shape[0], dense.view.shape[1]
        job.n_entries = job.n_rows * job.n_columns
    elif (compressed := hold_compressed(X)) is not None:
        job.values, job.n_entries = compressed.values.view.buf, compressed.values.view.shape[0]
        job.indices, job.starts = compressed.indices.view.buf, compressed.starts.view.buf
        job.kind, job.by_row = compressed.indices.kind, compressed.by_row
        job.n_rows = compressed.n_lines if job.by_row else compressed.line_length
        job.n_columns = compressed.line_length if job.by_row else compressed.n_lines
    else:
        return None
    if weights.kind != c"d" or not 1 <= weights.view.ndim <= 2 or not (job.n_rows and weights.view.len):
        return None
    if weights.view.shape[weights.view.ndim - 1] != job.n_columns:
        return None
    job.n_outputs = weights.view.shape[0] if weights.view.ndim == 2 else 1
    # Each column's coefficients should lie together. BLAS, too, then spares itself a copy of short rows.
    job.padded = job.n_outputs > 1 and (
        job.n_entries > 2 * job.n_columns if compressed is not None
        else job.by_row and job.n_columns <= LONGEST_SHORT_ROW < job.n_rows
    )
    if job.padded:
        spacious = zeros((job.n_columns + ROW_LANES, job.n_outputs))
        spacious[:job.n_columns] = coef.T
        weights = hold(spacious.T)
    job.coef = <double*>weights.view.buf
    job.output_step = job.n_columns if weights.by_row else 1
    job.column_step = 1 if weights.by_row else job.n_outputs
    if isinstance(intercept, float):
        only_intercept = intercept
        job.intercept, job.intercept_step = &only_intercept, 0
    else:
        given = hold(intercept)
        if given.kind != c"d" or given.view.ndim != 1 or given.view.shape[0] != job.n_outputs:
            return None
        job.intercept, job.intercept_step = <double*>given.view.buf, 1
    result = empty(job.n_rows) if weights.view.ndim == 1 else empty((job.n_rows, job.n_outputs))
    out = hold(result)
    job.out = <double*>out.view.buf
    for piece in range(MOST_PIECES):
        job.malformed[piece] = job.unbounded[piece] = False
    run(&job, n_jobs)
    for piece in range(MOST_PIECES):
        if job.malformed[piece] or (finite and job.unbounded[piece]):
            return None
    return result
