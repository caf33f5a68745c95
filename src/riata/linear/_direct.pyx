"""One least-squares problem from pointers to results, with no Python in between.

Making a solver takes the GIL, and longer than a small problem does. So some are made at import, with all
their memory, and each small problem borrows one. It then cannot fail, and needs no interpreter at all.
"""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock, PyThread_type_lock,
)
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t
from scipy.linalg.cython_lapack cimport dpotrf

from riata._core._design cimport SLAB
from riata._core.blas cimport add_products
from riata._core.random cimport draw_below
from riata._core.vector cimport clip, copy, dot, fill, padded
from riata.linear._lars cimport LarsSolver, Limits
from riata.linear._path cimport UNRESOLVED
from riata.linear._quadratic cimport GramQuadratic
from riata.linear._working_set cimport WorkingSet

import os

import numpy as np


cdef extern from "pythread.h" nogil:
    unsigned long PyThread_get_thread_ident()

cdef enum:
    POOLED_COLUMNS = 64
    # A pooled solver never looks at Ctrl-C, so it reads no more numbers than take some milliseconds.
    POOLED_CELLS = 1 << 21
    MOST_POOLED = 128
    # Up to this many columns, and no more than the rows, the whole Gram matrix costs a few passes over X.
    GRAM_COLUMNS = 300
    # Up to this many, dot products beat BLAS, and rough steps towards the penalty cost more than they save.
    FEW_COLUMNS = 24

# Products of two columns must neither overflow nor underflow.
cdef double LARGEST_SQUARE = 1e300
# A given Gram matrix may miss symmetry and definiteness by this share: the rounding of float32 sums.
cdef double GRAM_SLACK = 1e-4


