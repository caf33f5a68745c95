"""The covariance of a ridge posterior, in a form that is no larger than X.

For a wide X, the data inform only the span of its rows; in every other direction the prior stands.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from riata._core.arrays import Floats, Indices, Matrix
from riata.linear.shifted import blocks
from riata.linear.spectrum import Spectrum

# A block of very wide rows may be this short, so that it stays small when it is filled in.
_FEWEST_ROWS = 16


@dataclass(frozen=True)
class Posterior:
    """Every field is an array or a built-in, so `vars` of it can be stored.

    `root` @ `root`.T is the covariance over the `kept` columns and then an orthonormal basis of the span
    of the rows over the others. That basis is weight · (columns − anchor) @ inverse, where `columns` is Xᵀ,
    dense or as the three arrays of compressed rows, and `weight` is the prior's relative variance.
    """

    root: Floats
    kept: Indices
    prior_variance: float
    weight: Floats
    anchor: Floats
    inverse: Floats
    columns: Any

    @classmethod
    def of(cls, spectrum: Spectrum, penalty: float, noise_variance: float) -> "Posterior":
        """The free columns must be no more than the rows. The arguments are on the scale of the weights."""
        compression, prior_variance = spectrum.compression, noise_variance / penalty
        seen = spectrum.directions * np.sqrt(noise_variance * spectrum.kept_shares(np.array([penalty]))[:, 0])
        root = np.hstack([seen, np.sqrt(prior_variance) * spectrum.unseen_directions()])
        p, kept = compression.n_columns, compression.kept
        if not compression.groups:
            zero = np.zeros(p)
            return cls(root[:p], kept, prior_variance, zero, zero, np.empty((0, 0)), np.empty((p, 0)))
        [group] = compression.groups
        view = group.view
        inverse = np.zeros((view.stored.shape[1], group.inverse.shape[1]))
        inverse[group.pivots] = group.inverse
        columns = view.rows(0, p)
        if isinstance(columns, np.ndarray):
            columns = columns.copy(order="K") if np.may_share_memory(columns, view.stored) else columns
        else:
            columns = (columns.data.copy(), columns.indices.copy(), columns.indptr.copy())
        root = root[: len(kept) + inverse.shape[1]]
        weight = np.where(np.isin(np.arange(p), kept), 0, 1 / spectrum.problem.metric)
        return cls(root, kept, prior_variance, weight, view.left, inverse, columns)

    def _columns(self) -> Any:
        if isinstance(self.columns, tuple):
            return sparse.csr_array(self.columns, shape=(len(self.weight), len(self.inverse)))
        return self.columns

    def _basis(self, columns: Any, top: int, bottom: int) -> Floats:
        basis = columns[top:bottom] @ self.inverse - np.outer(
            self.anchor[top:bottom], self.inverse.sum(axis=0)
        )
        return np.asarray(self.weight[top:bottom, None] * basis)

    def variances(self) -> Floats:
        """The variance of each coefficient."""
        result, columns, count = np.empty(len(self.weight)), self._columns(), len(self.kept)
        for top, bottom in blocks(0, len(result), self.root.shape[1]):
            basis = self._basis(columns, top, bottom)
            unseen = np.maximum(self.weight[top:bottom] - _squares(basis), 0)
            result[top:bottom] = _squares(basis @ self.root[count:]) + self.prior_variance * unseen
        result[self.kept] = _squares(self.root[:count])
        return result

    def covariance(self) -> Floats:
        basis, count = self._basis(self._columns(), 0, len(self.weight)), len(self.kept)
        root = basis @ self.root[count:]
        root[self.kept] = self.root[:count]
        covariance = np.hstack([root, -self.prior_variance * basis]) @ np.hstack([root, basis]).T
        covariance.flat[:: len(covariance) + 1] += self.prior_variance * self.weight
        return covariance

    def variance_at(self, X: Matrix, centre: Floats) -> Floats:
        """The variance of (x − centre)·b for each row x."""
        result, columns = np.empty(X.shape[0]), self._columns()
        X = X if isinstance(X, np.ndarray) else X.tocsr()
        for top, bottom in blocks(0, len(result), len(centre), _FEWEST_ROWS):
            rows = (X[top:bottom] if isinstance(X, np.ndarray) else X[top:bottom].toarray()) - centre
            weighted = rows * self.weight
            seen = (weighted @ columns - (weighted @ self.anchor)[:, None]) @ self.inverse
            unseen = np.maximum(np.einsum("ij,ij->i", rows, weighted) - _squares(seen), 0)
            reduced = np.hstack([rows[:, self.kept], seen])
            result[top:bottom] = _squares(reduced @ self.root) + self.prior_variance * unseen
        return result


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
