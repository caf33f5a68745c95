from riata.neighbors._metric cimport Kind
from riata.neighbors._rows cimport Rows


cdef struct Square:
    float low, high


cdef class Rounding:
    cdef const double[::1] centre, gain
    cdef Kind kind
    cdef readonly double zoom

    cdef Square row(self, Rows rows, Py_ssize_t i, double* moved, float* out) noexcept nogil
