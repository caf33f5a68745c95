"""Sequential minimal optimisation on one working set, whose kernel matrix is at hand.

It maximises Σ sign·coef − ½ coefᵀ K coef within low ≤ coef ≤ high, keeping Σ coef. Pairs are chosen by
second-order gain: Fan, Chen and Lin (2005).
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from riata._core._workspace cimport Workspace
from riata._core.vector cimport add_scaled, dot, fill, larger, smaller, total
from riata.svm._objective cimport Objective, Primal, relative_gap

import numpy as np

from riata.svm.objective import Answer, InseparableError


cdef union Bits:
    double real
    int64_t whole

cdef enum:
    PLACES = 2047  # the low bits of a key, which hold its place: a working set has no more rows than this

# Added to the gradient of a coefficient that cannot move that way.
cdef double BARRED = 1e300
# Between looks at the gap, the worst violation falls by this much. A look costs as much as some 30 steps.
cdef double REDUCTION = 0.3
# Work that costs less than the call around it, and so is spent whatever `tol` is.
cdef double FREE_WORK = 5e4

OVERFLOW = "the kernel's values overflow; scale the columns of X, or lower gamma or degree"


cdef inline int64_t key(double value, Py_ssize_t place) noexcept nogil:
    """An integer that sorts as `value` does and names its place, so that an argmax vectorises."""
    cdef Bits bits
    bits.real = value
    return ((bits.whole ^ ((bits.whole >> 63) & INT64_MAX)) | PLACES) - place


cdef inline Py_ssize_t place_of(int64_t best) noexcept nogil:
    return PLACES - (best & PLACES)


cdef Py_ssize_t move_and_find_steepest(
    double* gradient, double step, double level, const double* raised, const double* lowered,
    const double* no_rise, Py_ssize_t n,
) noexcept nogil:
    """Taking a common level off the gradient keeps its differences within the keys' precision."""
    cdef int64_t best = INT64_MIN
    cdef Py_ssize_t k
    for k in range(n):
        gradient[k] = (gradient[k] - level) - step * (raised[k] - lowered[k])
        best = max(best, key(gradient[k] - no_rise[k], k))
    return place_of(best)


cdef Py_ssize_t find_partner(
    const double* gradient, double steepest, const double* row, double own, const double* diagonal,
    const double* no_fall, double flat, Py_ssize_t n, double* violation,
) noexcept nogil:
    cdef int64_t best = INT64_MIN, widest = 0
    cdef Bits difference, gain
    cdef Py_ssize_t k
    for k in range(n):
        difference.real = larger(steepest - gradient[k] - no_fall[k], 0)
        gain.real = difference.real * difference.real / larger(own + diagonal[k] - 2 * row[k], flat)
        best = max(best, (gain.whole | PLACES) - k)
        widest = max(widest, difference.whole)
    difference.whole = widest
    violation[0] = difference.real
    return place_of(best)


