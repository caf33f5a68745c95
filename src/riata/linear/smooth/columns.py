"""Products with a matrix's z-scores. Coefficients have a row for each output, with the intercept last."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riata._core._sparse_products import SparseProducts
from riata._core.arrays import Floats
from riata._core.design import FAR
from riata._core.threads import checkpoint, pieces, thread_map
from riata.linear.problem import RowSample

# Numbers in a block of rows that is converted first, and so should stay in cache; and in one read as it is.
_CONVERTED_BLOCK, _STORED_BLOCK = 1 << 16, 1 << 23
# BLAS copies its operands for a product of more multiplications than this, which doubles the time of a thin
# one. So rows are multiplied a few at a time, unless that leaves too few.
_SMALL_PRODUCT, _FEWEST_ROWS, _MOST_ROWS = 900_000, 32, 128


class Rows:
    """Products of `count` vectors with a dense matrix less `shift`, taken in `dtype`."""

    def __init__(self, X: NDArray[Any], count: int, dtype: type, shift: Floats | None = None) -> None:
        self.X, self.count, self.dtype, self.shift = X, count, dtype, shift
        self.pieces = pieces(len(X), X.nbytes / 8 * (1 + count / 8), most=8)
        block = _STORED_BLOCK if shift is None and X.dtype == dtype else _CONVERTED_BLOCK
        few = min(_SMALL_PRODUCT // (count * X.shape[1]), _MOST_ROWS)
        self._height = max(block // X.shape[1], _FEWEST_ROWS)
        self._slab = few if count > 1 and few >= _FEWEST_ROWS else self._height

    def blocks(self, piece: tuple[int, int]) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Spans of the piece's rows, and those rows as a stack of equal slabs."""
        top, bottom = piece
        while top < bottom:
            checkpoint()
            height = min(self._height, bottom - top)
            slab = min(self._slab, height)
            span = slice(top, top := top + height // slab * slab)
            block = self.X[span] if self.shift is None else self.X[span] - self.shift
            yield span, block.reshape(-1, slab, block.shape[1])

    def over_columns(self, vectors: Floats) -> Floats:
        result = np.empty((self.count, len(self.X)))
        given: NDArray[Any] = vectors.astype(self.dtype, copy=False)

        @np.errstate(all="ignore")
        def fill(piece: tuple[int, int]) -> None:
            for span, slabs in self.blocks(piece):
                result[:, span] = (given @ slabs.mT).swapaxes(0, 1).reshape(self.count, -1)

        thread_map(fill, self.pieces)
        return result

    def over_rows(self, vectors: Floats) -> Floats:
        given: NDArray[Any] = vectors.astype(self.dtype, copy=False)

        @np.errstate(all="ignore")
        def add(piece: tuple[int, int]) -> Any:
            return sum(
                (given[:, span].reshape(self.count, len(slabs), -1).swapaxes(0, 1) @ slabs).sum(axis=0)
                for span, slabs in self.blocks(piece)
            )

        return np.asarray(np.sum(thread_map(add, self.pieces), axis=0, dtype=np.float64))


class Columns:
    """Column j is (stored − mean[j])·gain[j], and the intercept's is gain[-1]. A gain of 0 holds one out."""

    def __init__(self, stored: Rows | SparseProducts, mean: Floats, gain: Floats) -> None:
        self.stored, self.mean, self.gain = stored, mean, gain

    def link(self, coef: Floats) -> Floats:
        slopes = coef[:, :-1] * self.gain[:-1]
        link = self.stored.over_columns(slopes)
        link += (coef[:, -1] * self.gain[-1] - slopes @ self.mean)[:, None]
        return link

    def pull(self, residual: Floats) -> Floats:
        pull = np.empty((len(residual), len(self.gain)))
        pull[:, -1] = residual.sum(axis=1)
        np.multiply(pull[:, -1:], -self.mean, out=pull[:, :-1])
        pull[:, :-1] += self.stored.over_rows(residual)
        pull *= self.gain
        return pull


def as_they_are(X: NDArray[Any], count: int, moves: NDArray[np.bool_]) -> Columns:
    """Columns that are already scaled, in their own precision."""
    return Columns(Rows(X, count, X.dtype.type), np.zeros(X.shape[1]), moves.astype(np.float64))


def z_scores(sample: RowSample, n_outputs: int) -> tuple[Columns, Floats]:
    """The sample's columns at unit length, and what was taken off each of X's."""
    X, centred, centre = sample.X, sample.settings.fit_intercept, sample.centre[:-1]
    scale = sample.deviation if centred else sample.length[:-1]
    gain = np.append(np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0), centred)
    if not isinstance(X, np.ndarray):
        mean = sample.mean * centred
        return Columns(sample.design.sparse_products(n_outputs), mean, gain), centre + mean
    if (np.abs(centre) * gain[:-1] > FAR).any():
        return Columns(Rows(X, n_outputs, np.float64, centre), np.zeros_like(centre), gain), centre
    return Columns(Rows(X, n_outputs, np.float64), centre, gain), centre


def single_precision(X: NDArray[Any], centre: Floats, gain: Floats) -> NDArray[np.float32]:
    """(X − centre)·gain, by rows."""
    result, rows = np.empty(X.shape, np.float32), Rows(X, 1, np.float64, centre)

    def fill(piece: tuple[int, int]) -> None:
        with np.errstate(over="ignore"):
            for span, [block] in rows.blocks(piece):
                np.multiply(block, gain, out=result[span], casting="same_kind")

    thread_map(fill, rows.pieces)
    return result
