"""`RidgeCV`'s path, kept as the factors that its fit has made already, and multiplied out on demand."""

from typing import Any

import numpy as np

from riata._core.arrays import Floats
from riata.estimators.linear.path import Path
from riata.estimators.linear.training import Training
from riata.linear.solution import Solution
from riata.linear.spectrum import Spectrum

# The most numbers that the path may add to a model: 16 MiB.
_MOST_KEPT = 1 << 21


def path_factors(training: Training, spectrum: Spectrum | None, alphas: Floats) -> dict[str, Any] | None:
    """None where they would make the model large. Those of a wide problem would have to include X."""
    if spectrum is None or not spectrum.problem.tall:
        return None
    problem, alphas = spectrum.problem, np.sort(alphas)[::-1].copy()
    (p, rank), n_targets = spectrum.directions.shape, problem.targets.shape[1]
    if p * min(rank, len(alphas) * n_targets) > _MOST_KEPT:
        return None
    factors = spectrum.kept_shares(alphas / training.rows.unit), spectrum.projections, spectrum.directions
    if len(alphas) * n_targets < rank:
        # The coefficients are fewer than the directions, so each model is a direction of its own.
        coef = spectrum.coef(alphas[:, None] / training.rows.unit).reshape(-1, p)
        factors = (
            np.eye(len(alphas)).repeat(n_targets, 0),
            np.tile(np.eye(n_targets), (len(alphas), 1)),
            coef.T,
        )
    return {
        "alphas": alphas,
        "factors": factors,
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