@cython.final
cdef class DirectSolver(LarsSolver):
    """`moments` holds those of [X, y, 1], and `mean` what the intercept takes off X and y."""

    cdef Request* request
    cdef PyThread_type_lock in_use
    cdef double* moments
    cdef double* slab
    cdef double* mean
    cdef double* deviation

    def __init__(self, Py_ssize_t width):
        super().__init__(WorkingSet(GramQuadratic(width)), 0, *np.empty((4, width)), 0, 0)
        self.mean, self.deviation = self.doubles(width + 1), self.doubles(width + 1)
        self.moments = self.doubles((width + 2) * padded(width + 2))
        self.slab = self.doubles((width + 2) * padded(SLAB))

    cdef void load_slab(self, Py_ssize_t top, Py_ssize_t height, double heaviest) noexcept nogil:
        """Fill the slab's columns with √weight·([X, y] − `mean`), and the next with √weight."""
        cdef const Request* request = self.request
        cdef Py_ssize_t i, j, n = request.n_rows, p = request.n_columns
        cdef double* root = self.slab + (p + 1) * padded(SLAB)
        cdef double* out
        cdef const double* x
        cdef double anchor
        for i in range(height):
            root[i] = 1 if request.weight == NULL else sqrt(request.weight[top + i] / heaviest)
        for j in range(p + 1):
            out, anchor = self.slab + j * padded(SLAB), self.mean[j]
            if j == p or request.by_column:
                x = (request.y if j == p else request.X + j * n) + top
                for i in range(height):
                    out[i] = root[i] * (x[i] - anchor)
            else:
                x = request.X + top * p + j
                for i in range(height):
                    out[i] = root[i] * (x[i * p] - anchor)

    cdef int sum_rows(self) except -1 nogil:
        """Sum the lower triangle of `moments` around the heaviest row, so that offsets cost no digits."""
        cdef const Request* request = self.request
        cdef Py_ssize_t a, b, top, height, first = 0, n = request.n_rows, p = request.n_columns
        cdef Py_ssize_t width = p + 2, stride = padded(p + 2), step = padded(SLAB)
        cdef const double* slab = self.slab
        for a in range(0 if request.weight == NULL else n):
            first = a if request.weight[a] > request.weight[first] else first
        for a in range(p):
            self.mean[a] = request.X[a * n + first if request.by_column else first * p + a]
        self.mean[p] = request.y[first]
        fill(self.moments, 0, width * stride)
        for top from 0 <= top < n by SLAB:
            height = min(<Py_ssize_t>SLAB, n - top)
            self.load_slab(top, height, 1 if request.weight == NULL else request.weight[first])
            if p > FEW_COLUMNS:
                add_products("T", width, width, height, 1, slab, step, slab, step, self.moments, stride)
            else:
                for b in range(width):
                    for a in range(b + 1):
                        self.moments[b * stride + a] += dot(slab + a * step, slab + b * step, height)
            self.tick(height * width * (1 + width / 8.0))
        return 0

    cdef bint read_rows(self) except -1 nogil:
        """Make the model of X and y. False if their moments are not sound."""
        cdef Py_ssize_t a, b, p = self.request.n_columns, stride = padded(p + 2)
        cdef double* shift = self.moments + (p + 1) * stride
        cdef double* row
        cdef double variance
        self.sum_rows()
        cdef double share = 1 / shift[p + 1]
        for b in range(p + 1):
            row = self.moments + b * stride
            shift[b] *= share
            self.mean[b] += shift[b]
            for a in range(b + 1):
                row[a] = row[a] * share - shift[a] * shift[b]
            variance = row[b]
            for a in range(0 if self.request.fit_intercept else b + 1):
                row[a] += self.mean[a] * self.mean[b]
            if not (row[b] < LARGEST_SQUARE and (variance > 1 / LARGEST_SQUARE or shift[b] == 0)):
                return False
            self.deviation[b] = sqrt(variance)
            for a in range(b):
                self.moments[a * stride + b] = row[a]
        if not self.request.fit_intercept:
            fill(self.mean, 0, p + 1)
        self.gram.read(self.moments, stride, self.moments + p * stride, p)
        self.restart(self.moments[p * stride + p] / 2)
        return True

    cdef bint read_gram(self) noexcept nogil:
        """Take the model as given. False unless it is symmetric, with no correlation beyond one."""
        cdef const Request* request = self.request
        cdef const double* gram = request.X
        cdef Py_ssize_t a, b, p = request.n_columns
        cdef double most
        cdef bint sound = 0 <= request.y_square < LARGEST_SQUARE
        for b in range(p):
            self.deviation[b] = sqrt(gram[b * p + b])
            sound &= gram[b * p + b] == 0 or 1 / LARGEST_SQUARE < gram[b * p + b] < LARGEST_SQUARE
            sound &= fabs(request.y[b]) <= (1 + GRAM_SLACK) * self.deviation[b] * sqrt(request.y_square)
            for a in range(b):
                most = self.deviation[a] * self.deviation[b]
                sound &= fabs(gram[b * p + a]) <= (1 + GRAM_SLACK) * most
                sound &= fabs(gram[b * p + a] - gram[a * p + b]) <= GRAM_SLACK * most
        self.gram.read(gram, p, request.y, p)
        self.restart(request.y_square / 2)
        return sound

    cdef bint is_definite(self) noexcept nogil:
        """Whether the given products of [X, y] have a Cholesky factor, once their diagonal has some slack."""
        cdef const Request* request = self.request
        cdef Py_ssize_t b, p = request.n_columns
        cdef int size = p + 1, failure
        cdef double* row
        for b in range(size):
            row = self.moments + b * size
            copy(request.X + b * p if b < p else request.y, row, b)
            row[b] = (1 + GRAM_SLACK) * (request.X[b * p + b] if b < p else request.y_square)
            row[b] += row[b] == 0
        dpotrf("U", &size, self.moments, &size, &failure)
        return failure == 0

    cdef int set_terms(self) except -1 nogil:
        """Give each column its penalty factors and bounds, and move the coefficients within those."""
        cdef const Request* request = self.request
        cdef Py_ssize_t j
        cdef double scale, factor, lower, upper
        for j in range(request.n_columns):
            scale = self.deviation[j] if request.standardize and self.deviation[j] > 0 else 1
            factor = 1 if request.factor == NULL else request.factor[j]
            lower = -INFINITY if request.lower == NULL else request.lower[j]
            upper = INFINITY if request.upper == NULL else request.upper[j]
            self.target[j] = clip(0, lower, upper)
            if self.gram.curvature[j] == 0:
                lower = upper = self.target[j]
            (<double*>&self.l1_factor[0])[j] = factor * scale
            (<double*>&self.l2_factor[0])[j] = factor * scale * scale
            (<double*>&self.lower[0])[j], (<double*>&self.upper[0])[j] = lower, upper
        return self.jump()

    cdef int keep(self) except -1 nogil:
        cdef Request* request = self.request
        cdef Py_ssize_t k = request.n_solved, p = request.n_columns
        copy(self.working.coef, request.coef + k * p, p)
        if request.intercept != NULL:
            request.intercept[k] = self.mean[p] - dot(self.mean, self.working.coef, p)
        if request.alphas != NULL:
            request.alphas[k] = self.alpha
        if request.deviation != NULL:
            copy(self.deviation, request.deviation, p)
        request.gap, request.n_sweeps, request.n_solved = self.relative_gap(), self.descent.n_sweeps, k + 1
        return 0

    cdef void restart(self, double null_loss) noexcept nogil:
        LarsSolver.restart(self, null_loss)
        if self.in_use != NULL:
            self.work = self.factor.work = self.descent.work = self.descent.factor.work = -INFINITY

    cdef int serve(self, Request* request) except -1 nogil:
        """Returns a `Verdict`."""
        self.request, request.n_solved = request, 0
        if not (self.read_gram() if request.is_gram else self.read_rows()):
            return UNUSABLE
        self.set_terms()
        if request.alphas != NULL:
            self.tol, self.max_iter = 0, 1
            self.follow(
                self.find_level(1), request.l2, True,
                Limits(request.alpha, INFINITY, request.max_iter, request.n_columns + 1),
            )
            return FITTED
        self.tol, self.max_iter = request.tol, request.max_iter
        if request.n_columns > FEW_COLUMNS:
            self.find_level(request.l1_ratio)
        self.approach(request.alpha, request.l1_ratio, 0)
        cdef bint doubtful = self.outcome() == UNRESOLVED
        if request.is_gram:
            # Factoring a large matrix costs more than a sparse solution does, so it waits for a sign.
            doubtful |= not (self.descent.loss >= 0 and self.relative_gap() <= self.tol)
            if (doubtful or request.n_columns <= POOLED_COLUMNS) and not self.is_definite():
                return UNUSABLE
        elif doubtful:
            return NEEDS_ROWS
        self.keep()
        return FITTED


