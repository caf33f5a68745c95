"""Dense or compressed rows, and the exact key between two of them."""

from libc.math cimport fabs

from riata._core.vector cimport LANES, clear_lanes, dot, fill, larger, prefetch, sum_lanes
from riata.neighbors._metric cimport (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    MANHATTAN,
    MINKOWSKI,
    Kind,
    joined,
    kind_of,
    power_norm,
)

# Above this cosine, 1 − cos cancels, and half the squared chord is the accurate form. Below it, 1 − cos
# keeps all rows that share no column exactly tied.
cdef double NEARLY_PARALLEL = 0.9


cdef inline double dense_key(
    Kind kind, const double* x, const double* y, const double* weight, Py_ssize_t n
) noexcept nogil:
    cdef double lanes[LANES]
    cdef double rest = 0
    cdef Py_ssize_t i = 0, lane
    clear_lanes(lanes)
    while i + LANES <= n:
        for lane in range(LANES):
            lanes[lane] = joined(kind, lanes[lane], x[i + lane] - y[i + lane], weight[i + lane])
        i += LANES
    for lane in range(i, n):
        rest = joined(kind, rest, x[lane] - y[lane], weight[lane])
    if kind != CHEBYSHEV:
        return sum_lanes(lanes) + rest
    for lane in range(LANES):
        rest = larger(rest, lanes[lane])
    return rest


cdef inline double sparse_key(
    Kind kind, Rows left, Py_ssize_t i, Rows right, Py_ssize_t j, double power, const double* weight,
    double* room,
) noexcept nogil:
    """Spell out one row in `room`, and take its entries back out: first those that the other row shares.

    Unlike a merge of the two, no step waits on a comparison.
    """
    cdef Kind summed = EUCLIDEAN if kind == COSINE else kind
    cdef Py_ssize_t entry, column, side, count = 0
    cdef const Py_ssize_t* columns
    cdef double* sizes = room + left.width
    cdef double x, y, key = 0, product = 0
    for entry in range(right.starts[j], right.starts[j + 1]):
        room[right.columns[entry]] = right.values[entry]
    for side in range(2):
        columns = right.columns if side else left.columns
        for entry in range(
            right.starts[j] if side else left.starts[i], right.starts[j + 1] if side else left.starts[i + 1]
        ):
            column = columns[entry]
            x, y = 0 if side else left.values[entry], room[column]
            room[column] = 0
            if kind == MINKOWSKI:
                sizes[count] = fabs(x - y) * weight[column]
                count += 1
            else:
                key = joined(summed, key, x - y, weight[column])
                product += x * y
    if kind == COSINE:
        return key / 2 if product > NEARLY_PARALLEL else 1 - product
    return power_norm(sizes, count, power) if kind == MINKOWSKI else key


cdef class Rows:
    """A view of a C-ordered array, or of the (values, sorted columns, starts) of compressed rows."""

    def __init__(self, arrays, Py_ssize_t width):
        cdef const double[:, ::1] matrix
        cdef const double[::1] values
        cdef const Py_ssize_t[::1] columns, starts
        self.arrays, self.width = arrays, width
        if isinstance(arrays, tuple):
            values, columns, starts = arrays
            self.values, self.columns, self.starts = &values[0], &columns[0], &starts[0]
            self.n_rows = starts.shape[0] - 1
        else:
            matrix = arrays
            self.values, self.n_rows = &matrix[0, 0], matrix.shape[0]

    cdef void fetch(self, Py_ssize_t i) noexcept nogil:
        """Ask for the start of a row. The processor sees for itself that the rest will follow."""
        cdef Py_ssize_t line, first = i * self.width if self.starts == NULL else self.starts[i]
        for line in range(4):
            prefetch(self.values + first + 8 * line)

    cdef const double* dense(self, Py_ssize_t i, double* room) noexcept nogil:
        """Row i, spelt out in `room` if it has to be."""
        cdef Py_ssize_t entry
        if self.starts == NULL:
            return self.values + i * self.width
        fill(room, 0, self.width)
        for entry in range(self.starts[i], self.starts[i + 1]):
            room[self.columns[entry]] = self.values[entry]
        return room

    cdef double key(
        self, Py_ssize_t i, Rows other, Py_ssize_t j, double power, const double* weight, double* room
    ) noexcept nogil:
        """Between row i and row j of `other`, which is stored the same way.

        `room` is three rows long. For compressed rows the first of those is zero, before and after.
        """
        cdef Kind kind = kind_of(power)
        cdef Py_ssize_t column, n = self.width
        cdef double product
        if self.starts != NULL:
            if kind == EUCLIDEAN:
                return sparse_key(EUCLIDEAN, self, i, other, j, power, weight, room)
            if kind == MANHATTAN:
                return sparse_key(MANHATTAN, self, i, other, j, power, weight, room)
            return sparse_key(kind, self, i, other, j, power, weight, room)
        cdef const double* x = self.values + i * n
        cdef const double* y = other.values + j * n
        if kind == EUCLIDEAN:
            return dense_key(EUCLIDEAN, x, y, weight, n)
        if kind == MANHATTAN:
            return dense_key(MANHATTAN, x, y, weight, n)
        if kind == CHEBYSHEV:
            return dense_key(CHEBYSHEV, x, y, weight, n)
        if kind == COSINE:
            product = dot(x, y, n)
            return dense_key(EUCLIDEAN, x, y, weight, n) / 2 if product > NEARLY_PARALLEL else 1 - product
        for column in range(n):
            room[column] = fabs(x[column] - y[column]) * weight[column]
        return power_norm(room, n, power)
