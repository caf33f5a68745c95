"""Turn the arguments that every descent model takes into a problem for the solver."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from riata._core.arrays import Floats
from riata._core.folds import Fold
from riata.estimators import parameters
from riata.estimators.column_options import read_bounds, read_penalty_factor
from riata.estimators.features import Features, learn_features
from riata.estimators.rows import Rows, read_offset, read_target, read_weight, weighted_rows
from riata.linear.families import FAMILIES, Family
from riata.linear.problem import Problem, Settings
from riata.linear.solution import Solution

# A gap this small is rounding, so it is no cause for a warning whatever `tol` asks.
_ROUNDING_GAP = 1e-12


def read_settings(features: Features, options: Mapping[str, Any]) -> Settings:
    return Settings(
        parameters.flag("fit_intercept", options["fit_intercept"]),
        parameters.flag("standardize", options["standardize"]),
        read_penalty_factor(features, options["penalty_factor"]),
        *read_bounds(features, options["bounds"], options["positive"]),
        parameters.number("tol", options["tol"]),
        parameters.count("max_iter", options["max_iter"]),
    )


def read_alphas(alphas: Any) -> int | Floats:
    """A count, or the penalties in decreasing order."""
    if isinstance(alphas, Integral):
        return parameters.count("alphas", alphas)
    return -np.sort(-parameters.numbers("alphas", alphas))


@dataclass(frozen=True)
class Training:
    """Checked input. `y` is as given, and `targets` is what the family's loss reads, for the kept rows."""

    features: Features
    learnt: dict[str, Any]
    y: Any
    rows: Rows
    targets: Floats
    family: Family
    settings: Settings

    def problem(self, *, thorough: bool, folds: Sequence[Fold] = ()) -> Problem:
        rows = self.rows
        targets = self.targets if rows.offset is None else self.targets - rows.offset
        return Problem(
            rows.X,
            targets,
            rows.weight,
            self.settings,
            thorough=thorough,
            folds=folds,
            names=self.features.names,
        )

    def warn_if_unfinished(self, gap: float) -> None:
        tol, max_iter = self.settings.tol, self.settings.max_iter
        if not gap <= max(tol, _ROUNDING_GAP):
            warnings.warn(
                f"The descent stopped at a duality gap of {gap:.2g}, above tol={tol:g}. Raise "
                f"max_iter={max_iter}, or tol if the columns are too collinear for that accuracy.",
                ConvergenceWarning,
                stacklevel=3,
            )


def read_training(
    X: Any, y: Any, sample_weight: Any, offset: Any, options: Mapping[str, Any], *, penalised: bool = True
) -> Training:
    features, learnt = learn_features(X, options, penalised=penalised)
    n = features.matrix.shape[0]
    family = FAMILIES[parameters.choice("family", options.get("family", "gaussian"), list(FAMILIES))]
    y = read_target(y, n)
    offset = read_offset(offset, n, y.size // n)
    rows = weighted_rows(features, y, read_weight(sample_weight, n), offset)
    targets = rows.y.reshape(len(rows.y), -1)
    learnt["_needs_offset"] = offset is not None
    return Training(features, learnt, y, rows, targets, family, read_settings(features, options))


def worst_gap(solutions: Sequence[Solution]) -> float:
    return float(np.max([solution.gap.max() for solution in solutions]))
