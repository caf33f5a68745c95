"""Training rows as the linear solvers see them: centred, and read a row at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.collinear import Correlations
from riata._core.design import DesignMatrix
from riata._core.threads import pieces, thread_map
from riata.svm._rows import DenseRows, SparseRows, sparse_column_sums

# A sparse column that lies this many deviations from zero may hide an offset that costs digits. Looking
# costs a conversion, so nearer ones are left alone.
_FAR = 32
_LARGEST_SQUARE = 1e290
# Rows are read faster than threads start, so a piece needs this many times the usual numbers.
_CHEAP = 4


def _parts(X: sparse.csr_array | sparse.csc_array) -> tuple[Floats, NDArray[np.int32], NDArray[np.int64]]:
    return np.ascontiguousarray(X.data), np.ascontiguousarray(X.indices, np.int32), X.indptr.astype(np.int64)


def less_origin(X: sparse.csr_array, origin: Floats) -> sparse.csr_array:
    """X − origin. It fills in the columns whose origin is not zero, so those should be nearly full."""
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])


class Examples:
    """The rows of `X` less `centre`, which is their mean if `centred` and otherwise zero.

    Sparse columns with a large offset have had `shift` taken off in `X`, so the origin of the user's
    matrix lies at `shift + centre`.
    """

    def __init__(self, X: Matrix, weight: Floats, centred: bool, names: Sequence[str] | None = None) -> None:
        self.centred, self.names, self.share = centred, names, weight / weight.sum()
        self.n, self.p = X.shape
        self.shift = np.zeros(self.p)
        self.X: Matrix
        if isinstance(X, np.ndarray):
            self.X = np.ascontiguousarray(X)
            _, centre, rest, variance = DesignMatrix(self.X, centred=centred, names=names).view(self.share)
            self.mean, self.deviation = centre + rest, np.sqrt(variance)
            self._centre_on(centre)
            return
        with np.errstate(all="ignore"):
            self._read_sparse(X.tocsr())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The compiled rows do not travel to a worker, so it makes its own."""
        vars(self).update(state)
        self._centre_on(self.centre)

    def _read_sparse(self, X: sparse.csr_array) -> None:
        (mean, squares), repeated = sparse_column_sums(*_parts(X), self.share, self.p)
        if repeated:
            X = X.copy()
            X.sum_duplicates()
            (mean, squares), _ = sparse_column_sums(*_parts(X), self.share, self.p)
        variance = squares - mean * mean
        self.X, self.mean = X, mean
        if not (squares < _LARGEST_SQUARE).all() or (squares > _FAR**2 * variance).any():
            # These sums have cancelled or are not finite. The careful ones also name a faulty column.
            _, shift, mean, variance = DesignMatrix(X, centred=True, names=self.names).view(self.share)
            self.mean = shift + mean
            if self.centred and shift.any():
                self.X, self.shift = less_origin(X, shift), shift
        self.deviation = np.sqrt(variance)
        self._centre_on(mean if self.centred else np.zeros(self.p))

    def _centre_on(self, centre: Floats) -> None:
        X, self.centre, self.square = self.X, centre, np.empty(self.n)
        self.rows = DenseRows(X, centre) if isinstance(X, np.ndarray) else SparseRows(*_parts(X), centre)
        spans = pieces(self.n, self.n * self.rows.row_cost / _CHEAP, most=max(1, self.n // 64))
        thread_map(lambda span: self.rows.measure(*span, self.square), spans)

    @property
    def origin(self) -> Floats:
        """The point, in the user's units, that the centred rows are measured from."""
        return self.shift + self.centre

    @property
    def widths(self) -> Floats:
        """Each column's root mean square about its centre."""
        return self.deviation if self.centred else np.hypot(self.deviation, self.mean)

    def block(self, columns: Indices, rows: slice = slice(None)) -> Floats:
        """A dense copy of a part of the centred rows."""
        part = self.X[rows, columns]
        return (part if isinstance(part, np.ndarray) else part.toarray()) - self.centre[columns]

    def correlations(self, columns: Indices) -> Correlations:
        return Correlations(self.X, self.share, columns, self.centre, self.widths)

    def move_origin(self, origin: Floats) -> None:
        self._centre_on(origin - self.shift)

    def vector(self, w: Floats) -> Floats:
        """`w` in the form that the kernels update."""
        return np.concatenate([w, [0.0, self.centre @ w]])

    def coefficients(self, vector: Floats) -> Floats:
        """The inverse of `vector`."""
        return vector[:-2] - vector[-2] * self.centre if vector[-2] else vector[:-2]

    def scores(self, w: Floats, rows: Indices | None = None) -> Floats:
        """Each centred row's product with `w`."""
        return self.rows.scores(w, rows)

    def combine(self, scale: Floats) -> Floats:
        """Σ scale·row, at the cost of the rows whose scale is not zero."""
        return self.rows.combine(scale)

    def column_squares(self, weight: Floats) -> Floats:
        """Σ weight·row², of sparse rows that are not centred."""
        assert not isinstance(self.X, np.ndarray)
        return np.asarray(sparse_column_sums(*_parts(self.X), weight, self.p)[0][1])
