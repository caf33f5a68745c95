"""The losses of generalised linear models, each as a weighted mean of half-deviances.

Links, residuals and dual points hold one output after another. A dual point u stands for the fitted means
q = y − u/weight, and loss(link) + conjugate(u) + u·link is the divergence of q from the link's means.
"""

from libc.math cimport fabs

from riata._core.elementary cimport exp, log, log1p_unit
from riata._core.vector cimport fill, larger, long_dot

import numpy as np

# Keeps a Newton step finite where a row's variance underflows, as a share of the targets' magnitude.
cdef double LEAST_VARIANCE = 1e-20


cdef inline double x_log_x(double q) noexcept nogil:
    """q·ln q. A q that has slipped under zero counts as zero, plus a charge for the error in the dual
    constraints, which covers any optimum whose links lie within 1000 of the present ones."""
    cdef double inside = larger(q, 0)
    return inside * log(inside) + 2000 * (inside - q)


cdef class Loss(Workspace):
    """`targets` is (outputs, rows), and `weight` sums to one. `magnitude` scales the rounding error."""

    def __init__(self, const double[:, ::1] targets, const double[::1] weight):
        cdef Py_ssize_t i
        self.targets, self.weight, self.magnitude = targets, weight, 1
        self.n_outputs, self.n_rows = targets.shape[0], targets.shape[1]
        self.inverse_weight, self.terms = self.doubles(self.n_rows), self.doubles(self.n_rows)
        self.variance = self.doubles(self.n_outputs * self.n_rows)
        for i in range(self.n_rows):
            self.inverse_weight[i] = 1 / weight[i] if weight[i] > 0 else 0

    cdef double evaluate(self, const double* link, double* residual) noexcept nogil:
        """Return the loss, write minus its gradient, and keep the variances for `curvature`."""
        return 0

    cdef void curvature(self, double caution, double* out) noexcept nogil:
        """The rows' weights in the quadratic model, at the link last evaluated.

        No variance counts as less than `caution` times their mean.
        """
        cdef const double* weight = &self.weight[0]
        cdef const double* variance
        cdef double least = LEAST_VARIANCE * self.magnitude
        cdef Py_ssize_t i, k, n = self.n_rows
        if caution:
            for k in range(self.n_outputs):
                least += caution * long_dot(weight, self.variance + k * n, n) / self.n_outputs
        for k in range(self.n_outputs):
            variance = self.variance + k * n
            for i in range(n):
                out[k * n + i] = weight[i] * larger(variance[i], least)

    cdef double conjugate(self, const double* dual, double scale) noexcept nogil:
        """The loss's convex conjugate at −scale·dual."""
        return 0

    def values(self, const double[:, :, ::1] links):
        """The loss at each of several links."""
        cdef double[::1] result = np.empty(len(links)), residual = np.empty(self.n_outputs * self.n_rows)
        cdef Py_ssize_t k
        with nogil:
            for k in range(links.shape[0]):
                result[k] = self.evaluate(&links[k, 0, 0], &residual[0])
        return np.asarray(result)

    def probe(self, const double[:, ::1] link, const double[:, ::1] dual):
        """The loss, residual and curvature at a link, and the conjugate at a dual point."""
        cdef double[:, ::1] residual = np.empty_like(link), curvature = np.empty_like(link)
        value = self.evaluate(&link[0, 0], &residual[0, 0])
        self.curvature(0, &curvature[0, 0])
        return value, np.asarray(residual), np.asarray(curvature), self.conjugate(&dual[0, 0], 1)


cdef class Binomial(Loss):
    """ln(1 + e^link) − y·link, for y of 0 or 1."""

    cdef double evaluate(self, const double* link, double* residual) noexcept nogil:
        cdef const double* y = &self.targets[0, 0]
        cdef const double* weight = &self.weight[0]
        cdef double* terms = self.terms
        cdef double* variance = self.variance
        cdef double odds, likely, sign, margin
        cdef Py_ssize_t i, n = self.n_rows
        for i in range(n):
            variance[i] = exp(-fabs(link[i]))
        for i in range(n):
            terms[i] = log1p_unit(variance[i]) + larger((1 - 2 * y[i]) * link[i], 0)
        for i in range(n):
            odds, sign = variance[i], 2 * y[i] - 1
            likely, margin = 1 / (1 + odds), sign * link[i]
            residual[i] = weight[i] * sign * likely * (odds if margin > 0 else 1.0)
            variance[i] = odds * likely * likely
        return long_dot(terms, weight, n)

    cdef double conjugate(self, const double* dual, double scale) noexcept nogil:
        cdef const double* y = &self.targets[0, 0]
        cdef const double* inverse_weight = self.inverse_weight
        cdef double* terms = self.terms
        cdef double wrong
        cdef Py_ssize_t i, n = self.n_rows
        for i in range(n):
            wrong = (2 * y[i] - 1) * scale * dual[i] * inverse_weight[i]
            terms[i] = x_log_x(wrong) + x_log_x(1 - wrong)
        return long_dot(terms, &self.weight[0], n)


