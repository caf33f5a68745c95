"""Newton's method for the linear SVM, whose speed does not depend on the columns' units.

Each round takes a proximal step on the dual. In the primal, that rounds off the hinge's corner into a
piecewise quadratic, which Newton steps with exact line searches minimise in finitely many steps. Only
the rows on the rounded part enter the Hessian, and that part narrows from round to round.
"""

from libc.math cimport INFINITY, fabs, sqrt
from scipy.linalg.cython_lapack cimport dposv

from riata._core._workspace cimport Workspace
from riata._core.bits cimport greatest
from riata._core.blas cimport add_products
from riata._core.vector cimport add_scaled, clip, copy, dot, fill, larger, smaller, total
from riata.svm._machine cimport Machine
from riata.svm._objective cimport Line, Objective, line_minimum

import numpy as np

from riata.svm.objective import InseparableError

cdef enum:
    MOST_ROUNDS = 60
    MOST_SHARP_ROUNDS = 12  # at the sharpest corner: if these leave a gap, it is rounding
    MOST_STEPS = 100
    TILE = 128  # rows in one matrix product: enough to repay the call, and few enough to stay in cache

# The most that a line search's first probe moves a score. Less is more precise, and takes more probes.
cdef double LONGEST_STEP = 100
# The corner sharpens by this much a round. More takes fewer rounds, of more steps each.
cdef double SHARPENING = 5
# The first round's slope times a typical squared row: higher is nearer the answer, and harder to solve.
cdef double FIRST_STIFFNESS = 1e3
# A corner sharper than this many times C would magnify the scores' rounding in the dual variables.
cdef double SHARPEST = 1e5
# A proximal round ends once its own error is these shares of `tol`, or of the gap so far. More saves the
# last steps, in which few rows change, and takes more rounds.
cdef double TOL_SHARE = 0.2, GAP_SHARE = 0.01
# Hulls nearer than this share of each column's deviation touch, as far as float64 can tell.
cdef double TOUCHING = 1e-9


cdef void solve_with_identity(double* matrix, double* right, double* spare, int size) noexcept nogil:
    """right = (I + matrix)⁻¹·right, from the upper triangle by columns. `spare` is as large as both.

    Where rounding swamps the identity, a relative ridge keeps it definite.
    """
    cdef Py_ssize_t j, _attempt
    cdef int one = 1, failed = 0
    cdef double ridge = 1e-14
    cdef double* solution = spare + size * size
    for _attempt in range(3):
        copy(matrix, spare, size * size)
        copy(right, solution, size)
        for j in range(size):
            spare[j * (size + 1)] = 1 + fabs(matrix[j * (size + 1)]) * (1 + ridge)
        dposv("U", &size, &one, spare, &size, solution, &size, &failed)
        if not failed:
            copy(solution, right, size)
            return
        ridge *= 1e4
    for j in range(size):
        right[j] /= 1 + fabs(matrix[j * (size + 1)])


def solve_plus_identity(const double[:, ::1] matrix, right):
    """(I + matrix)⁻¹·right, for a symmetric matrix."""
    result = np.array(right)
    cdef double[::1] solution = result, spare = np.empty(matrix.size + matrix.shape[0])
    with nogil:
        solve_with_identity(<double*>&matrix[0, 0], &solution[0], &spare[0], matrix.shape[0])
    return result