cdef class Gram(Workspace):
    """A kernel matrix, and the steps on it."""

    def __init__(self, const double[:, ::1] matrix):
        cdef Py_ssize_t i
        self.storage = matrix
        self.allocate(matrix.shape[0])
        for i in range(self.n):
            self.rows[i], self.diagonal[i] = &matrix[i, 0], matrix[i, i]
        self.survey()

    cdef int allocate(self, Py_ssize_t n) except -1:
        self.n, self.rows = n, <const double**>self.take(n * sizeof(double*))
        self.diagonal, self.no_rise, self.no_fall = self.doubles(n), self.doubles(n), self.doubles(n)
        return 0

    cdef int survey(self) except -1:
        cdef Py_ssize_t i
        self.flat = 1e-280
        for i in range(self.n):
            if not fabs(self.diagonal[i]) < INFINITY:
                raise ValueError(OVERFLOW)
            # Twins, and kernels that are not positive definite, give pairs without curvature.
            self.flat = larger(self.flat, 1e-15 * fabs(self.diagonal[i]))
        return 0

    cdef const double* row(self, Py_ssize_t i) noexcept nogil:
        return self.rows[i]

    cdef Py_ssize_t step(
        self, const double* low, const double* high, double* coef, double* gradient, double reduction,
        Py_ssize_t least_steps, Py_ssize_t most_steps,
    ) except -1 nogil:
        """Step until the worst violation has fallen by `reduction`; returns the steps.

        `gradient` is kept in step, up to a constant.
        """
        cdef Py_ssize_t i, j, k, steps = 0, n = self.n
        cdef double* no_rise = self.no_rise
        cdef double* no_fall = self.no_fall
        cdef const double* diagonal = self.diagonal
        cdef const double* raised = diagonal
        cdef const double* lowered = diagonal
        cdef double step = 0, level = 0, violation = 0, first = 0, rise, fall
        for k in range(n):
            no_rise[k] = 0 if coef[k] < high[k] else BARRED
            no_fall[k] = 0 if coef[k] > low[k] else BARRED
        while True:
            i = move_and_find_steepest(gradient, step, level, raised, lowered, no_rise, n)
            if steps >= most_steps or no_rise[i]:
                return steps
            level, raised = gradient[i], self.row(i)
            j = find_partner(
                gradient, level, raised, diagonal[i], diagonal, no_fall, self.flat, n, &violation
            )
            if steps == 0:
                first = violation
            if not violation > larger(first * reduction if steps >= least_steps else 0, 1e-15):
                return steps
            rise, fall, lowered = high[i] - coef[i], coef[j] - low[j], self.row(j)
            step = (level - gradient[j]) / larger(diagonal[i] + diagonal[j] - 2 * raised[j], self.flat)
            step = smaller(step, smaller(rise, fall))
            coef[i] = high[i] if step == rise else coef[i] + step
            coef[j] = low[j] if step == fall else coef[j] - step
            no_rise[i], no_fall[i] = 0 if coef[i] < high[i] else BARRED, 0
            no_rise[j], no_fall[j] = 0, 0 if coef[j] > low[j] else BARRED
            steps += 1
            self.tick(4 * n)

    def improve(
        self, const double[::1] low, const double[::1] high, double[::1] coef, double[::1] gradient,
        double reduction, Py_ssize_t most_steps,
    ):
        """`step`, for a working set."""
        cdef Py_ssize_t steps
        with nogil:
            steps = self.step(&low[0], &high[0], &coef[0], &gradient[0], reduction, 0, most_steps)
        return steps

    cdef void multiply(self, const double* coef, double* scores) noexcept nogil:
        cdef Py_ssize_t i
        fill(scores, 0, self.n)
        for i in range(self.n):
            if coef[i]:
                add_scaled(coef[i], self.row(i), scores, self.n)

    def solve(self, Objective objective, coefficients, double tol, Py_ssize_t steps, Py_ssize_t most_steps):
        """Step on a whole problem until its gap is under `tol`, or rounding or `most_steps` ends it."""
        cdef Py_ssize_t i, taken, n = self.n, least = <Py_ssize_t>(FREE_WORK / n)
        cdef double[::1] coef = coefficients
        cdef double* scores = self.doubles(n)
        cdef double* low = self.doubles(4 * n)
        cdef double* high = low + n
        cdef double* gradient = low + 2 * n
        cdef double* dual = low + 3 * n
        cdef const double* sign = objective.signs
        cdef double square, gap, reduction = REDUCTION * REDUCTION
        cdef bint fresh = False, stuck = False, unbounded = False
        cdef Primal found = Primal(0, 1, 0)
        with nogil:
            for i in range(n):
                low[i] = smaller(sign[i] * objective.costs[i], 0)
                high[i] = larger(sign[i] * objective.costs[i], 0)
            self.multiply(&coef[0], scores)
            while True:
                if not fresh:
                    for i in range(n):
                        gradient[i] = sign[i] - scores[i]
                    taken = self.step(
                        low, high, &coef[0], gradient, reduction, least - steps,
                        min(most_steps - steps, max(20 * n, least)),
                    )
                    steps, stuck = steps + max(taken, 1), not taken
                    for i in range(n):
                        scores[i], dual[i] = sign[i] - gradient[i], fabs(coef[i])
                square = dot(&coef[0], scores, n)
                # If ‖w‖² is negative no such w exists, and the dual has no bound.
                unbounded = objective.hard and not (0 <= square and total(dual, n) < INFINITY)
                found = objective.judge(scores, square, dual, 0, tol)
                gap = relative_gap(found.value, objective.lower_bound(dual, square))
                if gap <= tol or stuck or unbounded or steps >= most_steps:
                    if fresh:
                        break
                    # The steps' rounding has built up in their scores, which also lack a constant.
                    self.multiply(&coef[0], scores)
                    fresh = True
                else:
                    fresh, reduction = False, REDUCTION if gap < 30 * tol else REDUCTION * REDUCTION
            for i in range(n):
                scores[i] *= found.stretch
            if gap <= tol:
                found.intercept = objective.centred(scores, found.intercept)
        if unbounded:
            raise InseparableError
        w = coefficients * found.stretch
        square *= found.stretch * found.stretch
        return Answer(w, found.intercept, np.abs(w), square, found.value, gap, steps)
