"""One design matrix for dense and sparse storage, with centring as a view."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riata._core._dense import DenseDesign
from riata._core._moments import column_sums
from riata._core._sketch import Sketch
from riata._core._sparse import SparseDesign
from riata._core._sparse_products import SparseProducts
from riata._core._sparse_rows import SparseRows
from riata._core.arrays import Floats, Matrix
from riata._core.compressed import canonical
from riata._core.threads import pieces, thread_map

# A sparse column is not centred, which costs digits once its mean lies many deviations from zero. Then it
# is filled in and shifted: readily if it is fairly full, and otherwise only when the digits are at stake.
FAR, _VERY_FAR, _FAIRLY_FULL = 32, 1e5, 0.5
# Products of two columns must neither overflow nor underflow.
_SPREAD_LIMIT = 1e150


def column_label(column: int, names: Sequence[str] | None) -> str:
    return f"column {column}" if names is None else f"column {str(names[column])!r}"


def require_finite(X: Matrix, names: Sequence[str] | None = None) -> None:
    """Raise if X holds NaN or infinity, naming the column."""
    if isinstance(X, np.ndarray):
        columns = np.flatnonzero(~(np.isfinite(X.min(axis=0)) & np.isfinite(X.max(axis=0))))
        values = X[:, columns[:1]]
    else:
        if np.isfinite(X.data).all():
            return
        entries = X.tocoo()
        columns = np.sort(entries.col[~np.isfinite(entries.data)])
        values = entries.data[entries.col == columns[0]]
    if len(columns):
        kind = "NaN" if np.isnan(values).any() else "infinity"
        raise ValueError(f"X contains {kind} in {column_label(columns[0], names)}; drop or impute those rows")


def require_usable(X: Matrix, shift: Floats, variance: Floats, names: Sequence[str] | None) -> None:
    """Raise unless the moments are sound. They expose NaN and infinity without another pass over X.

    `shift` is each mean less some value of its column: a column with a shift is not constant.
    """
    usable = (variance < _SPREAD_LIMIT**2) & ((variance > _SPREAD_LIMIT**-2) | (shift == 0))
    if not usable.all():
        require_finite(X, names)
        raise ValueError(
            f"X's {column_label(int(np.argmin(usable)), names)} varies on a scale outside "
            f"{1 / _SPREAD_LIMIT:g} to {_SPREAD_LIMIT:g}; change its units"
        )


def _shifted(X: sparse.csc_array, shift: Floats) -> sparse.csc_array:
    n, moved = X.shape[0], np.flatnonzero(shift)
    starts = n * np.cumsum(np.r_[0, shift != 0])
    return X - sparse.csc_array((shift[moved].repeat(n), np.tile(np.arange(n), len(moved)), starts), X.shape)


def _by_column(X: sparse.csr_array | sparse.csc_array) -> sparse.csc_array:
    if isinstance(X, sparse.csc_array) or not 0 < X.nnz < 2**31 or not X.has_canonical_format:
        return X.tocsc()
    values, rows, starts = SparseRows(X).by_column(X.shape[1])
    # The constructor would copy arrays that are parts of a larger one.
    columns = sparse.csc_array(X.shape)
    columns.data, columns.indices, columns.indptr = values, rows, starts.astype(np.int32)
    columns.has_canonical_format = True
    return columns


class DesignMatrix:
    """A matrix made ready for the kernels, which any number of folds may share.

    With `centred`, the models have an intercept, so the columns may be shifted at will. A sparse matrix
    has `shift` subtracted from its columns.
    """

    def __init__(
        self, X: Matrix, *, centred: bool, names: Sequence[str] | None = None, shift: Floats | None = None
    ) -> None:
        self.X, self.centred, self.names = X, centred, names
        self.kernel: DenseDesign | SparseDesign
        if isinstance(X, np.ndarray):
            self.kernel = DenseDesign(X)
            return
        columns = canonical(_by_column(X))
        self.X, self._shift = columns, np.zeros(X.shape[1]) if shift is None else shift
        if shift is not None:
            columns = _shifted(columns, shift)
        self._stored = (
            np.ascontiguousarray(columns.data),
            np.ascontiguousarray(columns.indices, dtype=np.int32),
            columns.indptr.astype(np.int64),
            X.shape[0],
        )
        self.kernel = SparseDesign(*self._stored)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The kernel does not travel to a worker, so it makes its own."""
        X, centred, names = state["X"], state["centred"], state["names"]
        shift = state["_shift"] if np.any(state.get("_shift", 0)) else None
        DesignMatrix.__init__(self, X, centred=centred, names=names, shift=shift)
        if "_sketch_centre" in state:
            self.prepare_screening(state["_sketch_centre"])

    def sparse_products(self, count: int) -> SparseProducts:
        """Products of the shifted columns of a sparse matrix with this many vectors."""
        return SparseProducts(*self._stored, count)

    def view(self, weight: Floats) -> "View":
        """The columns as rows with these weights, which sum to one, see them."""
        X = self.X
        with np.errstate(all="ignore"):
            if not isinstance(X, np.ndarray):
                return self._sparse_view(weight)
            anchor = np.array(X[int(np.argmax(weight))], dtype=np.float64)
            spans = pieces(X.shape[0], X.size / 2, most=min(16, max(1, X.shape[0] // 32)))
            shift, squares = np.sum(thread_map(lambda span: column_sums(X, weight, anchor, *span), spans), 0)
            variance = squares - shift * shift
            require_usable(X, shift, variance, self.names)
        mean, zero = anchor + shift, np.zeros_like(anchor)
        return View(self, mean, zero, variance) if self.centred else View(self, zero, mean, variance)

    def _sparse_view(self, weight: Floats) -> "View":
        assert isinstance(self.kernel, SparseDesign)
        assert isinstance(self.X, sparse.csc_array)
        design, (mean, variance) = self, self.kernel.moments(weight)
        require_usable(self.X, mean * (variance > 0), variance, self.names)
        far = np.flatnonzero(mean * mean > FAR**2 * variance) if self.centred else np.empty(0, np.intp)
        full = self.X.indptr[far + 1] - self.X.indptr[far] >= _FAIRLY_FULL * len(weight)
        far = far[full | ((variance[far] > 0) & (mean[far] ** 2 > _VERY_FAR**2 * variance[far]))]
        if len(far):
            shift = self._shift.copy()
            shift[far] += mean[far]
            design = DesignMatrix(self.X, centred=True, names=self.names, shift=shift)
            assert isinstance(design.kernel, SparseDesign)
            mean, variance = design.kernel.moments(weight)
        return View(design, design._shift, mean, variance)

    def prepare_screening(self, centre: Floats) -> None:
        """Make `estimate` work. The first call's centre stays; one near the later ones keeps bounds tight."""
        X = self.X
        if isinstance(self.kernel, DenseDesign) and self.kernel.sketch is None:
            assert isinstance(X, np.ndarray)
            sketch = Sketch(len(X), centre)
            thread_map(lambda span: sketch.encode(X, *span), pieces(sketch.n_tiles, X.size / 2))
            self.kernel.sketch, self._sketch_centre = sketch, centre


class View(NamedTuple):
    """The design to compute with, which may be a shifted one, and each column's weighted moments.

    The kernels see a column less its `centre`, and `mean` is what then remains of its mean.
    """

    design: DesignMatrix
    centre: Floats
    mean: Floats
    variance: Floats