cdef class Newton(Workspace):
    """Systems of up to `most_rows` curved rows are solved here, and others by `hessian.solve`."""

    cdef Machine machine
    cdef Objective objective
    cdef object hessian
    cdef Py_ssize_t n, p, most_rows
    # A round may end once ‖gradient‖² is this share of Σ dual.
    cdef double intercept, enough
    cdef double* w
    cdef double* gradient
    cdef double* direction
    cdef double* mean
    cdef double* slope
    cdef double* slack
    cdef double* scores
    cdef double* dual
    cdef double* rate
    # The slope of the rows on the rounded part, and zero for the others.
    cdef double* curved
    cdef double* matrix

    def __init__(self, Machine machine, hessian, Py_ssize_t most_rows):
        cdef Py_ssize_t n = machine.n, p = machine.p
        self.machine, self.objective, self.hessian = machine, machine.objective, hessian
        self.n, self.p, self.most_rows, self.intercept = n, p, most_rows, machine.intercept
        self.w, self.gradient = self.doubles(p), self.doubles(p)
        self.direction, self.mean = self.doubles(p), self.doubles(p)
        self.slope, self.slack, self.scores = self.doubles(n), self.doubles(n), self.doubles(n)
        self.dual, self.rate, self.curved = self.doubles(n), self.doubles(n), self.doubles(n)
        if most_rows:
            self.matrix = self.doubles(p * p + max(p + 1, <Py_ssize_t>TILE) * machine.rows.width)
        copy(machine.w, self.w, p)
        copy(machine.dual, self.dual, n)

    cdef int solve_system(self, Py_ssize_t count) except -1 nogil:
        """direction = (I + Σ curved·z zᵀ)⁻¹·direction, where z is a centred row less `mean`."""
        cdef Py_ssize_t i, j, height = 0, p = self.p, width = self.machine.rows.width
        cdef double* tile = self.matrix + p * p
        cdef double* z
        cdef double root
        if count > self.most_rows:
            with gil:
                right = np.asarray(<double[:p]>self.direction)
                right[:] = self.hessian.solve(
                    np.asarray(<double[:self.n]>self.slope), np.asarray(<double[:self.n]>self.curved) > 0,
                    np.asarray(<double[:p]>self.mean), right,
                )
            return 0
        fill(self.matrix, 0, p * p)
        for i in range(self.n):
            if self.curved[i] > 0:
                z, root = tile + height * width, sqrt(self.curved[i])
                for j in range(p):
                    z[j] = -root * self.mean[j]
                z[p] = z[p + 1] = 0
                self.machine.rows.add(i, root, z)
                if z[p]:
                    add_scaled(-z[p], &self.machine.rows.centre[0], z, p)
                height += 1
            if height == TILE or (height and i == self.n - 1):
                add_products("N", p, p, height, 1, tile, width, tile, width, self.matrix, p)
                height = 0
        solve_with_identity(self.matrix, self.direction, tile, p)
        return self.tick((count + p / 3.0) * p * p / 8)

    cdef Py_ssize_t follow_slack(self) noexcept nogil:
        """Set `dual` and `curved`, with the signed change in `rate`. Counts the rows that change part."""
        cdef const double* upper = self.objective.upper
        cdef const double* sign = self.objective.signs
        cdef Py_ssize_t i, changed = 0
        cdef double pull, slope
        for i in range(self.n):
            slope = self.slope[i]
            pull = slope * self.slack[i]
            slope = slope if (pull > 0) & (pull < upper[i]) else 0
            changed += slope != self.curved[i]
            pull = clip(pull, 0, upper[i])
            self.rate[i], self.dual[i], self.curved[i] = sign[i] * (pull - self.dual[i]), pull, slope
        return changed

    cdef double choose_direction(self, double imbalance) except? -1 nogil:
        """Returns the intercept's part of it."""
        cdef Py_ssize_t i, count = 0, n = self.n, p = self.p
        cdef double stiffness = total(self.curved, n)
        for i in range(n):
            count += self.curved[i] > 0
        fill(self.mean, 0, p)
        # Centring on the curved rows eliminates the intercept from the system.
        if count and self.objective.free_intercept:
            self.machine.passes.combine(self.curved, self.mean)
        for i in range(p):
            self.mean[i] /= stiffness if count else 1
            self.direction[i] = -self.gradient[i] - imbalance * self.mean[i]
        if not count:
            return imbalance / greatest(self.slope, n)
        self.solve_system(count)
        return imbalance / stiffness - dot(self.mean, self.direction, p)

    cdef Py_ssize_t minimise(self) except -1 nogil:
        """Minimise the primal whose loss has the derivative clip(slope·slack, 0, upper); returns the steps.

        Those derivatives are the next dual variables.
        """
        cdef Py_ssize_t i, changed, steps = 0, n = self.n, p = self.p
        cdef const double* sign = self.objective.signs
        cdef double imbalance, rise, unit, step
        cdef Line line = Line(self.slack, self.rate, self.slope, self.objective.upper, n, 0, 0)
        self.follow_slack()
        self.machine.dual_w(self.dual, self.gradient)
        for i in range(p):
            self.gradient[i] = self.w[i] - self.gradient[i]
        while steps < MOST_STEPS:
            steps += 1
            imbalance = dot(sign, self.dual, n) * self.objective.free_intercept
            rise = self.choose_direction(imbalance)
            if not imbalance * rise - dot(self.gradient, self.direction, p) > 1e-26 * total(self.dual, n):
                break
            self.machine.passes.score(self.direction, NULL, n, self.rate)
            for i in range(n):
                self.rate[i] = sign[i] * (self.rate[i] + rise)
            # With few curved rows, a wide column makes the direction so long that the best step lies under
            # the search's precision. It is then measured in a shorter unit.
            unit = LONGEST_STEP / larger(greatest(self.rate, n), LONGEST_STEP)
            for i in range(n if unit < 1 else 0):
                self.rate[i] *= unit
            line.linear = unit * dot(self.w, self.direction, p)
            line.quadratic = unit * unit * dot(self.direction, self.direction, p)
            step = line_minimum(line, 1, 1e-12)
            add_scaled(-step, self.rate, self.slack, n)
            step *= unit
            add_scaled(step, self.direction, self.w, p)
            self.intercept += step * rise
            changed = self.follow_slack()
            if fabs(step - 1) < 1e-3 and not changed:
                break
            self.machine.passes.combine(self.rate, self.mean)
            for i in range(p):
                self.gradient[i] += step * self.direction[i] - self.mean[i]
            if dot(self.gradient, self.gradient, p) < self.enough * total(self.dual, n):
                break
        return steps

    cdef Py_ssize_t take_round(self, double sharpness) except -1 nogil:
        """Leaves the balanced dual point in `rate`, and its w in `gradient`."""
        cdef const double* weight = self.objective.weights
        cdef double slope = 1 / (1 / sharpness + (0.5 / self.objective.C if self.objective.squared else 0))
        cdef Py_ssize_t i, steps, n = self.n
        for i in range(n):
            self.slope[i], self.curved[i] = slope * weight[i], 0
            self.slack[i] = 1 + (self.dual[i] / sharpness / weight[i] if weight[i] > 0 else 0)
            self.slack[i] -= self.objective.signs[i] * (self.scores[i] + self.intercept)
        steps = self.minimise()
        self.machine.passes.score(self.w, NULL, n, self.scores)
        copy(self.dual, self.rate, n)
        self.objective.balance(self.rate)
        self.machine.dual_w(self.rate, self.gradient)
        self.machine.judge(self.w, self.scores, self.intercept, self.rate, self.gradient, False)
        return steps

    cdef bint hulls_touch(self, const double* spread) noexcept nogil:
        """The dual's w over Σ dual is half the way from a point of one class's hull to one of the other's."""
        cdef double near = TOUCHING * total(self.rate, self.n)
        cdef Py_ssize_t j
        for j in range(self.p):
            if not fabs(self.gradient[j]) <= near * spread[j]:
                return False
        return near > 0

    def solve(self, double tol, Py_ssize_t max_iter, const double[::1] spread, double ceiling):
        """Take rounds until the machine's gap is under `tol`.

        A hard margin does not count if its objective exceeds `ceiling`, or it is lost beside `spread`.
        """
        cdef Machine machine = self.machine
        cdef double C = self.objective.C, exact_share = 10 * tol, sharpest
        cdef double sharpness = smaller(FIRST_STIFFNESS / larger(machine.typical, 1e-300), 2 * C)
        cdef Py_ssize_t i, _, steps, sharp_rounds = 0
        cdef bint hard = self.objective.hard, stopped = False
        with nogil:
            for i in range(0 if hard else self.n):
                if self.dual[i] > 0 and 2 * self.dual[i] >= self.objective.costs[i]:
                    sharpness = 2 * C
            machine.passes.score(self.w, NULL, self.n, self.scores)
            for _ in range(MOST_ROUNDS):
                sharpness = INFINITY if self.objective.squared and sharpness >= C else sharpness
                # Without a proximal term, that share is the gap of a balanced dual point.
                if sharpness == INFINITY:
                    self.enough = exact_share = exact_share / 20
                else:
                    self.enough = larger(TOL_SHARE * tol, GAP_SHARE * smaller(machine.gap, 1))
                steps = self.take_round(sharpness)
                stopped = machine.gap <= tol or machine.n_iter >= max_iter
                if hard and machine.bound > ceiling:
                    machine.gap, stopped = INFINITY, False
                    break
                if stopped or (hard and machine.gap == INFINITY and self.hulls_touch(&spread[0])):
                    break
                sharpest = SHARPEST * smaller(C, greatest(self.dual, self.n) or C)
                sharpness = smaller(sharpness * SHARPENING * (SHARPENING if steps <= 2 else 1), sharpest)
                sharp_rounds += sharpness == sharpest
                if sharp_rounds > MOST_SHARP_ROUNDS:
                    break
        if hard and machine.gap == INFINITY and not stopped:
            raise InseparableError
