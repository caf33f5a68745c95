"""A Cholesky factor that follows the support as coordinates enter and leave.

It keeps L·Lᵀ = H + diag(ridge), restricted to the slots in `member`, with L stored by column.
Golub and Van Loan, Matrix Computations, section 6.5.
"""

from libc.math cimport sqrt
from libc.string cimport memmove

from riata._core._workspace cimport piece_start, pieces_for
from riata._core.blas cimport add_products, solve_lower
from riata._core.vector cimport add_four, copy, dot, fill, larger, smaller

cdef enum:
    BATCH = 64  # slots that enter or leave in one pass over the factor
    FEW = 24  # members up to which a call of BLAS, with its lock and its packing, costs more than it saves
    FEW_VECTORS = 10  # and the vectors up to which it does, since it first copies the whole factor
    LINE = 8  # numbers in a cache line: loops that start on one run up to twice as fast

# A pivot is rounding noise below this share of its diagonal entry, and is held there.
cdef double SMALLEST_PIVOT = 1e-14


cdef inline Py_ssize_t line_end(Py_ssize_t j, Py_ssize_t size) noexcept nogil:
    return min((j | (LINE - 1)) + 1, size)


cdef inline void turn(double cosine, double sine, double* column, double* spill, Py_ssize_t n) noexcept nogil:
    cdef double old
    cdef Py_ssize_t i
    for i in range(n):
        old = column[i]
        column[i] = cosine * old + sine * spill[i]
        spill[i] = cosine * spill[i] - sine * old


cdef inline void rotate(double* column, double* spill, Py_ssize_t j, Py_ssize_t size) noexcept nogil:
    """The Givens rotation that zeroes spill[j] against column[j]."""
    cdef double length = sqrt(column[j] * column[j] + spill[j] * spill[j])
    cdef double cosine = column[j] / length, sine = spill[j] / length
    cdef Py_ssize_t edge = line_end(j, size)
    turn(cosine, sine, column + j, spill + j, edge - j)
    turn(cosine, sine, column + edge, spill + edge, size - edge)


