"""Turn links into probabilities. Each is exact in its own tail, and zero where it would underflow."""

from riata._core._buffer cimport Buffer, hold
from riata._core.elementary cimport exp
from riata._core.vector cimport clip, larger

from numpy import empty

# Numbers whose exponentials are taken together: they stay in the first-level cache.
cdef Py_ssize_t STRIP = 2048
# Links are held within this, so that two infinite ones have a difference.
cdef double FARTHEST = 1e300


cdef inline double decay(double x) noexcept nogil:
    """eˣ for x ≤ 0. NaN stays NaN."""
    return exp(x) if x > -700 else 0 * larger(1, x)


def both_sides(const double[::1] link):
    """The probabilities of two classes, in columns, from the second one's log-odds."""
    cdef Py_ssize_t i, n = link.shape[0]
    result = empty((n, 2))
    cdef Buffer held = hold(result)
    cdef double* out = <double*>held.view.buf
    cdef const double* x = &link[0] if n else NULL
    cdef double odds, likely
    with nogil:
        for i in range(n):
            odds = decay(-x[i] if x[i] > 0 else x[i])
            likely = 1 / (1 + odds)
            out[2 * i] = odds * likely if x[i] > 0 else likely
            out[2 * i + 1] = likely if x[i] > 0 else odds * likely
    return result


def softmax_in_place(double[:, ::1] link):
    """Overwrite each row with its classes' probabilities."""
    cdef Py_ssize_t top, i, k, n = link.shape[0], width = link.shape[1]
    cdef Py_ssize_t height, tall = 1 + STRIP // max(width, 1)
    cdef double* x
    cdef double largest, scale
    with nogil:
        for top from 0 <= top < n by tall:
            x, height = &link[top, 0], min(tall, n - top)
            for i in range(height):
                largest = -FARTHEST
                for k in range(i * width, (i + 1) * width):
                    largest = larger(x[k], largest)
                largest = clip(largest, -FARTHEST, FARTHEST)
                for k in range(i * width, (i + 1) * width):
                    x[k] = (FARTHEST if x[k] > FARTHEST else larger(-FARTHEST, x[k])) - largest
            for k in range(height * width):
                x[k] = decay(x[k])
            for i in range(height):
                scale = 0
                for k in range(i * width, (i + 1) * width):
                    scale += x[k]
                scale = 1 / scale
                for k in range(i * width, (i + 1) * width):
                    x[k] *= scale
