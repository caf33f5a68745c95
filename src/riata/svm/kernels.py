"""Kernel functions, for the exact solver, Pegasos and prediction alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata._core.threads import checkpoint, pieces, thread_map
from riata.svm._grams import LazyGram
from riata.svm._kernels import Formula, Kind
from riata.svm._smo import Gram
from riata.svm.examples import less_origin

KINDS = {"linear": Kind.LINEAR, "rbf": Kind.RBF, "poly": Kind.POLY, "sigmoid": Kind.SIGMOID}

# Kernel values held at once by the kernels that have no fused loop: more save calls, fewer save memory.
_BLOCK = 1 << 19
# ‖a‖² + ‖b‖² − 2a·b errs by some 1e-16 of its terms. Once gamma times those exceeds this, near pairs are
# measured directly.
_LARGEST_EXPONENT = 1e5
# exp(−this) is lost beside 1.
_NEGLIGIBLE_EXPONENT = 40
_DIAGONAL_BLOCK = 64
# Making points costs as much as reading the centres this often, and a matrix product's Python as much as
# reading this many numbers.
_FEW_POINTS, _FEW_NUMBERS = 3, 5e5
_FEW_COLUMNS = 100
# Up to this many rows, the whole kernel matrix costs less than working sets do.
_WHOLE_ROWS = 700
# One row of values costs about three times its share of a matrix product, which wider points need.
# More rows than these would not stay in cache.
_LAZY_COLUMNS, _LAZY_ROWS = 128, 1400
# Working sets compute values more than once, so those that cost more than this are all computed for up to
# this many rows. Pairwise steps take at most 2,048.
_COSTLY, _COSTLY_ROWS = 12, 2048


@dataclass(slots=True)
class Points:
    """Rows made ready for a kernel, and their squared lengths.

    For a precomputed kernel, X is the user's whole matrix, and `places` names the rows or columns meant.
    """

    X: Any
    square: Floats
    places: Indices | None = None

    def __len__(self) -> int:
        return len(self.square)

    def __getitem__(self, rows: Indices | slice) -> "Points":
        if self.places is None:
            return Points(self.X[rows], self.square[rows])
        return Points(self.X, self.square[rows], self.places[rows])


def _squares(X: Any) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", X, X) if isinstance(X, np.ndarray) else X.multiply(X).sum(axis=1))


def _dense(X: Any) -> Floats:
    return np.ascontiguousarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64)


class Kernel:
    """k(centre, point), where the centres are training rows."""

    def points(self, X: Matrix) -> Points:
        return Points(X if isinstance(X, np.ndarray) else X.tocsr(), np.zeros(X.shape[0]))

    def cost(self, points: Points) -> float:
        """What one value costs, in numbers read from memory."""
        return 100.0

    def block(self, centres: Points, points: Points) -> Floats:
        """The values, with a row for each centre."""
        raise NotImplementedError

    def whole(self, points: Points, n_bytes: float) -> Gram | None:
        """The kernel matrix, if the points are few enough to be solved all at once."""
        return Gram(self.block(points, points)) if len(points) <= _WHOLE_ROWS else None

    def diagonal(self, points: Points) -> Floats:
        parts = (points[top : top + _DIAGONAL_BLOCK] for top in range(0, len(points), _DIAGONAL_BLOCK))
        return np.concatenate([self.block(part, part).diagonal() for part in parts])

    def largest(self, points: Points) -> float:
        """The size of the largest values."""
        return float(np.abs(self.diagonal(points)).max())

    def spans(self, centres: Points, points: Points) -> list[slice]:
        """The points, cut into shares for threads."""
        work = len(centres) * len(points) * self.cost(points) / 2
        return [slice(*span) for span in pieces(len(points), work, most=min(max(len(points) // 256, 1), 16))]

    def expand(self, centres: Points, coef: Floats, points: Points) -> Floats:
        """coef @ block(centres, points), in bounded memory. `coef` has one axis or two."""
        rows = np.ascontiguousarray(np.atleast_2d(coef), np.float64)
        parts = thread_map(
            lambda span: self._expand(centres, rows, points[span]), self.spans(centres, points)
        )
        return np.concatenate(parts, axis=1).reshape(*coef.shape[:-1], len(points))

    def _expand(self, centres: Points, coef: Floats, points: Points) -> Floats:
        out = np.zeros((len(coef), len(points)))
        for left in range(0, len(points), 2048):
            part = points[left : left + 2048]
            height = _BLOCK // len(part)
            for top in range(0, len(centres), height):
                checkpoint()
                values = self.block(centres[top : top + height], part)
                out[:, left : left + 2048] += coef[:, top : top + height] @ values
        return out


class NamedKernel(Kernel):
    """A kernel in `KINDS`. `origin` is taken off every row first, which the RBF kernel does not notice."""

    def __init__(self, name: str, gamma: float, coef0: float, degree: int, origin: Floats | None) -> None:
        self.name, self.gamma, self.origin = name, gamma, origin
        self.formula = Formula(KINDS[name], gamma, coef0, degree)

    def points(self, X: Matrix) -> Points:
        origin, rows = self.origin, X
        if isinstance(X, np.ndarray):
            rows = _dense(X) if origin is None else np.subtract(X, origin, order="C", dtype=np.float64)
        elif origin is None or not origin.any():
            rows = X.tocsr()
        else:
            rows = less_origin(X.tocsr(), origin)
        return Points(rows, _squares(rows))

    def cost(self, points: Points) -> float:
        X = points.X
        return 2 + X.shape[1] / 12 if isinstance(X, np.ndarray) else 20 + 2 * X.nnz / max(len(points), 1)

    def largest(self, points: Points) -> float:
        if self.name in {"rbf", "sigmoid"}:
            return 1.0
        longest = int(points.square.argmax())
        return super().largest(points[longest : longest + 1])

    def whole(self, points: Points, n_bytes: float) -> Gram | None:
        X, room = points.X, max(_WHOLE_ROWS, (n_bytes / 8) ** 0.5)
        lazy = (
            isinstance(X, np.ndarray) and len(points) <= min(_LAZY_ROWS, room) and X.shape[1] <= _LAZY_COLUMNS
        )
        if lazy and not self._cancels(points, points):
            return LazyGram(self.formula, X, points.square)
        if len(points) <= min(_COSTLY_ROWS, room) and self.cost(points) > _COSTLY:
            return Gram(self.block(points, points))
        return super().whole(points, n_bytes)

    def _cancels(self, centres: Points, points: Points) -> bool:
        return self._is_far(centres) and self._is_far(points)

    def _is_far(self, points: Points) -> bool:
        square = points.square
        return (
            self.name == "rbf"
            and len(square) > 0
            and self.gamma * square[square.argmax()] > _LARGEST_EXPONENT
        )

    def few_values(self, X: Matrix, centres: Any) -> Floats | None:
        """A row of values for each row of X, if those are too few to repay making points of both sides.

        `centres` is an array, or the values, columns and starts of compressed rows.
        """
        dense, (n, p) = isinstance(centres, np.ndarray), X.shape
        size = centres.size + 20 * len(centres) if dense else 3 * len(centres[0]) + p
        if n > _FEW_POINTS and n * size > _FEW_NUMBERS:
            return None
        rows = _dense(X)
        square = np.vdot(rows, rows)
        if not square < np.inf:
            return None
        if dense:
            return self.formula.between(rows, centres)
        cancels = self.name == "rbf" and self.gamma * square > _LARGEST_EXPONENT
        return None if cancels else self.formula.between_sparse(rows, *centres)

    def block(self, centres: Points, points: Points) -> Floats:
        # A copy keeps NumPy from its symmetric product, whose mirroring few columns do not repay.
        narrow = centres is points and points.X.shape[1] < _FEW_COLUMNS
        values = _dense((centres.X.copy() if narrow else centres.X) @ points.X.T)
        if not self._cancels(centres, points):
            self.formula.transform(values, centres.square, points.square)
            return values
        lengths = np.add.outer(centres.square, points.square)
        values -= lengths / 2
        near = np.argwhere(self.gamma * (2 * values + 1e-13 * lengths) > -_NEGLIGIBLE_EXPONENT)
        for pairs in np.array_split(near, 1 + int(len(near) * 12 * self.cost(points)) // _BLOCK):
            left, right = pairs.T
            values[left, right] = -_squares(centres.X[left] - points.X[right]) / 2
        self.formula.transform(values, np.zeros(len(centres)), np.zeros(len(points)))
        return values

    def _expand(self, centres: Points, coef: Floats, points: Points) -> Floats:
        if sparse.issparse(centres.X) or sparse.issparse(points.X) or self._cancels(centres, points):
            return super()._expand(centres, coef, points)
        out = np.zeros((len(coef), len(points)))
        self.formula.expand(centres.X, centres.square, coef, points.X, points.square, out)
        return out


class CallableKernel(Kernel):
    """The user's function of (rows, training rows). It need not be safe on threads."""

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def spans(self, centres: Points, points: Points) -> list[slice]:
        return [slice(None)]

    def block(self, centres: Points, points: Points) -> Floats:
        values, shape = _dense(self.function(points.X, centres.X)), (len(points), len(centres))
        if values.shape != shape:
            raise ValueError(f"kernel must return a value for each pair of rows, {shape}; got {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("kernel returned NaN or infinity; it must return finite values")
        return np.ascontiguousarray(values.T)


class PrecomputedKernel(Kernel):
    """X holds each row's values with every training row."""

    def points(self, X: Matrix) -> Points:
        return Points(super().points(X).X, np.zeros(X.shape[0]), np.arange(X.shape[0]))

    def cost(self, points: Points) -> float:
        return 10.0

    def block(self, centres: Points, points: Points) -> Floats:
        assert centres.places is not None
        assert points.places is not None
        return _dense(points.X[np.ix_(points.places, centres.places)].T)
