"""Local fits along one sorted column, in constant time each.

On either side of a query the kernel is a polynomial, so the normal equations are combinations of the
moments Σ tᵐ and Σ tᵐ·y of the rows on that side, and those change by a row or so from one query to the
next. They are taken about a nearby anchor, in units of the radius, and begun afresh whenever the query
has moved a quarter of it; so |t| ≤ 1.5 and little cancels. A query whose equations are ill-conditioned
gets NaN, and is left to a slower way.
"""

from libc.math cimport NAN, fabs

from riata._core._workspace cimport Workspace
from riata._core.vector cimport fill, larger, smaller
from riata.neighbors._equations cimport Equations, solve
from riata.neighbors._kernels cimport EPANECHNIKOV, TRICUBE, UNIFORM

cdef enum:
    # The squared tricube has degree 18, and products of quadratic terms add 4.
    MOMENTS = 24

# A longer stride begins afresh less often, and lets more digits cancel.
cdef double STRIDE = 0.25
# Rounding scales with all that was ever added. A pivot or a remainder under this share of it is not trusted.
cdef double TRUSTED = 1e-4


cdef struct Side:
    double weight[MOMENTS]
    double target[MOMENTS]
    double square[MOMENTS]


def window_radii(const double[::1] x, const Py_ssize_t[::1] last, const double[::1] queries, double[::1] out):
    """For rising queries, the least radius that covers some window of rows from i to last[i]."""
    cdef Py_ssize_t i, first = 0, final = last.shape[0] - 1
    cdef double q
    with nogil:
        for i in range(queries.shape[0]):
            q = queries[i]
            while first < final and x[last[first]] - q < q - x[first]:
                first += 1
            out[i] = larger(x[last[first]] - q, q - x[first])
            if first:
                out[i] = smaller(out[i], larger(x[last[first - 1]] - q, q - x[first - 1]))


cdef inline void multiply(
    const double* a, Py_ssize_t n_a, const double* b, Py_ssize_t n_b, double* out
) noexcept nogil:
    cdef Py_ssize_t i, j
    fill(out, 0, n_a + n_b - 1)
    for i in range(n_a):
        for j in range(n_b):
            out[i + j] += a[i] * b[j]


cdef inline void kernel_polynomial(int kernel, double a, double b, double* out) noexcept nogil:
    """The coefficients in t of the kernel at u = a + b·t."""
    cdef double base[4]
    cdef double square[7]
    if kernel == TRICUBE:
        base[0], base[1], base[2], base[3] = 1 - a * a * a, -3 * a * a * b, -3 * a * b * b, -b * b * b
        multiply(base, 4, base, 4, square)
        multiply(base, 4, square, 7, out)
    elif kernel == EPANECHNIKOV:
        out[0], out[1], out[2] = 1 - a * a, -2 * a * b, -b * b
    else:
        out[0] = 1


cdef inline void combine(
    const double* polynomial, Py_ssize_t length, const double* moments, Py_ssize_t n_sums, double* sums
) noexcept nogil:
    cdef Py_ssize_t m, j
    cdef double total
    for j in range(n_sums):
        total = 0
        for m in range(length):
            total += polynomial[m] * moments[m + j]
        sums[j] += total


