"""One design matrix for dense and sparse storage, with centring as a view."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from riata._core._dense import DenseDesign
from riata._core._moments import column_sums
from riata._core._sketch import Sketch
from riata._core._sparse import SparseDesign
from riata._core.arrays import Floats, Matrix
from riata._core.threads import pieces, thread_map

# A sparse column with more zeros than this leaves has a mean within three deviations of zero, which
# costs no digits. A fuller one may hide a large offset, so it is filled in and shifted.
_FULL_SHARE = 0.9
# A shift is worth its copy once a column lies this many typical deviations from zero.
_FAR = 32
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


def _shift_full_columns(X: sparse.csc_array) -> tuple[sparse.csc_array, Floats]:
    n, p = X.shape
    shift = np.zeros(p)
    counts = np.diff(X.indptr)
    full = np.flatnonzero(counts >= _FULL_SHARE * n)
    if not len(full):
        return X, shift
    # The median of a sample lies in the bulk of the column, whatever its outliers.
    sample = X.indptr[full, None] + (counts[full, None] * np.linspace(0, 1, 15, endpoint=False)).astype(int)
    medians = np.median(X.data[sample], axis=1)
    far = np.abs(medians) > np.median(np.abs(X.data[sample] - medians[:, None]), axis=1) * _FAR
    full, medians = full[far], medians[far]
    if not len(full):
        return X, shift
    shift[full] = medians
    starts = n * np.cumsum(np.r_[0, shift != 0])
    rows = np.tile(np.arange(n, dtype=X.indices.dtype), len(full))
    return X - sparse.csc_array((np.repeat(medians, n), rows, starts), shape=X.shape), shift


class DesignMatrix:
    """A matrix made ready for the kernels, which any number of folds may share.

    With `centred`, the models have an intercept, so the columns may be shifted at will.
    """

    def __init__(self, X: Matrix, *, centred: bool, names: Sequence[str] | None = None) -> None:
        self.X, self.centred, self.names = X, centred, names
        self.kernel: DenseDesign | SparseDesign
        if isinstance(X, np.ndarray):
            self.kernel = DenseDesign(X)
            return
        columns = X.tocsc()
        if not columns.has_canonical_format:
            columns = columns.copy()
            columns.sum_duplicates()
        self._shift = np.zeros(X.shape[1])
        if centred:
            with np.errstate(invalid="ignore"):
                columns, self._shift = _shift_full_columns(columns)
        self.kernel = SparseDesign(
            np.ascontiguousarray(columns.data),
            np.ascontiguousarray(columns.indices, dtype=np.int32),
            columns.indptr.astype(np.int64),
            X.shape[0],
        )

    def moments(self, weight: Floats) -> tuple[Floats, Floats, Floats]:
        """Each column's centre, mean less that centre, and variance, under weights that sum to one."""
        X = self.X
        with np.errstate(all="ignore"):
            if isinstance(self.kernel, SparseDesign):
                mean, variance = self.kernel.moments(weight)
                require_usable(X, mean * (variance > 0), variance, self.names)
                return self._shift, mean, variance
            assert isinstance(X, np.ndarray)
            anchor = np.array(X[int(np.argmax(weight))], dtype=np.float64)
            spans = pieces(X.shape[0], X.size, most=max(1, X.shape[0] // 32))
            shift, squares = np.sum(thread_map(lambda span: column_sums(X, weight, anchor, *span), spans), 0)
            variance = squares - shift * shift
            require_usable(X, shift, variance, self.names)
        mean, zero = anchor + shift, np.zeros_like(anchor)
        return (mean, zero, variance) if self.centred else (zero, mean, variance)

    def prepare_screening(self, centre: Floats) -> None:
        """Make `estimate` work. The first call's centre stays; one near the later ones keeps bounds tight."""
        X = self.X
        if isinstance(self.kernel, DenseDesign) and self.kernel.sketch is None:
            assert isinstance(X, np.ndarray)
            sketch = Sketch(len(X), centre)
            thread_map(lambda span: sketch.encode(X, *span), pieces(sketch.n_tiles, 2 * X.size))
            self.kernel.sketch = sketch
