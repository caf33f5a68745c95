"""The evidence for a ridge penalty, with the noise's variance at its best: MacKay (1992)."""

from libc.math cimport exp, log

import numpy as np


cdef class EvidenceCurve:
    """`signal` has the target's squared projection on each eigenvalue's direction, and `residual` the rest.

    `count` is the observations' number, with the hyperpriors' share.
    """

    cdef const double[::1] eigenvalues, signal
    cdef double residual, count, constant, noise_rate, prior_shape, prior_rate

    def __init__(self, eigenvalues, signal, residual, count, constant, hyperpriors):
        self.eigenvalues, self.signal = eigenvalues, signal
        self.residual, self.count, self.constant = residual, count, constant
        self.noise_rate = hyperpriors.noise_rate
        self.prior_shape, self.prior_rate = hyperpriors.prior_shape, hyperpriors.prior_rate

    cpdef (double, double, double) at(self, double logarithm):
        """At a log penalty: the log evidence, its slope, and the best noise variance."""
        cdef Py_ssize_t j
        cdef double penalty = exp(logarithm), kept, returned
        cdef double freedom = 0, volume = 0, product = 1, lost = 0, pressure = 0
        for j in range(self.eigenvalues.shape[0]):
            kept = self.eigenvalues[j] / (self.eigenvalues[j] + penalty)
            returned = penalty / (self.eigenvalues[j] + penalty)
            freedom += kept
            lost += returned * self.signal[j]
            pressure += kept * returned * self.signal[j]
            # One logarithm serves as many factors as cannot underflow together.
            if product < 1e-100 or returned < 1e-100:
                volume, product = volume + log(product), 1
            product *= returned
        cdef double rate = self.prior_rate * penalty
        cdef double variance = (self.residual + lost + 2 * (self.noise_rate + rate)) / self.count
        cdef double score = (volume + log(product) - self.count * log(variance)) / 2
        pressure = (pressure / 2 + rate) / variance if variance > 0 else 0
        return (
            score + self.prior_shape * logarithm + self.constant,
            freedom / 2 + self.prior_shape - pressure,
            variance,
        )

    def along(self, const double[::1] logarithms):
        """The log evidence and its slope at each, in two rows."""
        result = np.empty((2, logarithms.shape[0]))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t i
        cdef double _
        for i in range(logarithms.shape[0]):
            out[0, i], out[1, i], _ = self.at(logarithms[i])
        return result
