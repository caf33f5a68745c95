"""Sequential minimal optimisation on one working set, whose kernel matrix is at hand.

It maximises Σ sign·coef − ½ coefᵀ K coef within low ≤ coef ≤ high, keeping Σ coef. Pairs are chosen by
second-order gain: Fan, Chen and Lin (2005).
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from riata._core._workspace cimport Workspace
from riata._core.vector cimport larger, smaller


cdef union Bits:
    double real
    int64_t whole

cdef enum:
    PLACES = 2047  # the low bits of a key, which hold its place: a working set has no more rows than this

# Added to the gradient of a coefficient that cannot move that way.
cdef double BARRED = 1e300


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


def optimise(
    const double[:, ::1] gram, const double[::1] low, const double[::1] high, double[::1] coef,
    double[::1] gradient, double reduction, Py_ssize_t least_steps, Py_ssize_t most_steps,
):
    """Step until the worst violation has fallen by `reduction`; returns the steps. `gradient` is spoilt."""
    cdef Py_ssize_t i = 0, j = 0, k, steps = 0, n = coef.shape[0]
    cdef Workspace workspace = Workspace()
    cdef double* diagonal = workspace.doubles(n)
    cdef double* no_rise = workspace.doubles(n)
    cdef double* no_fall = workspace.doubles(n)
    cdef double step = 0, level = 0, flat = 1e-280, violation = 0, first = 0, rise, fall
    with nogil:
        for k in range(n):
            diagonal[k] = gram[k, k]
            no_rise[k] = 0 if coef[k] < high[k] else BARRED
            no_fall[k] = 0 if coef[k] > low[k] else BARRED
            # Twins, and kernels that are not positive definite, give pairs without curvature.
            flat = larger(flat, 1e-15 * larger(diagonal[k], -diagonal[k]))
        while steps < most_steps:
            i = move_and_find_steepest(&gradient[0], step, level, &gram[i, 0], &gram[j, 0], no_rise, n)
            level = gradient[i]
            j = find_partner(
                &gradient[0], level, &gram[i, 0], diagonal[i], diagonal, no_fall, flat, n, &violation
            )
            if steps == 0:
                first = violation
            if no_rise[i] or violation <= first * (reduction if steps >= least_steps else 1e-15):
                break
            rise, fall = high[i] - coef[i], coef[j] - low[j]
            step = (level - gradient[j]) / larger(diagonal[i] + diagonal[j] - 2 * gram[i, j], flat)
            step = smaller(step, smaller(rise, fall))
            coef[i] = high[i] if step == rise else coef[i] + step
            coef[j] = low[j] if step == fall else coef[j] - step
            no_rise[i], no_fall[i] = 0 if coef[i] < high[i] else BARRED, 0
            no_rise[j], no_fall[j] = 0, 0 if coef[j] > low[j] else BARRED
            steps += 1
            workspace.tick(4 * n)
    return steps
