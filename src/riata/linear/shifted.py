"""Products with a centred matrix, a block of rows at a time, so that it is never formed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from riata._core._sparse_rows import SparseRows
from riata._core.arrays import Floats, Matrix
from riata._core.threads import checkpoint, pieces, thread_map

Span = tuple[int, int]

# Numbers in a block of rows: it should stay in the second-level cache.
_BLOCK = 1 << 17
# Blocks of fewer rows than this keep BLAS from its full speed.
_FEWEST_ROWS = 256
# A thread's accumulator costs as much as this many numbers read for each of its own; two pay much sooner.
_ACCUMULATOR_COST, _SECOND_COST = 64, 16
# The threads' accumulators may hold this many numbers together; two are always allowed.
_ACCUMULATED = 1 << 21


def blocks(top: int, bottom: int, width: int, fewest: int = _FEWEST_ROWS) -> list[Span]:
    """Cut a span of rows into blocks that suit the cache when each row holds `width` numbers."""
    height = max(_BLOCK // max(width, 1), fewest)
    return [(start, min(start + height, bottom)) for start in range(top, bottom, height)]


@dataclass(frozen=True)
class ShiftedMatrix:
    """A = stored − centre − left·rightᵀ, with a weight for each row.

    `centre` broadcasts against a dense matrix and is subtracted before any product, so it may be large.
    The rank-one term is subtracted afterwards, which keeps sparse rows sparse, so it must be modest.
    A sparse matrix is in canonical rows.
    """

    stored: Matrix
    centre: Floats | None
    left: Floats
    right: Floats
    weight: Floats

    def rows(self, top: int, bottom: int) -> Any:
        """These rows in float64, less `centre`."""
        block = self.stored
        if isinstance(block, np.ndarray):
            block = block[top:bottom]
        elif bottom - top < block.shape[0]:
            # SciPy's own slicing tests every entry's column.
            starts = block.indptr[top : bottom + 1]
            entries = slice(starts[0], starts[-1])
            arrays = (block.data[entries], block.indices[entries], starts - starts[0])
            block = sparse.csr_array(arrays, shape=(bottom - top, block.shape[1]))
        if self.centre is None:
            return block.astype(np.float64, copy=False)
        return block - (self.centre if self.centre.ndim == 1 else self.centre[top:bottom])

    def cost(self, n_vectors: int) -> float:
        """The work of a product with this many vectors, in numbers read from memory."""
        dense = isinstance(self.stored, np.ndarray)
        return self.stored.size * (1 + n_vectors / 16 if dense else 2 * n_vectors)

    def spans(self, n_vectors: int, top: int, bottom: int) -> list[Span]:
        dense = isinstance(self.stored, np.ndarray)
        # Each block adds to a result with a row for every column, which a short block would not repay.
        fewest = _FEWEST_ROWS if dense else max(_FEWEST_ROWS, self.stored.shape[1])
        return blocks(top, bottom, max(n_vectors, self.stored.shape[1] if dense else 1), fewest)

    def times(self, vectors: Floats, span: Span, block: Any = None) -> Floats:
        """A[span] @ vectors. `block` is `rows(*span)`, if that is at hand."""
        result: Floats = (self.rows(*span) if block is None else block) @ vectors
        if not result.size:
            return result
        shift, left = self.right @ vectors, self.left[span[0] : span[1]]
        return np.asarray(blas.dger(-1, shift, left, a=result.T, overwrite_a=True).T)

    def product(self, vectors: Floats) -> Floats:
        """A @ vectors."""
        spans = self.spans(vectors.shape[1], 0, len(self.weight))
        return np.vstack(
            thread_map(lambda span: self.times(vectors, span), spans, self.cost(vectors.shape[1]))
        )

    def _total(
        self,
        term: Callable[[Span], list[Any]],
        cut: Callable[[int, int], list[Span]],
        width: int,
        cost: float,
    ) -> list[Any]:
        """Add up each block's terms, the largest of which has `width` numbers for each column."""

        def run(piece: Span) -> list[Any]:
            first, *rest = cut(*piece)
            sums = term(first)
            for span in rest:
                checkpoint()
                for total, part in zip(sums, term(span), strict=True):
                    total += part
            return sums

        n, p = self.stored.shape
        size = p * max(width, 1)
        most = min(_ACCUMULATED // size, int(cost / size / _ACCUMULATOR_COST), 16)
        parts = thread_map(run, pieces(n, cost, max(most, 2 if cost > _SECOND_COST * size else 1)))
        return [sum(terms[1:], terms[0]) for terms in zip(*parts, strict=True)]

    def pull(self, values: Floats) -> Floats:
        """AᵀW @ values."""

        def term(span: Span) -> list[Floats]:
            block, part, weight = self.rows(*span), values[slice(*span)], self.weight[slice(*span), None]
            along = (weight[:, 0] * self.left[slice(*span)]) @ part
            if isinstance(block, np.ndarray) and block.shape[1] < width:
                return [(weight * block).T @ part, along]
            return [block.T @ (weight * part), along]

        width = values.shape[1]
        pulled, along = self._total(term, partial(self.spans, width), width, self.cost(width))
        return np.asarray(pulled - self.right[:, None] * along)

    def measure(
        self, vectors: Floats, targets: Floats | None = None, *, crossed: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """For E = A @ vectors + targets: AᵀWE, leftᵀWE, and EᵀWE, or its diagonal unless `crossed`."""

        def term(span: Span) -> list[Floats]:
            block, rows = self.rows(*span), slice(*span)
            values = self.times(vectors, span, block)
            if targets is not None:
                values += targets[rows]
            weighted = self.weight[rows, None] * values
            squares = values.T @ weighted if crossed else np.einsum("ij,ij->j", values, weighted)
            return [block.T @ weighted, self.left[rows] @ weighted, squares]

        width = vectors.shape[1]
        pulled, along, squares = self._total(term, partial(self.spans, width), width, self.cost(width))
        return pulled - self.right[:, None] * along, along, squares

    def gram(self) -> tuple[Floats, Floats]:
        """AᵀWA, and the length of each column before the rank-one term, to which its errors are relative."""
        p = self.stored.shape[1]
        root = np.sqrt(self.weight)
        left, plain = root * self.left, bool((root == 1).all())

        def term(span: Span) -> list[Floats]:
            block, rows = self.rows(*span), slice(*span)
            if not isinstance(block, np.ndarray):
                return list(SparseRows(block, self.weight[rows].copy()).gram(p, self.left[rows].copy()))
            block = block if plain else block * root[rows, None]
            return [block.T @ block, left[rows] @ block]

        if isinstance(self.stored, np.ndarray):
            gram, along = self._total(term, partial(blocks, width=p, fewest=4 * p), p, self.cost(p))
        else:
            pairs = np.square(np.diff(self.stored.indptr), dtype=np.float64).clip(max=p * p / 16).sum()
            gram, along = self._total(term, lambda *span: [span], p, 2 * float(pairs))
        length = np.sqrt(gram.diagonal() + (left @ left) * self.right**2)
        along -= (left @ left) / 2 * self.right
        if along.any():
            gram = less_both_ways(gram, along, self.right)
        return gram, length


def less_both_ways(symmetric: Floats, u: Floats, v: Floats) -> Floats:
    """symmetric − u·vᵀ − v·uᵀ, written over a C-ordered matrix."""
    pair, swapped = np.array([u, v]), np.array([v, u])
    return np.asarray(blas.dgemm(-1, pair.T, swapped.T, 1, symmetric.T, trans_b=True, overwrite_c=True).T)
