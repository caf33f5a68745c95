# One coordinate's penalty: l1·|b| + l2/2·b², with b held between two bounds.

from libc.math cimport fabs

from riata._core.vector cimport clip, soft_threshold


cdef struct Penalty:
    double l1, l2, lower, upper


cdef inline double penalty_value(const Penalty* penalty, double b) noexcept nogil:
    return penalty.l1 * fabs(b) + 0.5 * penalty.l2 * b * b


cdef inline double penalty_slope(const Penalty* penalty, double b) noexcept nogil:
    return (penalty.l1 if b > 0 else -penalty.l1) + penalty.l2 * b


cdef inline double minimiser(const Penalty* penalty, double pull, double curvature) noexcept nogil:
    """The b that minimises curvature/2·b² − pull·b plus the penalty."""
    return clip(soft_threshold(pull, penalty.l1) / (curvature + penalty.l2), penalty.lower, penalty.upper)


cdef inline bint is_free(const Penalty* penalty, double b) noexcept nogil:
    """Whether the penalty is smooth at b."""
    return penalty.lower < b < penalty.upper and (b != 0 or penalty.l1 == 0)


cdef inline double stay_smooth(const Penalty* penalty, double b, double target) noexcept nogil:
    """The point nearest the target that b can reach without passing a bound or the kink at zero."""
    if penalty.l1 > 0 and (target < 0 if b > 0 else target > 0):
        target = 0
    return clip(target, penalty.lower, penalty.upper)
