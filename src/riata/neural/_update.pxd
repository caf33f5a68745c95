# One fused pass for each optimiser: weight decay, the moments, the step and the L1 penalty's proximal map.
# Weights and moments that decay towards 0 are flushed to it before they, or their products, are subnormal.

from libc.math cimport sqrt, sqrtf

from riata._core.vector cimport real
from riata.neural._units cimport flushed


cdef struct Rule:
    # With momentum alone, `beta_1` is the momentum. Adam's `rate` includes its bias correction.
    bint adam, nesterov
    double rate, beta_1, beta_2, epsilon, decay, l1


cdef inline real shrunk(real value, real threshold) noexcept nogil:
    cdef real held = -threshold if value < -threshold else value
    held = threshold if held > threshold else held
    return flushed(value - held, <real>1e-14)


cdef inline void adam_step(
    const Rule* rule, real decay, real l1, const real* gradient, real* weights, real* first, real* second,
    Py_ssize_t n,
) noexcept nogil:
    """Kingma and Ba (2015). The threshold is in each weight's own step size, so fixed points are optimal."""
    cdef real rate = rule.rate, beta_1 = rule.beta_1, beta_2 = rule.beta_2
    cdef real epsilon = max(rule.epsilon, 1e-16), gain_1 = 1 - rule.beta_1, gain_2 = 1 - rule.beta_2
    cdef real slope, mean, square, size
    cdef Py_ssize_t j
    for j in range(n):
        slope = flushed(gradient[j] + decay * weights[j], <real>1e-16)
        mean = flushed(beta_1 * first[j] + gain_1 * slope, <real>1e-24)
        square = flushed(beta_2 * second[j] + gain_2 * (slope * slope), <real>1e-36)
        if real is float:
            size = rate / (sqrtf(square) + epsilon)
        else:
            size = rate / (sqrt(square) + epsilon)
        first[j], second[j] = mean, square
        weights[j] = shrunk(weights[j] - size * mean, size * l1)


cdef inline void momentum_step(
    const Rule* rule, real decay, real l1, const real* gradient, real* weights, real* velocity, Py_ssize_t n
) noexcept nogil:
    """A steady gradient moves a weight by rate/(1 − momentum) a step, so the threshold has that factor."""
    cdef real rate = rule.rate, momentum = rule.beta_1, push, moving
    cdef real threshold = rule.rate * l1 / (1 - rule.beta_1) if l1 > 0 else 0
    cdef real ahead = momentum if rule.nesterov else 1, again = rule.nesterov
    cdef Py_ssize_t j
    for j in range(n):
        push = rate * (gradient[j] + decay * weights[j])
        moving = flushed(momentum * velocity[j] - push, <real>1e-24)
        velocity[j] = moving
        weights[j] = shrunk(weights[j] + (ahead * moving - again * push), threshold)


cdef inline void take_step(
    const Rule* rule, double owed, const real* gradient, real* weights, real* first, real* second,
    Py_ssize_t n,
) noexcept nogil:
    """Update a row of weights that owes the penalties of that many steps: 0 for biases, and mostly 1."""
    cdef double decay = rule.decay * owed
    if rule.adam:
        adam_step(rule, <real>decay, <real>(rule.l1 * owed), gradient, weights, first, second, n)
    else:
        # Decay that is paid late must not overshoot zero.
        decay = min(decay, max(rule.decay, 0.5 / rule.rate))
        momentum_step(rule, <real>decay, <real>(rule.l1 * owed), gradient, weights, first, n)
