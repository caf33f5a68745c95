"""The matrix products of a network, dense and sparse.

Every entry is summed term by term in the order of k. So its bits do not depend on which rows share the call,
on how threads cut the work, or on whether zeros were stored. BLAS promises none of that, and at the size of a
mini-batch it spends much of its time packing.
"""

from libc.string cimport memmove

cdef extern from *:
    """
    #if defined(__AVX512F__)
    enum { riata_vector_bytes = 64, riata_registers = 32 };
    #elif defined(__AVX2__)
    enum { riata_vector_bytes = 32, riata_registers = 16 };
    #elif defined(__aarch64__)
    enum { riata_vector_bytes = 16, riata_registers = 32 };
    #else
    enum { riata_vector_bytes = 16, riata_registers = 16 };
    #endif
    """
    # This level's vector registers, which a tile's sums must not outgrow.
    enum:
        VECTOR_BYTES "riata_vector_bytes"
        REGISTERS "riata_registers"

cdef enum:
    TILE_ROWS = 6
    TILE_VECTORS = 4
    SLAB_DEPTH = 128  # deeper slabs reload the sums less often, until `right` leaves the first-level cache
    FEWEST_TILED = 3  # fewer rows would waste most of a tile
    TERMS = 64  # gathered at a time from a single row

# The size of each type is a tile's width in vectors, which the compiler must know to keep it in registers.
ctypedef struct One:
    char size[1]
ctypedef struct Two:
    char size[2]
ctypedef struct Three:
    char size[3]
ctypedef struct Four:
    char size[4]
ctypedef fused vectors:
    One
    Two
    Three
    Four


cdef void panel(
    const vectors* _width, Product shape, const real* left, const real* right, const real* start, real* out
) noexcept nogil:
    """One tile's width of the product, for every row. A last, short tile repeats its final row."""
    cdef Py_ssize_t width = sizeof(vectors) * VECTOR_BYTES // sizeof(real)
    # Each row takes a register for each vector and one for its factor, and `right` takes one more.
    cdef Py_ssize_t height = min((REGISTERS - 1) // (sizeof(vectors) + 1), <size_t>TILE_ROWS)
    cdef real sums[TILE_ROWS][64]
    cdef Py_ssize_t row[TILE_ROWS]
    cdef real a0, a1, a2, a3, a4, a5
    cdef const real* terms
    cdef const real* factors
    cdef const real* end = right + shape.depth * shape.right_step
    cdef Py_ssize_t top = 0, i, j, step = shape.left_step
    while top < shape.n_rows:
        for i in range(TILE_ROWS):
            row[i] = min(top + i, shape.n_rows - 1)
        for i in range(height):
            for j in range(width):
                sums[i][j] = start[row[i] * shape.start_step + j]
        terms, factors = right, left
        # A compiler that could count this loop would unroll it, and run out of registers.
        while terms != end:
            a0, a1, a2 = factors[row[0] * step], factors[row[1] * step], factors[row[2] * step]
            a3, a4, a5 = factors[row[3] * step], factors[row[4] * step], factors[row[5] * step]
            for j in range(width):
                sums[0][j] += a0 * terms[j]
                sums[1][j] += a1 * terms[j]
                sums[2][j] += a2 * terms[j]
                if height > 3:
                    sums[3][j] += a3 * terms[j]
                if height > 4:
                    sums[4][j] += a4 * terms[j]
                if height > 5:
                    sums[5][j] += a5 * terms[j]
            terms += shape.right_step
            factors += shape.depth_step
        for i in range(height):
            for j in range(width):
                out[row[i] * shape.out_step + j] = sums[i][j]
        top += height


cdef void slab(
    Product shape, const real* left, const real* right, const real* start, real* out
) noexcept nogil:
    cdef Py_ssize_t j = 0, count, lanes = VECTOR_BYTES // sizeof(real)
    while j < shape.width:
        count = min((shape.width - j) // lanes, <Py_ssize_t>TILE_VECTORS)
        if count == 4:
            panel(<Four*>NULL, shape, left, right + j, start + j, out + j)
        elif count == 3:
            panel(<Three*>NULL, shape, left, right + j, start + j, out + j)
        elif count == 2:
            panel(<Two*>NULL, shape, left, right + j, start + j, out + j)
        else:
            panel(<One*>NULL, shape, left, right + j, start + j, out + j)
        j += count * lanes


cdef void single_row(Product shape, const real* left, const real* right, real* out) noexcept nogil:
    """Add one row's product. Reading `right` is the whole cost, so rows that meet a zero are not read."""
    cdef real scale[TERMS]
    cdef Py_ssize_t chosen[TERMS]
    cdef Py_ssize_t k, count = 0
    for k in range(shape.depth):
        scale[count], chosen[count] = left[k * shape.depth_step], k
        count += scale[count] != 0
        if count == TERMS or k == shape.depth - 1:
            add_rows(count, &scale[0], chosen, right, shape.right_step, shape.width, out)
            count = 0


cdef void multiply(
    Product shape, const real* left, const real* right, const real* start, real* out
) noexcept nogil:
    """`start` may be `out`, or with a step of 0 one row for all."""
    cdef Py_ssize_t i, k, depth = shape.depth
    if shape.n_rows < FEWEST_TILED:
        for i in range(shape.n_rows):
            memmove(out + i * shape.out_step, start + i * shape.start_step, shape.width * sizeof(real))
            single_row(shape, left + i * shape.left_step, right, out + i * shape.out_step)
        return
    for k from 0 <= k < depth by SLAB_DEPTH:
        shape.depth = min(depth - k, <Py_ssize_t>SLAB_DEPTH)
        slab(shape, left + k * shape.depth_step, right + k * shape.right_step, start, out)
        start, shape.start_step = out, shape.out_step


cdef void add_rows(
    Py_ssize_t count, const real* scale, const Py_ssize_t* chosen, const real* rows, Py_ssize_t step,
    Py_ssize_t width, real* out,
) noexcept nogil:
    """out += Σ_k scale[k]·rows[chosen[k]]."""
    cdef Py_ssize_t j, k = 0
    cdef const real* x0
    cdef const real* x1
    cdef const real* x2
    cdef const real* x3
    cdef real s0, s1, s2, s3
    while k + 4 <= count:
        s0, s1, s2, s3 = scale[k], scale[k + 1], scale[k + 2], scale[k + 3]
        x0, x1 = rows + chosen[k] * step, rows + chosen[k + 1] * step
        x2, x3 = rows + chosen[k + 2] * step, rows + chosen[k + 3] * step
        for j in range(width):
            out[j] = out[j] + s0 * x0[j] + s1 * x1[j] + s2 * x2[j] + s3 * x3[j]
        k += 4
    while k < count:
        s0, x0 = scale[k], rows + chosen[k] * step
        for j in range(width):
            out[j] += s0 * x0[j]
        k += 1