cdef DirectSolver pooled_solver():
    cdef DirectSolver solver = DirectSolver(POOLED_COLUMNS)
    solver.factor.make_room(POOLED_COLUMNS)
    solver.descent.factor.make_room(POOLED_COLUMNS)
    solver.in_use = PyThread_allocate_lock()
    if solver.in_use == NULL:
        raise MemoryError
    solver.restart(0)
    return solver


# Threads outnumber the cores at times, and one that is put to sleep keeps its solver.
cdef Py_ssize_t n_pooled = min(4 * (os.cpu_count() or 1), <Py_ssize_t>MOST_POOLED)
cdef list kept_alive = [pooled_solver() for _ in range(n_pooled)]
cdef void* pool[MOST_POOLED]
for place in range(n_pooled):
    pool[place] = <void*>kept_alive[place]


cdef Verdict solve_pooled(Request* request) noexcept nogil:
    """Solve a small problem. It never waits, so a solver that was in use at a fork is only lost."""
    cdef Py_ssize_t turn, first, p = request.n_columns
    cdef uint64_t thread = PyThread_get_thread_ident()
    cdef void* solver
    cdef int verdict
    if p > POOLED_COLUMNS:
        if request.is_gram or p <= min(request.n_rows, <Py_ssize_t>GRAM_COLUMNS):
            return NEEDS_SOLVER
        return NEEDS_ROWS
    if request.n_rows > POOLED_CELLS // p:
        return NEEDS_SOLVER
    # A thread that comes back to the same solver finds it in its own cache.
    first = draw_below(&thread, n_pooled)
    for turn in range(n_pooled):
        solver = pool[(first + turn) % n_pooled]
        if PyThread_acquire_lock((<DirectSolver>solver).in_use, NOWAIT_LOCK):
            verdict = (<DirectSolver>solver).serve(request)
            PyThread_release_lock((<DirectSolver>solver).in_use)
            return <Verdict>verdict
    return NEEDS_SOLVER


cdef int solve_alone(Request* request) except -1:
    """Solve on a solver made for the purpose, which looks at Ctrl-C. Returns a `Verdict`."""
    cdef DirectSolver solver = DirectSolver(request.n_columns)
    cdef int verdict
    with nogil:
        verdict = solver.serve(request)
    return verdict


def solve_small(
    const double[:, :] X, const double[::1] y, const double[::1] weight, settings,
    double alpha, double l1_ratio, double[::1] coef, double[::1] deviation,
):
    """Fill `coef` and `deviation` from a contiguous X. Returns the intercept, gap and sweeps, or None."""
    cdef const double[::1] factor = settings.penalty_factor, lower = settings.lower, upper = settings.upper
    cdef double intercept
    cdef Request request = blank_request(X.shape[0], X.shape[1], &X[0, 0], &y[0], alpha, &coef[0])
    cdef int verdict
    request.by_column, request.weight, request.l1_ratio = not X.is_c_contig(), &weight[0], l1_ratio
    request.fit_intercept, request.standardize = settings.fit_intercept, settings.standardize
    request.factor, request.lower, request.upper = &factor[0], &lower[0], &upper[0]
    request.tol, request.max_iter = settings.tol, settings.max_iter
    request.intercept, request.deviation = &intercept, &deviation[0]
    with nogil:
        verdict = solve_pooled(&request)
    if verdict == NEEDS_SOLVER:
        verdict = solve_alone(&request)
    return (intercept, request.gap, request.n_sweeps) if verdict == FITTED else None
