"""A wide problem on as many columns as rows, since a ridge solution lies in the span of the rows.

The new columns come from a Gram matrix in single precision. So their solutions are only starts, though most
prove to need no further step.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core.arrays import Floats
from riata._core.threads import checkpoint, thread_map
from riata.linear._lapack import cholesky, solve_triangle
from riata.linear.smooth.columns import Rows, as_they_are
from riata.linear.smooth.guide import Guide
from riata.linear.smooth.newton import SmoothNewton

# With this many columns for each row, and up to this many rows, their Gram matrix costs less than the turns.
_WIDE, _MOST_ROWS = 3, 1500
# Added to the Gram matrix's diagonal, as a share of it: more than single precision loses.
_DAMPING = 2e-6
# The columns in one product, and the sums that threads can share.
_BLOCK, _N_SUMS = 1024, 4


class RowSpan:
    """`upper` factors scores·diag(ease)·scoresᵀ, where each column's ridge is `ridge` over its `ease`."""

    def __init__(
        self, scores: NDArray[np.float32], ease: Floats, ridge: float, upper: Floats, whole: SmoothNewton
    ) -> None:
        n, count = len(upper), len(whole.coef)
        self.rows, self.ease, self.ridge, self.upper = Rows(scores, count, np.float32), ease, ridge, upper
        self.scale = np.sqrt(np.square(upper).mean(axis=1))
        columns, moves = (
            np.divide(upper.T, self.scale, order="C"),
            np.append(np.ones(n), whole.columns.gain[-1]) != 0,
        )
        single, null = columns.astype(np.float32), np.column_stack([np.zeros((count, n)), whole.coef[:, -1]])
        exact, rough = as_they_are(columns, count, moves), as_they_are(single, count, moves)
        self.newton = SmoothNewton(whole.loss, exact, rough, Guide(single, moves, count), null, n)

    def start(self, alpha: float, tol: float, max_iter: int) -> tuple[Floats, int]:
        """Coefficients for the whole problem, and the steps that they took."""
        _, count = self.newton.solve(np.append(alpha * self.ridge / self.scale**2, 0), tol / 2, max_iter)
        coef = self.newton.coef
        by_row = solve_triangle(self.upper, (coef[:, :-1] / self.scale).T).T
        size = np.abs(by_row).max() or 1
        return np.column_stack([self.rows.over_rows(by_row / size) * (size * self.ease), coef[:, -1]]), count


def row_span(scores: NDArray[np.float32], ridge: Floats, whole: SmoothNewton) -> RowSpan | None:
    """For a `whole` problem at its null model, with this ridge at a penalty of 1. None unless it pays."""
    n, p = scores.shape
    if n > min(p / _WIDE, _MOST_ROWS):
        return None
    least = float(ridge[ridge > 0].min())
    ease = np.divide(least, ridge[:-1], out=np.zeros(p), where=ridge[:-1] > 0)
    root = np.sqrt(ease).astype(np.float32)

    @np.errstate(all="ignore")
    def products(part: int) -> Any:
        total = np.zeros((n, n))
        for left in range(part * _BLOCK, p, _N_SUMS * _BLOCK):
            checkpoint()
            block = scores[:, left : left + _BLOCK] * root[left : left + _BLOCK]
            total += block @ block.T
        return total

    gram = np.sum(thread_map(products, range(_N_SUMS), n * p * (1 + n / 64)), axis=0)
    upper = cholesky((gram + np.diag(_DAMPING * gram.diagonal())).T)
    return None if upper is None else RowSpan(scores, ease, least, upper, whole)
