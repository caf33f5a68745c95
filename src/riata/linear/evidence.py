"""Choose the prior's and the noise's variance by their evidence: MacKay (1992).

The intercept and the free columns have flat priors and are integrated out, which makes this the
restricted likelihood of a mixed model. Given the ratio of the two precisions, which is the ridge
penalty, the best noise has a closed form. So the search is along one line, and can be global.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from riata._core.arrays import Floats
from riata.linear._evidence import EvidenceCurve
from riata.linear.spectrum import Spectrum
from riata.linear.triangle import EPSILON

# The search ends this far past the spectrum, where the fit is at its limit to ten digits.
_MARGIN = np.log(1e10)
# Hyperpriors can hold the ratio anywhere, so with them it goes this much further.
_HYPERPRIOR_MARGIN = np.log(1e30)
# The spacing of the scan in the ratio's logarithm. The evidence has no feature narrower than about 1.
_STRIDE = 0.5


@dataclass(frozen=True)
class Hyperpriors:
    """The shape and rate of a Gamma prior on each precision, as a density of its logarithm."""

    noise_shape: float
    noise_rate: float
    prior_shape: float
    prior_rate: float


@dataclass(frozen=True)
class Optimum:
    """`scores` is the log evidence at each point of the search, ending with the optimum."""

    penalty: float
    noise_variance: float
    scores: Floats
    converged: bool


class Evidence:
    """The evidence for a problem's one target. A weight of one stands for `unit` observations."""

    def __init__(self, spectrum: Spectrum, unit: float, hyperpriors: Hyperpriors) -> None:
        problem, k = spectrum.problem, spectrum.n_free
        self.hyperpriors, self.eigenvalues = hyperpriors, unit * spectrum.eigenvalues
        self.signal = unit * np.square(spectrum.projections[k:, 0])
        self.residual = unit * spectrum.residual_squares[0]
        count = unit * problem.total - k - problem.centred
        if not count > 0:
            raise ValueError(
                f"the rows count for {unit * problem.total:g} observations (n_samples={problem.n_rows}), "
                f"and the intercept and unpenalised columns use up {k + problem.centred}; give more rows, "
                "or a sample_weight that counts them"
            )
        self.count = count + 2 * (hyperpriors.noise_shape + hyperpriors.prior_shape)
        volume = (
            spectrum.free_volume() + (k * np.log(unit) + problem.centred * np.log(unit * problem.total)) / 2
        )
        constant = -volume - count / 2 * np.log(2 * np.pi) - self.count / 2
        self.curve = EvidenceCurve(
            self.eigenvalues, self.signal, self.residual, self.count, constant, hyperpriors
        )

    def _scan(self) -> Floats:
        values = self.eigenvalues if len(self.eigenvalues) else np.ones(1)
        low, high = np.log(values.min()) - _MARGIN, np.log(values.max()) + _MARGIN
        if self.residual > 0 and self.signal.any():
            # A nearly exact fit wants a penalty of about the noise's variance over the coefficients'.
            size = np.log(self.signal.sum()) - np.log(values.min())
            low = min(low, np.log(self.residual) - np.log(self.count) - size - 5)
        reach = _HYPERPRIOR_MARGIN * any(vars(self.hyperpriors).values())
        return np.arange(max(low - reach, -700), min(high + reach, 700), _STRIDE)

    def maximise(self, start: float | None, tol: float, max_iter: int) -> Optimum:
        """The highest peak, or else the one that lies uphill of the penalty `start`."""
        grid = self._scan()
        scores, slopes = self.curve.along(grid)
        # A peak lies between place - 1 and place; the first and the last place stand for the two ends.
        rising = np.concatenate([[True], slopes >= 0, [False]])
        peaks = np.flatnonzero(rising[:-1] & ~rising[1:])
        if start is None:
            heights = np.maximum(scores[np.maximum(peaks - 1, 0)], scores[np.minimum(peaks, len(grid) - 1)])
            place = peaks[np.argmax(heights)]
        else:
            near = int(np.abs(grid - np.log(start)).argmin())
            place = peaks[peaks > near][0] if rising[near + 1] else peaks[peaks <= near][-1]
        best, visited, converged = grid[min(place, len(grid) - 1)], [], True
        if 0 < place < len(grid):
            ends = {grid[index]: (scores[index], slopes[index]) for index in (place - 1, place)}

            def slope(logarithm: float) -> float:
                # The scan's own slopes are sure to differ in sign, even where they are only rounding.
                if logarithm in ends:
                    return float(ends[logarithm][1])
                score, value, _ = self.curve.at(logarithm)
                visited.append(score)
                return value

            # SciPy counts the iterations in a C int.
            (low, high), max_iter = ends, min(max_iter, 2**31 - 1)
            best, result = brentq(
                slope, low, high, xtol=max(tol, EPSILON), maxiter=max_iter, full_output=True, disp=False
            )
            converged = result.converged
        score, _, variance = self.curve.at(best)
        history = [scores[min(place, len(grid) - 1)], *visited[:-1], score]
        return Optimum(float(np.exp(best)), variance, np.array(history), converged)