cdef class Cholesky(Square):
    def __init__(self, Py_ssize_t n_slots):
        cdef Py_ssize_t slot
        super().__init__(n_slots)
        self.member, self.position = self.indices(n_slots), self.indices(n_slots)
        self.ridge, self.by_slot = self.doubles(n_slots), self.doubles(n_slots)
        for slot in range(n_slots):
            self.position[slot] = -1

    cdef int make_room(self, Py_ssize_t size) except -1 nogil:
        if size > self.stride:
            self.reserve(size)
            self.scratch = self.doubles(BATCH * self.stride)
        return 0

    cdef int append(
        self, GramQuadratic model, const Py_ssize_t* slots, Py_ssize_t count, const double* ridge
    ) except -1 nogil:
        """Add the slots last; `ridge` goes by slot, and the factor remembers it.

        After a single slot, `scratch` holds its row of L.
        """
        cdef Py_ssize_t old, width, a, b, stride
        cdef const double* products
        cdef double* row
        cdef double* corner
        self.make_room(self.size + count)
        stride = self.stride
        while count:
            old, width = self.size, min(count, <Py_ssize_t>BATCH)
            for b in range(width):
                self.member[old + b], self.position[slots[b]] = slots[b], old + b
                row, products = self.scratch + b * stride, model.row(slots[b])
                for a in range(old + b + 1):
                    row[a] = products[self.member[a]]
                row[old + b] += ridge[slots[b]]
                self.ridge[slots[b]] = ridge[slots[b]]
            corner = self.scratch + old
            if old + width <= FEW or width <= FEW_VECTORS:
                self.forward(self.scratch, width)
                for b in range(width):
                    row = self.scratch + b * stride
                    for a in range(b + 1):
                        row[old + a] -= dot(row, self.scratch + a * stride, old)
            elif old:
                self.n_entering = width
                self.share(solve_piece, <void*>self, pieces_for(old * old * width / 16.0, min(2, width // 8)))
                row = self.scratch
                add_products("T", width, width, old, -1, row, stride, row, stride, corner, stride)
            for b in range(width):
                row = corner + b * stride
                for a in range(b):
                    row[a] = (row[a] - dot(row, corner + a * stride, a)) / corner[a * stride + a]
                row[b] = sqrt(larger(
                    row[b] - dot(row, row, b), SMALLEST_PIVOT * model.curvature[slots[b]] + ridge[slots[b]]
                ))
            for a in range(old + width):
                for b in range(max(0, a - old), width):
                    self.entries[a * stride + old + b] = self.scratch[b * stride + a]
            self.size += width
            slots += width
            count -= width
            self.tick(old * old * (1 + width / 8.0))
        return 0

    cdef int remove(self, const Py_ssize_t* positions, Py_ssize_t count) except -1 nogil:
        """Drop the members at these increasing positions; the others keep their order."""
        cdef Py_ssize_t width, j, gone, kept, r, start, stop
        cdef const Py_ssize_t* leaving
        cdef double* column
        while count:
            width = min(count, <Py_ssize_t>BATCH)
            count -= width
            leaving, gone = positions + count, 0
            for j in range(self.size):
                column = self.entries + j * self.stride
                if gone < width and leaving[gone] == j:
                    copy(column + j, self.scratch + gone * self.stride + j, self.size - j)
                    self.position[self.member[j]] = -1
                    gone += 1
                    continue
                for r in range(gone):
                    rotate(column, self.scratch + r * self.stride, j, self.size)
                kept = j - gone
                for r in range(max(gone, 1), width + 1):
                    start = j if r == gone else leaving[r - 1] + 1
                    stop = leaving[r] if r < width else self.size
                    memmove(
                        self.entries + kept * self.stride + start - r, column + start,
                        (stop - start) * sizeof(double),
                    )
                self.member[kept] = self.member[j]
                self.position[self.member[kept]] = kept
            self.size -= width
            self.tick(self.size * self.size * width / 2.0)
        return 0

    cdef void truncate(self, Py_ssize_t size) noexcept nogil:
        while self.size > size:
            self.size -= 1
            self.position[self.member[self.size]] = -1

    cdef double least_pivot(self, GramQuadratic model) noexcept nogil:
        """The smallest share of any member's square that lies outside the span of those before it."""
        cdef Py_ssize_t i
        cdef double result = 1
        for i in range(self.size):
            result = smaller(result, self.entries[i * self.stride + i] ** 2 / model.curvature[self.member[i]])
        return result

    cdef void forward(self, double* vectors, Py_ssize_t count) noexcept nogil:
        """Overwrite vectors, in the members' order and a stride apart, with L⁻¹ times them."""
        cdef Py_ssize_t top, edge, i, j, k, size = self.size, stride = self.stride
        cdef const double* column
        cdef double* vector
        cdef double scale[LINE]
        for top from 0 <= top < size by LINE:
            edge = line_end(top, size)
            for k in range(count):
                vector = vectors + k * stride
                for j in range(top, edge):
                    column = self.entries + j * stride
                    vector[j] /= column[j]
                    scale[j - top] = -vector[j]
                    for i in range(j + 1, edge):
                        vector[i] -= vector[j] * column[i]
                for j in range(top, edge if edge < size else top, 4):
                    column = self.entries + j * stride + edge
                    add_four(
                        scale + j - top, column, column + stride, column + 2 * stride, column + 3 * stride,
                        vector + edge, size - edge,
                    )

    cdef void backward(self, double* vector) noexcept nogil:
        """Overwrite a vector with L⁻ᵀ times it."""
        cdef Py_ssize_t i, j, edge, size = self.size
        cdef const double* column
        cdef double below
        for j in reversed(range(size)):
            column, edge = self.entries + j * self.stride, line_end(j, size)
            below = dot(column + edge, vector + edge, size - edge) if edge < size else 0
            for i in reversed(range(j + 1, edge)):
                below += column[i] * vector[i]
            vector[j] = (vector[j] - below) / column[j]

    cdef void image(
        self, GramQuadratic model, const double* step, const double* products, double* out
    ) noexcept nogil:
        """Write H·step over all slots, given the members' step and their own part of the product.

        It reads the members' rows of H or the others' rows, whichever are fewer.
        """
        cdef Py_ssize_t i, slot
        if 2 * self.size <= model.size:
            model.spread(self.member, self.size, step, out)
            return
        fill(self.by_slot, 0, model.size)
        for i in range(self.size):
            self.by_slot[self.member[i]], out[self.member[i]] = step[i], products[i]
        for slot in range(model.size):
            if self.position[slot] < 0:
                out[slot] = dot(model.row(slot), self.by_slot, model.size)


cdef void solve_piece(void* factor, Py_ssize_t piece, Py_ssize_t n_pieces) noexcept nogil:
    cdef Py_ssize_t stride = (<Cholesky>factor).stride, count = (<Cholesky>factor).n_entering
    cdef Py_ssize_t first = piece_start(count, piece, n_pieces)
    solve_lower(
        "N", (<Cholesky>factor).size, (<Cholesky>factor).entries, stride,
        piece_start(count, piece + 1, n_pieces) - first, (<Cholesky>factor).scratch + first * stride, stride,
    )
