"""A Gaussian process with a Matérn 5/2 kernel, fitted to warped values.

A few very bad values would otherwise set the scale and hide the differences among the good ones. So the
process models log(1 + excess/knee), where the excess is over the best value. The knee, a length for each axis
and the noise maximise the posterior together, with the mean and the amplitude profiled out.
Rasmussen and Williams (2006), chapter 5; Snelson, Rasmussen and Ghahramani (2004).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist

from riata._core.arrays import Floats

# Normal priors on logarithms, as (mean, deviation, least, most). Lengths are in units of the cube's side, and
# grow with the root of the number of axes (Hvarfner, Hellsten and Nardi, 2024).
_LENGTH = (np.log(0.25), 1.0, np.log(0.01), np.log(30))
# The noise's variance as a share of the amplitude. Its floor keeps the kernel matrix positive definite.
_NOISE = (np.log(1e-4), 3.0, np.log(1e-8), np.log(2))
# The knee in units of the median excess. A large one leaves the values as they are.
_KNEE = (np.log(1.0), 1.5, np.log(0.02), np.log(100))
# The posterior is flat near its mode, so that more steps change the proposals little.
_MOST_STEPS = 25


def _matern(squares: Floats) -> tuple[Floats, Floats]:
    """The kernel at these squared distances, and minus twice its derivative by them."""
    distance = np.sqrt(5 * squares)
    decay = np.exp(-distance)
    linear = (1 + distance) * decay
    return linear + 5 / 3 * squares * decay, 5 / 3 * linear


def _inverse_factor(matrix: Floats) -> Floats:
    """L⁻¹, where LLᵀ is the matrix."""
    return np.asarray(lapack.dtrtri(lapack.dpotrf(matrix, lower=True)[0], lower=True)[0])


def excesses(values: Floats) -> Floats | None:
    """The values over the least, in units of a typical excess; None if they are all alike.

    A trial that failed counts as the worst.
    """
    finite = values[np.isfinite(values)]
    if not len(finite):
        return None
    low, high = finite.min() / 2, finite.max() / 2  # halved, so that no difference overflows
    excess = np.nan_to_num(np.clip(values / 2, low, high) - low, nan=high - low if high > low else 1)
    if not excess.any():
        return None
    typical = np.median(excess[excess > 0])
    return np.asarray(np.minimum(excess, 1e12 * min(typical, 1e290)) / typical)


class Process:
    """Levels of an axis that is not `ordered` are all equally far apart. Rows hold no NaN."""

    def __init__(self, rows: Floats, excess: Floats, ordered: NDArray[np.bool_]) -> None:
        self.ordered, self._excess, n_axes = ordered, excess, rows.shape[1]
        gaps = (rows[:, None] - rows).reshape(-1, n_axes)
        self._gaps = np.where(ordered, gaps * gaps, 0.5 * (gaps != 0))
        priors = np.array([_LENGTH] * n_axes + [_NOISE, _KNEE])
        priors[:n_axes, 0] += np.log(n_axes) / 2
        self._centre, self._spread = priors[:, 0], priors[:, 1]
        limits = Bounds(priors[:, 2], priors[:, 3])
        options: Any = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
        found = minimize(
            self.objective, self._centre, jac=True, method="L-BFGS-B", bounds=limits, options=options
        )
        self.objective(found.x)
        self.rows = rows

    def objective(self, logs: Floats) -> tuple[float, Floats]:
        """Minus the log posterior and its gradient. It leaves the process conditioned at these settings."""
        n, self.precisions = len(self._excess), np.exp(-2 * logs[:-2])
        self.noise, knee = np.exp(logs[-2:])
        matrix, slope = _matern((self._gaps @ self.precisions).reshape(n, n))
        matrix.flat[:: n + 1] += self.noise
        self._root = root = _inverse_factor(matrix)
        inverse, warped = root.T @ root, np.log1p(self._excess / knee)
        sums = inverse.sum(axis=0)
        self.mean = sums @ warped / sums.sum()
        self._whitened = root @ (warped - self.mean)
        weights, self.amplitude = root.T @ self._whitened, self._whitened @ self._whitened / n

        standard, shifted = (logs - self._centre) / self._spread, self._excess + knee
        # The last term is the warp's Jacobian, which makes likelihoods under different knees comparable.
        value = n / 2 * np.log(self.amplitude) - np.log(root.diagonal()).sum() + np.log(shifted).sum()
        pull = inverse - np.outer(weights, weights / self.amplitude)
        gradient = standard / self._spread
        gradient[:-2] += (pull * slope).ravel() @ self._gaps * self.precisions / 2
        gradient[-2] += self.noise * pull.trace() / 2
        gradient[-1] += (knee / shifted).sum() - weights @ (self._excess / shifted) / self.amplitude
        return float(value + standard @ standard / 2), gradient

    def _squares(self, rows: Floats) -> Floats:
        scale = np.sqrt(self.precisions) * self.ordered
        squares = cdist(rows * scale, self.rows * scale, "sqeuclidean")
        for axis in np.flatnonzero(~self.ordered):
            squares += 0.5 * self.precisions[axis] * (rows[:, axis, None] != self.rows[:, axis])
        return np.asarray(squares)

    def predict(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean and deviation of the warped value, and the squared distance to the nearest known row."""
        squares = self._squares(rows)
        projected = _matern(squares)[0] @ self._root.T
        variance = np.maximum(1 - np.einsum("ij,ij->i", projected, projected), 1e-12) * self.amplitude
        return self.mean + projected @ self._whitened, np.sqrt(variance), squares.min(axis=1)

    def believe(self, row: Floats) -> None:
        """Take the predicted mean at a row as known, so that no uncertainty draws another trial there."""
        projected = self._root @ _matern(self._squares(row[None]))[0][0]
        pivot = np.sqrt(max(1 - projected @ projected, 0) + self.noise)
        self._root = np.pad(self._root, (0, 1))
        self._root[-1] = np.append(-projected @ self._root[:-1, :-1], 1) / pivot
        self._whitened, self.rows = np.append(self._whitened, 0), np.vstack([self.rows, row])
