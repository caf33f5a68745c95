"""Turn the arguments that every descent model takes into a problem for the solver."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from riata._core.arrays import Floats, Indices
from riata._core.folds import Fold
from riata._core.lazy import any_lazy
from riata._core.memory import require_memory
from riata.estimators import parameters
from riata.estimators.classes import read_classes, scorable_folds
from riata.estimators.features import Features, learn_features
from riata.estimators.linear.column_options import read_bounds, read_penalty_factor
from riata.estimators.rows import Rows, read_offset, read_target, read_weight, weighted_rows
from riata.linear.audit import ROUNDING_GAP
from riata.linear.families import FAMILIES, Family
from riata.linear.glm import GlmProblem
from riata.linear.problem import Problem, Settings
from riata.selection.splits import make_folds

# The least bytes that a fit holds for each column (moments, bounds and factors), each coefficient, and
# each row of each class (links and residuals).
_COLUMN_BYTES, _COEFFICIENT_BYTES, _LINK_BYTES = 112, 16, 64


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
        return parameters.grid_size("alphas", alphas)
    return -np.sort(-parameters.numbers("alphas", alphas))


def _require_memory(shape: tuple[int, ...], n_outputs: int, link_bytes: int = 0) -> None:
    n, p = shape
    require_memory(
        p * _COLUMN_BYTES + n_outputs * (p * _COEFFICIENT_BYTES + n * link_bytes),
        "X's {:,} rows and {:,} columns, for {:,} output(s),",
        "drop X's empty columns, and check that y is not an identifier",
        n,
        p,
        n_outputs,
    )


@dataclass(frozen=True)
class Training:
    """Checked input. `y` is every row's target or class code; `targets` is what the loss reads of those kept.

    `scoring_weight` is the user's own weight for the kept rows, without that of their classes.
    """

    features: Features
    learnt: dict[str, Any]
    y: Any
    rows: Rows
    targets: Floats
    family: Family
    settings: Settings
    scoring_weight: Floats | None
    balanced: bool
    #: Whether the rows are a few that stand in for those of a Dask collection.
    stands_in: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    @property
    def folded(self) -> "Training":
        """The rows that folds are cut from, fitted on and scored on."""
        return self

    @property
    def own_weight(self) -> Floats:
        given = self.scoring_weight
        return np.ones(len(self.targets)) if given is None else given / given.max()

    def less_offset(self) -> Floats:
        """What least squares fits."""
        if self.rows.offset is None:
            return self.targets
        targets = self.targets - self.rows.offset
        if np.abs(targets).max() > 1e150:
            raise ValueError("offset is too large to square, above 1e150; change its units and y's")
        return targets

    def problem(self, *, thorough: bool, folds: Sequence[Fold] = ()) -> Problem:
        rows, names = self.rows, self.features.names
        if self.family.loss is not None:
            options: dict[str, Any] = {
                "family": self.family,
                "offset": rows.offset,
                "balanced": self.balanced,
            }
            return GlmProblem(rows.X, self.targets, rows.weight, self.settings, names=names, **options)
        targets = self.less_offset()
        return Problem(
            rows.X, targets, rows.weight, self.settings, thorough=thorough, folds=folds, names=names
        )

    def folds(self, cv: Any, X: Any, groups: Any, random_state: Any) -> list[Fold]:
        """The folds that can be fitted, less the held-out rows of classes that they never train on."""
        folds = make_folds(
            cv, X, self.y, groups, self.rows.kept, stratify=self.family.classifies, random_state=random_state
        )
        if self.family.loss is None:
            return folds
        if self.family.classifies:
            return scorable_folds(folds, self.learnt["classes_"].searchsorted(self.rows.y))
        folds = [fold for fold in folds if self.targets[fold.train].any(axis=0).all()]
        if not folds:
            raise ValueError(
                "cv has no fold that can be scored: the training rows of each lack a positive count"
            )
        return folds

    @property
    def enough_gap(self) -> float:
        return max(self.settings.tol, ROUNDING_GAP)

    def warn_if_unfinished(self, gap: float, separated: Any = False) -> None:
        tol, max_iter = self.settings.tol, self.settings.max_iter
        if separated:
            what = "classes" if self.family.classifies else "zero counts from the others"
            message = (
                f"Separation: unpenalised columns tell some of the {what} apart exactly, so no finite fit is "
                "best, and the size of these coefficients is arbitrary. Penalise those columns (a finite C "
                "or positive alpha, relax=0, no penalty_factor of 0) or drop them."
            )
        elif not gap <= self.enough_gap:
            message = (
                f"The descent stopped at a duality gap of {gap:.2g}, above tol={tol:g}. Raise "
                f"max_iter={max_iter}, or tol if the columns are too collinear for that accuracy."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _class_targets(n_classes: int, places: Indices, family: str) -> tuple[Floats, Family]:
    """The indicators that the loss reads, and the family that suits them."""
    if family == "binomial" and n_classes > 2:
        raise ValueError(f'y has {n_classes} classes, and family="binomial" takes two; use "multinomial"')
    coupled = family == "multinomial" or n_classes > 2
    indicators = np.equal.outer(np.arange(0 if coupled else 1, n_classes), places).T.astype(np.float64)
    return indicators, FAMILIES["multinomial" if coupled else "binomial"]


def _require_counts(targets: Floats) -> None:
    if targets.min() < 0:
        raise ValueError(f'y holds {targets.min():g}, and family="poisson" needs counts of 0 or more')
    if not targets.any(axis=0).all():
        raise ValueError('y is 0 in every row of positive weight, so family="poisson" has no finite fit')


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    options: Mapping[str, Any],
    family_name: str = "gaussian",
    *,
    penalised: bool = True,
) -> Training:
    """`family_name` may also be "logistic": binomial or multinomial, as the classes need."""
    if any_lazy(X, y, sample_weight, offset, options.get("groups")):
        from riata.estimators.blocks.training import read_block_training

        return read_block_training(X, y, sample_weight, offset, options, family_name, penalised)
    features, learnt = learn_features(X, options, penalised=penalised, sample_weight=sample_weight)
    n, p = features.matrix.shape
    given = weight = read_weight(sample_weight, n)
    class_weight = options.get("class_weight")
    if family_name == "logistic" or FAMILIES[family_name].classifies:
        learnt["classes_"], _, labels, y, places, weight = read_classes(y, n, given, class_weight)
        kept = places if weight is None else places[weight / weight.max() > 0]
        n_classes = len(learnt["classes_"])
        _require_memory((len(kept), p), n_classes if n_classes > 2 else 1, _LINK_BYTES)
        targets, family = _class_targets(n_classes, kept, family_name)
        rows = weighted_rows(features, labels[y], weight, read_offset(offset, n, targets.shape[1]))
    else:
        y, family = read_target(y, n), FAMILIES[family_name]
        _require_memory((n, p), y.size // n)
        rows = weighted_rows(features, y, weight, read_offset(offset, n, y.size // n))
        targets = rows.y.reshape(len(rows.y), -1)
        if family.name == "poisson":
            _require_counts(targets)
    learnt |= {"_needs_offset": offset is not None, "_family": family.name}
    given = given if given is None or rows.kept is None else given[rows.kept]
    settings = read_settings(features, options)
    return Training(
        features, learnt, y, rows, targets, family, settings, given, isinstance(class_weight, str)
    )
