"""What the sweeps and Newton's method both work on."""

from libc.math cimport INFINITY

from riata._core._workspace cimport Workspace
from riata._core.vector cimport copy, dot, larger, smaller, total
from riata.svm._objective cimport Objective, Primal, relative_gap
from riata.svm._rows cimport Passes, Rows

import numpy as np

from riata.svm.objective import Answer


cdef class Machine(Workspace):
    """One problem on some rows, and the best answer to it so far. `scores` leaves out the intercept."""

    def __init__(self, Rows rows, squares, Objective objective, double tol):
        self.rows, self.passes, self.objective, self.squares = rows, Passes(rows), objective, squares
        self.n, self.p, self.tol, self.gap, self.value = rows.n, rows.p, tol, INFINITY, INFINITY
        self.arrays = np.zeros(self.p), np.zeros(self.n), np.zeros(self.n)
        cdef double[::1] w = self.arrays[0], dual = self.arrays[1], scores = self.arrays[2]
        self.w, self.dual, self.scores, self.signed_dual = &w[0], &dual[0], &scores[0], self.doubles(self.n)
        self.typical = dot(&self.squares[0], objective.weights, self.n) / objective.total_weight

    def start_from(self, answer, double growth):
        """Take the best feasible multiple of the dual point of an answer for C/`growth`."""
        cdef const double[::1] w = answer.w, dual = answer.dual
        cdef double curvature = self.objective.curvature(&dual[0], answer.square)
        cdef double scale = total(&dual[0], self.n) / larger(curvature, 1e-300)
        cdef Py_ssize_t i
        copy(&w[0], self.w, self.p)
        self.intercept, scale = answer.intercept, smaller(growth, scale)
        for i in range(self.n):
            self.dual[i] = smaller(scale * dual[i], self.objective.upper[i])

    def result(self):
        """The answer, and its scores with their intercept."""
        cdef double intercept = self.objective.centred(self.scores, self.intercept)
        w, dual, scores = self.arrays
        return Answer(w, intercept, dual, self.square, self.value, self.gap, self.n_iter), scores + intercept

    cdef int dual_w(self, const double* dual, double* w) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.n):
            self.signed_dual[i] = self.objective.signs[i] * dual[i]
        return self.passes.combine(self.signed_dual, w)

    cdef void judge(
        self, const double* w, const double* scores, double start, const double* dual, const double* dual_w,
        bint regardless,
    ) noexcept nogil:
        """End a round. Its model and balanced dual point are kept if their gap is the least so far."""
        cdef double square = dot(w, w, self.p)
        cdef Primal found = self.objective.judge(scores, square, dual, start, self.tol)
        self.bound = self.objective.lower_bound(dual, dot(dual_w, dual_w, self.p))
        cdef double gap = relative_gap(found.value, self.bound)
        cdef Py_ssize_t i
        self.n_iter += 1
        if not (regardless or gap <= self.gap):
            return
        self.gap, self.value, self.intercept = gap, found.value, found.intercept
        self.square = found.stretch * found.stretch * square
        for i in range(self.p):
            self.w[i] = found.stretch * w[i]
        for i in range(self.n):
            self.dual[i], self.scores[i] = found.stretch * dual[i], found.stretch * scores[i]
