"""`RidgeCV`'s path, kept as the factors that its fit has made already, and multiplied out on demand."""

from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata.estimators.linear.path import Path
from riata.estimators.linear.training import Training
from riata.linear.solution import Solution
from riata.linear.spectrum import Spectrum

# The factors hold the square of the columns: at this many they add 2 MiB to a model.
_MOST_COLUMNS = 512


def path_factors(training: Training, spectrum: Spectrum | None, alphas: Floats) -> dict[str, Any] | None:
    """None where they would make the model large. Those of a wide problem would have to include X."""
    if spectrum is None or not spectrum.problem.tall or len(spectrum.directions) > _MOST_COLUMNS:
        return None
    problem, alphas = spectrum.problem, np.sort(alphas)[::-1].copy()
    return {
        "alphas": alphas,
        "factors": (
            spectrum.kept_shares(alphas / training.rows.unit),
            spectrum.projections,
            spectrum.directions,
        ),
        "columns": (problem.target_mean, problem.mean, problem.deviation),
        "learnt": training.learnt,
        "standardized": training.settings.standardize,
    }


def path_from(kept: dict[str, Any]) -> Path:
    (shares, projections, directions), (target_mean, mean, deviation) = kept["factors"], kept["columns"]
    coef = (shares.T[:, None, :] * projections.T) @ directions.T
    solution = Solution.dense(coef, target_mean - coef @ mean, deviation)
    return Path(
        kept["alphas"], solution, kept["learnt"], standardized=kept["standardized"], starts_null=False
    )
