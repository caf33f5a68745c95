# exp and log without branches or calls, so that loops over them vectorise. Both are good to about 2 ulp.

from libc.stdint cimport uint64_t

from riata._core.vector cimport clip


cdef union Bits:
    double real
    uint64_t whole


cdef inline double exp(double x) noexcept nogil:
    """eˣ = 2ᵏ·eʳ with |r| ≤ ln 2 / 2. The argument is held within ±700, so the result is never 0 or ∞."""
    cdef Bits shifted, power
    cdef double k, r, r2, r4, low, middle, high
    x = clip(x, -700, 700)
    # Adding 1.5·2⁵² rounds to a whole number, and leaves it in the lowest bits.
    shifted.real = x * 1.4426950408889634 + 6755399441055744.0
    k = shifted.real - 6755399441055744.0
    r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    r2 = r * r
    r4 = r2 * r2
    low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120))
    middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800.0))
    power.whole = (shifted.whole + 1023) << 52
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * power.real


cdef inline double log_ratio(double s) noexcept nogil:
    """ln((1 + s)/(1 − s)) by its series, for |s| ≤ 0.172."""
    cdef double z = s * s
    cdef double z2 = z * z
    cdef double z4 = z2 * z2
    cdef double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9))
    cdef double high = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17))
    return 2 * s + s * z * (low + z4 * (high + z4 * (2.0 / 19 + z * (2.0 / 21))))


cdef inline double log(double x) noexcept nogil:
    """ln x = k·ln 2 + ln m with m within a factor √2 of 1, for positive normal x. It is finite at 0."""
    cdef Bits given, exponent, mantissa
    cdef uint64_t k
    given.real = x
    k = (given.whole + 0x00095F619980C433ULL) >> 52
    exponent.whole = k | 0x4330000000000000ULL
    mantissa.whole = given.whole - ((k - 1023) << 52)
    return (exponent.real - 4503599627371519.0) * 0.6931471805599453 + log_ratio(
        (mantissa.real - 1) / (mantissa.real + 1)
    )


cdef inline double log1p_unit(double x) noexcept nogil:
    """ln(1 + x) for x from 0 to 1."""
    cdef bint upper = x > 0.41421356237309503
    return (0.6931471805599453 if upper else 0.0) + log_ratio(
        (x - 1 if upper else x) / (x + 3 if upper else x + 2)
    )
