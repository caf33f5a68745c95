"""Kernel matrices whose rows are made only when a step wants them."""

from riata._core.vector cimport add_four, add_scaled, copy, fill, padded
from riata.svm._kernels cimport RBF, Formula
from riata.svm._objective cimport Objective
from riata.svm._smo cimport Gram

import numpy as np


cdef class LazyGram(Gram):
    """Computes each row when it is first wanted, since most rows never become support vectors."""

    cdef Formula formula
    cdef const double[:, ::1] points
    cdef const double[::1] squares
    cdef double* columns
    cdef double* unused
    cdef Py_ssize_t stride

    def __init__(self, Formula formula, const double[:, ::1] points, const double[::1] squares):
        cdef Py_ssize_t i, j, n = points.shape[0], p = points.shape[1]
        self.formula, self.points, self.squares, self.stride = formula, points, squares, padded(n)
        self.allocate(n)
        self.storage = np.empty((n + p) * self.stride + 8)
        cdef double[::1] room = self.storage
        self.columns = <double*>((<size_t>&room[0] + 63) & ~<size_t>63)
        self.unused = self.columns + p * self.stride
        with nogil:
            for i in range(n):
                self.rows[i] = NULL
                for j in range(p):
                    self.columns[j * self.stride + i] = points[i, j]
            copy(&squares[0], self.diagonal, n)
            for i in range(n):
                if formula.kind == RBF:
                    self.diagonal[i] = 1
                else:
                    formula.apply(self.diagonal + i, 0, &squares[i], 1)
        self.survey()

    cdef const double* row(self, Py_ssize_t i) noexcept nogil:
        cdef double* values = self.unused
        cdef const double* point = &self.points[i, 0]
        cdef const double* column = self.columns
        cdef Py_ssize_t j = 0, n = self.n, p = self.points.shape[1], stride = self.stride
        if self.rows[i] != NULL:
            return self.rows[i]
        fill(values, 0, n)
        while j + 4 <= p:
            add_four(point + j, column, column + stride, column + 2 * stride, column + 3 * stride, values, n)
            j, column = j + 4, column + 4 * stride
        for j in range(j, p):
            add_scaled(point[j], self.columns + j * stride, values, n)
        self.formula.apply(values, self.squares[i], &self.squares[0], n)
        self.rows[i], self.unused = values, values + stride
        return values


cdef class PairGram(Gram):
    """Two classes' part of a matrix whose rows and columns go class by class."""

    cdef const double* whole
    cdef double* unused
    cdef Py_ssize_t stride, first, n_first, second

    cdef inline Py_ssize_t place(self, Py_ssize_t i) noexcept nogil:
        return self.first + i if i < self.n_first else self.second + i - self.n_first

    cdef const double* row(self, Py_ssize_t i) noexcept nogil:
        cdef const double* source = self.whole + self.place(i) * self.stride
        if self.rows[i] == NULL:
            copy(source + self.first, self.unused, self.n_first)
            copy(source + self.second, self.unused + self.n_first, self.n - self.n_first)
            self.rows[i], self.unused = self.unused, self.unused + self.n
        return self.rows[i]


def solve_every_pair(
    const double[:, ::1] matrix, const Py_ssize_t[::1] counts, const double[::1] weight, double C, double tol,
    Py_ssize_t most_steps,
):
    """An answer for each pair of classes, the first being positive. The rows go class by class."""
    cdef Py_ssize_t a, b, i, n, first = 0, second
    cdef PairGram gram
    cdef double[:, ::1] facts
    answers = []
    for a in range(counts.shape[0]):
        second = first + counts[a]
        for b in range(a + 1, counts.shape[0]):
            n, gram = counts[a] + counts[b], PairGram.__new__(PairGram)
            gram.whole, gram.stride, gram.unused = &matrix[0, 0], matrix.shape[1], gram.doubles(n * n)
            gram.first, gram.n_first, gram.second = first, counts[a], second
            gram.allocate(n)
            facts = table = np.zeros((3, n))
            for i in range(n):
                gram.rows[i], gram.diagonal[i] = NULL, matrix[gram.place(i), gram.place(i)]
                facts[0, i], facts[1, i] = 1 if i < counts[a] else -1, weight[gram.place(i)]
            gram.survey()
            answers.append(gram.solve(Objective(table[0], table[1], C), table[2], tol, 0, most_steps))
            second += counts[b]
        first += counts[a]
    return answers
