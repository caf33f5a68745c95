"""Check on the rows a solution whose columns are too nearly dependent for their Gram matrix to resolve.

Squaring the columns hides directions whose singular value is under about 1e-6 of the largest, and with
them part of the objective. A QR factorisation of the rows sees those directions, and tells them from exact
dependence, which costs nothing.
"""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.products import product
from riata._core.threads import checkpoint
from riata.linear.problem import Sample
from riata.linear.solution import Solution

# Singular values under this share of the largest are rounding: the columns are exactly dependent.
_RANK_SHARE = 1e-14
# A gain under this share of the null loss is not worth acting on.
_ROUNDING_SHARE = 1e-12
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class NewtonStep:
    """The change of the coefficients and of the intercept, and what it gains on the quadratic model."""

    coef: Floats
    intercept: float
    gain: float


def exact_step(
    X: Matrix,
    columns: Indices,
    *,
    curvature: Floats,
    residual: Floats,
    slope: Floats,
    ridge: Floats,
    centre: Floats | None,
) -> NewtonStep:
    """The Newton step on `columns`, and on the intercept if `centre` is given.

    `residual` is minus the loss's gradient at each row. `slope` and `ridge` are the penalty's derivatives.
    """
    rows, k = np.flatnonzero(curvature), len(columns)
    X, picked = (X, columns) if isinstance(X, np.ndarray) else (X[:, columns].tocsr(), np.arange(k))
    triangle = np.hstack([np.diag(np.sqrt(ridge)), np.zeros((k, 2))])[ridge > 0]
    for top in range(0, len(rows), _BLOCK_ROWS):
        checkpoint()
        span = rows[top : top + _BLOCK_ROWS]
        block = X[np.ix_(span, picked)] if isinstance(X, np.ndarray) else X[span].toarray()
        block = np.column_stack(
            [
                block if centre is None else block - centre,
                np.full(len(span), float(centre is not None)),
                residual[span] / curvature[span],
            ]
        )
        stacked = np.vstack([triangle, np.sqrt(curvature[span, None]) * block])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    length = np.linalg.norm(triangle[:, :-1], axis=0)
    length[length == 0] = 1
    left, singular, right = np.linalg.svd(triangle[:, :-1] / length, full_matrices=False)
    kept = singular > _RANK_SHARE * singular[0]
    pull = left[:, kept].T @ triangle[:, -1] - right[kept] @ (np.append(slope, 0) / length) / singular[kept]
    step = right[kept].T @ (pull / singular[kept]) / length
    intercept = 0.0 if centre is None else float(step[-1] - centre @ step[:-1])
    return NewtonStep(step[:-1], intercept, float(pull @ pull / 2))


def audit(
    sample: Sample, fit: int, solution: Solution, index: int, l1: float, l2: float, null_loss: float
) -> None:
    """Finish one least-squares solution in place if its signs allow, or else raise its gap to the truth."""
    values, support = solution.values[index, 0], solution.support
    free = np.flatnonzero((values != 0) & (values > sample.lower[support]) & (values < sample.upper[support]))
    columns, coef = support[free], values[free]
    lasso, ridge = l1 * sample.l1_factor[columns], l2 * sample.l2_factor[columns]
    residual, curvature = sample.derivatives(
        fit, product(sample.X, values, support) + solution.intercept[index]
    )
    step = exact_step(
        sample.X,
        columns,
        curvature=curvature,
        residual=residual,
        slope=lasso * np.sign(coef) + ridge * coef,
        ridge=ridge,
        centre=sample.centre[columns] if sample.settings.fit_intercept else None,
    )
    if step.gain <= _ROUNDING_SHARE * null_loss:
        return
    end = coef + step.coef
    smooth = (
        ((end * coef > 0) | (lasso == 0)) & (sample.lower[columns] <= end) & (end <= sample.upper[columns])
    )
    if sample.quadratic and smooth.all():
        values[free] = end
        solution.intercept[index] += step.intercept
        # Columns outside the support were cleared against the old residual, so the gain stays in doubt.
        if len(free) == np.count_nonzero((sample.lower < sample.upper)[: len(sample.deviation)]):
            return
    solution.gap[index] = max(solution.gap[index, 0], min(step.gain / null_loss, 1))
