"""Coordinate ascent on the dual of a linear SVM, with a free intercept.

It maximises Σ dual − ½‖w‖² − ½ Σ ridge·dual² for w = Σ dual·sign·row and 0 ≤ dual ≤ upper, as in Hsieh,
Chang, Lin, Keerthi and Sundararajan (2008). The intercept is the multiplier of Σ dual·sign = 0, which
joins the objective as an augmented Lagrangian of weight `bias`, and is updated after each sweep.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

from riata._core._workspace cimport Workspace
from riata._core.random cimport shuffle
from riata._core.vector cimport clip, larger, prefetch, smaller
from riata.svm._rows cimport AHEAD, Rows

# A row at a bound rests once its gradient holds it there by this many typical violations. Fewer make
# sweeps shorter, and more rows wake again at the next full check.
cdef double RESTING_DISTANCE = 2.0


cdef class Sweeps(Workspace):
    cdef Rows rows
    cdef const double[::1] sign, square, upper, ridge
    cdef double bias
    cdef uint64_t seed
    cdef public double intercept
    cdef readonly double spent

    def __init__(self, Rows rows, sign, square, upper, ridge, double bias):
        self.rows, self.sign, self.square, self.upper, self.ridge = rows, sign, square, upper, ridge
        self.bias = bias

    def run(
        self, Py_ssize_t[::1] active, double[::1] dual, double[::1] vector, double imbalance, double value,
        double tol, double reduction, double least_work, double most_work,
    ):
        """Sweep the active rows until their share of the gap is under `tol` times the dual's `value`,
        or has fallen by `reduction`. `imbalance` is Σ dual·sign. The limits on work count all runs.
        """
        cdef Py_ssize_t i, k, kept, moved, count = active.shape[0]
        cdef double old, score, gradient, curvature, change, gap, violations
        cdef double first_gap = -1, resting = INFINITY
        cdef double intercept = self.intercept, bias = self.bias
        with nogil:
            while count and self.spent < most_work:
                shuffle(&self.seed, &active[0], count)
                kept = moved = 0
                gap = violations = 0
                for k in range(count):
                    if k + AHEAD < count:
                        self.fetch(active[k + AHEAD], &dual[0])
                    i = active[k]
                    old = dual[i]
                    score = self.rows.product(i, &vector[0]) + intercept
                    gradient = self.sign[i] * score - 1 + self.ridge[i] * old
                    if (old == 0 and gradient > resting) or (old == self.upper[i] and gradient < -resting):
                        continue
                    active[kept] = i
                    kept += 1
                    curvature = larger(self.square[i] + bias + self.ridge[i], 1e-300)
                    change = clip(old - gradient / curvature, 0, self.upper[i])
                    dual[i], change = change, change - old
                    if change == 0:
                        continue
                    gap += self.row_gap(i, old, gradient, change)
                    value -= change * (gradient + change * curvature / 2)
                    violations += gradient * gradient
                    moved += 1
                    change *= self.sign[i]
                    self.rows.add(i, change, &vector[0])
                    imbalance += change
                    intercept += bias * change
                self.spent += (count + moved) * self.rows.row_cost
                self.tick((count + moved) * self.rows.row_cost)
                count = kept
                intercept += bias * imbalance
                value -= bias * imbalance * imbalance
                resting = RESTING_DISTANCE * sqrt(violations / moved) if moved else INFINITY
                gap += fabs(imbalance) * smaller(bias * fabs(imbalance), 1)
                if first_gap < 0:
                    first_gap = gap
                if gap <= larger(tol * value, reduction * first_gap):
                    if self.spent >= least_work or violations <= 1e-26 * moved:
                        break
        self.intercept = intercept

    cdef inline void fetch(self, Py_ssize_t i, const double* dual) noexcept nogil:
        self.rows.fetch(i)
        prefetch(dual + i)
        prefetch(&self.sign[i])
        prefetch(&self.square[i])
        prefetch(&self.upper[i])
        prefetch(&self.ridge[i])

    cdef inline double row_gap(self, Py_ssize_t i, double dual, double gradient, double step) noexcept nogil:
        """The most that this row's dual could gain if w stood still. These sum to the duality gap."""
        if self.ridge[i] > 0:
            step = larger(-gradient / self.ridge[i], -dual)
            return -step * (gradient + step * self.ridge[i] / 2)
        if gradient > 0:
            return dual * gradient
        return -gradient * (self.upper[i] - dual if self.upper[i] < INFINITY else dual + step)
