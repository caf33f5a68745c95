"""A cheaper screen for wide rows that lie near a subspace, as images and embeddings do.

Split each row into its part p in the subspace and the rest, of length r. Then x·q ≤ pₓ·p_q + rₓ·r_q, so a
product of the short rows [p, r] bounds a distance from below. The subspace need not be the best one: a
poor one only lets more rows through to the next stage.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from riata._core.threads import pieces, thread_map

Singles: TypeAlias = NDArray[np.float32]
#: Nearly orthonormal columns, and the relative error of a projection on them.
Basis: TypeAlias = tuple[Singles, float]

# With fewer rows or columns than this, whole products cost little more than projecting would.
_FEWEST_ROWS, _FEWEST_COLUMNS = 4000, 256
# The short rows are this many times shorter, up to a length. Longer ones cost more and let less through.
_SHORTER, _LONGEST = 5, 256
# The rows that the subspace is learnt from, and as many others that it is tried on.
_SAMPLE, _TRIAL_QUERIES = 800, 48
# A row that gets through costs some twenty times its share of a whole matrix product.
_GREATEST_SHARE = 0.035


def projected(rough: Singles, squares: Singles, basis: Basis) -> tuple[Singles, Singles]:
    """The short rows, and lower bounds of the rows' squares that allow for all rounding in their products.

    A projection is off by at most ε‖x‖. That moves r² by under 3ε‖x‖², and a product by under 3ε‖x‖‖q‖.
    """
    (vectors, error), (low, high) = basis, squares
    short = np.empty((len(rough), vectors.shape[1] + 1), np.float32)

    def project(span: tuple[int, int]) -> None:
        rows = slice(*span)
        inside = np.matmul(rough[rows], vectors, out=short[rows, :-1])
        rest = high[rows] * np.float64(1 + 3 * error) - np.einsum("ij,ij->i", inside, inside)
        short[rows, -1] = np.sqrt(np.where(np.isfinite(rest), rest, 0))

    thread_map(project, pieces(len(rough), rough.size))
    return short, low - np.float32(3 * error) * high


def may_project(n_rows: int, width: int) -> bool:
    return n_rows >= _FEWEST_ROWS and width >= _FEWEST_COLUMNS


def useful_basis(rough: Singles, squares: Singles) -> Basis | None:
    """The leading subspace by one step of power iteration, if it screens out nearly all of a sample."""
    n, width = rough.shape
    if not may_project(n, width):
        return None
    rows = np.linspace(0, n - 1, 2 * _SAMPLE).astype(np.intp)
    # Rows of length one keep outliers from taking over the subspace.
    sample = rough[rows[::2]] / np.sqrt(squares[1, rows[::2], None])
    size = min(width // _SHORTER, _LONGEST) // 16 * 16 + 15
    start = sample[:: _SAMPLE // size][:size]
    vectors = np.linalg.qr(sample.T @ (sample @ start.T))[0]
    exact = vectors.astype(np.float64)
    skew = float(np.linalg.norm(exact.T @ exact - np.eye(size)))
    basis = vectors, skew + float(np.sqrt(size) * np.expm1((width + 16) * 2.0**-24)) * (1 + skew)

    others, bounds, tried = (
        rough[rows[1::2]],
        squares[:, rows[1::2]],
        slice(0, None, _SAMPLE // _TRIAL_QUERIES),
    )
    short, low = projected(others, bounds, basis)
    nearest = np.partition(bounds[1] - 2 * others[tried] @ others.T + bounds[1, tried, None], 1)[:, 1:2]
    share = np.mean(low - 2 * short[tried] @ short.T + low[tried, None] <= nearest)
    return basis if share <= _GREATEST_SHARE else None
