"""Least squares, with the standard errors of what the data identify."""

from dataclasses import dataclass

import numpy as np

from riata._core.arrays import Floats
from riata.linear.ridge_problem import RidgeProblem
from riata.linear.spectrum import Spectrum


@dataclass(frozen=True)
class LeastSquares:
    """`root` has the singular values of the centred, weighted X. The rest have a first axis of targets."""

    coef: Floats
    coef_se: Floats
    intercept_se: Floats
    residual_std: Floats
    residual_df: float
    rank: int
    root: Floats


def least_squares(problem: RidgeProblem, unit: float) -> LeastSquares:
    """Solve a problem whose columns are all free. A weight of one stands for `unit` observations."""
    spectrum = Spectrum(problem)
    known, directions = spectrum.identified, spectrum.directions
    residual_df = unit * problem.total - spectrum.rank - problem.centred
    deviation = np.sqrt(spectrum.residual_squares / (residual_df if residual_df > 0 else np.nan))
    kept = spectrum.compression.kept
    own = directions[: len(kept)]
    spread = np.full(len(known), np.nan)
    spread[kept] = np.sqrt(np.vecdot(own, own))
    spread[~known] = np.nan
    at_zero = np.nan
    if not problem.mean[~known].any():
        reach = np.linalg.norm(problem.mean[kept] @ own)
        at_zero = np.hypot(reach, np.sqrt(problem.centred / problem.total))
    return LeastSquares(
        spectrum.compression.expand(directions @ spectrum.projections).T.copy(),
        deviation[:, None] * spread,
        deviation * at_zero,
        deviation * np.sqrt(unit),
        residual_df,
        spectrum.rank,
        spectrum.triangle.root * np.sqrt(unit / spectrum.reduced.metric),
    )
