# What happens at each unit: activations, their slopes, dropout and the losses.
# Cython would make a bare literal a double, and the whole loop with it; hence the casts.

from libc.math cimport copysignf
from libc.stdint cimport uint32_t

from riata._core.elementary cimport exp, log, log1p_unit
from riata._core.vector cimport larger, real

# In the order of `ACTIVATIONS` and `OUTPUTS` in model.py.
cdef enum:
    IDENTITY, RELU, TANH, LOGISTIC
cdef enum:
    SQUARED, POISSON, BERNOULLI, SOFTMAX


cdef union SingleBits:
    float real
    uint32_t whole


cdef inline real flushed(real value, real tiny) noexcept nogil:
    """0 for a value so small that its products might be subnormal, which is slow. NaN stays."""
    return 0 if abs(value) < tiny else value


cdef inline real expm1(real x) noexcept nogil:
    """eˣ − 1, with x held within ±40. In float32 it is 2ᵏ·(eʳ − 1) + (2ᵏ − 1), exact to rounding near 0."""
    cdef SingleBits shifted, power
    cdef float k, r, series
    x = -40 if x < -40 else x
    x = 40 if x > 40 else x
    if real is double:
        return exp(x) - 1
    else:
        shifted.real = x * <float>1.44269504 + <float>12582912.0
        k = shifted.real - <float>12582912.0
        r = (x - k * <float>0.693359375) + k * <float>2.12194440e-4
        series = <float>(1.0 / 120) + r * (<float>(1.0 / 720) + r * <float>(1.0 / 5040))
        series = <float>0.5 + r * (<float>(1.0 / 6) + r * (<float>(1.0 / 24) + r * series))
        power.whole = (shifted.whole + 127) << 23
        return power.real * (r + r * r * series) + (power.real - <float>1)


cdef inline real tanh(real x) noexcept nogil:
    """In float32, a minimax ratio of polynomials whose relative error up to 9 is 2e-8, before rounding."""
    cdef real z, above, below
    if real is double:
        above = expm1(x + x)
        return above / (above + 2)
    else:
        z = x * x
        above = <float>3.498995204e-3 + z * (<float>2.066124675e-5 + z * <float>1.341979716e-8)
        below = <float>2.589020314e-2 + z * (<float>3.291036883e-4 + z * <float>7.804719847e-7)
        above = x + (x * z) * (<float>1.338397957e-1 + z * above)
        below = <float>1 + z * (<float>4.671730105e-1 + z * below)
        above = above / below
        # Beyond 8, the ratio might round to more than 1, and further out it overflows.
        return copysignf(1, x) if z > <float>64 else above


cdef inline void activate(int activation, real* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    if activation == RELU:
        for j in range(n):
            values[j] = 0 if values[j] < 0 else values[j]
    elif activation == TANH:
        for j in range(n):
            values[j] = tanh(values[j])
    elif activation == LOGISTIC:
        for j in range(n):
            values[j] = <real>1 / (expm1(-values[j]) + <real>2)


cdef inline void apply_slope(
    int activation, const real* outputs, real keep, real* delta, Py_ssize_t n
) noexcept nogil:
    """Multiply by the activation's slope, found from outputs that dropout has divided by `keep`."""
    cdef Py_ssize_t j
    cdef real value, tiny = 1e-18
    if activation == RELU:
        for j in range(n):
            value = flushed(delta[j], tiny)
            delta[j] = value if outputs[j] > 0 else 0
    elif activation == TANH:
        for j in range(n):
            value = outputs[j] * keep
            delta[j] = flushed(delta[j] * (<real>1 - value * value), tiny)
    elif activation == LOGISTIC:
        for j in range(n):
            value = outputs[j] * keep
            delta[j] = flushed(delta[j] * (value * (<real>1 - value)), tiny)


cdef inline void drop(uint32_t key, double keep, real* values, Py_ssize_t n) noexcept nogil:
    """Inverted dropout. The mask is a hash of the key and the unit, so the backward pass can redraw it."""
    cdef uint32_t bits, limit = <uint32_t>(keep * 4294967295.0)
    cdef real value, gain = 1 / keep
    cdef Py_ssize_t j
    for j in range(n):
        bits = key + <uint32_t>j * 0x9E3779B9U
        bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU
        bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U
        value = values[j] * gain
        values[j] = value if bits <= limit else 0


cdef inline Py_ssize_t largest_at(const real* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j, best = 0
    cdef real top = values[0]
    for j in range(1, n):
        best = j if values[j] > top else best
        top = values[j] if values[j] > top else top
    return best


cdef inline double softmax_loss(
    const real* link, Py_ssize_t n, Py_ssize_t span, Py_ssize_t label, double weight, real* delta
) noexcept nogil:
    """The log loss of one row, leaving `weight` times its gradient in `delta`. Both are padded to `span`."""
    cdef Py_ssize_t j
    cdef real top = link[0], share, tiny = 1e-14
    cdef double total = 0
    for j in range(1, n):
        top = link[j] if link[j] > top else top
    for j in range(span):
        share = flushed(expm1(link[j] - top) + <real>1, tiny)
        delta[j] = share if <int>j < <int>n else 0
    for j in range(n):
        total += delta[j]
    share = weight / total
    for j in range(span):
        delta[j] *= share
    delta[label] -= weight
    return log(total) + (top - link[label])


cdef inline double separate_losses(
    int output, const real* link, Py_ssize_t n, const double* target, double weight, real* delta
) noexcept nogil:
    """The sum of each output's half-deviance, leaving `weight` times its gradient in `delta`."""
    cdef Py_ssize_t j
    cdef double z, y, slope, small, loss = 0
    for j in range(n):
        z, y = link[j], target[j]
        if output == SQUARED:
            slope = z - y
            loss += 0.5 * slope * slope
        elif output == POISSON:
            slope = exp(z) - y
            loss += y * (log(y) - z) + slope
        else:
            small = exp(-abs(z))
            slope = (1 if z > 0 else small) / (1 + small) - y
            loss += log1p_unit(small) + larger(z, 0) - y * z
        delta[j] = <real>flushed(weight * slope, 1e-18)
    return loss
