# The penalty's part of the duality gap, which certifies a solution whatever found it.

from libc.math cimport INFINITY, fabs, sqrt

from riata._core.vector cimport clip, smaller, soft_threshold
from riata.linear._penalty cimport Penalty, penalty_value


cdef struct Iterate:
    # The arrays go by slot. `noise` times a slot's norm is the rounding error of its pull.
    const Penalty* penalty
    const double* coef
    const double* norm
    double noise, null_loss


cdef struct Certificate:
    # At the residual itself, and at `scale` times the residual.
    double whole, scale, scaled


cdef inline double fenchel_gap(const Penalty* penalty, double b, double pull, double noise) noexcept nogil:
    """P(b) + P*(pull) − pull·b, which is zero just when the pull is a subgradient at b.

    A pull that passes l1 by no more than `noise` is rounding, and counts as l1.
    """
    cdef double best = 0, excess = soft_threshold(pull, penalty.l1 + noise)
    if excess != 0:
        best = excess / penalty.l2 if penalty.l2 > 0 else excess * INFINITY
    else:
        pull = clip(pull, -penalty.l1, penalty.l1)
        if penalty.lower <= 0 <= penalty.upper:
            return penalty_value(penalty, b) - pull * b
    best = clip(best, penalty.lower, penalty.upper)
    if fabs(best) == INFINITY:
        return INFINITY
    return penalty.l1 * (fabs(b) - fabs(best)) + (b - best) * (0.5 * penalty.l2 * (b + best) - pull)


cdef inline Certificate certificate(
    Iterate point, const Py_ssize_t* slots, Py_ssize_t count, const double* pulls
) noexcept nogil:
    """Measure the gap with the residual as dual point, and again scaled to be feasible for the lasso.

    An unpenalised coordinate admits only a zero pull, and the Newton step has projected the residual
    off its column. What is left counts as pull·(|b| + the step that would explain the null loss).
    """
    cdef double whole = 0, scale = 1, scaled = 0
    cdef double unpenalised = 0, radius = sqrt(2 * point.null_loss), b, pull, noise
    cdef const Penalty* penalty
    cdef Py_ssize_t i, slot
    for i in range(count):
        slot = slots[i]
        penalty, b, pull = point.penalty + slot, point.coef[slot], pulls[i]
        noise = point.noise * point.norm[slot]
        if fabs(pull) > penalty.l1 + noise and b != (penalty.upper if pull > 0 else penalty.lower):
            if penalty.l1 > 0:
                scale = smaller(scale, (penalty.l1 + 0.5 * noise) / fabs(pull))
            elif penalty.l2 == 0:
                unpenalised += fabs(pull) * (fabs(b) + radius / point.norm[slot])
    for i in range(count):
        slot = slots[i]
        penalty, b, pull = point.penalty + slot, point.coef[slot], pulls[i]
        if (b != 0 or fabs(pull) > penalty.l1) and (penalty.l1 > 0 or penalty.l2 > 0):
            noise = point.noise * point.norm[slot]
            scaled += fenchel_gap(penalty, b, scale * pull, noise)
            if scale < 1 and whole < INFINITY:
                whole += fenchel_gap(penalty, b, pull, noise)
    return Certificate((whole if scale < 1 else scaled) + unpenalised, scale, scaled + unpenalised)