cdef class Slider(Workspace):
    """`x` rises. `count` is each row's weight, and `trust` its robustness weight."""

    cdef const double[::1] x, y, count, trust
    cdef int degree, kernel
    cdef Py_ssize_t length
    cdef bint detailed
    cdef Side sides[2]
    cdef double anchor, unit, level
    # Of the weights, and of their products with |y − level|: all that was added, and what is still there.
    cdef double added_weight, added_size, size, mass

    def __init__(
        self, const double[::1] x, const double[::1] y, const double[::1] count, const double[::1] trust,
        int degree, int kernel,
    ):
        self.x, self.y, self.count, self.trust, self.degree, self.kernel = x, y, count, trust, degree, kernel
        self.length = 10 if kernel == TRICUBE else 3 if kernel == EPANECHNIKOV else 1

    cdef inline void move(self, Py_ssize_t row, Side* side, double sign) noexcept nogil:
        """Add a row to a side, or take it away."""
        cdef double powers[MOMENTS]
        cdef double t = (self.x[row] - self.anchor) / self.unit, t2 = t * t, t4 = t2 * t2
        cdef double weight = sign * self.count[row] * self.trust[row], y = self.y[row] - self.level
        cdef Py_ssize_t m
        powers[0], powers[1], powers[2], powers[3] = weight, weight * t, weight * t2, weight * t * t2
        for m in range(4, MOMENTS):
            powers[m] = powers[m - 4] * t4
        for m in range(14):
            side.weight[m] += powers[m]
            side.target[m] += powers[m] * y
        if self.detailed:
            for m in range(MOMENTS):
                side.square[m] += powers[m] * self.trust[row]
        self.mass += sign * self.count[row]
        self.size += weight * fabs(y)
        self.added_weight += larger(weight, 0)
        self.added_size += larger(weight, 0) * fabs(y)

    cdef void restart(
        self, double q, double radius, Py_ssize_t low, Py_ssize_t middle, Py_ssize_t high
    ) noexcept nogil:
        cdef Py_ssize_t row
        self.anchor, self.unit, self.level = q, radius, self.y[min(middle, high - 1)]
        self.added_weight = self.added_size = self.size = self.mass = 0
        fill(<double*>self.sides, 0, 6 * MOMENTS)
        for row in range(low, high):
            self.move(row, &self.sides[row >= middle], 1)

    cdef bint fit_at(
        self, double q, double radius, Py_ssize_t own, bint leave_out, double* out, Py_ssize_t n_out
    ) noexcept nogil:
        """Combine the moments into the equations at q, and `solve` them."""
        cdef double polynomial[10]
        cdef double squared[19]
        cdef Equations given
        cdef Py_ssize_t j, side, n = self.degree + 1
        cdef double sign, term, tau = (q - self.anchor) / self.unit, ratio = self.unit / radius
        given.at, given.unit, given.level = tau, self.unit, self.level
        given.own_weight = self.count[own] * self.trust[own] if own >= 0 else 0
        term = -given.own_weight if leave_out else 0
        for j in range(5):
            given.sums[j], given.squares[j], term = term, 0, term * tau
        for j in range(3):
            given.right[j] = given.sums[j] * (self.y[own] - self.level) if leave_out else 0
            given.least[j] = TRUSTED * self.added_weight
        for side in range(2):
            sign = ratio if side else -ratio
            kernel_polynomial(self.kernel, -sign * tau, sign, polynomial)
            combine(polynomial, self.length, self.sides[side].weight, 2 * n - 1, given.sums)
            combine(polynomial, self.length, self.sides[side].target, n, given.right)
            if self.detailed:
                multiply(polynomial, self.length, polynomial, self.length, squared)
                combine(squared, 2 * self.length - 1, self.sides[side].square, 2 * n - 1, given.squares)
        return solve(&given, n, out, n_out)

    def fit(
        self, const double[::1] queries, const double[::1] radii, double mass, Py_ssize_t first_own,
        bint leave_out, double[:, ::1] out,
    ):
        """Fit at rising queries, which are the rows from `first_own` on unless that is negative.

        A uniform window must hold just `mass`, if that is finite: otherwise rows tie at its edge.
        """
        cdef Py_ssize_t i, row, n = self.x.shape[0], low = 0, middle = 0, high = 0
        cdef Py_ssize_t old_low, old_middle, old_high
        cdef bint tied, fresh = False, closed = self.kernel == UNIFORM
        cdef const double* x = &self.x[0]
        cdef double q, radius
        self.detailed = out.shape[1] > 1
        with nogil:
            for i in range(queries.shape[0]):
                q, radius, old_low, old_middle, old_high = queries[i], radii[i], low, middle, high
                while middle < n and x[middle] < q:
                    middle += 1
                while low < middle and (q - x[low] > radius if closed else q - x[low] >= radius):
                    low += 1
                high = max(high, middle)
                while high < n and (x[high] - q <= radius if closed else x[high] - q < radius):
                    high += 1
                if low == high or radius == 0:
                    out[i, 0], fresh = NAN, False
                    continue
                fresh = fresh and q - self.anchor <= STRIDE * self.unit
                if fresh:
                    for row in range(old_high, high):
                        self.move(row, &self.sides[1], 1)
                    for row in range(old_middle, middle):
                        self.move(row, &self.sides[1], -1)
                        self.move(row, &self.sides[0], 1)
                    for row in range(old_low, low):
                        self.move(row, &self.sides[0], -1)
                if not fresh or self.size < TRUSTED * self.added_size:
                    self.restart(q, radius, low, middle, high)
                    self.tick(40 * (high - low))
                    fresh = True
                tied = closed and mass < 1e300 and not fabs(self.mass - mass) <= 1e-12 * mass
                if tied or not self.fit_at(
                    q, radius, first_own + i if first_own >= 0 else -1, leave_out, &out[i, 0], out.shape[1]
                ):
                    out[i, 0] = NAN
                self.tick(400)
