# A seeded generator, inline so that a draw costs a few cycles. Its whole state is one number, which gives
# each tree or class a stream of its own. SplitMix64: Steele, Lea and Flood (2014).

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

ctypedef fused shuffled:
    int32_t
    int64_t
    uint32_t
    Py_ssize_t


cdef inline uint64_t draw_bits(uint64_t* state) noexcept nogil:
    """64 uniform bits. Any number is a good seed, 0 and consecutive ones included."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline double draw_unit(uint64_t* state) noexcept nogil:
    """Uniform on [0, 1)."""
    return <int64_t>(draw_bits(state) >> 11) * (1.0 / 9007199254740992.0)


cdef inline uint32_t draw_below(uint64_t* state, uint32_t bound) noexcept nogil:
    """Uniform on 0 … bound − 1: the high word of 64 bits times `bound`, so the bias is under 2⁻³²."""
    cdef uint64_t bits = draw_bits(state)
    return <uint32_t>(((bits >> 32) * bound + (((bits & 0xFFFFFFFFULL) * bound) >> 32)) >> 32)


cdef inline void shuffle(uint64_t* state, shuffled* values, Py_ssize_t n) noexcept nogil:
    """Put fewer than 2³² values in a uniformly random order (Fisher and Yates)."""
    cdef Py_ssize_t i, other
    for i in range(n - 1, 0, -1):
        other = draw_below(state, <uint32_t>(i + 1))
        values[i], values[other] = values[other], values[i]
