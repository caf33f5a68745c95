"""Changes of columns that keep a linear SVM's optimum, and spare its solver their rounding.

Newton's system is a Gram matrix, which loses the difference between wide columns that nearly agree. The
penalty is the same along any orthonormal axes, so such columns can be turned until none repeats another.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf, sqrt

import numpy as np
from scipy import sparse
from scipy.linalg import qr

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import checkpoint
from riata.svm.examples import Examples
from riata.svm.objective import Answer, Objective

# A column this wide, in units of 1/√C or for a hard margin of the narrowest, is as good as unpenalised.
# Wider ones only add rounding.
_WIDEST = 1e7
# Where that proves too narrow, it grows by this much. More takes fewer attempts, and adds more rounding.
_WIDENING = 1e3
# The most rows, or else the most columns, that are turned. The time grows with the square of the fewer.
_MOST_TURNED = 2500
# Turning fills sparse columns in. They may take this many times the matrix's entries, or a little room.
_MOST_FILL, LITTLE_ROOM = 3.5, 1e6
# A part of a column under this share of its length is the factorisation's rounding.
_ROUNDING = 1e-14
# One under this share of its length before centring is its values' rounding, and predictions would lose it.
_VALUE_ROUNDING = 1e-15
# No offset makes a larger part than this count as rounding: it is the column itself.
_MOST_ROUNDING = 1e-8


def solve_narrowed(
    solve: Callable[[Floats], Answer], width: Floats, objective: Objective, tol: float
) -> Answer:
    """`solve` takes a factor for each column. The answer's `w` goes with the columns as they were."""
    # A huge penalty can round C to zero.
    reach = 1 / sqrt(max(objective.C, 1e-300))
    limit = _WIDEST * (width[width > 0].min(initial=inf) if objective.hard else reach)
    while (width > limit).any():
        scale = limit / np.maximum(width, limit)
        answer = solve(scale)
        # Narrowing raised the penalty. That is lost in the loss, unless those columns separate the classes.
        narrowed, w = answer.w[width > limit], answer.w * scale
        if (excess := float(narrowed @ narrowed) / answer.objective) < tol / 100:
            return replace(answer, w=w, square=float(w @ w), gap=answer.gap + excess)
        limit *= _WIDENING
    return solve(np.ones(len(width)))


def turnable(examples: Examples) -> Indices:
    """The columns to turn, widest first."""
    X, widths = examples.X, examples.widths
    most = examples.p if examples.n <= _MOST_TURNED else _MOST_TURNED
    if not isinstance(X, np.ndarray):
        most = min(most, int(max(_MOST_FILL * X.nnz, LITTLE_ROOM) / examples.n))
    return np.argsort(-widths, kind="stable")[: min(most, np.count_nonzero(widths))]


class Turned:
    """The examples with their columns `chosen` put on nearly principal `axes`, followed by the `rest`."""

    def __init__(self, examples: Examples) -> None:
        self.examples, self.chosen = examples, turnable(examples)
        self.rest = np.setdiff1d(np.arange(examples.p), self.chosen)
        block = examples.block(self.chosen)
        # Two pivoted QR factorisations (Stewart's QLP) keep each column's own precision, where an SVD's
        # errors are all as large as the widest column's.
        basis, upper, pivots = qr(block, overwrite_a=True, mode="economic", pivoting=True)
        checkpoint()
        self.chosen, length = self.chosen[pivots], np.linalg.norm(upper, axis=0)
        blur = _VALUE_ROUNDING * sqrt(examples.n) * np.abs(examples.origin[self.chosen])
        upper[np.abs(upper) < np.clip(blur, _ROUNDING * length, _MOST_ROUNDING * length)] = 0
        self.axes, lower, places = qr(upper.T, mode="economic", pivoting=True)
        self.block = basis[:, places] @ lower.T
        self.width = np.r_[np.sqrt(examples.share @ self.block**2), examples.widths[self.rest]]

    def scaled(self, scale: Floats) -> Examples:
        """With each new column multiplied by its `scale`."""
        examples, count = self.examples, self.block.shape[1]
        block, rest = self.block * scale[:count], examples.X[:, self.rest]
        X: Matrix
        if isinstance(rest, np.ndarray):
            X = np.c_[block, (rest - examples.centre[self.rest]) * scale[count:]]
        else:
            X = sparse.hstack([sparse.csr_array(block), rest @ sparse.diags_array(scale[count:])], "csr")
        return Examples(X, examples.share, examples.centred)

    def back(self, w: Floats) -> Floats:
        """The same model's coefficients for the examples' own columns."""
        result, count = np.empty(self.examples.p), self.block.shape[1]
        result[self.chosen], result[self.rest] = self.axes @ w[:count], w[count:]
        return result