cdef class Poisson(Loss):
    """e^link − y·link − (y − y·ln y), for y ≥ 0."""

    cdef double saturated

    def __init__(self, const double[:, ::1] targets, const double[::1] weight):
        cdef Py_ssize_t i
        cdef double y
        super().__init__(targets, weight)
        self.magnitude = 0
        for i in range(self.n_rows):
            y = targets[0, i]
            self.terms[i] = y - x_log_x(y)
            self.magnitude += weight[i] * (y + fabs(x_log_x(y)))
        self.saturated = long_dot(self.terms, &weight[0], self.n_rows)

    cdef double evaluate(self, const double* link, double* residual) noexcept nogil:
        cdef const double* y = &self.targets[0, 0]
        cdef const double* weight = &self.weight[0]
        cdef double* terms = self.terms
        cdef double* mean = self.variance
        cdef Py_ssize_t i, n = self.n_rows
        for i in range(n):
            mean[i] = exp(link[i])
        for i in range(n):
            terms[i] = mean[i] - y[i] * link[i]
            residual[i] = weight[i] * (y[i] - mean[i])
        return long_dot(terms, weight, n) - self.saturated

    cdef double conjugate(self, const double* dual, double scale) noexcept nogil:
        cdef const double* y = &self.targets[0, 0]
        cdef const double* inverse_weight = self.inverse_weight
        cdef double* terms = self.terms
        cdef double q
        cdef Py_ssize_t i, n = self.n_rows
        for i in range(n):
            q = y[i] - scale * dual[i] * inverse_weight[i]
            terms[i] = x_log_x(q) - q
        return long_dot(terms, &self.weight[0], n) + self.saturated


cdef enum:
    STRIP = 128  # rows whose values for every class stay in the first-level cache


cdef class Multinomial(Loss):
    """ln Σ e^link − Σ y·link, for y that marks one class.

    Its curvature is weight·p, of which the coupled quadratic model makes weight·(diag(p) − p·pᵀ).
    """

    cdef double evaluate(self, const double* link, double* residual) noexcept nogil:
        cdef double top[STRIP]
        cdef double total[STRIP]
        cdef double own[STRIP]
        cdef double others[STRIP]
        cdef const double* y = &self.targets[0, 0]
        cdef const double* weight = &self.weight[0]
        cdef double* p = self.variance
        cdef Py_ssize_t first, at, i, k, height, n = self.n_rows
        for first from 0 <= first < n by STRIP:
            height = min(<Py_ssize_t>STRIP, n - first)
            for i in range(height):
                top[i], total[i], own[i], others[i] = link[first + i], 0, 0, 0
            for k in range(self.n_outputs):
                at = k * n + first
                for i in range(height):
                    top[i] = larger(top[i], link[at + i])
                    own[i] += y[at + i] * link[at + i]
            for k in range(self.n_outputs):
                at = k * n + first
                for i in range(height):
                    p[at + i] = exp(link[at + i] - top[i])
                    total[i] += p[at + i]
                    others[i] += (1 - y[at + i]) * p[at + i]
            for i in range(height):
                self.terms[first + i] = log(total[i]) + (top[i] - own[i])
                total[i] = 1 / total[i]
                # The other classes' share is exact where 1 − p would have cancelled.
                others[i] *= total[i]
            for k in range(self.n_outputs):
                at = k * n + first
                for i in range(height):
                    p[at + i] *= total[i]
                    residual[at + i] = weight[first + i] * (others[i] if y[at + i] > 0 else -p[at + i])
        return long_dot(self.terms, weight, n)

    cdef double conjugate(self, const double* dual, double scale) noexcept nogil:
        cdef const double* y = &self.targets[0, 0]
        cdef const double* inverse_weight = self.inverse_weight
        cdef double* terms = self.terms
        cdef Py_ssize_t i, k, n = self.n_rows
        fill(terms, 0, n)
        for k in range(self.n_outputs):
            for i in range(n):
                terms[i] += x_log_x(y[k * n + i] - scale * dual[k * n + i] * inverse_weight[i])
        return long_dot(terms, &self.weight[0], n)
