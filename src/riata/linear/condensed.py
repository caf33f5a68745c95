"""Condense any number of rows to their centred moments, and those to a few rows with the same moments.

Least squares sees rows only through their weight, mean and covariance. So the few rows give every
least-squares solver the answer, and every fold the held-out error, of the many. The covariance is kept as
a square root and merged by QR, since a Gram matrix alone would lose the weak directions of collinear columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.design import require_usable
from riata._core.moments import row_moments
from riata.linear.shifted import ShiftedMatrix, blocks
from riata.linear.triangle import ROUNDING, triangulate

# Up to this many rows for each column, a QR factorisation of the rows is the cheaper way to the root.
_FEW_ROWS = 2
# Sparse rows are filled in at least this many at a time. Fewer would spend the time on merging.
_FILLED_ROWS = 4096


@dataclass(frozen=True)
class Condensed:
    """`count` rows of this total weight, with mean anchor + offset and covariance rootᵀ·root."""

    count: int
    weight: float
    anchor: Floats
    offset: Floats
    root: Floats


def _shortened(root: Floats) -> Floats:
    """An equivalent root that is at most square. The one given is overwritten."""
    if len(root) <= root.shape[1]:
        return root
    return np.asarray(linalg.qr(root, overwrite_a=True, mode="raw", check_finite=False)[1])


def merged(parts: Sequence[Condensed | None]) -> Condensed | None:
    """All the parts' rows as one group. None stands for no rows."""
    present = [part for part in parts if part is not None]
    if len(present) < 2:
        return present[0] if present else None
    weight = np.array([part.weight for part in present])
    share, anchor = weight / weight.sum(), present[int(weight.argmax())].anchor
    offsets = np.array([(part.anchor - anchor) + part.offset for part in present])
    offset, scale = share @ offsets, np.sqrt(share)
    # In this order LAPACK needs no copy, for which a small worker has no room near the limit on columns.
    stack, top = np.empty((sum(len(part.root) + 1 for part in present), len(anchor)), order="F"), 0
    for factor, part in zip(scale, present, strict=True):
        np.multiply(factor, part.root, out=stack[top : top + len(part.root)])
        top += len(part.root)
    stack[top:] = scale[:, None] * (offsets - offset)
    root = _shortened(stack)
    return Condensed(sum(part.count for part in present), float(weight.sum()), anchor, offset, root)


def _condense_group(
    X: NDArray[Any], targets: Floats, weight: Floats, rows: Indices, names: Sequence[str] | None
) -> Condensed:
    p = X.shape[1]
    with np.errstate(all="ignore"):
        moments = row_moments(X, targets, weight, rows)
        total, anchor, offset = float(moments.weight[0]), moments.anchor[0], moments.offset[0]
        covariance = moments.scatter[0] / total
        require_usable(X, offset[:p], covariance.diagonal()[:p], names)
    share = weight[rows] / total
    if len(rows) <= _FEW_ROWS * len(anchor):
        del moments, covariance
        centred = np.empty((len(rows), len(anchor)), order="F")
        centred[:, :p], centred[:, p:] = X[rows], targets[rows]
        centred -= anchor
        centred -= offset
        centred *= np.sqrt(share)[:, None]
        return Condensed(len(rows), total, anchor, offset, _shortened(centred))

    def measure(combination: Floats) -> tuple[Floats, Floats]:
        view = ShiftedMatrix(np.hstack([X[rows], targets[rows]]), anchor, np.ones(len(rows)), offset, share)
        pulled, sums, crossed = view.measure(combination, crossed=True)
        return pulled, crossed - np.outer(sums, sums)

    length, bands = np.sqrt(np.maximum(covariance.diagonal(), 0)), np.zeros(len(anchor), np.intp)
    triangle = triangulate(covariance, length, ROUNDING * length, bands, len(anchor), measure)
    return Condensed(len(rows), total, anchor, offset, triangle.root)


def dense_slabs(X: Matrix, width: int, fewest: int) -> Iterator[tuple[slice, NDArray[Any]]]:
    """X a few rows at a time, sized for work that holds `width` numbers for each row."""
    X = X if isinstance(X, np.ndarray) else X.tocsr()
    for top, bottom in blocks(0, X.shape[0], width, fewest):
        slab = X[top:bottom]
        yield slice(top, bottom), slab if isinstance(slab, np.ndarray) else slab.toarray()


def condense(
    X: Matrix,
    targets: Floats,
    weight: Floats,
    group: NDArray[Any],
    n_groups: int,
    names: Sequence[str] | None = None,
) -> list[Condensed | None]:
    """The rows of [X, targets] in each numbered group. Those of weight zero are not read."""
    if not isinstance(X, np.ndarray):
        result: list[Condensed | None] = [None] * n_groups
        for span, slab in dense_slabs(X, X.shape[1], _FILLED_ROWS):
            result = merged_groups(
                [result, condense(slab, targets[span], weight[span], group[span], n_groups, names)]
            )
        return result
    unit = float(weight.max()) or 1.0
    targets, weight = np.require(targets, requirements=["C", "A"]), weight / unit
    members = (np.flatnonzero((group == number) & (weight > 0)) for number in range(n_groups))
    parts = (_condense_group(X, targets, weight, rows, names) if len(rows) else None for rows in members)
    return [part and replace(part, weight=unit * part.weight) for part in parts]


def merged_groups(parts: Sequence[Sequence[Condensed | None]]) -> list[Condensed | None]:
    """Several results of `condense` as one."""
    return [merged(group) for group in zip(*parts, strict=True)]


def stand_in(rows: Condensed) -> tuple[Floats, Floats]:
    """Rows and weights with the same moments: the mean, and a pair around it for each row of the root.

    The pairs lie far out and weigh little, as far as it takes for a large mean not to round them.
    """
    mean, width = rows.anchor + rows.offset, len(rows.anchor)
    deviation = np.linalg.norm(rows.root, axis=0)
    # A mean that differs from its rows at all is within 2**53 deviations of zero, unless weights are uneven.
    ratio = np.clip(np.max(np.abs(mean) / np.where(deviation > 0, deviation, np.inf)), 1, 2.0**53)
    reach = np.sqrt(2 * width) * ratio
    steps = reach * np.pad(rows.root, ((0, width - len(rows.root)), (0, 0)))
    share = np.append(1 - width / reach**2, np.full(2 * width, 0.5 / reach**2))
    return np.vstack([mean, mean + steps, mean - steps]), rows.weight * share
